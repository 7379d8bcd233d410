package hudi

import (
	"cmp"
	"context"
	"slices"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
)

// Hudi 0.x and 1.x both write table version 6, and read other rows from the same files. The rows that
// count are those of the release that maintains the table, since its compaction makes them permanent.

// fieldPresence records that a JSON field is there, even as null.
type fieldPresence bool

func (m *fieldPresence) UnmarshalJSON([]byte) error {
	*m = true
	return nil
}

// releaseMarks is the fields of a write's statistics that tell who wrote them. Every release has
// numWrites, and 1.x added the others.
type releaseMarks struct {
	Writes       fieldPresence `json:"numWrites"`
	Updates      fieldPresence `json:"numUpdates"`
	PreviousBase fieldPresence `json:"prevBaseFile"`
}

func (m releaseMarks) release() string {
	switch {
	case bool(m.Updates || m.PreviousBase):
		return release1
	case bool(m.Writes):
		return release0
	}
	return ""
}

// maintainer returns the release of the latest write that touched a file, or "" if that cannot be told.
func (s *state) maintainer() string {
	switch {
	case s.config.version < 6: // 1.x upgrades such a table before it writes
		return release0
	case s.config.version > 6:
		return release1
	}
	for _, time := range slices.Backward(s.timeline.times) {
		c := s.commit(time)
		if c == nil {
			continue
		}
		for _, stats := range c.Stats {
			if len(stats) > 0 {
				return stats[0].release()
			}
		}
	}
	return ""
}

func (s *state) Plan(ctx context.Context, view plan.View) (*plan.Snapshot, error) {
	// No 0.x reads a later version, and a server may give the option to all its tables.
	release := view.Options[releaseOption]
	if release == "" || s.config.version > 6 {
		release = s.maintainer()
	}
	if release != "" {
		return s.planAs(ctx, view, release)
	}
	return s.planAsBoth(ctx, view)
}

// planAsBoth plans the view as both releases. The reader compares their rows, and refuses if they differ.
func (s *state) planAsBoth(ctx context.Context, view plan.View) (*plan.Snapshot, error) {
	refusal := fault.New(fault.Unsupported,
		"Hudi 0.x and 1.x read different rows from %s, and its commits do not show which of them maintains it; set the option %s to %s or %s",
		s.store.Location("."), releaseOption, release0, release1)
	snapshot, oldErr := s.planAs(ctx, view, release0)
	rival, newErr := s.planAs(ctx, view, release1)
	switch err := cmp.Or(oldErr, newErr); {
	case err == nil:
		snapshot.Rival = &plan.Rival{Snapshot: rival, Refusal: refusal}
		return snapshot, nil
	case (oldErr == nil || newErr == nil) && fault.KindOf(err) == fault.Unsupported: // the other release can read it
		return nil, refusal
	default:
		return nil, err
	}
}

// storesPartitionValues reports whether Spark takes the partition columns from the files, not from the
// path. Hudi 0.x does so wherever it does not hand the files to Spark's own reader.
func (s *state) storesPartitionValues(v view, asked plan.View, release string) bool {
	if release != release0 || s.config.flag(dropPartitionsKey, false) {
		return false
	}
	last := s.commit(s.lastWrite(v))
	return s.config.mergesOnRead() && !asked.ReadOptimized || last != nil && last.Extra[idSchemaKey] != ""
}
