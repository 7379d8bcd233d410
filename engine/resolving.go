package engine

import (
	"context"

	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader"
)

// resolvingTask names splits in which a lookup had to settle its hits.
type resolvingTask struct {
	reader *reader.Reader
	splits []int
}

// askToResolve comes after an answer, so that the work does not delay it.
func (l *Lookup) askToResolve() {
	if len(l.unresolved) == 0 {
		return
	}
	select {
	case l.engine.resolving <- resolvingTask{l.reader, l.unresolved}:
	default: // a later call asks again
	}
	l.unresolved = nil
}

// KeepResolving resolves splits on one core until ctx ends. A resolution then spares lookups their settling,
// and takes far less of the cache than the pages that settling reads.
func (e *Engine) KeepResolving(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case task := <-e.resolving:
			// A failure shows in the calls that need the split.
			_ = work.Each(ctx, 1, len(task.splits), func(ctx context.Context, i int) error {
				_, err := task.reader.Resolve(ctx, task.splits[i], false)
				return err
			})
		}
	}
}
