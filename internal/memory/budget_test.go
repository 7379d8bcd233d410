package memory

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/priority"
)

func reserve(t *testing.T, b *Budget, n int64) func() {
	t.Helper()
	release, err := b.Reserve(t.Context(), n)
	if err != nil {
		t.Fatal(err)
	}
	return release
}

func TestOversizedTaskRunsAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := NewBudget(100)
		first, second := reserve(t, b, 40), reserve(t, b, 30)
		granted := make(chan error, 1)
		go func() {
			_, err := b.Reserve(t.Context(), 1000)
			granted <- err
		}()
		first()
		first()
		if synctest.Wait(); len(granted) > 0 {
			t.Fatal("granted while another task held memory")
		}
		second()
		if err := <-granted; err != nil {
			t.Fatal(err)
		}
	})
}

func TestWaitingEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := NewBudget(100)
		release := reserve(t, b, 100)
		if _, err := b.Reserve(t.Context(), 50); fault.KindOf(err) != fault.Exhausted {
			t.Errorf("after the queue's timeout: %v", err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), b.Timeout/2)
		defer cancel()
		if _, err := b.Reserve(ctx, 50); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("after the caller's deadline: %v", err)
		}
		release()
		reserve(t, b, 100)
	})
}

func TestBulkWorkLeavesRoomForTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := NewBudget(100)
		ctx, cancel := context.WithCancel(priority.Bulk(t.Context()))
		defer cancel()
		for range 50 {
			go b.Reserve(ctx, 1000) //nolint:errcheck // All but one wait until they are cancelled.
		}
		synctest.Wait()
		if reserve(t, b, 15); b.Used() != 90 || !b.Wanted() {
			t.Errorf("%d bytes are used, and Wanted is %v", b.Used(), b.Wanted())
		}
	})
}

func TestBacklogAdmitsSmallInputAtOnceAndLargeInTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := NewBacklog(1 << 20)
		admit := func(n int64) func() {
			release, err := b.Admit(t.Context(), n)
			if err != nil {
				t.Error(err)
			}
			return release
		}
		first := admit(3 << 20)
		admit(leastShare)()
		if _, err := b.Admit(t.Context(), 1<<20); fault.KindOf(err) != fault.Exhausted {
			t.Errorf("beside another that fills the backlog: %v", err)
		}
		time.AfterFunc(b.Timeout/2, first)
		admit(1 << 20)()
		if b.Used() != 0 {
			t.Errorf("%d bytes are left", b.Used())
		}
	})
}

func TestTabHoldsItsGreatestNeedUpToItsLimit(t *testing.T) {
	b := NewBudget(100)
	ctx, tab := b.OpenTab(t.Context(), 5)
	tab.Limit = 60
	for _, step := range []struct {
		need, held int64
		err        error
	}{{20, 25, nil}, {10, 25, nil}, {60, 65, nil}, {61, 65, ErrPastLimit}} {
		if err := Need(ctx, step.need); !errors.Is(err, step.err) || b.Used() != step.held {
			t.Errorf("after a need of %d, %d bytes are held: %v", step.need, b.Used(), err)
		}
	}
	if tab.Close(); b.Used() != 0 || Need(t.Context(), 10) != nil || b.Used() != 0 {
		t.Errorf("%d bytes are held without a tab", b.Used())
	}
}
