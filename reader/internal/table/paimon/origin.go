package paimon

import (
	"context"
	"strings"

	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/reader/internal/table/provenance"
)

// Origin says whether the table writes Iceberg metadata too. Nothing translates to Paimon.
func Origin(ctx context.Context, table plan.State) (o provenance.Origin, _ error) {
	main := table.(*state).main
	latest, err := main.schema(ctx, main.latestSchemaID())
	if err == nil && !strings.EqualFold(latest.options.text("metadata.iceberg.storage", "disabled"), "disabled") {
		o.Exports = []string{"iceberg"}
	}
	return o, err
}
