package index

import (
	"context"
	"path"
	"slices"

	"github.com/lakeflight/lakeflight/index/segment"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
)

// AllColumns stands, as the only included name, for whatever columns the table has.
const AllColumns = "*"

// inclusion is the columns whose values an index stores. Unlike the rest of a definition, it can change.
type inclusion struct {
	Include []string `json:"include,omitempty"`
	// IncludeIDs goes with Include as definition.IDs does with On.
	IncludeIDs []string `json:"include_ids,omitempty"`
}

func inclusionOf(snapshot *plan.Snapshot, names []string) inclusion {
	if ids := columnIDs(snapshot, names); !slices.Equal(ids, names) {
		return inclusion{names, ids}
	}
	return inclusion{Include: names}
}

func (in inclusion) equal(other inclusion) bool {
	return slices.Equal(in.Include, other.Include) && slices.Equal(in.IncludeIDs, other.IncludeIDs)
}

// names follows the columns through renames, as Index.Columns does.
func (in inclusion) names(snapshot *plan.Snapshot) []string {
	return currentNames(snapshot, in.Include, in.IncludeIDs)
}

// Included returns what a snapshot, which may be nil, calls the columns that the index stores.
func (ix *Index) Included(snapshot *plan.Snapshot) []string {
	ix.state.Lock()
	defer ix.state.Unlock()
	return ix.included.names(snapshot)
}

func (ix *Index) setIncluded(in inclusion) {
	ix.state.Lock()
	defer ix.state.Unlock()
	if !ix.included.equal(in) {
		ix.included, ix.coverages = in, nil
	}
}

// ChangeIncluded makes the index store these columns of a snapshot, and no others. Its segments go on serving
// until a sync has replaced them.
func (ix *Index) ChangeIncluded(ctx context.Context, snapshot *plan.Snapshot, names []string) error {
	return ix.redefine(ctx, func(d *definition) bool {
		before := d.inclusion
		d.inclusion = inclusionOf(snapshot, names)
		return !before.equal(d.inclusion)
	})
}

// upgrade gives the definition the version of the segments that are about to be written. Earlier releases then leave
// the index alone, where they would otherwise index again what they cannot read.
func (ix *Index) upgrade(ctx context.Context) error {
	if ix.Version == segment.FormatVersion || ix.upgraded.Load() {
		return nil
	}
	err := ix.redefine(ctx, func(d *definition) bool { return d.Version != segment.FormatVersion })
	ix.upgraded.Store(err == nil)
	return err
}

// refresh is reload for those who delete entries. It then reads the included columns again, so that it does not take
// the entries of another process, which has just changed those, for outdated.
func (ix *Index) refresh(ctx context.Context) error {
	if err := ix.reload(ctx); err != nil || !slices.ContainsFunc(ix.currentSegments(), func(s *segment.Segment) bool { return len(s.Shapes) > 0 }) {
		return err
	}
	err := ix.redefine(ctx, func(*definition) bool { return false })
	if fault.KindOf(err) == fault.NotFound {
		return nil // the sweep takes care of a dropped index
	}
	return err
}

// redefine stores the definition again, if change reports that it has changed it.
func (ix *Index) redefine(ctx context.Context, change func(*definition) bool) error {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	d, err := ix.readDefinition(ctx, ix.dir)
	if err != nil {
		return err
	} else if !d.readable() || d.Generation != ix.Generation {
		return fault.New(fault.NotFound, "the index on %q has been dropped or replaced", ix.On)
	}
	if change(&d) {
		d.Version = segment.FormatVersion
		if err := ix.writeJSON(ctx, path.Join(ix.dir, definitionFile), d); err != nil {
			return err
		}
	}
	ix.setIncluded(d.inclusion)
	return nil
}
