package server

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	arrowsql "github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	acl "github.com/lakeflight/lakeflight/internal/access"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

func TestSQLParametersAreOnlyValues(t *testing.T) {
	root := t.TempDir()
	texts := []any{"' OR 1=1 --", "a','b", `"id"`, "id", "?", "\\", "/*", "line\n\x00", "", "é;", "NULL", "'"}
	var all []rows.Row
	for i, text := range texts {
		all = append(all, rows.Row{"id": text, "n": int64(i - 3)})
	}
	tables.WriteParquet(t, filepath.Join(root, "t", "1.parquet"), rows.Schema(rows.Field("id", textType), rows.Field("n", longType)), all, tables.Layout{})
	p := serve(t, root)
	for i, text := range texts {
		rows.Same(t, fmt.Sprint(text), p.query("SELECT * FROM t WHERE id=?AND TRUE", keysOf(textType, text)).rows, all[i:i+1])
	}
	rows.Same(t, "as a lookup", p.query("SELECT * FROM t WHERE id = ?", keysOf(textType, texts...)).rows, all)
	rows.Same(t, "one by one", p.query("SELECT * FROM t WHERE id = ? LIMIT 9", keysOf(textType, texts...)).rows, all)
	rows.Same(t, "a negative number", p.query("SELECT * FROM t WHERE n<?", keysOf(longType, int64(-2))).rows, all[:1])
	rows.Same(t, "no rows of parameters", p.query("SELECT * FROM t WHERE id = ?", keysOf(textType)).rows, nil)
	rows.Same(t, "none, one by one", p.query("SELECT * FROM t WHERE id > ?", keysOf(textType)).rows, nil)

	for _, keys := range []arrow.RecordBatch{keysOf(textType, "1"), keysOf(textType, "1", "2")} {
		wantError(t, p.queryError("SELECT * FROM t WHERE n = ?", keys), codes.InvalidArgument, "SQL at 1:27", "cannot compare")
	}
	wantError(t, p.queryError("SELECT * FROM t WHERE n IN (?, ?)", ids(0, 1)), codes.InvalidArgument, "has 2 parameters, and 1 were given")
	wantError(t, p.queryError("SELECT * FROM t LIMIT ?", keysOf(longType, int64(-1))), codes.InvalidArgument, "SQL at 1:23", "number of rows")
	wantError(t, p.queryError("SELECT * FROM t WHERE n = ?", keysOf(arrow.ListOf(longType), nil)), codes.InvalidArgument, "list")
}

func TestSQLPreparedStatementsKeepNoState(t *testing.T) {
	h, _ := changedHudi(t)
	first, replica := serve(t, h.Dir), serve(t, h.Dir)
	prepared, err := first.driver().Prepare(first.ctx, "SELECT id FROM t x WHERE ? = x.id AND (point.x BETWEEN ? AND ? OR ? OR ? = 1.5 OR note LIKE ?) LIMIT ?")
	check(t, err)
	var types []arrow.DataType
	for _, field := range prepared.ParameterSchema().Fields() {
		types = append(types, field.Type)
	}
	equal(t, "parameters", types, "[utf8 int64 int64 bool decimal(2, 1) utf8 int64]")

	prepared, err = first.driver().Prepare(first.ctx, "SELECT id FROM t WHERE id = ?")
	check(t, err)
	first.stop()
	moved := arrowsql.NewPreparedStatement(replica.driver(), prepared.Handle())
	for _, n := range []int{3, 1, 2} { // each use starts from the handle of the last
		moved.SetParameters(ids(n, 2*n))
		rows.Same(t, "on a replica", replica.fetched(moved.Execute(replica.ctx)).rows, rows.Project(items(n, 2*n, 0), "id"))
	}
	check(t, moved.Close(replica.ctx))
}

// The model runs the statement for each row of the batch.
func TestSQLBatchGivesTheRowsOfEachOfItsRows(t *testing.T) {
	h, _ := changedHudi(t)
	p := serve(t, h.Dir)
	random := rand.New(rand.NewPCG(6, 1))
	var keys []rows.Row
	for range 40 {
		n := random.IntN(90)
		keys = append(keys, rows.Row{"id": id(n), "color": fmt.Sprint("c", random.IntN(3)), "size": float64(n) / 2})
	}
	keys = append(keys, rows.Row{}, keys[0])
	fields := map[rune]arrow.Field{'i': rows.Field("id", textType), 'c': rows.Field("color", textType), 's': rows.Field("size", arrow.PrimitiveTypes.Float64)}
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
				want = append(want, rows.Where(h.Snapshot(latest), func(row rows.Row) bool { return c.passes(row, key) })...)
			}
			got := p.query("SELECT note, _file, id FROM t WHERE "+c.where, rows.ToBatch(rows.Schema(schema...), sent))
			rows.Same(t, c.where, got.rows, rows.Project(want, "note", "_file", "id"))
			stats := got.stats(t)
			equal(t, c.where+": rows in the stats", stats.Rows, len(want))
			if served := stats.Access.Scan; len(sent) > 2 && served <= 2 != c.lookup {
				t.Errorf("%s: two splits were scanned %d times", c.where, served)
			}
		}
	}
	equal(t, "counts", p.query("SELECT count(*) n FROM t WHERE color = ?", keysOf(textType, "c1", "none")).values("n"), "[14 0]")
	equal(t, "literals alone", p.query("SELECT 1 FROM t WHERE id = ?", ids(68, 72)).values("1"), "[1 1]")
	optimized := p.query("SELECT id, ts FROM t$ro WHERE id = ?", ids(58, 62))
	rows.Same(t, "read-optimized", optimized.rows, rows.Project(items(58, 60, 1), "id", "ts"))
}

// setOptions returns the names that were refused, and the peer with the cookie of the answer.
func (p *peer) setOptions(options map[string]any) (refused map[string]*flight.SetSessionOptionsResultError, with *peer) {
	values, err := flight.NewSessionOptionValues(options)
	check(p.t, err)
	body, err := proto.Marshal(&flight.SetSessionOptionsRequest{SessionOptions: values})
	check(p.t, err)
	var header metadata.MD
	stream, err := p.DoAction(p.ctx, &flight.Action{Type: "SetSessionOptions", Body: body}, grpc.Header(&header))
	check(p.t, err)
	reply, err := stream.Recv()
	check(p.t, err)
	if _, err = stream.Recv(); !errors.Is(err, io.EOF) {
		p.t.Fatal(err)
	}
	var result flight.SetSessionOptionsResult
	check(p.t, proto.Unmarshal(reply.Body, &result))
	sent, _ := metadata.FromOutgoingContext(p.ctx)
	fresh := *p
	sent = metadata.Join(sent)
	sent.Set("cookie", "other=1; "+header.Get("set-cookie")[0])
	fresh.ctx = metadata.NewOutgoingContext(p.ctx, sent)
	return result.Errors, &fresh
}

func TestSQLSessionOptions(t *testing.T) {
	h, _ := changedHudi(t)
	p := serveConfig(t, Config{Tables: []string{h.Dir}, DefaultQueryType: "read_optimized"})
	count := func(p *peer, table string) any { return p.query("SELECT count(*) n FROM " + table).rows[0]["n"] }
	equal(t, "the server's default", count(p, "t"), 60)
	equal(t, "a header", count(p.sending("query_type", "snapshot"), "t"), 70)
	wantError(t, p.sending("query_type", "snapshots").queryError("SELECT 1"), codes.InvalidArgument, `the nearest is "snapshot"`)

	refused, session := p.sending("query_type", "read_optimized").setOptions(map[string]any{"query_type": "snapshot", "catalog": "any"})
	equal(t, "refused", len(refused), 0)
	refused, session = session.setOptions(map[string]any{"query_type": "fast", "schema": int64(1), "speed": "high"})
	equal(t, "refused", fmt.Sprint(refused["query_type"].Value, refused["schema"].Value, refused["speed"].Value), "INVALID_VALUE INVALID_VALUE INVALID_NAME")
	session.Client = serveConfig(t, p.config).Client
	equal(t, "the cookie, on a replica", count(session, "t"), 70)
	equal(t, "the suffix", count(session, "t$RO"), 60)
	options, err := session.GetSessionOptions(session.ctx, &flight.GetSessionOptionsRequest{})
	check(t, err)
	equal(t, "the option", options.SessionOptions["query_type"].GetStringValue(), "snapshot")
	equal(t, "the session's catalog", len(session.fetched(session.driver().GetTables(session.ctx, &arrowsql.GetTablesOpts{Catalog: new("any")})).rows), 1)
	_, erased := session.setOptions(map[string]any{"query_type": nil})
	equal(t, "erased", count(erased, "t"), 60)

	var header metadata.MD
	_, err = session.CloseSession(session.ctx, &flight.CloseSessionRequest{}, grpc.Header(&header))
	check(t, err)
	equal(t, "closing", header.Get("set-cookie"), "[lakeflight_session=; Max-Age=0]")
	wantError(t, p.sending("cookie", "lakeflight_session=AAAA").queryError("SELECT 1"), codes.InvalidArgument, "cookie")
}

func TestSQLCanLeaveOutTimeZones(t *testing.T) {
	p := serve(t, "t=../internal/demo/table").sending("timestamp_zone", "none")
	_, java := tables.ReadParquet(t, "../testdata/hudi/demo/snapshot.parquet")
	for _, statement := range []string{"SELECT updated_at FROM t", "SELECT updated_at, 1 FROM t WHERE updated_at > '2000-01-01 00:00Z'"} {
		got := p.query(statement)
		equal(t, statement, got.schema.Field(0).Type, "timestamp[us]")
		rows.Same(t, statement, rows.Project(got.rows, "updated_at"), rows.Project(java, "updated_at"))
	}
}

func TestSQLHandlesAndTicketsGrantNothing(t *testing.T) {
	root := t.TempDir()
	writeItems(t, root, "open/1.parquet", 0, 3)
	writeItems(t, root, "shut/1.parquet", 3, 6)
	writeItems(t, root, "hidden/shut/1.parquet", 3, 6)
	nobody := serveConfig(t, Config{Tables: []string{root}, NoBackgroundSync: true, Users: []User{
		{Name: "admin", TokenHashes: []string{acl.HashToken("admin's token")}, Index: []string{"*"}},
		{Name: "guest", TokenHashes: []string{acl.HashToken("guest's token")}, Read: []string{"open"}},
	}})
	admin, guest := nobody.sending("authorization", "Bearer admin's token"), nobody.sending("authorization", "Bearer guest's token")
	wantError(t, nobody.queryError("SELECT 1"), codes.Unauthenticated)
	admin.query("CREATE INDEX ON shut (id)")

	for _, statement := range []string{
		"SELECT * FROM %s", "SELECT id AS k FROM %s$ro", "SELECT count(*) FROM %s", "SELECT id FROM %s WHERE id = ?",
		"DESCRIBE %s", "EXPLAIN SELECT * FROM %s", "SHOW INDEXES FROM %s",
	} {
		var parameters []arrow.RecordBatch
		if strings.Contains(statement, "?") {
			parameters = append(parameters, ids(0, 6))
		}
		wantError(t, guest.queryError(fmt.Sprintf(statement, "shut"), parameters...), codes.PermissionDenied)
		_, err := guest.tryFetch(admin.planSQL(fmt.Sprintf(statement, "shut"), parameters...))
		wantError(t, err, codes.PermissionDenied)

		info, err := guest.planSQL(fmt.Sprintf(statement, `default.open`), parameters...)
		whole := guest.fetched(info, err)
		ticket := info.Endpoint[0].Ticket.Ticket
		wantError(t, guest.drain(guest.ctx, &flight.Ticket{Ticket: bytes.ReplaceAll(ticket, []byte("open"), []byte("shut"))}, new(sqlAnswer)), codes.PermissionDenied)
		for end := range ticket {
			var cut sqlAnswer
			if err := guest.drain(guest.ctx, &flight.Ticket{Ticket: ticket[:end]}, &cut); status.Code(err) != codes.InvalidArgument {
				check(t, err)
				rows.Same(t, fmt.Sprintf("the ticket %q", ticket[:end]), cut.rows, whole.rows)
			}
		}
	}
	prepared, err := admin.driver().Prepare(admin.ctx, "SELECT * FROM shut")
	check(t, err)
	_, err = arrowsql.NewPreparedStatement(guest.driver(), prepared.Handle()).Execute(guest.ctx)
	wantError(t, err, codes.PermissionDenied)
	wantError(t, guest.sending("schema", "hidden").queryError("SELECT * FROM shut"), codes.PermissionDenied)
	for _, statement := range []string{"CREATE INDEX ON open (id)", "REFRESH INDEX ON open", "DROP INDEX IF EXISTS ON open"} {
		wantError(t, guest.queryError(statement), codes.PermissionDenied)
	}
	if err := guest.queryError("SELECT * FROM shu"); strings.Contains(err.Error(), "shut") {
		t.Errorf("a hint names a table that is not granted: %v", err)
	}
	equal(t, "SHOW TABLES", guest.query("SHOW TABLES").values("table_name"), "[open]")
	equal(t, "SHOW INDEXES", guest.query("SHOW INDEXES").rows, "[]")
	equal(t, "schemas", guest.fetched(guest.driver().GetDBSchemas(guest.ctx, &arrowsql.GetDBSchemasOpts{})).values("db_schema_name"), "[default]")
	equal(t, "the tables of another's ticket", guest.fetched(admin.driver().GetTables(admin.ctx, &arrowsql.GetTablesOpts{})).values("table_name"), "[open]")
}
