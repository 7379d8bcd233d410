package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/lakeflight/lakeflight/internal/demo"
)

func TestAllIndexesAreListedAndThoseOfRemovedTablesDropped(t *testing.T) {
	u, root, dir := newUser(t), t.TempDir(), "--index-dir="+t.TempDir()
	state := func(name, state string) row {
		return row{"table": filepath.Join(root, name), "on": "id", "table_state": state}
	}
	expect := func(args []string, want ...row) {
		t.Helper()
		sameRows(t, csvRows(u.run(append(args, dir)...)), want, "table", "on", "table_state")
	}
	for _, name := range []string{"kept", "named", "removed"} {
		table := filepath.Join(root, name)
		if err := demo.Extract(table); err != nil {
			t.Fatal(err)
		}
		if u.run("index", "create", table, dir); name != "kept" && os.RemoveAll(table) != nil {
			t.Fatal("cannot remove", table)
		}
	}
	expect([]string{"index", "list"}, state("kept", "present"), state("named", "gone"), state("removed", "gone"))
	u.run("index", "drop", filepath.Join(root, "named"), dir)
	u.fails(exitFailure, "no file or folder", "index", "drop", filepath.Join(root, "named"), dir)
	expect([]string{"index", "drop", "--gone"}, state("removed", "gone"))
	expect([]string{"index", "list"}, state("kept", "present"))
	u.fails(exitUsage, "name a table", "index", "drop", dir)
}
