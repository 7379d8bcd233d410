package diskcache

import (
	"context"
	"errors"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/priority"
)

// Lane is a queue of entries to make. They are apart so that a slow sort holds up no quick one.
type Lane int

const (
	// InHand is for contents that need only be written. Close finishes these, and drops the others.
	InHand Lane = iota
	// FromDisk is for what lookups will want, and takes decoding.
	FromDisk
	// FromStore is the same, where most of the time goes in waiting for an object store.
	FromStore
	// AfterScan is for what scans will want. It takes only free room, so that no scan flushes the cache.
	AfterScan
	lanes
)

var workersOf = [lanes]int{InHand: 1, FromDisk: 1, FromStore: 4, AfterScan: 1}

// mostWaiting bounds a lane. What it drops is offered again when it is next missed.
const mostWaiting = 4096

// Job makes entries off the caller's path.
type Job struct {
	Key  Key
	Lane Lane
	// Holds is the memory that the job keeps while it waits.
	Holds int64
	// Make adds blocks, and those that it leaves uncommitted are stored under Key. Its context is marked as bulk work.
	Make func(context.Context, *Writer) error
}

type jobs struct {
	ctx    context.Context
	cancel context.CancelFunc
	serial atomic.Int64

	mu      sync.Mutex
	closed  bool
	queues  [lanes][]task
	workers [lanes]int
	// waiting holds the keys of the tasks that have not ended, and held their memory.
	waiting map[Key]bool
	held    int64
	// idle is nil unless there is a task, and is closed when none is left.
	idle chan struct{}
	// touched holds the files whose use is yet to be recorded.
	touched []string
}

type task struct {
	key   Key
	holds int64
	run   func(context.Context) error
}

// Offer queues a job, unless the cache has no room for its entry or no time to make it. It never blocks.
func (c *Cache) Offer(job Job) {
	if c == nil || !c.admits(job.Key, job.Lane) {
		return
	}
	c.enqueue(job.Lane, task{job.Key, job.Holds, func(ctx context.Context) error {
		if c.Has(job.Key) { // another process was quicker
			return nil
		}
		return c.run(ctx, job)
	}})
}

// Put offers an entry of one block, which must not change afterwards.
func (c *Cache) Put(key Key, contents []byte) {
	c.Offer(Job{Key: key, Holds: int64(len(contents)), Make: func(_ context.Context, b *Writer) error {
		b.Add(contents)
		return nil
	}})
}

// Writer makes the entries of one job.
type Writer struct {
	blocks
	cache    *Cache
	mayEvict bool
}

// ErrNoRoom says that an entry was not stored. A job may return it, and nothing is logged.
var ErrNoRoom = errors.New("the disk cache has no room")

// Commit stores the blocks that were added since the last Commit, in place of any entry of that key.
func (w *Writer) Commit(key Key) error {
	defer func() { w.data, w.ends = w.data[:0], w.ends[:0] }()
	if len(w.data) > maxEntryBytes {
		return ErrNoRoom
	}
	return w.cache.write(key, &w.blocks, w.mayEvict)
}

func (c *Cache) run(ctx context.Context, job Job) error {
	w := &Writer{cache: c, mayEvict: job.Lane != AfterScan}
	defer func() { memory.Free(w.data) }()
	if err := job.Make(ctx, w); err != nil || len(w.ends) == 0 {
		return err
	}
	return w.Commit(job.Key)
}

// enqueue reports whether it took the task.
func (c *Cache) enqueue(lane Lane, t task) bool {
	j := &c.jobs
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.closed || j.waiting[t.key] || len(j.queues[lane]) >= mostWaiting || t.holds > 0 && j.held+t.holds > c.Backlog.Room() {
		return false
	}
	if j.idle == nil {
		j.idle, j.waiting = make(chan struct{}), map[Key]bool{}
	}
	j.queues[lane], j.waiting[t.key], j.held = append(j.queues[lane], t), true, j.held+t.holds
	c.Backlog.Add(t.holds)
	if j.workers[lane] < workersOf[lane] {
		j.workers[lane]++
		go c.work(lane)
	}
	return true
}

func (c *Cache) work(lane Lane) {
	ctx := priority.Bulk(c.jobs.ctx)
	for t, ok := c.jobs.next(lane); ok; t, ok = c.jobs.next(lane) {
		if lane == InHand || ctx.Err() == nil {
			c.warn(t.runSafely(ctx))
		}
		c.Backlog.Add(-t.holds)
		c.jobs.end(t)
	}
}

func (t task) runSafely(ctx context.Context) (err error) {
	defer fault.Recover(&err)
	return t.run(ctx)
}

func (j *jobs) next(lane Lane) (t task, ok bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.queues[lane]) == 0 {
		j.queues[lane] = nil
		j.workers[lane]--
		return t, false
	}
	t, j.queues[lane][0] = j.queues[lane][0], task{}
	j.queues[lane] = j.queues[lane][1:]
	return t, true
}

func (j *jobs) end(t task) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.held -= t.holds
	if delete(j.waiting, t.key); len(j.waiting) == 0 {
		close(j.idle)
		j.idle = nil
	}
}

// uniqueKey is for a task that no other stands in for.
func (j *jobs) uniqueKey() Key { return Key{Name: strconv.FormatInt(j.serial.Add(1), 10)} }

func (j *jobs) count() int {
	j.mu.Lock()
	defer j.mu.Unlock()
	return len(j.waiting)
}

// touchLater records in a file's time of change that it was used, which is what eviction goes by.
func (c *Cache) touchLater(path string) {
	j := &c.jobs
	j.mu.Lock()
	if len(j.touched) < mostWaiting {
		j.touched = append(j.touched, path)
	}
	j.mu.Unlock()
	c.enqueue(InHand, task{key: Key{Name: "touch"}, run: func(context.Context) error {
		j.mu.Lock()
		paths := j.touched
		j.touched = nil
		j.mu.Unlock()
		for _, path := range paths {
			_ = os.Chtimes(path, time.Time{}, time.Now()) // it may be gone
		}
		return nil
	}})
}

// Flush waits until no job is left, or ctx ends.
func (c *Cache) Flush(ctx context.Context) {
	if c == nil {
		return
	}
	c.jobs.mu.Lock()
	idle := c.jobs.idle
	c.jobs.mu.Unlock()
	if idle != nil {
		select {
		case <-idle:
		case <-ctx.Done():
		}
	}
}

// Close writes what is in hand, and drops the other jobs.
func (c *Cache) Close() {
	if c == nil {
		return
	}
	c.jobs.mu.Lock()
	c.jobs.closed = true
	c.jobs.mu.Unlock()
	c.jobs.cancel()
	c.Flush(context.Background())
}
