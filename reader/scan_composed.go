package reader

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/work"
)

// composed sends a share of the rows of a split that are made of several records. Statistics on the
// columns that they compose cannot rule these out, so each is tested. The resolution may be nil.
func (s *scanner) composed(ctx context.Context, task work.Task, resolution *Resolution, alone bool) error {
	split := s.reader.snapshot.Splits[task.Item]
	if !s.mayHold(split) {
		return nil
	}
	possible, err := s.possibleKeys(ctx, split)
	if err != nil || possible != nil && !slices.ContainsFunc(possible, func(rows *roaring.Bitmap) bool { return !rows.IsEmpty() }) {
		return err
	}
	if resolution == nil {
		if resolution, err = s.reader.Resolve(ctx, task.Item, alone); err != nil {
			return err
		}
	}
	all := &resolution.recipes
	numbers := s.choose(split, all, task.Share, possible)
	if numbers.IsEmpty() {
		return nil
	}
	if split.Runs != nil {
		return s.patiently(ctx, func() error { return s.sendFolded(ctx, split, all, numbers) })
	}
	var recipes [][]uint64
	reading := func(columns []string) readRows {
		return func(ctx context.Context, numbers []uint32, room *column.Allowance) ([]*column.Vector, error) {
			recipes = recipes[:0]
			for _, i := range numbers {
				recipes = append(recipes, all.at(int(i)))
			}
			return s.reader.compose(ctx, split, recipes, columns, room)
		}
	}
	return s.patiently(ctx, func() error { return s.pump(ctx, numbers, reading(s.tested), reading(s.others)) })
}

func (s *scanner) sendFolded(ctx context.Context, split plan.Split, all *recipes, numbers *roaring.Bitmap) error {
	footprint, err := s.reader.runsFootprint(ctx, split, slices.Concat(s.tested, s.others))
	if err != nil {
		return err
	}
	recordsPerRow := int64(len(all.places)/len(all.list) + 1)
	release, err := s.reader.env.Budget.Reserve(memory.Bulk(ctx), footprint+(3+recordsPerRow)*batchBytes)
	if err != nil {
		return err
	}
	defer release()
	sparse := s.Only != nil && int(numbers.GetCardinality()) <= len(all.list)/sparseBelow
	tested, others := s.reader.newFolder(split, all, s.tested, sparse), s.reader.newFolder(split, all, s.others, sparse)
	defer tested.close()
	defer others.close()
	return s.pump(ctx, numbers, tested.read, others.read)
}

// possibleKeys returns, for each part of sorted runs, the rows that statistics on the key leave.
// It returns nil if the filter has no column of the key.
func (s *scanner) possibleKeys(ctx context.Context, split plan.Split) (possible []*roaring.Bitmap, _ error) {
	if split.Runs == nil || !slices.ContainsFunc(s.tested, func(name string) bool { return slices.Contains(split.Runs.Key, name) }) {
		return nil, nil
	}
	for part := split.First; part < split.End; part++ {
		p, err := s.reader.open(ctx, part)
		if err != nil {
			return nil, err
		}
		p.only = split.Runs.Key
		rows, err := p.candidates(ctx, work.Share{}, s.Filter)
		if p.close(); err != nil {
			return nil, err
		}
		possible = append(possible, rows)
	}
	return possible, nil
}

// choose returns the numbers of a share of the recipes, less those that an index or possibleKeys rules out.
func (s *scanner) choose(split plan.Split, all *recipes, share work.Share, possible []*roaring.Bitmap) *roaring.Bitmap {
	numbers := roaring.New()
	start, end := share.Bounds(len(all.list))
	if possible == nil && (len(s.Only) == 0 || s.OnlyJoint) {
		numbers.AddRange(uint64(start), uint64(end))
		return numbers
	}
	only := make([]*roaring.Bitmap, split.End-split.First)
	for part := range only {
		only[part] = s.Only[split.First+part]
	}
	leftByIndex := func(place uint64) bool {
		part, row := locate(place)
		return only[part] == nil || only[part].Contains(row)
	}
	for i := start; i < end; i++ {
		recipe := all.at(i)
		if part, row := locate(recipe[0]); (possible == nil || possible[part].Contains(row)) && (s.OnlyJoint || slices.ContainsFunc(recipe, leftByIndex)) {
			numbers.Add(uint32(i))
		}
	}
	return numbers
}

// mayHold reports whether an index leaves any record of a split.
func (s *scanner) mayHold(split plan.Split) bool {
	for part := split.First; part < split.End; part++ {
		if only := s.Only[part]; s.reader.snapshot.Parts[part].Encoding != plan.Deletes && (only == nil || !only.IsEmpty()) {
			return true
		}
	}
	return s.OnlyJoint
}
