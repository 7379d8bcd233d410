package sample

import (
	"path/filepath"
	"testing"

	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

// NewDelta makes the table "t" in a new root, with one version for each ten items, each in five files.
func NewDelta(t testing.TB, mapping string, appends int) *tables.Delta {
	d := tables.NewDelta(t, filepath.Join(t.TempDir(), "t"), mapping)
	for i := range appends {
		d.Append(Items(10*i, 10*i+10, 1))
	}
	return d
}
