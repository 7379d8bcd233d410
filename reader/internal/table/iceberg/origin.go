package iceberg

import (
	"context"
	"slices"
	"strings"

	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/reader/internal/table"
)

// origin reads the table's properties. XTable's property (its mark) stays there when others write to its copy, so where
// it marks snapshots too, the current one must have the mark.
func origin(_ context.Context, loaded plan.State) (table.Origin, error) {
	s := loaded.(*state)
	marked := func(snap snapshot) bool { return snap.Summary[table.XTableKey] != "" }
	current := s.snapshot(s.CurrentID)
	switch {
	case current == nil:
		o := table.OriginOf(s.Properties)
		o.Empty = !o.Copy
		return o, nil
	case marked(*current):
		return table.OriginOf(current.Summary), nil
	case slices.ContainsFunc(s.Snapshots, marked):
		return table.Origin{}, nil
	// The marked ones may have expired. The releases that mark snapshots are those that record this field.
	case s.Snapshots[0].ParentID != nil && strings.Contains(s.Properties[table.XTableKey], `"sourceIdentifier"`):
		return table.Origin{}, nil
	}
	return table.OriginOf(s.Properties), nil
}
