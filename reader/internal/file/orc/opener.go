package orc

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/reader/internal/file/decode"
)

// Opener is the plan.Opener of ORC files.
type Opener struct {
	// Zone is the writer's, for stripes that name none.
	Zone plan.Zone
	// SparkTimes reads dates and timestamps as Spark does in the writer's zone: in the Gregorian calendar, and as instants.
	SparkTimes bool
	// ShiftedInstants says that instants were stored as if they were times on the writer's clock.
	ShiftedInstants bool
}

// Open implements plan.Opener.
func (o Opener) Open(ctx context.Context, in *plan.Input) (plan.File, error) {
	f, err := Open(ctx, in.Env, in.Source)
	if err != nil {
		return nil, err
	}
	f.Proleptic, f.Instants = o.SparkTimes, o.SparkTimes
	f.SetZones(o.Zone, o.ShiftedInstants)
	return &retyped{f, decode.Retype(in, f.Fields(), standsFor)}, nil
}

// Zoning implements plan.Opener.
func (o Opener) Zoning(t *arrow.TimestampType) string {
	if o.ShiftedInstants && t.TimeZone != "" {
		return " shifted " + string(o.Zone)
	}
	return string(o.Zone)
}

// retyped is a file with the table's types where ORC has none like them. Its cursors decode straight into those.
type retyped struct {
	*File
	typed []arrow.Field
}

func (r *retyped) Fields() []arrow.Field { return r.typed }

func standsFor(stored, wanted arrow.Field) arrow.Field {
	switch from, to := stored.Type.ID(), wanted.Type.ID(); {
	case from == arrow.INT32 && to == arrow.TIME64:
		stored.Type = arrow.FixedWidthTypes.Time64us
	case from == arrow.TIMESTAMP && to == from:
		unit := wanted.Type.(*arrow.TimestampType).Unit
		if column.Marked(wanted, column.MarkMillis) {
			unit = arrow.Millisecond
		}
		return column.WithUnit(stored, func(arrow.TimeUnit) arrow.TimeUnit { return unit })
	}
	return stored
}
