// Package mocklake puts the tables of a test in a mock of S3. It is apart from package enginetest because it
// links the libraries of the object stores.
package mocklake

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/lakeflight/lakeflight/internal/testkit/buckets"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
)

// New serves the buckets lake, other and indexes, and returns the folder of s3://lake/root.
func New(t *testing.T) (mock *buckets.Mock, root string) {
	dir := t.TempDir()
	for _, folder := range []string{"lake/root", "other", "indexes"} {
		expect.NoError(t, os.MkdirAll(filepath.Join(dir, folder), 0o700))
	}
	return buckets.NewMock(t, dir), filepath.Join(dir, "lake/root")
}
