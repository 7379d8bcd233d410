package parquet

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/plan"
)

// Opener is the plan.Opener of Parquet files. Its values differ in how they read dates and times.
type Opener uint8

const (
	// AsStored reads INT96 timestamps in microseconds.
	AsStored Opener = iota
	// WithNanos reads them in nanoseconds, and so only from 1677 to 2262.
	WithNanos
	// AsSpark moves dates and times out of Spark's old calendar, where the footer names it.
	AsSpark
)

// Open implements plan.Opener.
func (o Opener) Open(ctx context.Context, in *plan.Input) (plan.File, error) {
	if o == AsSpark {
		return openAsSpark(ctx, in.Env, in.Source)
	}
	return openFile(ctx, in.Env, in.Source, o)
}

// Zoning implements plan.Opener.
func (Opener) Zoning(*arrow.TimestampType) string { return "" }
