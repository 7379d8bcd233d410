//go:build stress

package reader_test

import (
	"testing"

	"github.com/lakeflight/lakeflight/engine/enginetest"
)

func TestStressEachFileOfEachTableIsDamaged(t *testing.T) {
	for _, pattern := range []string{"hudi/*_orc*", "hudi/*_log*", "hudi/v9_mor_metadata_*", "paimon/[dot]*", "iceberg/*", "delta/*"} {
		enginetest.ForJavaCases(t, pattern, checkTruncation)
		enginetest.ForJavaCases(t, pattern, checkFalseSizes(4))
	}
}
