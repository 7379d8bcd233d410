package paimon

import (
	"cmp"
	"slices"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
)

// Under data evolution an update writes only its columns, into a file that has the row ids of an older one.
const dataEvolutionOption = "data-evolution.enabled"

// joinRowRanges returns, of a bucket's files, the oldest for each range of row ids. That one has the range's
// deletion vector, and the others become its overlays.
func (s *source) joinRowRanges(files []*liveFile) (anchors []*liveFile, _ error) {
	slices.SortStableFunc(files, func(a, b *liveFile) int {
		return cmp.Or(cmp.Compare(a.firstRowID, b.firstRowID), cmp.Compare(b.maxSequence, a.maxSequence))
	})
	for len(files) > 0 {
		first, end := files[0], 1
		for ; end < len(files) && first.firstRowID != unknown && files[end].firstRowID-first.firstRowID < first.rows; end++ {
			if next := files[end]; next.firstRowID != first.firstRowID || next.rows != first.rows {
				return nil, fault.New(fault.Unsupported, "%s and %s share only some of their row ids, which is not supported with %s=true",
					first.name, next.name, dataEvolutionOption)
			}
		}
		anchors, files = append(anchors, s.overlay(files[:end])), files[end:]
	}
	return anchors, nil
}

// overlay takes the files of one range, the newest first. Each column comes from the newest that has it,
// nulls included.
func (s *source) overlay(files []*liveFile) *liveFile {
	anchor := slices.MinFunc(files, func(a, b *liveFile) int {
		return cmp.Or(cmp.Compare(a.maxSequence, b.maxSequence), cmp.Compare(a.name, b.name))
	})
	if len(files) == 1 {
		return anchor
	}
	anchor.holders = map[int]*liveFile{}
	var overlays []plan.Overlay
	for _, f := range files {
		var columns []string
		for _, written := range f.schema.fields {
			at := indexByID(s.current.fields, written.ID)
			if at >= 0 && anchor.holders[written.ID] == nil && (f.writtenColumns == nil || slices.Contains(f.writtenColumns, written.Name)) {
				anchor.holders[written.ID], columns = f, append(columns, s.current.fields[at].Name)
			}
		}
		if f != anchor && columns != nil {
			overlays = append(overlays, plan.Overlay{Part: f.part, Columns: columns})
		}
	}
	anchor.part.Layout = anchor.part.Layout.WithOverlays(overlays)
	return anchor
}
