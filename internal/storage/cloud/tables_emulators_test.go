//go:build stores

package cloud_test

import (
	"testing"

	"github.com/lakeflight/lakeflight/internal/testkit/buckets"
)

func TestTablesAndIndexesOnFakeGCSServer(t *testing.T) { checkRealStore(t, buckets.FakeGCS(t)) }

func TestTablesAndIndexesOnAzurite(t *testing.T) {
	container, _ := buckets.Azurite(t)
	checkRealStore(t, container)
}

func TestEveryJavaWrittenTableInABucket(t *testing.T) {
	checkJavaCasesInABucket(t, "hudi/*", "paimon/*", "iceberg/*", "delta/*")
}
