package delta_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/flightsql/sqltest"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

// oneDeltaCommit writes the table "t", with one file, from the JSON of its parts. It is partitioned by p if
// a value is given for that.
func oneDeltaCommit(t *testing.T, protocol, configuration, fields, p string, stored *arrow.Schema, all ...rows.Row) string {
	dir := filepath.Join(t.TempDir(), "t")
	tables.WriteParquet(t, filepath.Join(dir, "a.parquet"), stored, all, tables.Layout{})
	info, err := os.Stat(filepath.Join(dir, "a.parquet"))
	expect.NoError(t, err)
	schema, err := json.Marshal(`{"type": "struct", "fields": [` + fields + `]}`)
	expect.NoError(t, err)
	partitionedBy := ""
	if p != "" {
		partitionedBy = `"p"`
	}
	tables.WriteFile(t, filepath.Join(dir, "_delta_log/00000000000000000000.json"), fmt.Appendf(nil, `{"protocol": {%s}}
{"metaData": {"id": "t", "schemaString": %s, "partitionColumns": [%s], "configuration": {%s}}}
{"add": {"path": "a.parquet", "size": %d, "partitionValues": {"p": %q}}}
`, protocol, schema, partitionedBy, configuration, info.Size(), p))
	return dir
}

const (
	firstDeltaProtocol = `"minReaderVersion": 1, "minWriterVersion": 2`
	deltaID            = `{"name": "id", "type": "long", "metadata": {"delta.columnMapping.physicalName": "col-1", "delta.columnMapping.id": 1}}`
)

func TestDeltaPartitionTimeWithoutAZone(t *testing.T) {
	if os.Getenv("TZ") != "Asia/Tokyo" {
		rerunIn(t, "Asia/Tokyo")
		return
	}
	write := func(p string) string {
		return oneDeltaCommit(t, firstDeltaProtocol, "", deltaID+`, {"name": "p", "type": "timestamp"}`, p,
			rows.Schema(rows.Field("id", rows.Long)), rows.Row{"id": int64(1)})
	}
	at := func(hour int) int64 { return time.Date(2024, 5, 1, hour, 0, 0, 0, time.UTC).UnixMicro() }
	in := func(zone string) enginetest.Request {
		return tableT.With("options", map[string]string{"writer.timezone": zone})
	}
	expect.Equal(t, "a value with a zone", enginetest.Start(t, write("2024-05-01 12:00:00 +02:00")).Read(tableT).Rows[0]["p"].(int64), at(10))

	dir := write("2024-05-01 12:00:00")
	p := enginetest.Start(t, dir)
	expect.Error(t, p.TryPlan(tableT), fault.Unsupported, "writer.timezone", "--table-option")
	expect.Error(t, p.TryPlan(in("Mars")), fault.Invalid, "writer.timezone")
	expect.Equal(t, "the request's zone", p.Read(in("America/New_York")).Rows[0]["p"].(int64), at(16))

	p = enginetest.StartConfig(t, enginetest.Config{Tables: []string{dir}, TableOptions: []string{"t:writer.timezone=+03:00", "writer.timezone=UTC"}, NoBackgroundSync: true})
	expect.Equal(t, "the table's zone in SQL", sqltest.Query(p, "SELECT p FROM t").Rows[0]["p"].(int64), at(9))
	p.CreateIndex(tableT.With("on", "p"))
	keys := sample.Keys(&arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"}, at(12))
	expect.Equal(t, "rows in the table's zone", len(p.Lookup(tableT.With("on", "p").With("require_index", true), keys).Rows), 0)
	expect.Equal(t, "rows in the request's zone", len(p.Lookup(in("UTC").With("on", "p"), keys).Rows), 1)
}

// rerunIn runs a test in a process of another time zone, as changing time.Local would race with other tests.
func rerunIn(t *testing.T, zone string) {
	command := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	command.Env = append(os.Environ(), "TZ="+zone)
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

func TestDeltaVoidColumnsAreNulls(t *testing.T) {
	p := enginetest.Start(t, oneDeltaCommit(t, firstDeltaProtocol, "", deltaID+`, {"name": "v", "type": "void"},
		{"name": "l", "type": {"type": "array", "elementType": "void"}},
		{"name": "s", "type": {"type": "struct", "fields": [{"name": "a", "type": "long"}, {"name": "v", "type": "void"}]}}`, "",
		rows.Schema(rows.Field("id", rows.Long), rows.Field("l", arrow.ListOf(arrow.Null)), rows.Field("s", arrow.StructOf(rows.Field("a", rows.Long)))),
		rows.Row{"id": int64(1), "l": []any{nil, nil}, "s": rows.Row{"a": int64(2)}}, rows.Row{"id": int64(2)}))
	want := []rows.Row{
		{"id": int64(1), "v": nil, "l": []any{nil, nil}, "s": rows.Row{"a": int64(2), "v": nil}}, {"id": int64(2), "v": nil, "l": nil, "s": nil},
	}
	got := p.Read(tableT)
	expect.Equal(t, "the columns", rows.Shape(got.Schema.Fields()...), "id:int64 v:null l:list<null> s:struct<a:int64 v:null>")
	rows.Same(t, "all rows", got.Rows, want)
	rows.Same(t, "the nulls", p.Read(tableT.With("filter", "v IS NULL")).Rows, want)
	rows.Same(t, "the values", p.Read(tableT.With("filter", "v IS NOT NULL")).Rows, nil)
	rows.Same(t, "in SQL", sqltest.Query(p, "SELECT * FROM t WHERE id = 2").Rows, want[1:])
	expect.Equal(t, "a lookup", p.Lookup(tableT.With("on", "id").With("columns", []string{"*"}), sample.Keys(rows.Long, int64(1))).Rows[0]["row"].(rows.Row), want[0])
	expect.Error(t, p.TryPlan(tableT.With("filter", "v = 1")), fault.Invalid)
	_, err := p.TryLookup(tableT.With("on", "v"), sample.Keys(rows.Long, int64(1)))
	expect.Error(t, err, fault.Invalid)
}

func TestDeltaMapsColumnsOnlyIfItsProtocolDoes(t *testing.T) {
	for protocol, want := range map[string]int64{
		firstDeltaProtocol: 1, `"minReaderVersion": 3, "readerFeatures": ["timestampNanos"]`: 1,
		`"minReaderVersion": 2`: 2, `"minReaderVersion": 3, "readerFeatures": ["columnMapping"]`: 2,
	} {
		dir := oneDeltaCommit(t, protocol, `"delta.columnMapping.mode": "name"`, deltaID, "",
			rows.Schema(rows.Field("id", rows.Long), rows.Field("col-1", rows.Long)), rows.Row{"id": int64(1), "col-1": int64(2)})
		rows.Same(t, protocol, enginetest.Start(t, dir).Read(tableT).Rows, []rows.Row{{"id": want}})
	}
}
