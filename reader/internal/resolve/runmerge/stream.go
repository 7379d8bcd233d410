package runmerge

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/merge/runs"
	"github.com/lakeflight/lakeflight/reader/internal/partread"
	"github.com/lakeflight/lakeflight/reader/internal/resolve"
)

// SerialBytes returns the bytes of the longest run, as each has a goroutine.
func (m *merger) SerialBytes(parts plan.Parts, columns []string) (longest int64, pays bool) {
	const mostRuns = 16 // more would make the batches small
	for _, run := range m.runs {
		var bytes int64
		for _, part := range run {
			bytes += parts.List()[part].Length
		}
		longest = max(longest, bytes)
	}
	wantsKey := slices.ContainsFunc(m.rules.Key, func(name string) bool { return slices.Contains(columns, name) })
	return longest, wantsKey && len(m.runs) > 1 && len(m.runs) <= mostRuns
}

// Stream sends the records that are rows as they stand, from each run at once.
func (m *merger) Stream(ctx context.Context, parts plan.Parts, sink resolve.LiveSink) (*plan.Resolution, error) {
	s := streamer{split{m, parts}, sink}
	footprint, err := s.footprint(ctx, sink.Rest(m.rules.mergedColumns()))
	if footprint += int64(len(m.runs)) * 2 * partread.BatchBytes; err != nil || footprint > s.Env.Budget.Size()/2 {
		return nil, err
	}
	return s.resolve(ctx, footprint, s.follow)
}

type streamer struct {
	split
	sink resolve.LiveSink
}

func (s streamer) follow(ctx context.Context, run func(context.Context, func(*runs.Batch)) error) error {
	group, ctx := errgroup.WithContext(ctx)
	queues := make([]chan *runs.Batch, len(s.runs))
	for i := range queues {
		queues[i] = make(chan *runs.Batch, 1)
		group.Go(func() error { return s.sendRun(ctx, queues[i]) })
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
			case queues[s.files[b.Part].Run] <- b:
			case <-ctx.Done():
			}
		})
	})
	return group.Wait()
}

func (s streamer) sendRun(ctx context.Context, queue <-chan *runs.Batch) (err error) {
	defer fault.Recover(&err)
	merged, sizes := s.rules.mergedColumns(), partread.NewClientSizer(s.Env)
	rest := gatherer{split: s.split, names: s.sink.Rest(merged)}
	defer rest.close()
	for b := range queue {
		if len(b.Rows) > 0 {
			c, err := rest.cursor(ctx, b.Part)
			if err != nil {
				return err
			}
			live := resolve.LiveRows{Part: b.Part, Rows: b.Rows, At: b.Live, Names: merged, Values: slices.Concat(b.Keys, b.Ordering)}
			if err := s.sink.Send(ctx, &live, c, sizes); err != nil {
				return err
			}
		}
		b.Free()
	}
	return ctx.Err()
}
