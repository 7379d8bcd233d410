package server

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"google.golang.org/grpc/codes"

	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

// oneDeltaCommit writes the table "t", with one file, from the JSON of its parts. It is partitioned by p if
// a value is given for that.
func oneDeltaCommit(t *testing.T, protocol, configuration, fields, p string, stored *arrow.Schema, all ...rows.Row) string {
	dir := filepath.Join(t.TempDir(), "t")
	tables.WriteParquet(t, filepath.Join(dir, "a.parquet"), stored, all, tables.Layout{})
	info, err := os.Stat(filepath.Join(dir, "a.parquet"))
	check(t, err)
	schema, err := json.Marshal(`{"type": "struct", "fields": [` + fields + `]}`)
	check(t, err)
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
			rows.Schema(rows.Field("id", longType)), rows.Row{"id": int64(1)})
	}
	at := func(hour int) int64 { return time.Date(2024, 5, 1, hour, 0, 0, 0, time.UTC).UnixMicro() }
	in := func(zone string) request { return tableT.with("options", map[string]string{"writer.timezone": zone}) }
	equal(t, "a value with a zone", serve(t, write("2024-05-01 12:00:00 +02:00")).read(tableT).rows[0]["p"], at(10))

	dir := write("2024-05-01 12:00:00")
	p := serve(t, dir)
	wantError(t, p.tryPlan(tableT), codes.Unimplemented, "writer.timezone", "--table-option")
	wantError(t, p.tryPlan(in("Mars")), codes.InvalidArgument, "writer.timezone")
	equal(t, "the request's zone", p.read(in("America/New_York")).rows[0]["p"], at(16))

	p = serveConfig(t, Config{Tables: []string{dir}, TableOptions: []string{"t:writer.timezone=+03:00", "writer.timezone=UTC"}, NoBackgroundSync: true})
	equal(t, "the table's zone in SQL", p.query("SELECT p FROM t").rows[0]["p"], at(9))
	p.createIndex(tableT.with("on", "p"))
	keys := keysOf(&arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"}, at(12))
	equal(t, "rows in the table's zone", len(p.lookup(tableT.with("on", "p").with("require_index", true), keys).rows), 0)
	equal(t, "rows in the request's zone", len(p.lookup(in("UTC").with("on", "p"), keys).rows), 1)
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
	p := serve(t, oneDeltaCommit(t, firstDeltaProtocol, "", deltaID+`, {"name": "v", "type": "void"},
		{"name": "l", "type": {"type": "array", "elementType": "void"}},
		{"name": "s", "type": {"type": "struct", "fields": [{"name": "a", "type": "long"}, {"name": "v", "type": "void"}]}}`, "",
		rows.Schema(rows.Field("id", longType), rows.Field("l", arrow.ListOf(arrow.Null)), rows.Field("s", arrow.StructOf(rows.Field("a", longType)))),
		rows.Row{"id": int64(1), "l": []any{nil, nil}, "s": rows.Row{"a": int64(2)}}, rows.Row{"id": int64(2)}))
	want := []rows.Row{
		{"id": int64(1), "v": nil, "l": []any{nil, nil}, "s": rows.Row{"a": int64(2), "v": nil}}, {"id": int64(2), "v": nil, "l": nil, "s": nil},
	}
	got := p.read(tableT)
	equal(t, "the columns", rows.Shape(got.schema.Fields()...), "id:int64 v:null l:list<null> s:struct<a:int64 v:null>")
	rows.Same(t, "all rows", got.rows, want)
	rows.Same(t, "the nulls", p.read(tableT.with("filter", "v IS NULL")).rows, want)
	rows.Same(t, "the values", p.read(tableT.with("filter", "v IS NOT NULL")).rows, nil)
	rows.Same(t, "in SQL", p.query("SELECT * FROM t WHERE id = 2").rows, want[1:])
	equal(t, "a lookup", p.lookup(tableT.with("on", "id").with("columns", []string{"*"}), keysOf(longType, int64(1))).rows[0]["row"], want[0])
	wantError(t, p.tryPlan(tableT.with("filter", "v = 1")), codes.InvalidArgument)
	_, err := p.tryLookup(tableT.with("on", "v"), keysOf(longType, int64(1)))
	wantError(t, err, codes.InvalidArgument)
}

func TestDeltaMapsColumnsOnlyIfItsProtocolDoes(t *testing.T) {
	for protocol, want := range map[string]int64{
		firstDeltaProtocol: 1, `"minReaderVersion": 3, "readerFeatures": ["timestampNanos"]`: 1,
		`"minReaderVersion": 2`: 2, `"minReaderVersion": 3, "readerFeatures": ["columnMapping"]`: 2,
	} {
		dir := oneDeltaCommit(t, protocol, `"delta.columnMapping.mode": "name"`, deltaID, "",
			rows.Schema(rows.Field("id", longType), rows.Field("col-1", longType)), rows.Row{"id": int64(1), "col-1": int64(2)})
		rows.Same(t, protocol, serve(t, dir).read(tableT).rows, []rows.Row{{"id": want}})
	}
}
