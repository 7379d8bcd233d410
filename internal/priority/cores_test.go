package priority

import (
	"testing"
	"testing/synctest"
	"time"
)

// withFakeClock runs a test in which no lookup has come yet.
func withFakeClock(t *testing.T, test func(t *testing.T)) {
	before := epoch
	defer func() {
		epoch = before
		expectedUntil.Store(0)
	}()
	synctest.Test(t, func(t *testing.T) {
		epoch = time.Now()
		expectedUntil.Store(0)
		test(t)
	})
}

// run works for a time in short steps, and is away for absence whenever it offers its core.
func run(work, absence time.Duration) (offers int) {
	const step = leastRun / 2
	var p Pacer
	for range work / step {
		time.Sleep(step)
		p.yield(func() {
			offers++
			time.Sleep(absence)
		})
	}
	return offers
}

func TestBulkWorkYieldsOnlyWhileLookupsCome(t *testing.T) {
	withFakeClock(t, func(t *testing.T) {
		if offers := run(10*leastRun, 0); offers != 0 {
			t.Errorf("%d offers on an idle server", offers)
		}
		NoteLookup()
		if offers := run(10*leastRun, 0); offers != 10 || !Yielding(Bulk(t.Context())) || Yielding(t.Context()) {
			t.Errorf("%d offers after a lookup", offers)
		}
		time.Sleep(vigil)
		if offers := run(10*leastRun, 0); offers != 0 || Yielding(Bulk(t.Context())) {
			t.Errorf("%d offers long after a lookup", offers)
		}
	})
}

func TestBulkWorkDoesNotStarve(t *testing.T) {
	withFakeClock(t, func(t *testing.T) {
		const work = 100 * time.Millisecond
		NoteLookup()
		if run(work, 8*time.Millisecond); time.Since(epoch) > (1+runPerAbsence)*work {
			t.Errorf("%v of work took %v", work, time.Since(epoch))
		}
	})
}
