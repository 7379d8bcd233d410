package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"

	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

func TestUUIDsAreTakenAndPrintedAsText(t *testing.T) {
	const one, other = "a198a78f-00ff-4222-8333-444455556666", "0198a78f-00ff-4222-8333-444455556666"
	u, table, uuid := newUser(t), filepath.Join(t.TempDir(), "t.parquet"), extensions.NewUUIDType()
	tables.WriteParquet(t, table, rows.Schema(rows.Field("id", uuid), rows.Field("peers", arrow.ListOf(uuid))),
		[]rows.Row{{"id": other}, {"id": one, "peers": []any{other, nil}}}, tables.Layout{})

	want := `{"id":"` + one + `","peers":["` + other + `",null]}` + "\n"
	if got := u.run("read", table, "--filter", "id = '"+one+"'", "--format", "json"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for _, key := range []string{one, strings.ToUpper(one), strings.ReplaceAll(one, "-", "")} {
		sameRows(t, csvRows(u.run("lookup", table, "--on", "id", "--columns", "id", key)), []row{{"key": one, "id": one, "file": table, "position": "1"}})
	}
	sameRows(t, csvRows(u.run("sql", "SELECT id AS x FROM '"+table+"' WHERE id < '"+one+"'")), []row{{"x": other}})
	u.fails(2, "is not a UUID", "lookup", table, "--on", "id", "a198")
	if got := u.run("describe", table); !strings.Contains(got, "list<uuid>") {
		t.Errorf("got %s", got)
	}
}
