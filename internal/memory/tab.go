package memory

import (
	"context"
	"errors"
)

// ErrPastLimit says that work needs more than its Tab.Limit.
var ErrPastLimit = errors.New("the work needs more memory than it is worth")

// Tab is the one reservation of work that learns only as it goes what it needs, as a fetch does when the cache
// lacks a page. It travels in the context, and is for one goroutine.
type Tab struct {
	// Limit, if set, is the most that Need may ask for.
	Limit int64

	budget *Budget
	// base is reserved on top of whatever is needed.
	base, held int64
	release    func()
}

type tabKey struct{}

// OpenTab returns a context in which Need reserves from b. The tab must be closed.
func (b *Budget) OpenTab(ctx context.Context, base int64) (context.Context, *Tab) {
	t := &Tab{budget: b, base: base}
	return context.WithValue(ctx, tabKey{}, t), t
}

// Close gives the memory back.
func (t *Tab) Close() {
	if t.release != nil {
		t.release()
	}
	t.held, t.release = 0, nil
}

// Need makes sure that the context's tab holds n bytes. Without a tab, the caller has reserved beforehand.
// It must not be called within a load that others share, as they may hold the memory that it waits for.
func Need(ctx context.Context, n int64) (err error) {
	t, _ := ctx.Value(tabKey{}).(*Tab)
	if t == nil || t.base+n <= t.held {
		return nil
	}
	if t.Limit > 0 && n > t.Limit {
		return ErrPastLimit
	}
	t.Close() // since no task may wait while it holds a reservation
	if t.release, err = t.budget.Reserve(ctx, t.base+n); err == nil {
		t.held = t.base + n
	}
	return err
}
