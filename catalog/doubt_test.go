package catalog

import (
	"fmt"
	"testing"

	"github.com/lakeflight/lakeflight/internal/fault"
)

func TestOnlyAnExpiredSnapshotDropsATablesState(t *testing.T) {
	for err, drops := range map[error]bool{
		fault.New(fault.Precondition, "index required: there is none"):   false,
		fmt.Errorf("reading: %w", fault.Expired("%s is gone", "a file")): true,
	} {
		var table Table
		table.check.Store(new(check))
		if table.Doubt(err); (table.check.Load() == nil) != drops {
			t.Errorf("after %q the state is %v", err, table.check.Load())
		}
	}
}
