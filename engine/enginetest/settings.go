package enginetest

import (
	"cmp"
	"testing"

	"github.com/lakeflight/lakeflight/internal/cache"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/work"
)

// SmallBatches makes even a small table take many batches and two workers.
func SmallBatches(env *work.Env) { env.BatchRows, env.Workers, env.MinShare = 10, 2, 1 }

// WithoutCache makes every call read storage.
func WithoutCache(t *testing.T) func(*work.Env) {
	return func(env *work.Env) {
		env.Cache.Close()
		var err error
		env.Cache, err = cache.New(1)
		expect.NoError(t, err)
	}
}

// NoCache is WithoutCache with two workers, whatever the machine.
var NoCache = Settings{Workers: 2, BatchRows: 64 << 10, MinShare: 2 << 20, Cache: 1, Budget: 64 << 20}.Apply

// WithBudget sets the memory for work in progress.
func WithBudget(bytes int64) func(*work.Env) {
	return func(env *work.Env) { env.Budget = memory.NewBudget(bytes) }
}

// TinyBudget makes a group with over 100 changes take several passes.
const TinyBudget = 32 << 10

// Settings change what an answer costs, and must never change the answer.
type Settings struct {
	Workers, BatchRows, BatchBytes int
	MinShare, Cache, Budget        int64
}

// Apply is a tuning for Start.
func (s Settings) Apply(env *work.Env) {
	env.Cache.Close()
	values, err := cache.New(s.Cache)
	if err != nil {
		panic(err)
	}
	env.Cache, env.Budget, env.Workers, env.BatchRows, env.MinShare = values, memory.NewBudget(s.Budget), s.Workers, s.BatchRows, s.MinShare
	env.BatchBytes = cmp.Or(s.BatchBytes, env.BatchBytes)
}
