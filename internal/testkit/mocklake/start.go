package mocklake

import (
	"testing"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/storage/cloud"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
)

// Config serves s3a://lake/root, and keeps its indexes in s3://indexes.
func Config() enginetest.Config {
	return enginetest.Config{Tables: []string{"s3a://lake/root"}, IndexDir: "s3://indexes", NoBackgroundSync: true}
}

// Start is enginetest.StartConfig for an engine that reaches the mock, and repeats no failed request.
func Start(t *testing.T, config enginetest.Config) *enginetest.Harness {
	t.Helper()
	client, err := cloud.New(cloud.Config{Retries: -1})
	expect.NoError(t, err)
	t.Cleanup(client.Close)
	config.Buckets = client
	return enginetest.StartConfig(t, config)
}
