package sample

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

// NewHudi makes the table "t" in a new root.
func NewHudi(t testing.TB, version int) *tables.Hudi {
	return tables.NewHudi(t, filepath.Join(t.TempDir(), "t"), version, true)
}

// EachHudiVersion runs a subtest on an empty table of version 6, and one of version 9.
func EachHudiVersion(t *testing.T, test func(t *testing.T, h *tables.Hudi)) {
	for _, version := range []int{6, 9} {
		t.Run(fmt.Sprint("v", version), func(t *testing.T) { test(t, NewHudi(t, version)) })
	}
}

// LogForm is a way to store logs.
type LogForm struct {
	Name    string
	Version int
	Deletes tables.DeleteForm
}

// LogForms has inline logs, and both forms of native delete files.
var LogForms = []LogForm{{"version 8 inline", 8, 0}, {"native projected", 10, tables.Projected}, {"native flat", 10, tables.Flat}}

// NewTable makes the table "t" in a new root.
func (f LogForm) NewTable(t *testing.T) *tables.Hudi {
	h := NewHudi(t, f.Version)
	h.DeleteForm = f.Deletes
	return h
}

// ChangedHudi returns the table t, whose logs update some rows and add others, and its first instant.
func ChangedHudi(t *testing.T) (h *tables.Hudi, first string) {
	h = NewHudi(t, 9)
	first = h.Begin().Base("a/1", Items(0, 30, 1)).Base("b/2", Items(30, 60, 1)).Commit().Instant
	h.Begin().Log("a/1", Upserts(0, 10, 2)).Log("b/2", Upserts(55, 70, 2)).Commit()
	return h, first
}
