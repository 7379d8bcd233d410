package catalog

import (
	"runtime"
	"slices"

	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/reader"
)

const (
	// recentSnapshots is how many planned snapshots a table keeps, unless they are large.
	recentSnapshots = 8
	// largeSnapshot is the bytes from which a snapshot is worth sharing and counting.
	largeSnapshot = 256 << 10
)

// remember adds a snapshot to the recent ones. A large one takes its bytes out of the cache's share of memory until
// it is collected, unless it shares its list of parts with an earlier one.
func (t *Table) remember(state plan.State, view plan.View, snapshot *plan.Snapshot) *reader.Reader {
	env, kept := t.catalog.config.Env, recentSnapshots
	if bytes := snapshot.ListBytes(); bytes >= largeSnapshot {
		earlier := t.find(func(p planned) bool { return p.Equal(view) })
		if earlier == nil || !snapshot.Extend(earlier.Snapshot()) {
			values := env.Cache
			values.Cede(bytes)
			runtime.AddCleanup(&snapshot.Parts[0], values.Cede, -bytes)
		}
		kept = int(min(max(env.Budget.Size()/4/bytes, 2), recentSnapshots))
	}
	r := reader.New(env, snapshot)
	t.mu.Lock()
	defer t.mu.Unlock()
	for i := range t.recent {
		if t.recent[i].state != state {
			t.recent[i].state = nil // so that an old state, which may be as large as its snapshot, can be collected
		}
	}
	t.recent = append(slices.Delete(t.recent, 0, max(len(t.recent)+1-kept, 0)), planned{view, state, r})
	return r
}

// find returns the reader of the last snapshot that matches, or nil.
func (t *Table) find(matches func(planned) bool) *reader.Reader {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, p := range slices.Backward(t.recent) {
		if matches(p) {
			return p.reader
		}
	}
	return nil
}
