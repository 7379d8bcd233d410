package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

func newOrders(t *testing.T) *tables.Delta {
	d := tables.NewDelta(t, filepath.Join(t.TempDir(), "orders"), "name")
	d.Append([]rows.Row{
		{"id": "k00000", "color": "red"}, {"id": "k00001", "color": "red"}, {"id": "k00002", "color": "green"},
		{"id": "k00003", "color": "green"}, {"id": "k00012", "color": "blue"},
	})
	d.Delete("u", func(r rows.Row) bool { return r["id"] == "k00003" })
	return d
}

// The table is overwritten as soon as the example has its version.
func TestJoinsExample(t *testing.T) {
	python := os.Getenv("LAKEFLIGHT_PYTHON")
	if python == "" {
		t.Skip("LAKEFLIGHT_PYTHON names no Python with pyarrow; make test sets it")
	}
	d := newOrders(t)
	type upsert struct {
		Version             string
		Deletes             map[string][]int64
		Inserts, Partitions []string
	}
	want := upsert{strconv.Itoa(d.Version()), map[string][]int64{}, []string{"k00003", "k00099"}, []string{"blue", "red"}}
	for _, r := range rows.Where(d.Rows(), func(r rows.Row) bool { return r["id"] == "k00001" || r["id"] == "k00012" }) {
		want.Deletes[r["_file"].(string)] = []int64{r["_position"].(int64)}
	}
	d.Overwrite([]rows.Row{{"id": "k00099", "color": "red"}})
	commit := d.LogFile(d.Version(), ".json")
	if err := os.Rename(commit, commit+".later"); err != nil {
		t.Fatal(err)
	}

	_, example, _ := strings.Cut(string(must(os.ReadFile("../../docs/joins.md"))), "```python\n")
	example, _, _ = strings.Cut(example, "```")
	example = strings.NewReplacer(
		"grpc://127.0.0.1:8815", newUser(t).serve(d.Dir).url,
		"# Every call from here on", "os.rename(sys.argv[1] + '.later', sys.argv[1]) #",
	).Replace(example)
	command := exec.Command(python, "-c", "import json, os, sys\ndef print(value): json.dump(value, sys.stdout)\n"+example, commit)
	command.Stderr = os.Stderr
	var got upsert
	if err := json.Unmarshal(must(command.Output()), &got); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
	must(os.Stat(commit))
}

func TestTableFormatFlag(t *testing.T) {
	d, u := newOrders(t), newUser(t)
	tables.NewHudi(t, d.Dir, 9, true).Begin().Base("a/g", []rows.Row{{"id": "hudi", "ts": int64(1)}}).Commit()
	u.fails(1, "--table-format", "read", d.Dir)
	u.fails(2, "NAME=FORMAT", "serve", d.Dir, "--table-format", "delta")
	if got := csvRows(u.run("read", d.Dir, "--table-format", "delta")); len(got) != len(d.Rows()) {
		t.Errorf("as Delta the table has %v", got)
	}
	server := u.serve(d.Dir, "--table-format", "orders=hudi")
	if got := u.run("read", "orders", "--server", server.url, "--columns", "id"); got != "id\nhudi\n" {
		t.Errorf("as Hudi the table has %q", got)
	}
}
