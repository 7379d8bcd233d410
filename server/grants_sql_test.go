package server

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight"
	arrowsql "github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
)

func (p *peer) sqlCaller() *arrowsql.Client {
	return &arrowsql.Client{Client: p.Client, Alloc: memory.DefaultAllocator}
}

// ticketRows reads any ticket, whether or not its stream ends in stats.
func (p *peer) ticketRows(ticket string) (all []rows.Row, err error) {
	stream, err := p.open(ticket)
	if err != nil {
		return nil, err
	}
	for stream.Next() {
		all = append(all, rows.FromBatch(stream.RecordBatch())...)
	}
	return all, stream.Err()
}

func (p *peer) plannedRows(info *flight.FlightInfo, err error) ([]rows.Row, error) {
	var all []rows.Row
	for _, endpoint := range info.GetEndpoint() {
		var part []rows.Row
		if part, err = p.ticketRows(string(endpoint.Ticket.Ticket)); err != nil {
			break
		}
		all = append(all, part...)
	}
	return all, err
}

// askingSQL runs each kind of statement that needs a read grant.
func (p *peer) askingSQL(table string) map[string]error {
	c, outcomes := p.sqlCaller(), map[string]error{}
	for _, statement := range []string{"SELECT * FROM %s", "SELECT count(*) FROM %s", "DESCRIBE %s", "EXPLAIN SELECT id FROM %s"} {
		_, outcomes[statement] = p.plannedRows(c.Execute(p.Ctx, fmt.Sprintf(statement, table)))
	}
	_, outcomes["prepare"] = c.Prepare(p.Ctx, "SELECT * FROM "+table+" WHERE id = ?")
	return outcomes
}

// browsingSQL returns all that a tool would show of the tables.
func (p *peer) browsingSQL() (seen []any) {
	c := p.sqlCaller()
	see := func(info *flight.FlightInfo, err error) {
		all, err := p.plannedRows(info, err)
		expect.NoError(p.T, err)
		seen = append(seen, all)
	}
	see(c.GetDBSchemas(p.Ctx, &arrowsql.GetDBSchemasOpts{}))
	see(c.GetTables(p.Ctx, &arrowsql.GetTablesOpts{IncludeSchema: true}))
	see(c.GetPrimaryKeys(p.Ctx, arrowsql.TableRef{DBSchema: new("hr"), Table: "pay"}))
	see(c.Execute(p.Ctx, "SHOW TABLES"))
	return seen
}

func TestSQLHandleGrantsNothing(t *testing.T) {
	p := serveConfig(t, guarded(sample.Warehouse(t, "open", "closed"), account("ann", []string{"open"}, nil), account("root", nil, everything)))
	ann, root := p.as("ann"), p.as("root")
	for call, err := range ann.askingSQL("open") {
		expect.Equal(t, call, err, nil)
	}
	for call, err := range ann.askingSQL("closed") {
		expect.Equal(t, call, status.Code(err), codes.PermissionDenied)
	}
	for _, statement := range []string{"CREATE INDEX ON open (id)", "DROP INDEX ON open (id)"} {
		_, err := p.sqlCaller().ExecuteUpdate(ann.Ctx, statement)
		wantError(t, err, codes.PermissionDenied, "index grant")
		_, err = p.sqlCaller().ExecuteUpdate(root.Ctx, statement)
		expect.NoError(t, err)
	}

	issue := func(table string) (prepared *arrowsql.PreparedStatement, ticket string) {
		prepared, err := p.sqlCaller().Prepare(root.Ctx, "SELECT id, size AS n FROM "+table) // without the alias, the ticket would be a native one
		expect.NoError(t, err)
		info, err := prepared.Execute(root.Ctx)
		expect.NoError(t, err)
		return prepared, string(info.Endpoint[0].Ticket.Ticket)
	}
	_, open := issue("open")
	prepared, closed := issue("closed")
	got, err := ann.ticketRows(open)
	expect.NoError(t, err)
	rows.Same(t, "another's ticket for a granted table", rows.Project(got, "id"), rows.Project(sample.Items(0, 10, 1), "id"))
	_, err = prepared.Execute(ann.Ctx)
	wantError(t, err, codes.PermissionDenied)
	for _, ticket := range []string{closed, strings.Replace(open, "FROM open", "FROM closed", 1)} {
		_, err = ann.ticketRows(ticket)
		wantError(t, err, codes.PermissionDenied)
	}
	for _, splits := range [][2]string{{`"first":0`, `"first":-1`}, {`"end":1`, `"end":2`}} {
		if _, err = ann.ticketRows(strings.Replace(open, splits[0], splits[1], 1)); err == nil || status.Code(err) == codes.Internal {
			t.Errorf("with %s: got %v", splits[1], err)
		}
	}
	// The statement names the table, whatever request is put into its endpoint.
	smuggled := strings.Replace(open, `"table":""`, `"table":"closed"`, 1)
	if got, err := ann.ticketRows(smuggled); smuggled == open {
		t.Errorf("the ticket has no request to change: %s", open)
	} else if err == nil {
		rows.Same(t, smuggled, rows.Project(got, "id"), rows.Project(sample.Items(0, 10, 1), "id"))
	}
	ann.checkMutations(open, sample.Items(0, 10, 1))
	ann.checkMutations(closed, nil)
}
