package hudi

import (
	"context"

	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/reader/internal/table/provenance"
)

// Origin goes by the latest commit, as a translator marks each of its own.
func Origin(_ context.Context, table plan.State) (provenance.Origin, error) {
	s := table.(*state)
	latest := s.commit(s.timeline.lastCompleted)
	if latest == nil {
		return provenance.Origin{Empty: true}, nil
	}
	return provenance.Of(latest.Extra), nil
}
