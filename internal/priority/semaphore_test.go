package priority

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// line records the order in which claims are granted. Each is released at once.
type line struct {
	*Semaphore
	mu      sync.Mutex
	granted []string
}

func (l *line) ask(ctx context.Context, name string, n int64) {
	go func() {
		if release, err := l.Acquire(ctx, n); err == nil {
			l.mu.Lock()
			l.granted = append(l.granted, name)
			l.mu.Unlock()
			release()
		}
	}()
	synctest.Wait()
}

func (l *line) expect(t *testing.T, names ...string) {
	t.Helper()
	synctest.Wait()
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.Equal(l.granted, names) {
		t.Errorf("granted %q, want %q", l.granted, names)
	}
	l.granted = nil
}

func TestSmallWorkPassesLargeWorkThatWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, lookup, bulk := &line{Semaphore: NewSemaphore(160)}, t.Context(), Bulk(t.Context())
		build := l.TryAcquire(bulk, 40)
		l.ask(bulk, "scan", 100)
		l.ask(lookup, "huge lookup", 1000)
		l.ask(Step(lookup), "resolving", 100)
		l.ask(lookup, "lookup", 30)
		l.ask(bulk, "small build", 10)
		l.expect(t, "lookup", "small build")

		held := l.TryAcquire(lookup, 30)
		l.ask(lookup, "second lookup", 11)
		l.ask(lookup, "small lookup", 10)
		l.expect(t, "small lookup")
		held()
		l.expect(t, "second lookup")
		build()
		l.expect(t, "huge lookup", "resolving", "scan")
	})
}

func TestResolvingLeavesLookupsTheirShare(t *testing.T) {
	s, resolving := NewSemaphore(160), Step(t.Context())
	for range 16 {
		s.TryAcquire(resolving, 10)
	}
	if s.Used() != 140 {
		t.Errorf("resolving took %d of 160", s.Used())
	}
}

func TestBulkWorkLetsLookupsPassOnlyForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := &line{Semaphore: NewSemaphore(160)}
		held := l.TryAcquire(t.Context(), 20)
		l.ask(Bulk(t.Context()), "scan", 120)
		l.ask(t.Context(), "early", 100)
		l.expect(t, "early")
		time.Sleep(2 * patience)
		l.ask(t.Context(), "late", 100)
		held()
		l.expect(t, "scan", "late")
	})
}

func TestCancelledClaimLetsTheNextGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := &line{Semaphore: NewSemaphore(160)}
		l.TryAcquire(t.Context(), 50)
		ctx, cancel := context.WithCancel(t.Context())
		l.ask(ctx, "cancelled", 100)
		l.ask(t.Context(), "next", 50)
		l.expect(t)
		cancel()
		l.expect(t, "next")
	})
}

func TestRandomClaimsStayWithinTheSizeAndAllEnd(t *testing.T) {
	for _, size := range []int64{1, 3, 128, 1000} {
		synctest.Test(t, func(t *testing.T) {
			s, random := NewSemaphore(size), rand.New(rand.NewPCG(1, uint64(size)))
			var tasks sync.WaitGroup
			for range 500 {
				ctx := []context.Context{t.Context(), Bulk(t.Context()), Step(t.Context())}[random.IntN(3)]
				n, pause := 1+random.Int64N(size)>>random.IntN(8), time.Duration(random.IntN(50))*time.Millisecond
				ctx, cancel := context.WithTimeout(ctx, time.Second<<random.IntN(20))
				tasks.Go(func() {
					defer cancel()
					time.Sleep(100 * pause)
					if release, err := s.Acquire(ctx, n); err == nil {
						if s.Used() > size {
							t.Errorf("%d of %d are used", s.Used(), size)
						}
						time.Sleep(pause)
						release()
						release()
					} else if deadline, _ := ctx.Deadline(); deadline.Hour() > 0 {
						t.Errorf("a claim of %d of %d waited for an hour", n, size)
					}
				})
			}
			if tasks.Wait(); s.Used() != 0 || s.Wanted() {
				t.Errorf("at the end %d are used, and Wanted is %v", s.Used(), s.Wanted())
			}
		})
	}
}
