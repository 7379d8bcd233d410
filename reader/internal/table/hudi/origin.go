package hudi

import (
	"context"

	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/reader/internal/table"
)

// origin reads the latest commit, since XTable and UniForm mark each commit that they write.
func origin(_ context.Context, loaded plan.State) (table.Origin, error) {
	s := loaded.(*state)
	latest := s.commit(s.timeline.lastCompleted)
	if latest == nil {
		return table.Origin{Empty: true}, nil
	}
	return table.OriginOf(latest.Extra), nil
}
