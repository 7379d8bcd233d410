package priority

import (
	"context"
	"sync/atomic"
	"time"
)

// While every core is busy, Go looks at the network only every 10 ms, and the kernel lets a thread finish its
// slice. A lookup would meet both delays several times. So bulk work offers its core between small steps.
//
// Threads of low priority would not do: one that is kept off its core holds up every lookup that needs its lock,
// and the collector, and without privileges it cannot be raised again.
const (
	// vigil is how long after a lookup the next is expected. After that, bulk work runs undisturbed.
	vigil = 10 * time.Second
	// leastRun is the shortest time between two offers.
	leastRun = 100 * time.Microsecond
	// After being away, work runs for at least this fraction of that time, so it cannot starve.
	runPerAbsence = 8
)

var (
	epoch = time.Now()
	// expectedUntil counts from epoch. It is 0 while no lookup is expected.
	expectedUntil atomic.Int64
)

// NoteLookup says that a lookup has come.
func NoteLookup() {
	// Most calls only read, as all cores share the value.
	if until := int64(time.Since(epoch) + vigil); until-expectedUntil.Load() > int64(vigil/10) {
		expectedUntil.Store(until)
	}
}

// Yielding reports whether the work is bulk and lookups are expected. It should then keep its steps short.
func Yielding(ctx context.Context) bool { return expectedUntil.Load() != 0 && IsBulk(ctx) }

// Yield lets lookups have the core, if the work is bulk. It is cheap enough to call for each page. The caller
// should hold no lock that a lookup needs.
func Yield(ctx context.Context) {
	if expectedUntil.Load() == 0 {
		return
	}
	if m := markOf(ctx); m != nil {
		m.Yield()
	}
}

// Pacer is Yield for a goroutine of bulk work that has no context. The zero value is ready.
type Pacer struct {
	// next is the time of the next offer, from epoch.
	next atomic.Int64
}

// Yield offers the core, if lookups are expected and the goroutine has had its turn.
func (p *Pacer) Yield() { p.yield(offerCore) }

func (p *Pacer) yield(offer func()) {
	until := expectedUntil.Load()
	if until == 0 {
		return
	}
	switch left := time.Since(epoch); {
	case int64(left) > until:
		expectedUntil.CompareAndSwap(until, 0)
	case int64(left) >= p.next.Load():
		offer()
		back := time.Since(epoch)
		p.next.Store(int64(back + max(leastRun, (back-left)/runPerAbsence)))
	}
}
