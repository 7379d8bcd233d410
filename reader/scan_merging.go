package reader

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/sizing"
	"github.com/lakeflight/lakeflight/merge/runs"
)

// chooseMerging returns the unresolved splits that are best sent while they are merged, which decodes
// their keys once, not twice. That takes a read of all rows, and nothing so long that its one goroutine
// would leave the other cores waiting.
func (s *scanner) chooseMerging() map[int]bool {
	r, chosen := s.reader, map[int]bool{}
	if s.Filter != nil || s.Only != nil || s.Ordered || s.Share.Of > 1 {
		return nil
	}
	var total int64
	for _, number := range s.Splits {
		total += r.snapshot.Splits[number].Bytes
	}
	for _, number := range s.Splits {
		split := r.snapshot.Splits[number]
		longest, pays := split.Bytes, r.meetsBaseByKey(split)
		if split.Runs != nil {
			longest, pays = s.longestRun(split)
		}
		chosen[number] = pays && longest <= max(total/int64(r.env.Workers), r.env.MinShare) && !cachedResolutions.Has(r.env.Cache, r.resolutionKey(split.Digest))
	}
	return chosen
}

// longestRun returns the bytes of a split's longest sorted run, and whether sending while merging can pay.
func (s *scanner) longestRun(split plan.Split) (longest int64, pays bool) {
	const mostRuns = 16 // more would make the batches small
	if !slices.ContainsFunc(split.Runs.Key, func(name string) bool { return slices.Contains(s.Columns, name) }) {
		return 0, false
	}
	runs := s.reader.runsOf(split)
	for _, run := range runs {
		var bytes int64
		for _, part := range run {
			bytes += s.reader.snapshot.Parts[split.First+part].Length
		}
		longest = max(longest, bytes)
	}
	return longest, len(runs) > 1 && len(runs) <= mostRuns
}

// mergingSender sends the live rows of one split as the merge finds them.
type mergingSender struct {
	*scanner
	split plan.Split
	// merged holds the columns that the merge decodes, and rest the scan's other ones.
	merged, rest []string
	sent         []uint32
	// stalled ends the sending, so that the merge can finish and give its memory back.
	stalled atomic.Bool
}

// sendWhileMerging resolves a split, unless memory is short, and sets sent to the row of each part up to
// which the live ones are sent. It shares the work with no other call, which would wait for this consumer.
func (s *scanner) sendWhileMerging(ctx context.Context, split plan.Split, sent []uint32) (*Resolution, error) {
	m := &mergingSender{scanner: s, split: split, sent: sent}
	resolve := m.resolveChanges
	if split.Runs != nil {
		resolve = m.resolveRuns
	}
	resolution, err := resolve(memory.Bulk(ctx))
	if resolution != nil && err == nil {
		cachedResolutions.Put(s.reader.env.Cache, s.reader.resolutionKey(split.Digest), resolution, resolution.size())
	}
	return resolution, err
}

func (m *mergingSender) setMerged(names []string) {
	m.merged = names
	m.rest = slices.DeleteFunc(slices.Clone(m.Columns), func(name string) bool { return slices.Contains(names, name) })
}

func (m *mergingSender) resolveRuns(ctx context.Context) (*Resolution, error) {
	r := m.reader
	m.setMerged(mergedColumns(m.split.Runs))
	footprint, err := r.runsFootprint(ctx, m.split, m.rest)
	if footprint += int64(len(r.runsOf(m.split))) * 2 * batchBytes; err != nil || footprint > r.env.Budget.Size()/2 {
		return nil, err
	}
	return r.resolveRuns(ctx, m.split, footprint, m.follow)
}

func (m *mergingSender) follow(ctx context.Context, run func(context.Context, func(*runs.Batch)) error) error {
	group, ctx := errgroup.WithContext(ctx)
	byPart := make([]chan *runs.Batch, len(m.sent))
	var queues []chan *runs.Batch
	for _, parts := range m.reader.runsOf(m.split) {
		queue := make(chan *runs.Batch, 1)
		for _, part := range parts {
			byPart[part] = queue
		}
		queues = append(queues, queue)
		group.Go(func() error { return m.sendRun(ctx, queue) })
	}
	group.Go(func() (err error) {
		defer fault.Recover(&err)
		defer func() {
			for _, queue := range queues {
				close(queue)
			}
		}()
		return run(ctx, func(b *runs.Batch) {
			select {
			case byPart[b.Part] <- b:
			case <-ctx.Done():
			}
		})
	})
	return group.Wait()
}

func (m *mergingSender) sendRun(ctx context.Context, queue <-chan *runs.Batch) (err error) {
	defer fault.Recover(&err)
	rest := gatherer{reader: m.reader, split: m.split, names: m.rest}
	defer rest.close()
	sizes := newClientSizer(m.reader.env)
	for b := range queue {
		if len(b.Rows) > 0 && !m.stalled.Load() {
			c, err := rest.cursor(ctx, m.split.First+b.Part)
			if err != nil {
				return err
			}
			if err := m.sendLive(ctx, c, sizes, liveRows{b.Part, b.Rows, b.Live, slices.Concat(b.Keys, b.Ordering)}); err != nil {
				return err
			}
		}
		b.Free()
	}
	return ctx.Err()
}

// liveRows is some live rows of a part, and their places in the vectors of the merged columns.
type liveRows struct {
	part         int
	rows, places []uint32
	merged       []*column.Vector
}

// sendLive reads the other columns from rest.
func (m *mergingSender) sendLive(ctx context.Context, rest *cursor, sizes *sizing.Sizer, live liveRows) error {
	for start := 0; start < len(live.rows) && !m.stalled.Load(); {
		var values []*column.Vector
		n, err := sizes.Next(len(live.rows)-start, func(n int, room *column.Allowance) (int, error) {
			others, err := rest.read(ctx, live.rows[start:start+n], room)
			if err != nil {
				return 0, err
			}
			values = m.join(live.merged, live.places[start:start+n], others)
			return column.Size(values), nil
		})
		if err != nil {
			return err
		}
		switch err := m.offer(ctx, 0, n, values); {
		case errors.Is(err, errStalled):
			m.stalled.Store(true)
		case err != nil:
			return err
		default:
			start += n
			m.sent[live.part] = live.rows[start-1] + 1
		}
	}
	return nil
}

// join puts some places of the merged columns, and the other columns, in the scan's order.
func (m *mergingSender) join(merged []*column.Vector, places []uint32, others []*column.Vector) []*column.Vector {
	values := make([]*column.Vector, len(m.Columns))
	for i, name := range m.Columns {
		if at := slices.Index(m.merged, name); at >= 0 {
			values[i] = merged[at].Taken(places)
		} else {
			values[i], others = others[0], others[1:]
		}
	}
	return values
}
