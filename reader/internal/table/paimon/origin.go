package paimon

import (
	"context"
	"strings"

	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/reader/internal/table"
)

// origin says whether the table writes Iceberg metadata too. Nothing translates to Paimon.
func origin(ctx context.Context, loaded plan.State) (o table.Origin, _ error) {
	main := loaded.(*state).main
	latest, err := main.schema(ctx, main.latestSchemaID())
	if err == nil && !strings.EqualFold(latest.options.text("metadata.iceberg.storage", "disabled"), "disabled") {
		o.Exports = []string{"iceberg"}
	}
	return o, err
}
