package server

import (
	"testing"

	"github.com/lakeflight/lakeflight/engine/enginetest"
)

// Between them these tables have every Arrow type that an answer can hold. Package
// reader goes through all the others.
func TestJavaWrittenTablesOverFlight(t *testing.T) {
	for _, pattern := range []string{"hudi/v9_mor_all_types", "hudi/v9_mor_avro_types", "paimon/types_parquet", "iceberg/mixed_formats", "delta/partition_types"} {
		enginetest.ForJavaCases(t, pattern, func(local *enginetest.Harness, dir string, c enginetest.JavaCase) {
			serve(local.T, local.Config.Tables[0]).CheckJavaCase(dir, c)
		})
	}
}
