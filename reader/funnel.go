package reader

import (
	"context"
	"time"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/work"
)

// A worker holds its memory this long for a consumer that takes nothing, or the shorter time if other
// work is waiting for memory.
const patience, shortPatience = time.Second, 50 * time.Millisecond

// funnel is the Sink that brings the batches of all workers to one consumer, such as a client's stream.
type funnel struct {
	env *work.Env
	out chan queued
}

// queued is a batch, and what it counts for in the backlog.
type queued struct {
	Batch
	bytes int64
}

// Scan is ScanInto for a consumer that takes one batch at a time. The vectors become emit's.
func (r *Reader) Scan(ctx context.Context, scan Scan, emit func(rows int, values []*column.Vector) error) error {
	f := &funnel{r.env, make(chan queued, 1)}
	ctx, cancel := context.WithCancel(ctx)
	var scanErr error
	go func() {
		defer close(f.out)
		defer fault.Recover(&scanErr)
		scanErr = r.ScanInto(ctx, scan, func() Sink { return f })
	}()
	defer func() {
		cancel()
		for b := range f.out {
			f.drop(b)
		}
	}()
	for b := range f.out {
		if b.Rows == 0 {
			continue
		}
		r.env.Backlog.Add(-b.bytes)
		if err := emit(b.Rows, b.Values); err != nil {
			return err
		}
	}
	return scanErr
}

// Add waits longer for the consumer where a restart is slow: a huge page would be decoded again after each stall.
func (f *funnel) Add(ctx context.Context, batch Batch) error {
	b := queued{batch, int64(column.Size(batch.Values))}
	f.env.Backlog.Add(b.bytes)
	tick := time.NewTicker(shortPatience)
	defer tick.Stop()
	var grace time.Duration
	if b.Restart > patience/2 {
		grace = b.Restart
	}
	for waited := shortPatience; waited <= grace+patience; waited += shortPatience {
		select {
		case f.out <- b:
			return nil
		case <-tick.C:
		case <-ctx.Done():
			f.drop(b)
			return ctx.Err()
		}
		if waited > grace && f.env.Budget.Wanted() {
			break
		}
	}
	f.drop(b)
	return ErrStalled
}

// Wait sends empty batches until the consumer has taken one. Clients open many streams and drain them in turn.
func (f *funnel) Wait(ctx context.Context) error {
	for range cap(f.out) + 1 {
		select {
		case f.out <- queued{}:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (f *funnel) drop(b queued) {
	f.env.Backlog.Add(-b.bytes)
	column.Free(b.Values...)
}
