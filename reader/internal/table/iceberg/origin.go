package iceberg

import (
	"context"
	"slices"
	"strings"

	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/reader/internal/table/provenance"
)

// Origin goes by the table's properties. XTable's mark stays in those when others write to its copy,
// so where it marks snapshots too, the current one must have the mark.
func Origin(_ context.Context, table plan.State) (provenance.Origin, error) {
	s := table.(*state)
	marked := func(snap snapshot) bool { return snap.Summary[provenance.XTableKey] != "" }
	current := s.snapshot(s.currentID())
	switch {
	case current == nil:
		o := provenance.Of(s.Properties)
		o.Empty = !o.Copy
		return o, nil
	case marked(*current):
		return provenance.Of(current.Summary), nil
	case slices.ContainsFunc(s.Snapshots, marked):
		return provenance.Origin{}, nil
	// The marked ones may have expired. The releases that mark snapshots are those that record this field.
	case s.Snapshots[0].ParentID != nil && strings.Contains(s.Properties[provenance.XTableKey], `"sourceIdentifier"`):
		return provenance.Origin{}, nil
	}
	return provenance.Of(s.Properties), nil
}
