package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lakeflight/lakeflight/internal/demo"
)

func TestIndexCommands(t *testing.T) {
	u := newUser(t)
	dir := "--index-dir=" + t.TempDir()
	id, rider := row{"on": "id", "state": "ready"}, row{"on": "rider", "state": "ready"}
	expect := func(want []row, args ...string) {
		t.Helper()
		sameRows(t, csvRows(u.run(append(args, demoTable, dir)...)), want, "on", "state")
	}
	expect([]row{id}, "index", "create")
	expect([]row{rider}, "index", "create", "--on", "rider")
	expect([]row{rider}, "index", "sync", "--on", "rider")
	expect([]row{id, rider}, "index", "list")
	expect([]row{id}, "index", "list", "--on", "id")
	sameRows(t, csvRows(u.run("lookup", demoTable, dir, "--on", "rider", "--columns", "id", "Ada")),
		where(javaRows("demo/snapshot.parquet"), "rider", "Ada"), "id")

	// A server finds the index under whatever name it gives the table.
	server := u.serve("other="+demoTable, dir)
	sameRows(t, csvRows(u.run("index", "list", "other", "--server", server.url)), []row{id, rider}, "on", "state")

	for _, step := range [][2]string{{"--include=*", "*"}, {"--on=id", "*"}, {"--include=rider", "rider"}, {"--include=", ""}} {
		sameRows(t, csvRows(u.run("index", "create", demoTable, dir, step[0])), []row{{"on": "id", "include": step[1]}}, "on", "include")
	}

	u.run("index", "drop", demoTable, dir, "--on", "rider")
	expect([]row{id}, "index", "list")
}

func TestOnlyIndexIsTheDefaultKey(t *testing.T) {
	u := newUser(t)
	table := writeNumbers(t, 10)
	u.fails(exitFailure, "on", "lookup", table, "3")
	u.run("index", "create", table, "--on", "n")
	sameRows(t, csvRows(u.pipe("m,n\n1,3\n", "lookup", table, "--keys", "-")), []row{{"position": "3"}}, "position")
}

func TestTablesAndDescribe(t *testing.T) {
	u := newUser(t)
	root := t.TempDir()
	for _, path := range []string{"sales.db/orders", "trips"} {
		if err := demo.Extract(filepath.Join(root, path)); err != nil {
			t.Fatal(err)
		}
	}
	if got := u.run("tables", root); got != "sales.orders\ntrips\n" {
		t.Errorf("tables: got %q", got)
	}

	var facts tableFacts
	if err := json.Unmarshal([]byte(u.run("describe", demoTable, "--format", "json")), &facts); err != nil {
		t.Fatal(err)
	}
	javaColumns := readParquet(must(os.ReadFile(cases + "demo/snapshot.parquet"))).NumCols()
	if facts.Format != "hudi" || !slices.Equal(facts.Key, []string{"id"}) || len(facts.Columns) != int(javaColumns) {
		t.Errorf("describe: got %+v", facts)
	}
	text := strings.Join(strings.Fields(u.run("describe", cases+"v9_mor_all_types/table")), " ")
	for _, want := range []string{"format hudi", "key id", "places map<utf8, struct<x: float64, tags: list<utf8>>>", "versions"} {
		if !strings.Contains(text, want) {
			t.Errorf("describe lacks %q: %s", want, text)
		}
	}
}
