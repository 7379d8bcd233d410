// Package work holds what all calls of one process share: its memory, its cache and its cores.
package work

import (
	"cmp"
	"context"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/lakeflight/lakeflight/internal/cache"
	"github.com/lakeflight/lakeflight/internal/diskcache"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/limits"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/priority"
)

// Env is the process's resources. None of its settings changes an answer, only the cost of it.
type Env struct {
	limits.Limits
	Cache *cache.Cache
	// Disk is nil if there is no disk cache.
	Disk    *diskcache.Cache
	Budget  *memory.Budget
	Backlog *memory.Backlog
	// Builds holds a token for each index build, so that builds leave memory for calls.
	Builds chan struct{}
	// Workers is how many goroutines one call keeps busy.
	Workers int
	// BatchRows caps the rows that are decoded at a time.
	BatchRows int
	// BatchBytes caps their size, unless they are one row. Batches aim at far less.
	BatchBytes int
	// MinShare is the fewest stored bytes that are worth a goroutine of their own.
	MinShare int64
	// MaxBlock caps the size of one decoded page, block or footer.
	MaxBlock int64
	// MaxBytesPage is more than MaxBlock unless that was set. It is for a Parquet page of text or bytes, which is held once.
	MaxBytesPage int64

	lent *priority.Semaphore
}

// NewEnv divides total bytes among the cache, work in progress and what is held for clients.
func NewEnv(total int64) (*Env, error) {
	values, err := cache.New(total / 2)
	if err != nil {
		return nil, err
	}
	env := &Env{
		Limits:       limits.Defaults(),
		Cache:        values,
		Budget:       memory.NewBudget(total * 3 / 8),
		Backlog:      memory.NewBacklog(total / 8),
		Workers:      runtime.GOMAXPROCS(0),
		BatchRows:    64 << 10,
		BatchBytes:   32 << 20,
		MinShare:     2 << 20,
		MaxBlock:     min(total/2, 1<<30),
		MaxBytesPage: total * 3 / 4,
		lent:         priority.NewSemaphore(total * 3 / 8),
	}
	return env, env.Limit(limits.Limits{})
}

// Limit sets the limits that are not zero. It comes before any work.
func (e *Env) Limit(with limits.Limits) error {
	if err := limits.Override(&e.Limits, with); err != nil {
		return err
	}
	e.MaxBlock, e.MaxBytesPage = cmp.Or(e.MaxBlockBytes, e.MaxBlock), cmp.Or(e.MaxBlockBytes, e.MaxBytesPage)
	e.Budget.Timeout, e.Backlog.Timeout = e.QueueTimeout, e.QueueTimeout
	e.Builds = make(chan struct{}, e.MaxBuilds)
	return nil
}

// Lend takes n bytes from the cache, for a value that is kept between the steps of a call. It returns nil if too
// much is lent already.
func (e *Env) Lend(n int64) (giveBack func()) {
	release := e.lent.TryAcquire(context.Background(), n)
	if release == nil {
		return nil
	}
	e.Cache.Cede(n)
	return func() {
		e.Cache.Cede(-n)
		release()
	}
}

// CheckFiles refuses a table, as soon as that many of its files are known.
func (e *Env) CheckFiles(count int) error {
	if int64(count) > e.MaxFiles {
		return fault.New(fault.Exhausted, "the table has more files than the limit of %d; raise --max-files", e.MaxFiles)
	}
	return nil
}

// CheckBlock refuses a declared size before anything of that size is allocated.
func (e *Env) CheckBlock(what string, size int64) error {
	if size > e.MaxBlock {
		return fault.New(fault.Exhausted, "%s of %d bytes is past the limit of %d; raise --max-block-bytes, which is half of --memory unless set",
			what, size, e.MaxBlock)
	}
	return nil
}

// Each calls do for 0 to n-1, in that order, on up to workers goroutines. It stops at the first
// error or panic, and returns once every call has.
func Each(ctx context.Context, workers, n int, do func(ctx context.Context, i int) error) error {
	var next atomic.Int64
	drain := func(ctx context.Context) (err error) {
		defer fault.Recover(&err)
		for i := next.Add(1) - 1; i < int64(n); i = next.Add(1) - 1 {
			if err := ctx.Err(); err != nil {
				return err
			}
			priority.Yield(ctx)
			if err := do(ctx, int(i)); err != nil {
				return err
			}
		}
		return nil
	}
	if min(workers, n) <= 1 {
		return drain(ctx)
	}
	group, ctx := errgroup.WithContext(ctx)
	for range min(workers, n) {
		group.Go(func() error { return drain(priority.Fork(ctx)) })
	}
	return group.Wait()
}

// Share is one of several equal parts of some rows. The zero Share is all of them.
type Share struct{ Index, Of int }

// Bounds returns the rows, out of n, that fall to the share.
func (s Share) Bounds(n int) (start, end int) {
	if s.Of == 0 {
		return 0, n
	}
	return n * s.Index / s.Of, n * (s.Index + 1) / s.Of
}

// Task is a share of one item of work.
type Task struct {
	Item int
	Share
}

// Divide cuts one share of each item into tasks, so that even a single large item keeps every
// worker busy. Small items stay whole, since each cut decodes some pages twice.
func (e *Env) Divide(items []int, share Share, size func(item int) int64) []Task {
	share.Of = max(share.Of, 1)
	var total int64
	for _, item := range items {
		total += size(item)
	}
	target := max(total/int64(2*e.Workers-1)+1, e.MinShare*int64(share.Of))
	var tasks []Task
	for _, item := range items {
		cuts := max(int((size(item)+target-1)/target), 1)
		if cuts > e.Workers {
			cuts = (cuts + e.Workers - 1) / e.Workers * e.Workers
		}
		for i := range cuts {
			tasks = append(tasks, Task{item, Share{share.Index*cuts + i, share.Of * cuts}})
		}
	}
	return tasks
}
