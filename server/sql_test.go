package server

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight"
	arrowsql "github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc/codes"

	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
	"github.com/lakeflight/lakeflight/internal/wire"
)

func (a sqlAnswer) stats(t *testing.T) wire.Stats {
	var metadata wire.ReadMetadata
	expect.NoError(t, json.Unmarshal(a.metadata, &metadata))
	return metadata.Stats
}

func TestSQLAsToolsWriteIt(t *testing.T) {
	h, first := sample.ChangedHudi(t)
	p := serve(t, h.Dir)
	all := rows.Project(h.Snapshot(tables.Latest), "id", "size")
	small := rows.Where(all, func(row rows.Row) bool { return row["size"].(int64) < 5 })
	for statement, want := range map[string][]rows.Row{
		"SELECT id, size FROM t": all,
		"\ufeff-- lead\r\n/* ; */ select ALL ID, `Size` from T ;; -- end":                      all,
		`SELECT "default"."t"."id", t.size FROM "default"."t" WHERE "default".t.size < 5`:      small,
		"SELECT x.id, X.size FROM DEFAULT.t AS x WHERE x.size < 5 AND x.point.x IS NULL":       small,
		"SELECT id id, size AS \"size\" FROM t x WHERE (size BETWEEN -1 AND 4) -- LIMIT 1":     small,
		"SELECT id, size FROM t WHERE id LIKE 'k0000_' {escape '!'} AND size < 5 LIMIT ALL":    small,
		"SELECT id, size FROM t WHERE note <> 'a; LIMIT 1 ?' OFFSET 0 ROWS":                    all,
		"SELECT id, size FROM t WHERE {d '2026-01-01'} < {ts '2026-01-01 00:00:01'} LIMIT 100": all,
		"SELECT id, size FROM t WHERE 1=0":                                                     nil,
		"SELECT id, size FROM t LIMIT 0":                                                       nil,
		"SELECT t.id, t$ro.size FROM t$ro WHERE t$ro.size >= 0":                                rows.Project(h.ReadOptimized(tables.Latest), "id", "size"),
		"SELECT id, size FROM t VERSION AS OF " + first + " old":                               rows.Project(h.Snapshot(first), "id", "size"),
		"SELECT id, size FROM t old FOR SYSTEM_VERSION AS OF '" + first + "'":                  rows.Project(h.Snapshot(first), "id", "size"),
		"SELECT id, size FROM t FOR TIMESTAMP AS OF DATE '2999-01-01'":                         all,
	} {
		got := p.query(statement)
		expect.Equal(t, statement, rows.Shape(got.schema.Fields()...), rows.Shape(rows.Field("id", rows.Text), rows.Field("size", rows.Long)))
		rows.Same(t, statement, got.rows, want)
		rows.Same(t, statement+", unprepared", p.fetched(p.driver().Execute(p.Ctx, statement)).rows, want)
		rows.Same(t, statement+", as a command", p.fetched(p.GetFlightInfo(p.Ctx, command(statement))).rows, want)
		direct, err := p.TryGet(statement)
		expect.NoError(t, err)
		rows.Same(t, statement+", as a ticket", direct.Rows, want)
	}
	expect.Equal(t, "FETCH FIRST", len(p.query("SELECT * FROM t FETCH FIRST 7 ROWS ONLY").rows), 7)
	for _, tail := range []string{"WHERE 1=0", "LIMIT 0"} {
		expect.Equal(t, "files read for "+tail, p.query("SELECT * FROM t "+tail).stats(t).DataFilesRead, 0)
	}
}

func TestSQLErrors(t *testing.T) {
	h, _ := sample.ChangedHudi(t)
	p := serveConfig(t, Config{Tables: []string{h.Dir}, NoBackgroundSync: true,
		Limits: Limits{MaxRequestBytes: 1 << 16, MaxFilterDepth: 20, MaxFilterTerms: 100}})
	for statement, mentions := range map[string][]string{
		"SELECT id,\n  colour FROM t":                               {"SQL at 2:3", `the nearest is "color"`},
		"SELECT point.lable FROM t":                                 {"1:8", `the nearest is "label"`},
		"SELECT u.* FROM t":                                         {"1:8", `"u" is not the table`},
		"SELECT * FROM t x WHERE x.id = ? AND\nx.size > ? AND nte":  {"SQL at 2:16", `the nearest is "note"`},
		"SELECT * FROM t x WHERE x.sise = 1":                        {"SQL at 1:25", `the nearest is "size"`},
		"SELECT * FROM t WHERE size = 'a'":                          {"SQL at 1:30", "cannot compare"},
		"SELECT * FROM t WHERE size = LIMIT 1":                      {"SQL at 1:36", `unexpected "1"`},
		"SELECT * FROM t WHERE lower(id) = 'a'":                     {"SQL at 1:23", "functions"},
		"SELECT * FROM t a JOIN t b USING (id)":                     {"1:19", "a join", "do it in the client"},
		"SELECT color FROM t WHERE size > 1 GROUP BY color":         {"1:36", "grouping", "do it in the client"},
		"SELECT * FROM t WHERE id = ?":                              {"1 parameters and no values"},
		"CREATE INDEX ON t (colour)":                                {"SQL at 1:20", `the nearest is "color"`},
		"SELECT TIMESTAMP '2026-01-01 00:00:00.123456789' AS finer": {"1:8", "does not fit"},
	} {
		wantError(t, p.queryError(statement), codes.InvalidArgument, mentions...)
	}
	wantError(t, p.queryError("SELECT * FROM tt"), codes.NotFound, "SQL at 1:15", `the nearest is "t"`)
	wantError(t, p.queryError("SELECT * FROM t FOR VERSION AS OF 20000101000000000"), codes.NotFound)
	wantError(t, p.queryError("SELECT 1 -- "+strings.Repeat("x", 1<<16)), codes.ResourceExhausted, "--max-request-bytes")
	wantError(t, p.queryError("SELECT * FROM t WHERE "+strings.Repeat("NOT (", 11)+"TRUE"+strings.Repeat(")", 11)), codes.ResourceExhausted, "--max-filter-depth")
	wantError(t, p.queryError("SELECT 1 WHERE 1 IN (1"+strings.Repeat(",1", 100)+")"), codes.ResourceExhausted, "--max-filter-terms")
	wantError(t, p.queryError("SELECT * FROM t WHERE id IN (?"+strings.Repeat(",?", 400)+")"), codes.ResourceExhausted, "--max-filter-terms")
	wantError(t, p.queryError("SELECT *"+strings.Repeat(",*", 10_000)+" FROM t"), codes.ResourceExhausted, "100000 columns")
	wantError(t, p.queryError("SELECT * FROM t WHERE id = ?", sample.IDs(0, 101)), codes.ResourceExhausted, "--max-filter-terms")
	long := strings.Repeat("'", 20_000)
	wantError(t, p.queryError("SELECT * FROM t WHERE id = ?", sample.Keys(rows.Text, long, long)), codes.ResourceExhausted, "--max-request-bytes")
	_, err := p.driver().ExecuteUpdate(p.Ctx, "SELECT 1")
	wantError(t, err, codes.InvalidArgument, "run it as a query")
	_, err = p.driver().ExecuteSubstrait(p.Ctx, arrowsql.SubstraitPlan{})
	wantError(t, err, codes.Unimplemented, "Substrait")
}

func TestSQLTicketsWorkOnAReplica(t *testing.T) {
	f := sample.NewFolder(t, 4)
	for n := range 4 {
		inflate(t, f.Path(n), 200<<20)
	}
	p, replica := serve(t, f.Dir), serve(t, f.Dir)
	plain, err := p.planSQL("SELECT id, note FROM t")
	expect.NoError(t, err)
	_, native := p.Plan(tableT.With("columns", []string{"id", "note"}))
	for i, endpoint := range plain.Endpoint {
		expect.Equal(t, "a ticket", string(endpoint.Ticket.Ticket), native[i])
	}
	aliased, err := p.planSQL("SELECT id AS key, id FROM t WHERE color = ?", sample.Keys(rows.Text, "c1"))
	if expect.NoError(t, err); len(aliased.Endpoint) < 4 || len(aliased.Endpoint) != len(native) {
		t.Errorf("there are %d endpoints, and the native read has %d", len(aliased.Endpoint), len(native))
	}
	want := rows.Project(rows.Where(f.Rows, func(row rows.Row) bool { return row["color"] == "c1" }), "id")
	for _, row := range want {
		row["key"] = row["id"]
	}
	rows.Same(t, "on a replica", replica.fetched(aliased, nil).rows, want)

	counted, err := p.planSQL("SELECT count(*) n FROM t")
	expect.NoError(t, err)
	batch, err := p.planSQL("SELECT id FROM t WHERE id = ?", sample.IDs(0, 2))
	expect.NoError(t, err)
	f.Remove(0)
	for _, info := range []*flight.FlightInfo{aliased, counted, batch} {
		_, err = serve(t, f.Dir).tryFetch(info, nil)
		wantPrecondition(t, err, "snapshot expired")
	}
}

func TestSQLTicketsKeepTheirSnapshot(t *testing.T) {
	h, _ := sample.ChangedHudi(t)
	p := serve(t, h.Dir)
	counted, err := p.planSQL("SELECT count(*) n FROM t")
	expect.NoError(t, err)
	batch, err := p.planSQL("SELECT id, ts FROM t WHERE id = ?", sample.IDs(65, 80))
	expect.NoError(t, err)
	h.Begin().Log("b/2", sample.Upserts(65, 80, 3)).Commit()
	replica := serveConfig(t, Config{Tables: []string{h.Dir}, DefaultQueryType: "read_optimized"})
	expect.Equal(t, "the count", replica.fetched(counted, nil).values("n"), []any{int64(70)})
	rows.Same(t, "the batch", replica.fetched(batch, nil).rows, rows.Project(sample.Items(65, 70, 2), "id", "ts"))
}

func TestSQLOnATableWithNoCommit(t *testing.T) {
	h := sample.NewHudi(t, 9)
	p := serve(t, h.Dir)
	counted, err := p.planSQL("SELECT count(*) n FROM t")
	expect.Equal(t, "the count", serve(t, h.Dir).fetched(counted, err).values("n"), []any{int64(0)})
	expect.Equal(t, "the rows", p.query("SELECT * FROM t").rows, nil)
}

func TestSQLIndexStatements(t *testing.T) {
	h, _ := sample.ChangedHudi(t)
	p := serve(t, h.Dir)
	const explain = "EXPLAIN SELECT * FROM t WHERE color = 'c1'"
	expect.Equal(t, "access", slices.Compact(p.query(explain).values("access")), []any{"scan"})
	_, err := p.GetSchema(p.Ctx, command("CREATE INDEX ON t (color)"))
	expect.NoError(t, err)
	prepared, err := p.driver().Prepare(p.Ctx, "CREATE INDEX IF NOT EXISTS by_color ON TABLE t (color)")
	expect.NoError(t, err)
	expect.Equal(t, "columns of an update", prepared.DatasetSchema().NumFields(), 0)
	expect.Equal(t, "indexes before it runs", p.query("SHOW INDEXES FROM t").rows, nil)
	_, err = prepared.ExecuteUpdate(p.Ctx)
	expect.NoError(t, err)
	explained := p.query(explain)
	expect.Equal(t, "access", slices.Compact(explained.values("access")), []any{"index"})
	expect.Equal(t, "ranges", explained.rows[0]["ranges"], "[[1,1],[6,6],[11,11],[16,16],[21,21],[26,26]]")

	_, err = p.planSQL("CREATE INDEX ON t") // and never fetched
	expect.NoError(t, err)
	h.Begin().Log("a/1", sample.Upserts(0, 1, 3)).Commit()
	expect.Equal(t, "states", p.query("SHOW INDEXES").values("state"), []any{"behind", "behind"})
	refreshed := p.query("REFRESH INDEX ON t (id)")
	expect.Equal(t, "states", [][]any{refreshed.values("columns"), refreshed.values("state")}, [][]any{{"color", "id"}, {"behind", "ready"}})
	_, err = p.driver().ExecuteUpdate(p.Ctx, "DROP INDEX ON t (color)")
	expect.NoError(t, err)
	wantError(t, p.queryError("DROP INDEX ON t (color)"), codes.NotFound, "no index")
	wantError(t, p.queryError("DROP INDEX IF EXISTS ON missing"), codes.NotFound, "no table")
	expect.Equal(t, "what is left", p.query("DROP INDEX IF EXISTS ON t (color)").values("columns"), []any{"id"})
	expect.Equal(t, "included", p.query("CREATE INDEX ON t INCLUDE (Note, ts)").values("included_columns"), []any{"note, ts"})
}

func TestSQLBrowsing(t *testing.T) {
	root := t.TempDir()
	for i, name := range []string{"top", "default.db/inner", "lake/sales.db/a_b", "lake/sales.db/axb", "lake/sales.db/broken"} {
		sample.WriteItems(t, root, name+"/1.parquet", i, i+1)
	}
	expect.NoError(t, os.WriteFile(filepath.Join(root, "lake/sales.db/broken/1.parquet"), []byte("PAR1 and no more of it"), 0o600))
	tables.NewHudi(t, filepath.Join(root, "keyed"), 9, true).Begin().Base("a/1", sample.Items(0, 1, 1)).Commit()
	p := serve(t, root)
	driver := p.driver()

	expect.Equal(t, "catalogs", p.fetched(driver.GetCatalogs(p.Ctx)).rows, nil)
	expect.Equal(t, "types", p.fetched(driver.GetTableTypes(p.Ctx)).values("table_type"), []any{"TABLE"})
	expect.Equal(t, "schemas", p.fetched(driver.GetDBSchemas(p.Ctx, &arrowsql.GetDBSchemasOpts{})).values("db_schema_name"), []any{"default", "lake.sales"})
	expect.Equal(t, "SHOW SCHEMAS", p.query("SHOW SCHEMAS LIKE 'l%'").values("schema_name"), []any{"lake.sales"})
	expect.Equal(t, "SHOW TABLES", p.query("SHOW TABLES").values("table_name"), []any{"inner", "keyed", "top", "a_b", "axb", "broken"})
	expect.Equal(t, "SHOW TABLES FROM", p.query("SHOW TABLES IN Lake.Sales LIKE 'a_b'").values("table_name"), []any{"a_b", "axb"})
	wantError(t, p.queryError("SHOW TABLES FROM lake.sale"), codes.NotFound, `the nearest is "lake.sales"`)
	expect.Equal(t, "SHOW INDEXES", p.query("SHOW INDEXES").rows, nil)
	for options, want := range map[*arrowsql.GetTablesOpts][]any{
		{TableNameFilterPattern: new(`a\_%`)}: {"a_b"},
		{DbSchemaFilterPattern: new("default"), Catalog: new(""), TableTypes: []string{"VIEW", "TABLE"}}: {"inner", "keyed", "top"},
		{TableTypes: []string{"VIEW"}}: nil,
	} {
		expect.Equal(t, "tables", p.fetched(driver.GetTables(p.Ctx, options)).values("table_name"), want)
	}

	for _, table := range p.fetched(driver.GetTables(p.Ctx, &arrowsql.GetTablesOpts{IncludeSchema: true})).rows {
		schema, err := flight.DeserializeSchema([]byte(table["table_schema"].(string)), memory.DefaultAllocator)
		expect.NoError(t, err)
		statement := fmt.Sprintf("SELECT * FROM %q.%q", table["db_schema_name"], table["table_name"])
		keys := p.fetched(driver.GetPrimaryKeys(p.Ctx, arrowsql.TableRef{DBSchema: new(table["db_schema_name"].(string)), Table: table["table_name"].(string)}))
		expect.Equal(t, "the key of "+statement, keys.values("column_name"), map[any][]any{"keyed": {"id"}}[table["table_name"]])
		if table["table_name"] == "broken" {
			expect.Equal(t, "the columns of a broken table", schema.NumFields(), 0)
			wantError(t, p.queryError(statement), codes.DataLoss, "broken")
		} else {
			expect.Equal(t, statement, rows.Shape(p.query(statement).schema.Fields()...), rows.Shape(schema.Fields()...))
		}
	}
	_, err := p.tryFetch(driver.GetTables(p.Ctx, &arrowsql.GetTablesOpts{IncludeSchema: true, TableNameFilterPattern: new("broken")}))
	wantError(t, err, codes.DataLoss, "broken")
	expect.Equal(t, "foreign keys", p.fetched(driver.GetImportedKeys(p.Ctx, arrowsql.TableRef{Table: "keyed"})).rows, nil)
	expect.Equal(t, "a type", p.fetched(driver.GetXdbcTypeInfo(p.Ctx, new(int32(3)))).values("create_params"), []any{[]any{"precision", "scale"}})

	expect.Equal(t, "in default.db", p.query("SELECT size FROM inner").values("size"), []any{int64(1)})
	expect.Equal(t, "with dots", p.query("SELECT sales.axb.size FROM lake.sales.axb AS \"sales.axb\"").values("size"), []any{int64(3)})
	expect.Equal(t, "in the session's schema", p.sending("schema", "lake.sales").query("SELECT size FROM a_b").values("size"), []any{int64(2)})
	sample.WriteItems(t, root, "new/1.parquet", 9, 10)
	expect.Equal(t, "a new table", p.query(`SELECT size FROM "default".new`).values("size"), []any{int64(9)})
	sample.WriteItems(t, root, "default.db/top/1.parquet", 8, 9)
	expect.Equal(t, "two tables called top", p.query("SHOW TABLES LIKE 'top'").values("table_name"), []any{"top"})
	expect.Equal(t, "each of them", [][]any{p.query("SELECT size FROM top").values("size"), p.query("SELECT size FROM default.top").values("size")}, [][]any{{int64(0)}, {int64(8)}})
	described := rows.Where(p.query("DESC keyed").rows, func(row rows.Row) bool { return row["is_key"] == true || row["column_name"] == "point" })
	expect.Equal(t, "DESCRIBE", described, []rows.Row{
		{"column_name": "id", "data_type": "VARCHAR", "is_key": true},
		{"column_name": "point", "data_type": `ROW("x" BIGINT, "label" VARCHAR)`, "is_key": false},
	})
}

func TestSQLInfoLeavesOutUnknownIDs(t *testing.T) {
	p := serve(t, t.TempDir())
	for want, asked := range map[string][]arrowsql.SqlInfo{"[0]": {arrowsql.SqlInfoFlightSqlServerName, 9999}, "[]": {9999}} {
		info, err := p.driver().GetSqlInfo(p.Ctx, asked)
		expect.NoError(t, err)
		batches, err := p.driver().DoGet(p.Ctx, info.Endpoint[0].Ticket)
		if expect.NoError(t, err); !batches.Next() {
			t.Fatal(batches.Err())
		}
		expect.Equal(t, "ids", batches.RecordBatch().Column(0).String(), want)
		batches.Release()
	}
}
