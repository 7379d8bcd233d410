package reader

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/limits"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/work"
)

// Plan returns the snapshot that a view of a table names, or refuses one that cannot be read exactly.
func Plan(ctx context.Context, env *work.Env, state plan.State, view plan.View) (*plan.Snapshot, error) {
	if err := checkView(view, state.Format()); err != nil {
		return nil, err
	}
	snapshot, err := state.Plan(ctx, view)
	if err != nil {
		return nil, err
	}
	if err := checkLimits(env, snapshot); err != nil {
		return nil, err
	}
	return snapshot, checkRival(ctx, env, snapshot)
}

// checkLimits refuses a snapshot with too many files, or too deep a type.
func checkLimits(env *work.Env, snapshot *plan.Snapshot) error {
	for _, field := range snapshot.Fields {
		if int64(depth(field.Type)) > env.MaxTypeDepth {
			return limits.TooDeep(field.Name, env.MaxTypeDepth)
		}
	}
	files, last := 0, ""
	for i := range snapshot.Splits {
		for stored := range snapshot.Ranges(&snapshot.Splits[i]) {
			if stored.Path != last {
				files, last = files+1, stored.Path
			}
		}
	}
	return env.CheckFiles(files)
}

func depth(t arrow.DataType) (below int) {
	if nested, ok := t.(arrow.NestedType); ok {
		for _, field := range nested.Fields() {
			below = max(below, depth(field.Type))
		}
	}
	return below + 1
}
