package hash

import (
	"context"

	"github.com/lakeflight/lakeflight/index/segment"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
)

// Warm loads the pages that probing would, for as long as the cache has room.
func (Kind) Warm(ctx context.Context, env *work.Env, s *segment.Segment) error {
	const groupsPerTask = 32
	tasks := (len(s.Groups) + groupsPerTask - 1) / groupsPerTask
	return work.Each(ctx, 4*env.Workers, tasks, func(ctx context.Context, task int) error { // most of them wait for storage
		src := s.NewReader()
		defer src.Close()
		first, end := work.Share{Index: task, Of: tasks}.Bounds(len(s.Groups))
		src.Expect(ctx, storage.InTurn, storage.Span{Start: s.Groups[first].Offset, End: wholeGroup(s, end-1).span(s).End})
		for number := first; number < end && env.Cache.HasRoom(); number++ {
			if _, err := cachedGroup(ctx, env, s, src, wholeGroup(s, number)); err != nil {
				return s.Blame(err)
			}
		}
		return nil
	})
}
