package reader

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader/internal/partread"
)

// composed sends a share of the rows of a split that are made of several records. Statistics on the
// columns that they compose cannot rule these out, so each is tested.
func (w worker) composed(ctx context.Context, parts plan.Parts, composer plan.Composer, share work.Share, resolved func() (*plan.Resolution, error)) error {
	if !w.mayHold(parts.Split) {
		return nil
	}
	possible, err := w.possibleKeys(ctx, parts.Split, composer.Key())
	if err != nil || possible != nil && !slices.ContainsFunc(possible, func(rows *roaring.Bitmap) bool { return !rows.IsEmpty() }) {
		return err
	}
	resolution, err := resolved()
	if err != nil {
		return err
	}
	all := &resolution.Composed
	numbers := w.choose(parts.Split, all, share, possible)
	if numbers.IsEmpty() {
		return nil
	}
	sparse := w.Only != nil && int(numbers.GetCardinality()) <= len(all.Rows)/sparseBelow
	return w.send(ctx, numbers, source{
		sparse: sparse,
		open:   func(columns []string) plan.RowCursor { return composer.Rows(parts, all, columns, sparse) },
		footprint: func(ctx context.Context, cursors [][]string) (int64, error) {
			recordsPerRow := int64(len(all.Places)/len(all.Rows) + 1)
			total := (3 + recordsPerRow) * partread.BatchBytes
			for _, columns := range cursors {
				if len(columns) == 0 {
					continue
				}
				bytes, err := composer.Footprint(ctx, parts, columns)
				if err != nil {
					return 0, err
				}
				total += bytes
			}
			return total, nil
		},
	})
}

// possibleKeys returns, for each part, the rows that statistics on the key leave.
// It returns nil if the filter has no column of the key.
func (s *scanner) possibleKeys(ctx context.Context, split *plan.Split, key []string) (possible []*roaring.Bitmap, _ error) {
	if !slices.ContainsFunc(s.tested, func(name string) bool { return slices.Contains(key, name) }) {
		return nil, nil
	}
	for part := split.First; part < split.End; part++ {
		p, err := partread.Open(ctx, s.reader.reading, part)
		if err != nil {
			return nil, err
		}
		p.Only = key
		rows, err := p.Candidates(ctx, work.Share{}, s.Filter)
		if p.Close(); err != nil {
			return nil, err
		}
		possible = append(possible, rows)
	}
	return possible, nil
}

// choose returns the numbers of a share of the composed rows, less those that an index or possibleKeys rules out.
func (s *scanner) choose(split *plan.Split, all *plan.RowSources, share work.Share, possible []*roaring.Bitmap) *roaring.Bitmap {
	numbers := roaring.New()
	start, end := share.Bounds(len(all.Rows))
	if possible == nil && (len(s.Only) == 0 || s.OnlyJoint) {
		numbers.AddRange(uint64(start), uint64(end))
		return numbers
	}
	only := make([]*roaring.Bitmap, split.End-split.First)
	for part := range only {
		only[part] = s.Only[split.First+part]
	}
	leftByIndex := func(place uint64) bool {
		part, row := plan.Locate(place)
		return only[part] == nil || only[part].Contains(row)
	}
	for i := start; i < end; i++ {
		places := all.Of(all.Rows[i])
		if part, row := plan.Locate(places[0]); (possible == nil || possible[part].Contains(row)) && (s.OnlyJoint || slices.ContainsFunc(places, leftByIndex)) {
			numbers.Add(uint32(i))
		}
	}
	return numbers
}

// mayHold reports whether an index leaves any record of a split.
func (s *scanner) mayHold(split *plan.Split) bool {
	for part := split.First; part < split.End; part++ {
		if only := s.Only[part]; only == nil || !only.IsEmpty() {
			return true
		}
	}
	return s.OnlyJoint
}
