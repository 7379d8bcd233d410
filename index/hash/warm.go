package hash

import (
	"context"

	"github.com/lakeflight/lakeflight/index/segment"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
)

// Warm loads the pages that probing would, for as long as the cache has room.
func (Kind) Warm(ctx context.Context, env *work.Env, s *segment.Segment) error {
	const pagesPerTask = 32
	tasks := (len(s.Pages) + pagesPerTask - 1) / pagesPerTask
	return work.Each(ctx, 4*env.Workers, tasks, func(ctx context.Context, task int) error { // most of them wait for storage
		src := s.NewReader()
		defer src.Close()
		first, end := work.Share{Index: task, Of: tasks}.Bounds(len(s.Pages))
		src.Expect(ctx, storage.InTurn, storage.Span{Start: s.Pages[first].Offset, End: s.Pages[end-1].Span().End})
		for number := first; number < end && env.Cache.HasRoom(); number++ {
			if _, err := cachedPage(ctx, env, s, src, number); err != nil {
				return s.Blame(err)
			}
		}
		return nil
	})
}
