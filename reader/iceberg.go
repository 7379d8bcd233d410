package reader

import (
	"context"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/work"
)

// readAlone is how Iceberg reads its delete files, and the keys that equality deletes are compared with.
// It runs while a split is resolved, which has reserved the memory.
func readAlone(ctx context.Context, env *work.Env, snapshot *plan.Snapshot, visit func(rows []uint32, values []*column.Vector) error) error {
	return New(env, snapshot).Visit(ctx, work.Task{}, column.Names(snapshot.Fields), nil, visit)
}
