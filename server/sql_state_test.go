package server

import (
	"bytes"
	"errors"
	"fmt"
	"io"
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
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

func TestSQLSessionHasItsOwnStaleness(t *testing.T) {
	f := sample.NewFolder(t, 1)
	p := serve(t, f.Dir)
	first := len(p.query("SELECT id FROM t").rows)
	f.Add()
	expect.Equal(t, "rows within an hour", len(p.sending("max_staleness", "1h").query("SELECT id FROM t").rows), first)
	expect.Equal(t, "rows by default", len(p.query("SELECT id FROM t").rows), len(f.Rows))
}

func TestSQLPreparedStatementsKeepNoState(t *testing.T) {
	h, _ := sample.ChangedHudi(t)
	first, replica := serve(t, h.Dir), serve(t, h.Dir)
	prepared, err := first.driver().Prepare(first.Ctx, "SELECT id FROM t x WHERE ? = x.id AND (point.x BETWEEN ? AND ? OR ? OR ? = 1.5 OR note LIKE ?) LIMIT ?")
	expect.NoError(t, err)
	var types []string
	for _, field := range prepared.ParameterSchema().Fields() {
		types = append(types, field.Type.String())
	}
	expect.Equal(t, "parameters", types, []string{"utf8", "int64", "int64", "bool", "decimal(2, 1)", "utf8", "int64"})

	prepared, err = first.driver().Prepare(first.Ctx, "SELECT id FROM t WHERE id = ?")
	expect.NoError(t, err)
	first.stop()
	moved := arrowsql.NewPreparedStatement(replica.driver(), prepared.Handle())
	for _, n := range []int{3, 1, 2} { // each use starts from the handle of the last
		moved.SetParameters(sample.IDs(n, 2*n))
		rows.Same(t, "on a replica", replica.fetched(moved.Execute(replica.Ctx)).rows, rows.Project(sample.Items(n, 2*n, 0), "id"))
	}
	expect.NoError(t, moved.Close(replica.Ctx))
}

// setOptions returns the names that were refused, and the peer with the cookie of the answer.
func (p *peer) setOptions(options map[string]any) (refused map[string]*flight.SetSessionOptionsResultError, with *peer) {
	values, err := flight.NewSessionOptionValues(options)
	expect.NoError(p.T, err)
	body, err := proto.Marshal(&flight.SetSessionOptionsRequest{SessionOptions: values})
	expect.NoError(p.T, err)
	var header metadata.MD
	stream, err := p.DoAction(p.Ctx, &flight.Action{Type: "SetSessionOptions", Body: body}, grpc.Header(&header))
	expect.NoError(p.T, err)
	reply, err := stream.Recv()
	expect.NoError(p.T, err)
	if _, err = stream.Recv(); !errors.Is(err, io.EOF) {
		p.T.Fatal(err)
	}
	var result flight.SetSessionOptionsResult
	expect.NoError(p.T, proto.Unmarshal(reply.Body, &result))
	sent, _ := metadata.FromOutgoingContext(p.Ctx)
	fresh := *p
	sent = metadata.Join(sent)
	sent.Set("cookie", "other=1; "+header.Get("set-cookie")[0])
	fresh.Ctx = metadata.NewOutgoingContext(p.Ctx, sent)
	return result.Errors, &fresh
}

func TestSQLSessionOptions(t *testing.T) {
	h, _ := sample.ChangedHudi(t)
	p := serveConfig(t, Config{Tables: []string{h.Dir}, DefaultQueryType: "read_optimized"})
	count := func(p *peer, table string) int64 {
		return p.query("SELECT count(*) n FROM " + table).rows[0]["n"].(int64)
	}
	expect.Equal(t, "the server's default", count(p, "t"), 60)
	expect.Equal(t, "a header", count(p.sending("query_type", "snapshot"), "t"), 70)
	wantError(t, p.sending("query_type", "snapshots").queryError("SELECT 1"), codes.InvalidArgument, `the nearest is "snapshot"`)

	refused, session := p.sending("query_type", "read_optimized").setOptions(map[string]any{"query_type": "snapshot", "catalog": "any"})
	expect.Equal(t, "refused", len(refused), 0)
	refused, session = session.setOptions(map[string]any{"query_type": "fast", "schema": int64(1), "speed": "high"})
	expect.Equal(t, "refused", fmt.Sprint(refused["query_type"].Value, refused["schema"].Value, refused["speed"].Value), "INVALID_VALUE INVALID_VALUE INVALID_NAME")
	session.use(serveConfig(t, p.config).Client)
	expect.Equal(t, "the cookie, on a replica", count(session, "t"), 70)
	expect.Equal(t, "the suffix", count(session, "t$RO"), 60)
	options, err := session.GetSessionOptions(session.Ctx, &flight.GetSessionOptionsRequest{})
	expect.NoError(t, err)
	expect.Equal(t, "the option", options.SessionOptions["query_type"].GetStringValue(), "snapshot")
	expect.Equal(t, "the session's catalog", len(session.fetched(session.driver().GetTables(session.Ctx, &arrowsql.GetTablesOpts{Catalog: new("any")})).rows), 1)
	_, erased := session.setOptions(map[string]any{"query_type": nil})
	expect.Equal(t, "erased", count(erased, "t"), 60)

	var header metadata.MD
	_, err = session.CloseSession(session.Ctx, &flight.CloseSessionRequest{}, grpc.Header(&header))
	expect.NoError(t, err)
	expect.Equal(t, "closing", header.Get("set-cookie"), []string{"lakeflight_session=; Max-Age=0"})
	wantError(t, p.sending("cookie", "lakeflight_session=AAAA").queryError("SELECT 1"), codes.InvalidArgument, "cookie")
}

func TestSQLCanLeaveOutTimeZones(t *testing.T) {
	p := serve(t, "t=../internal/demo/table").sending("timestamp_zone", "none")
	_, java := tables.ReadParquet(t, "../testdata/hudi/demo/snapshot.parquet")
	for _, statement := range []string{"SELECT updated_at FROM t", "SELECT updated_at, 1 FROM t WHERE updated_at > '2000-01-01 00:00Z'"} {
		got := p.query(statement)
		expect.Equal(t, statement, got.schema.Field(0).Type.String(), "timestamp[us]")
		rows.Same(t, statement, rows.Project(got.rows, "updated_at"), rows.Project(java, "updated_at"))
	}
}

func TestSQLHandlesAndTicketsGrantNothing(t *testing.T) {
	root := t.TempDir()
	sample.WriteItems(t, root, "open/1.parquet", 0, 3)
	sample.WriteItems(t, root, "shut/1.parquet", 3, 6)
	sample.WriteItems(t, root, "hidden/shut/1.parquet", 3, 6)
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
			parameters = append(parameters, sample.IDs(0, 6))
		}
		wantError(t, guest.queryError(fmt.Sprintf(statement, "shut"), parameters...), codes.PermissionDenied)
		_, err := guest.tryFetch(admin.planSQL(fmt.Sprintf(statement, "shut"), parameters...))
		wantError(t, err, codes.PermissionDenied)

		info, err := guest.planSQL(fmt.Sprintf(statement, `default.open`), parameters...)
		whole := guest.fetched(info, err)
		ticket := info.Endpoint[0].Ticket.Ticket
		wantError(t, guest.drain(guest.Ctx, &flight.Ticket{Ticket: bytes.ReplaceAll(ticket, []byte("open"), []byte("shut"))}, new(sqlAnswer)), codes.PermissionDenied)
		for end := range ticket {
			var cut sqlAnswer
			if err := guest.drain(guest.Ctx, &flight.Ticket{Ticket: ticket[:end]}, &cut); status.Code(err) != codes.InvalidArgument {
				expect.NoError(t, err)
				rows.Same(t, fmt.Sprintf("the ticket %q", ticket[:end]), cut.rows, whole.rows)
			}
		}
	}
	prepared, err := admin.driver().Prepare(admin.Ctx, "SELECT * FROM shut")
	expect.NoError(t, err)
	_, err = arrowsql.NewPreparedStatement(guest.driver(), prepared.Handle()).Execute(guest.Ctx)
	wantError(t, err, codes.PermissionDenied)
	wantError(t, guest.sending("schema", "hidden").queryError("SELECT * FROM shut"), codes.PermissionDenied)
	for _, statement := range []string{"CREATE INDEX ON open (id)", "REFRESH INDEX ON open", "DROP INDEX IF EXISTS ON open"} {
		wantError(t, guest.queryError(statement), codes.PermissionDenied)
	}
	if err := guest.queryError("SELECT * FROM shu"); strings.Contains(err.Error(), "shut") {
		t.Errorf("a hint names a table that is not granted: %v", err)
	}
	expect.Equal(t, "SHOW TABLES", guest.query("SHOW TABLES").values("table_name"), []any{"open"})
	expect.Equal(t, "SHOW INDEXES", guest.query("SHOW INDEXES").rows, nil)
	expect.Equal(t, "schemas", guest.fetched(guest.driver().GetDBSchemas(guest.Ctx, &arrowsql.GetDBSchemasOpts{})).values("db_schema_name"), []any{"default"})
	expect.Equal(t, "the tables of another's ticket", guest.fetched(admin.driver().GetTables(admin.Ctx, &arrowsql.GetTablesOpts{})).values("table_name"), []any{"open"})
}
