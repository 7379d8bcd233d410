package index

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/priority"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/wire"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader"
)

// These bound a segment, and so the scratch space of its build and what a failure costs. They are large, as a key
// costs a read in each segment.
const segmentRows, segmentBytes = 1 << 28, 32 << 30

// Sync says what one sync covers.
type Sync struct {
	// Open returns the snapshot to cover. It is called once the segments have been listed.
	Open func(ctx context.Context) (*reader.Reader, error)
	// Latest says that Open checks the table anew. Whatever a listed segment covers and that
	// snapshot lacks has then left the table.
	Latest bool
	// KeepGone is the longest that the entries of files that have left the table stay, for readers of older versions.
	KeepGone time.Duration
	// Share is the share of the files to cover.
	Share work.Share
	// Progress, if set, is called now and then, by one goroutine at a time.
	Progress func(wire.Progress)
}

// Sync indexes the parts that no segment covers, and merges segments. It returns what Open did.
func (ix *Index) Sync(ctx context.Context, sync Sync) (r *reader.Reader, err error) {
	select {
	case ix.syncing <- struct{}{}:
		defer func() { <-ix.syncing }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	defer func() {
		if fault.IsCancellation(err) || fault.KindOf(err) == fault.Denied || err != nil && !sync.Latest && r == nil { // the caller's matter, not the index's
			return
		}
		ix.state.Lock()
		defer ix.state.Unlock()
		ix.failure = err
	}()
	defer fault.Recover(&err)
	const attempts = 4
	for range attempts {
		if r, err = ix.syncOnce(ctx, sync); !errors.Is(err, ErrSegment) && (!sync.Latest || fault.KindOf(err) != fault.Precondition) {
			break
		}
	}
	return r, err
}

// Syncing reports whether a sync is running in this process.
func (ix *Index) Syncing() bool { return len(ix.syncing) > 0 }

func (ix *Index) syncOnce(ctx context.Context, sync Sync) (*reader.Reader, error) {
	if err := ix.refresh(ctx); err != nil {
		return nil, err
	}
	listed, began := ix.currentSegments(), time.Now()
	r, err := sync.Open(ctx)
	if err != nil {
		return nil, err
	}
	if err := CheckColumns(r.Snapshot(), ix.Columns(r.Snapshot())); err != nil {
		return r, err
	}
	ctx = priority.Bulk(ctx) // only now, as lookups may share the check for commits
	if err := ix.extend(ctx, r, sync); err != nil {
		return r, err
	}
	if sync.Latest && sync.Share.Of <= 1 {
		ix.complete(r.Snapshot().Version)
		ix.noteGone(ix.Cover(r.Snapshot()), listed, began)
		if err := ix.compact(ctx, sync.KeepGone); err != nil {
			return r, err
		}
	}
	return r, ix.sweep(ctx, ix.dir)
}

// CheckColumns refuses columns that cannot be a key.
func CheckColumns(snapshot *plan.Snapshot, on []string) error {
	for i, name := range on {
		if slices.Contains(on[:i], name) {
			return fault.New(fault.Invalid, "column %q is in the key twice", name)
		}
		if field, ok := snapshot.Field(name); !ok {
			return fault.New(fault.Invalid, "the table has no column %q to use as a key", name)
		} else if arrow.IsNested(field.Type.ID()) {
			return fault.New(fault.Invalid, "column %q is a %s, and only scalar columns can be keys", name, field.Type.Name())
		}
	}
	return nil
}

// extend builds segments for the parts that are missing or outdated.
func (ix *Index) extend(ctx context.Context, r *reader.Reader, sync Sync) error {
	c := ix.Cover(r.Snapshot())
	wanted, on := c.toBuild(), ix.Columns(r.Snapshot())
	numbers := slices.DeleteFunc(slices.Clone(wanted), func(part int) bool {
		// A share goes by the part's own name, so that it is the same whatever others have built.
		name, _ := strconv.ParseUint(c.parts[part].id[:8], 16, 32)
		return sync.Share.Of > 1 && int(name)%sync.Share.Of != sync.Share.Index
	})
	parts := make([]newPart, len(numbers))
	err := work.Each(ctx, storage.Parallel(r.Snapshot().Store, ix.env.Workers), len(parts), func(ctx context.Context, i int) (err error) {
		parts[i], err = measurePart(ctx, r, numbers[i], &c.parts[numbers[i]], on)
		return err
	})
	if err != nil {
		return err
	}
	meter := progress{report: sync.Progress}
	for _, part := range parts {
		meter.Total += 2 * part.Rows
	}
	whole := len(parts) == len(wanted)
	for len(parts) > 0 {
		n, rows, bytes := 1, parts[0].Rows, parts[0].valueBytes
		for ; n < len(parts) && rows+parts[n].Rows <= segmentRows && bytes+parts[n].valueBytes <= segmentBytes; n++ {
			rows, bytes = rows+parts[n].Rows, bytes+parts[n].valueBytes
		}
		b := ix.fromParts(r, parts[:n], meter.advance)
		if whole && n == len(parts) {
			b.Completes = r.Snapshot().Version
		}
		if err := ix.write(ctx, b); err != nil {
			return err
		}
		parts = parts[n:]
	}
	return nil
}

type progress struct {
	wire.Progress
	report func(wire.Progress)
	mu     sync.Mutex
	last   time.Time
}

func (p *progress) advance(rows int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.Done += int64(rows); p.report != nil && time.Since(p.last) > 100*time.Millisecond {
		p.last = time.Now()
		p.report(p.Progress)
	}
}
