package hudi

import (
	"context"
	"path"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/reader/internal/file/orc"
	"github.com/lakeflight/lakeflight/reader/internal/file/parquet"
)

func (f *dataFile) isORC() bool { return !f.external && path.Ext(f.path) == ".orc" }

// opener returns that of a base file.
func (f *dataFile) opener(zone plan.Zone) plan.Opener {
	if f.isORC() {
		return orc.Opener{Zone: zone, SparkTimes: true}
	}
	return parquet.AsStored
}

// statsMayDiffer reports whether a value may read otherwise than Hudi's statistics and secondary indexes have
// it. Its ORC writer drops the milliseconds of timestamps, and marks Gregorian days as Julian.
func (c *config) statsMayDiffer() bool {
	return strings.EqualFold(c.get("hoodie.table.base.file.format", ""), "ORC")
}

// orcFields prefers the Avro schema that the writer left in the footer, since ORC's types say neither
// which timestamps are instants nor which integers are times.
func (s *state) orcFields(ctx context.Context, src *storage.Reader) ([]arrow.Field, error) {
	file, err := orc.Open(ctx, s.env, src)
	if err != nil {
		return nil, err
	}
	text, ok := file.Metadata("orc.avro.schema")
	if !ok {
		return file.Fields(), nil
	}
	return s.avroFields(ctx, string(text), s.store.Location(src.Path), src.Offset)
}
