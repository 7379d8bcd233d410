package reader

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/expr"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/priority"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader/internal/partread"
	"github.com/lakeflight/lakeflight/reader/internal/resolve"
)

// Scan describes a read of live rows.
type Scan struct {
	// Columns are distinct names from the reader's schema.
	Columns []string
	Filter  *expr.Filter
	Splits  []int
	// Share is the share of each part's rows to read.
	Share work.Share
	// Only limits some parts, by number, to the rows that an index gave.
	Only map[int]*roaring.Bitmap
	// OnlyJoint says that Only comes from several columns. It then tells nothing of composed rows, which
	// may have each from another record.
	OnlyJoint bool
	// Copies is nil, or may hold the records in Only, with the scan's and the filter's columns.
	Copies Copies
	// Ordered asks for rows in the order of their parts and positions, at the price of parallelism.
	Ordered bool
}

// Batch is some live rows, with a vector for each of a scan's columns.
type Batch struct {
	Rows   int
	Values []*column.Vector
	// Restart is how long the scan would take to come back to these rows after a stall.
	Restart time.Duration
}

// Sink takes the rows of a scan. One goroutine at a time uses it, so it can group or rank rows without a lock.
type Sink interface {
	// Add takes over a batch. It returns ErrStalled, and drops the batch, if it cannot take any for now.
	Add(ctx context.Context, b Batch) error
	// Wait follows ErrStalled, and returns once Add is worth calling again. Meanwhile the scan holds no memory.
	Wait(ctx context.Context) error
}

// ErrStalled says that a sink's consumer has stopped reading.
var ErrStalled = errors.New("the consumer has stalled")

// Reading one row in sparseBelow, or fewer, goes through cached pages.
const sparseBelow = 64

type scanner struct {
	Scan
	reader *Reader
	// tested holds the filter's columns, and others the rest of those to read.
	tested, others []string
	// streamed holds the splits whose rows are sent while they are resolved.
	streamed map[int]bool
	// alone says that the splits are too few to keep all cores busy.
	alone bool

	newSink func() Sink
	mu      sync.Mutex
	idle    []Sink
}

// worker is a scanner for one goroutine.
type worker struct {
	*scanner
	sink Sink
}

// ScanInto decodes on all cores. It calls newSink, one call at a time, for each goroutine that runs at once.
func (r *Reader) ScanInto(ctx context.Context, scan Scan, newSink func() Sink) error {
	s := &scanner{Scan: scan, reader: r, newSink: newSink, alone: len(scan.Splits) < r.env.Workers || scan.Ordered}
	if scan.Filter != nil {
		s.tested = scan.Filter.Columns()
	}
	s.others, s.streamed = s.Rest(s.tested), s.chooseStreamed()
	workers, tasks := r.SplitWorkers(scan.Splits), r.Divide(scan.Splits, scan.Share, func(split int) int64 {
		if s.streamed[split] || scan.Ordered {
			return 0 // which leaves it whole
		}
		return r.snapshot.Splits[split].Bytes
	})
	if scan.Ordered {
		workers = 1
	}
	if scan.Only == nil {
		ctx = priority.Bulk(ctx)
	} else {
		priority.NoteLookup()
	}
	return work.Each(ctx, workers, len(tasks), func(ctx context.Context, i int) error {
		w := s.newWorker()
		defer w.retire()
		return w.split(ctx, tasks[i])
	})
}

// Rest returns the scan's columns but for some.
func (s *scanner) Rest(some []string) []string {
	left := fault.NewMatcher(some)
	return slices.DeleteFunc(slices.Clone(s.Columns), func(name string) bool { return left.Index(name) >= 0 })
}

// newWorker takes over the sink of one that has retired, if it can.
func (s *scanner) newWorker() worker {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.idle) == 0 {
		return worker{s, s.newSink()}
	}
	sink := s.idle[len(s.idle)-1]
	s.idle = s.idle[:len(s.idle)-1]
	return worker{s, sink}
}

func (w worker) retire() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.idle = append(w.idle, w.sink)
}

// split resolves a split only once statistics and indexes have left some of its rows.
func (w worker) split(ctx context.Context, task work.Task) (err error) {
	parts := w.reader.reading.PartsOf(task.Item)
	var resolution *plan.Resolution
	sent := make([]uint32, parts.End-parts.First)
	if w.streamed[task.Item] {
		if resolution, err = resolve.Stream(ctx, parts, &liveSink{scanner: w.scanner, sent: sent}); err != nil {
			return err
		}
	}
	resolved := func() (_ *plan.Resolution, err error) {
		if resolution == nil {
			resolution, err = w.reader.Resolve(ctx, task.Item, w.alone)
		}
		return resolution, err
	}
	for i := range sent {
		err := w.part(ctx, parts.First+i, task.Share, func(rows *roaring.Bitmap) error {
			resolution, err := resolved()
			if resolution != nil {
				rows.And(resolution.Live[i])
				rows.RemoveRange(0, uint64(sent[i]))
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	if composer, ok := parts.Merger.(plan.Composer); ok {
		return w.composed(ctx, parts, composer, task.Share, resolved)
	}
	return nil
}

// part sends the rows of one part that an index, statistics and keepLive leave.
func (w worker) part(ctx context.Context, part int, share work.Share, keepLive func(*roaring.Bitmap) error) error {
	only := w.Only[part]
	if only != nil && only.IsEmpty() {
		return nil
	}
	if done, err := w.copied(ctx, part, share, keepLive); done {
		return err
	}
	p, err := partread.Open(ctx, w.reader.reading, part)
	if err != nil {
		return err
	}
	defer p.Close()
	rows, err := p.Candidates(ctx, share, w.Filter)
	if err == nil && only != nil {
		rows.And(only)
	}
	if err == nil && !rows.IsEmpty() {
		err = keepLive(rows)
	}
	if err != nil || rows.IsEmpty() {
		return err
	}
	sparse := only != nil && int(rows.GetCardinality()) <= p.Rows()/sparseBelow
	return w.send(ctx, rows, source{
		sparse: sparse,
		open: func(columns []string) plan.RowCursor {
			if sparse {
				return partread.Fetching{Cursor: p.Cursor(columns, true)}
			}
			return p.Cursor(columns, false)
		},
		footprint: func(_ context.Context, cursors [][]string) (int64, error) {
			return p.Footprint(slices.Concat(cursors...)) + 4*partread.BatchBytes, nil
		},
	})
}

// source is where rows come from: a part, or the composer of a split.
type source struct {
	// sparse says that the rows are few, as those of a lookup are. Their cursors then reserve their own memory.
	sparse bool
	// footprint takes the columns of each cursor that will be open.
	footprint func(ctx context.Context, cursors [][]string) (int64, error)
	open      func(columns []string) plan.RowCursor
}

// send hands some rows to the sink. Whenever that stalls, it lets go of its memory and waits.
func (w worker) send(ctx context.Context, rows *roaring.Bitmap, from source) error {
	if !from.sparse {
		ctx = priority.Bulk(ctx)
	}
	for {
		unsent, err := w.sendUntilStall(ctx, rows, from)
		if !errors.Is(err, ErrStalled) {
			return err
		}
		rows.RemoveRange(0, uint64(unsent))
		if err := w.sink.Wait(ctx); err != nil {
			return err
		}
	}
}

func (w worker) sendUntilStall(ctx context.Context, rows *roaring.Bitmap, from source) (unsent uint32, _ error) {
	if !from.sparse {
		footprint, err := from.footprint(ctx, [][]string{w.tested, w.others})
		if err != nil {
			return 0, err
		}
		release, err := w.reader.env.Budget.Reserve(ctx, footprint)
		if err != nil {
			return 0, err
		}
		defer release()
	}
	tested, others := from.open(w.tested), from.open(w.others)
	defer tested.Close()
	defer others.Close()
	batches := partread.NewBatcher(partread.NewClientSizer(w.reader.env), rows)
	defer batches.Close()
	return w.pump(ctx, batches, w.tested, tested.Read, others.Read)
}
