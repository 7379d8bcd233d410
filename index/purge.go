package index

import (
	"context"
	"slices"
	"time"

	"github.com/lakeflight/lakeflight/index/segment"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/reader"
)

// lingering is how long the entries of a file that left the table serve older versions, at least.
const lingering = 5 * time.Minute

// Purge drops the entries of files that may have left the table more than keep ago. It builds nothing, so
// it works where a sync fails. Open must check the table anew. While a sync runs it does nothing, as that
// purges too.
func (ix *Index) Purge(ctx context.Context, open func(context.Context) (*reader.Reader, error), keep time.Duration) (err error) {
	select {
	case ix.syncing <- struct{}{}:
		defer func() { <-ix.syncing }()
	default:
		return nil
	}
	defer fault.Recover(&err)
	if err := ix.refresh(ctx); err != nil {
		return err
	}
	listed, began := ix.currentSegments(), time.Now()
	r, err := open(ctx)
	if err != nil {
		return err
	}
	ix.noteGone(ix.Cover(r.Snapshot()), listed, began)
	overdue := ix.goneFor(keep)
	for _, s := range ix.currentSegments() {
		if slices.ContainsFunc(s.Parts, func(part segment.Part) bool { return overdue(part.Name()) }) {
			if err := ix.replace(ctx, []*segment.Segment{s}, ix.isPresent); err != nil {
				return err
			}
		}
	}
	return ix.sweep(ctx, ix.dir)
}

// noteGone finds the parts of listed segments that a snapshot lacks. The snapshot was the latest at some
// time after began, which is after the listing.
//
// Entries also count as gone once they have been built again with other columns, or if they store one that is no
// longer wanted, as its values may come from an overlay that has left. Until they are built again, their keys are kept.
//
// A missing part is taken to have left just after the previous comparison. A process's first comparison has none
// before it, so what it finds missing is overdue at once. That keeps the deadline across restarts with nothing stored.
func (ix *Index) noteGone(c *Coverage, listed []*segment.Segment, began time.Time) {
	present := make(map[string]*coveredPart, len(c.parts))
	for i := range c.parts {
		present[c.parts[i].id] = &c.parts[i]
	}
	since, keysNeeded := map[string]time.Time{}, map[string]bool{}
	for _, s := range listed {
		for _, part := range s.Parts {
			if now := present[part.ID]; now != nil && part.Shape == now.shape.name {
				continue
			} else if now != nil && !now.isCurrent() {
				if now.shape.hasAll(s.Shapes[part.Shape]) {
					continue
				}
				keysNeeded[part.Name()] = true
			}
			known, gone := ix.goneSince[part.Name()]
			if !gone {
				known = ix.compared
			}
			since[part.Name()] = known
		}
	}
	ix.goneSince, ix.keysNeeded, ix.compared = since, keysNeeded, began
}

func (ix *Index) isPresent(name string) bool {
	_, gone := ix.goneSince[name]
	return !gone
}

// goneFor returns a test for the parts that may have left the table at least that long ago.
func (ix *Index) goneFor(age time.Duration) func(name string) bool {
	latest := time.Now().Add(-age)
	return func(name string) bool {
		since, gone := ix.goneSince[name]
		return gone && !since.After(latest)
	}
}

// noteCreated spares the entries of a new index, which may be built for an older version, from a first purge.
func (ix *Index) noteCreated(at time.Time) {
	select {
	case ix.syncing <- struct{}{}:
		defer func() { <-ix.syncing }()
		if ix.compared.IsZero() {
			ix.compared = at
		}
	default: // a sync is comparing it
	}
}
