package catalog

import (
	"runtime"
	"slices"
	"sync/atomic"
	"time"
	"weak"

	"github.com/lakeflight/lakeflight/internal/cache"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/reader"
)

const (
	// recentSnapshots is the most planned snapshots that a table keeps.
	recentSnapshots = 8
	// largeSnapshot is the bytes from which a snapshot's lists are worth sharing.
	largeSnapshot = 256 << 10
)

// planned is a snapshot, with the view and the state that it was planned from. Table.mu guards what changes.
type planned struct {
	plan.View
	// state is nil once a later one has been planned, so that it can be collected.
	state  plan.State
	reader *reader.Reader

	// listBytes is 0 if a later snapshot shares the lists. stateBytes is what the snapshot holds of its state.
	listBytes, readingBytes, stateBytes int64
	// nativeBytes is as it was last counted.
	nativeBytes atomic.Int64
}

// serves reports whether a view is the one that was planned, or that view pinned to its version.
func (p *planned) serves(view plan.View) bool {
	pinned := p.View
	pinned.Version, pinned.AsOf = p.reader.Snapshot().Version, time.Time{}
	return view.Equal(p.View) || view.Equal(pinned)
}

func travels(view plan.View) bool {
	return view.Version != "" || !view.AsOf.IsZero() || view.Since != ""
}

// rank says how much a snapshot is worth keeping.
type rank int

const (
	// superseded is that of a snapshot of an earlier state. It serves only a version that cannot be planned again.
	superseded rank = iota
	travelled
	latest
)

// rank takes the table's state, which may be nil.
func (p *planned) rank(current plan.State) rank {
	switch {
	case p.state == nil || p.state != current:
		return superseded
	case travels(p.View):
		return travelled
	}
	return latest
}

// count estimates the memory that the snapshot takes beside the table's state, which may be nil.
func (p *planned) count(current plan.State) int64 {
	p.nativeBytes.Store(p.reader.Snapshot().NativeBytes())
	bytes := p.listBytes + p.readingBytes + p.nativeBytes.Load()
	if p.rank(current) == superseded {
		bytes += p.stateBytes
	}
	return bytes
}

// remember adds a snapshot to the recent ones, in the place of the oldest of the lowest rank.
func (t *Table) remember(state plan.State, view plan.View, snapshot *plan.Snapshot) *reader.Reader {
	var sharing *planned
	if snapshot.ListBytes() >= largeSnapshot {
		if earlier := t.find(func(p *planned) bool { return p.Equal(view) }); earlier != nil && snapshot.Extend(earlier.reader.Snapshot()) {
			sharing = earlier
		}
	}
	added := &planned{
		View: view, state: state, reader: reader.New(t.catalog.config.Env, snapshot),
		listBytes: snapshot.ListBytes(), readingBytes: snapshot.ReadingBytes(),
	}
	stateBytes := state.Bytes() // which planning may have added to
	if reader.HasMetadata(state) {
		added.stateBytes = stateBytes
	}
	t.catalog.keeper.update(t, func(current *load) {
		if sharing != nil {
			sharing.listBytes = 0
		}
		if current.state == state {
			current.stateBytes = stateBytes
			for _, p := range t.recent {
				if p.state != state {
					p.state = nil
				}
			}
		}
		if len(t.recent) == recentSnapshots {
			least := slices.MinFunc(t.recent, func(a, b *planned) int { return int(a.rank(current.state) - b.rank(current.state)) })
			t.forget(current, func(p *planned) bool { return p == least })
		}
		t.recent = append(t.recent, added)
	})
	return added.reader
}

// forget drops some snapshots. The caller holds mu.
func (t *Table) forget(current *load, chosen func(*planned) bool) {
	t.recent = slices.DeleteFunc(t.recent, func(p *planned) bool {
		if !chosen(p) {
			return false
		}
		countWhileRead(t.catalog.config.Env.Cache, weak.Make(p.reader.Snapshot()), p.count(current.state))
		return true
	})
}

// countWhileRead takes a forgotten snapshot's bytes from the cache again if it outlives the next collection, which
// shows that a stream still reads it. Counting it until then would evict pages for the sake of garbage.
func countWhileRead(values *cache.Cache, snapshot weak.Pointer[plan.Snapshot], bytes int64) {
	garbage := new([64]byte) // large enough to be allocated alone
	runtime.AddCleanup(garbage, func(bytes int64) {
		if s := snapshot.Value(); s != nil {
			values.Cede(bytes)
			runtime.AddCleanup(s, values.Cede, -bytes)
		}
	}, bytes)
}

// find returns the last snapshot that matches, or nil.
func (t *Table) find(matches func(*planned) bool) *planned {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, p := range slices.Backward(t.recent) {
		if matches(p) {
			return p
		}
	}
	return nil
}

// findPlanned returns the reader of a view of a state, or nil. It also counts what calls have added to it.
func (t *Table) findPlanned(state plan.State, view plan.View) *reader.Reader {
	p := t.find(func(p *planned) bool { return p.state == state && p.serves(view) })
	if p == nil {
		return nil
	}
	if p.nativeBytes.Load() != p.reader.Snapshot().NativeBytes() {
		t.catalog.keeper.update(t, func(*load) {})
	}
	return p.reader
}
