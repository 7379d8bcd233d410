package index

import (
	"slices"

	"github.com/lakeflight/lakeflight/internal/plan"
)

// Columns returns what a snapshot calls the index's columns, in the order in which keys are encoded.
// A column is followed through renames. One that is gone, or any if snapshot is nil, has the name that
// it was indexed under, so that a later column of that name takes its place.
//
// No answer depends on this choice, since segments know a part by the ids of the columns that were read.
func (ix *Index) Columns(snapshot *plan.Snapshot) []string {
	return currentNames(snapshot, ix.On, ix.IDs)
}

// currentNames returns a snapshot's names for columns that had these names and ids. Without ids, the names are the ids.
func currentNames(snapshot *plan.Snapshot, names, ids []string) []string {
	if snapshot == nil || snapshot.ColumnIDs == nil {
		return names
	}
	if len(ids) != len(names) {
		ids = names
	}
	names = slices.Clone(names)
	for name, id := range snapshot.ColumnIDs {
		if at := slices.Index(ids, id); at >= 0 {
			names[at] = name
		}
	}
	return names
}

func columnIDs(snapshot *plan.Snapshot, names []string) []string {
	ids := make([]string, len(names))
	for i, name := range names {
		ids[i] = snapshot.ColumnID(name)
	}
	return ids
}

// Find returns the index on these columns of a snapshot, in any order, or nil. The snapshot may be nil.
func Find(indexes []*Index, snapshot *plan.Snapshot, on []string) *Index {
	for _, ix := range indexes {
		own := ix.Columns(snapshot)
		if len(own) == len(on) && !slices.ContainsFunc(on, func(name string) bool { return !slices.Contains(own, name) }) {
			return ix
		}
	}
	return nil
}
