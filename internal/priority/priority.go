// Package priority makes bulk work, such as scans and builds, give way to lookups. A mark on the context tells
// the two apart. A Semaphore shares memory or storage requests by it, and Yield shares the cores.
package priority

import "context"

type markKey struct{}

// mark is on the context of bulk work.
type mark struct {
	Pacer
	// awaited says that a lookup waits for the work.
	awaited bool
}

func markOf(ctx context.Context) *mark {
	m, _ := ctx.Value(markKey{}).(*mark)
	return m
}

// Bulk marks work that gives way to lookups for memory, cores and storage requests.
func Bulk(ctx context.Context) context.Context {
	if m := markOf(ctx); m != nil && !m.awaited {
		return ctx
	}
	return context.WithValue(ctx, markKey{}, new(mark))
}

// Step is Bulk for a long step that either kind of work may need, such as resolving a split. If a lookup needs
// it, it still leaves the other lookups their share, but does not queue behind scans and builds.
func Step(ctx context.Context) context.Context {
	if IsBulk(ctx) {
		return ctx
	}
	return context.WithValue(ctx, markKey{}, &mark{awaited: true})
}

// IsBulk reports whether work is marked by Bulk or Step.
func IsBulk(ctx context.Context) bool { return markOf(ctx) != nil }

// Fork returns the context for one more goroutine of the same work, which yields at its own pace.
func Fork(ctx context.Context) context.Context {
	if m := markOf(ctx); m != nil {
		return context.WithValue(ctx, markKey{}, &mark{awaited: m.awaited})
	}
	return ctx
}
