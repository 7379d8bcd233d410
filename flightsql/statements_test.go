package flightsql_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/flightsql/sqltest"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

func TestSQLParametersAreOnlyValues(t *testing.T) {
	root := t.TempDir()
	texts := []any{"' OR 1=1 --", "a','b", `"id"`, "id", "?", "\\", "/*", "line\n\x00", "", "é;", "NULL", "'"}
	var all []rows.Row
	for i, text := range texts {
		all = append(all, rows.Row{"id": text, "n": int64(i - 3)})
	}
	tables.WriteParquet(t, filepath.Join(root, "t", "1.parquet"), rows.Schema(rows.Field("id", rows.Text), rows.Field("n", rows.Long)), all, tables.Layout{})
	p := enginetest.Start(t, root)
	for i, text := range texts {
		rows.Same(t, fmt.Sprint(text), sqltest.Query(p, "SELECT * FROM t WHERE id=?AND TRUE", sample.Keys(rows.Text, text)).Rows, all[i:i+1])
	}
	rows.Same(t, "as a lookup", sqltest.Query(p, "SELECT * FROM t WHERE id = ?", sample.Keys(rows.Text, texts...)).Rows, all)
	rows.Same(t, "one by one", sqltest.Query(p, "SELECT * FROM t WHERE id = ? LIMIT 9", sample.Keys(rows.Text, texts...)).Rows, all)
	rows.Same(t, "a negative number", sqltest.Query(p, "SELECT * FROM t WHERE n<?", sample.Keys(rows.Long, int64(-2))).Rows, all[:1])
	rows.Same(t, "no rows of parameters", sqltest.Query(p, "SELECT * FROM t WHERE id = ?", sample.Keys(rows.Text)).Rows, nil)
	rows.Same(t, "none, one by one", sqltest.Query(p, "SELECT * FROM t WHERE id > ?", sample.Keys(rows.Text)).Rows, nil)

	for _, keys := range []arrow.RecordBatch{sample.Keys(rows.Text, "1"), sample.Keys(rows.Text, "1", "2")} {
		expect.Error(t, sqltest.QueryError(p, "SELECT * FROM t WHERE n = ?", keys), fault.Invalid, "SQL at 1:27", "cannot compare")
	}
	expect.Error(t, sqltest.QueryError(p, "SELECT * FROM t WHERE n IN (?, ?)", sample.IDs(0, 1)), fault.Invalid, "has 2 parameters, and 1 were given")
	expect.Error(t, sqltest.QueryError(p, "SELECT * FROM t LIMIT ?", sample.Keys(rows.Long, int64(-1))), fault.Invalid, "SQL at 1:23", "number of rows")
	expect.Error(t, sqltest.QueryError(p, "SELECT * FROM t WHERE n = ?", sample.Keys(arrow.ListOf(rows.Long), nil)), fault.Invalid, "list")
}

// The model runs the statement for each row of the batch.
func TestSQLBatchGivesTheRowsOfEachOfItsRows(t *testing.T) {
	h, _ := sample.ChangedHudi(t)
	p := enginetest.Start(t, h.Dir)
	random := rand.New(rand.NewPCG(6, 1))
	var keys []rows.Row
	for range 40 {
		n := random.IntN(90)
		keys = append(keys, rows.Row{"id": sample.ID(n), "color": fmt.Sprint("c", random.IntN(3)), "size": float64(n) / 2})
	}
	keys = append(keys, rows.Row{}, keys[0])
	fields := map[rune]arrow.Field{'i': rows.Field("id", rows.Text), 'c': rows.Field("color", rows.Text), 's': rows.Field("size", arrow.PrimitiveTypes.Float64)}
	size := func(row rows.Row) float64 { return float64(row["size"].(int64)) }
	for _, c := range []struct {
		where, parameters string
		lookup            bool
		passes            func(row, key rows.Row) bool
	}{
		{"id = ?", "i", true, func(row, key rows.Row) bool { return row["id"] == key["id"] }},
		{"? = color", "c", true, func(row, key rows.Row) bool { return row["color"] == key["color"] }},
		{"size = (?)", "s", true, func(row, key rows.Row) bool { return size(row) == key["size"] }},
		{"(t.color = ? AND id = ?)", "ci", true, func(row, key rows.Row) bool { return row["id"] == key["id"] && row["color"] == key["color"] }},
		{"ts = 2 AND id = ? AND _position >= 0", "i", true, func(row, key rows.Row) bool { return row["id"] == key["id"] && row["ts"] == int64(2) }},
		{"id = ? OR size = 3", "i", false, func(row, key rows.Row) bool { return row["id"] == key["id"] || size(row) == 3 }},
		{"NOT id = ? AND size < 2", "i", false, func(row, key rows.Row) bool { return key["id"] != nil && row["id"] != key["id"] && size(row) < 2 }},
		{"id = ? IS NULL AND size < 2", "i", false, func(row, key rows.Row) bool { return key["id"] == nil && size(row) < 2 }},
		{"id = ? AND size > ?", "is", false, func(row, key rows.Row) bool { return row["id"] == key["id"] && size(row) > key["size"].(float64) }},
		{"id = ? AND id = ?", "ii", false, func(row, key rows.Row) bool { return row["id"] == key["id"] }},
	} {
		var schema []arrow.Field
		for _, letter := range c.parameters {
			schema = append(schema, fields[letter])
		}
		for _, sent := range [][]rows.Row{keys[:2], keys} { // the second has repeats
			var want []rows.Row
			for _, key := range sent {
				want = append(want, rows.Where(h.Snapshot(tables.Latest), func(row rows.Row) bool { return c.passes(row, key) })...)
			}
			got := sqltest.Query(p, "SELECT note, _file, id FROM t WHERE "+c.where, rows.ToBatch(rows.Schema(schema...), sent))
			rows.Same(t, c.where, got.Rows, rows.Project(want, "note", "_file", "id"))
			stats := got.Stats
			expect.Equal(t, c.where+": rows in the stats", stats.Rows, len(want))
			if served := stats.Access.Scan; len(sent) > 2 && served <= 2 != c.lookup {
				t.Errorf("%s: two splits were scanned %d times", c.where, served)
			}
		}
	}
	expect.Equal(t, "counts", sqltest.Query(p, "SELECT count(*) n FROM t WHERE color = ?", sample.Keys(rows.Text, "c1", "none")).Values("n"), []any{int64(14), int64(0)})
	expect.Equal(t, "literals alone", sqltest.Query(p, "SELECT 1 FROM t WHERE id = ?", sample.IDs(68, 72)).Values("1"), []any{int64(1), int64(1)})
	optimized := sqltest.Query(p, "SELECT id, ts FROM t$ro WHERE id = ?", sample.IDs(58, 62))
	rows.Same(t, "read-optimized", optimized.Rows, rows.Project(sample.Items(58, 60, 1), "id", "ts"))
}

func TestSQLGivesJavasRows(t *testing.T) {
	test := func(p *enginetest.Harness, dir string, c enginetest.JavaCase) {
		for _, read := range c.Reads {
			from, rest := "t", read.Request.With("query_type", nil, "version", nil, "as_of", nil, "filter", nil)
			for _, clause := range [][2]string{{"version", " FOR VERSION AS OF '%s'"}, {"as_of", " FOR TIMESTAMP AS OF '%s'"}, {"filter", " WHERE %s"}} {
				if value := read.Request[clause[0]]; value != nil {
					from += fmt.Sprintf(clause[1], value)
				}
			}
			if read.Request["query_type"] == "read_optimized" {
				from = "t$ro" + from[1:]
			}
			if read.Error != "" || slices.ContainsFunc(slices.Collect(maps.Values(rest)), func(v any) bool { return v != nil }) {
				continue
			}
			schema, want, _ := read.Expected(p.T, dir)
			rows.Same(p.T, from, rows.Project(sqltest.Query(p, "SELECT * FROM "+from).Rows, rows.Names(schema)...), want)
			expect.Equal(p.T, "count of "+from, sqltest.Query(p, "SELECT count(*) n FROM "+from).Values("n"), []any{int64(len(want))})
		}
	}
	for _, pattern := range []string{
		"hudi/demo", "hudi/v9_mor_all_types", "hudi/v9_mor_changes", "paimon/de*", "iceberg/refs", "iceberg/equality_deletes", "delta/travel",
	} {
		enginetest.ForJavaCases(t, pattern, test)
	}
}

func TestSQLSelectList(t *testing.T) {
	root := t.TempDir()
	point := arrow.StructOf(rows.Field("x", rows.Long), rows.Field("limit", rows.Text))
	schema := rows.Schema(rows.Field("limit", rows.Long), rows.Field("t", point), rows.Field("a.b", rows.Text), rows.Field("offset", rows.Long))
	tables.WriteParquet(t, filepath.Join(root, "t", "1.parquet"), schema, []rows.Row{
		{"limit": int64(1), "t": rows.Row{"x": int64(10)}, "a.b": "one", "offset": int64(1)}, {"limit": int64(2)},
	}, tables.Layout{})
	p := enginetest.Start(t, root)
	for statement, want := range map[string][]rows.Row{
		`SELECT t.x, t.limit, t.t.x again, "a.b" FROM t`:                               {{"a.b": "one", "again": int64(10), "limit": int64(1), "x": int64(10)}, {"a.b": nil, "again": nil, "limit": int64(2), "x": nil}},
		"SELECT limit AS from_, limit again, 'c' c FROM t WHERE limit = 2 LIMIT 5":     {{"again": int64(2), "c": "c", "from_": int64(2)}},
		"SELECT _position FROM t WHERE offset IS NOT DISTINCT FROM limit AND t.x = 10": {{"_position": int64(0)}},
		"SELECT 1 FROM t":      {{"1": int64(1)}, {"1": int64(1)}},
		"SELECT 1":             {{"1": int64(1)}},
		"SELECT 1 WHERE 1 = 0": nil,
		"SELECT -2 a, 'it''s' b, NULL c, TRUE d, 1e3 e LIMIT 1": {{"a": int64(-2), "b": "it's", "c": nil, "d": true, "e": 1e3}},
		"SELECT COUNT( * ), count(1) AS n, 7 seven FROM t":      {{"count(*)": int64(2), "n": int64(2), "seven": int64(7)}},
		"SELECT count(*) n FROM t WHERE limit > 1 LIMIT 1":      {{"n": int64(1)}},
		"SELECT count(*) n FROM t WHERE FALSE":                  {{"n": int64(0)}},
		"SELECT count(*) n FROM t LIMIT 0":                      nil,
	} {
		expect.Equal(t, statement, sqltest.Query(p, statement).Rows, want)
	}
	expect.Equal(t, "stars", rows.Names(sqltest.Query(p, "SELECT *, x.*, _file FROM t x").Schema), []string{"limit", "t", "a.b", "offset", "limit", "t", "a.b", "offset", "_file"})
	var types []string
	for _, field := range sqltest.Query(p, "SELECT 1, 0.05, X'00', DATE '2026-01-01', TIME '01:02', TIMESTAMP '2026-01-01 00:00Z'").Schema.Fields() {
		types = append(types, field.Type.String())
	}
	expect.Equal(t, "the types of literals", types, []string{"int64", "decimal(2, 2)", "binary", "date32", "time64[us]", "timestamp[us, tz=UTC]"})
}
