package server

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

// inflate puts a hole before a Parquet file's footer, so that it is large without taking space.
func inflate(t *testing.T, path string, hole int64) {
	data, err := os.ReadFile(path)
	expect.NoError(t, err)
	footer := len(data) - 8 - int(binary.LittleEndian.Uint32(data[len(data)-8:]))
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	expect.NoError(t, err)
	_, err = file.WriteAt(data[footer:], int64(footer)+hole)
	expect.NoError(t, err)
	expect.NoError(t, file.Close())
}

func TestEndpointsGiveEveryRowOnce(t *testing.T) {
	f := sample.NewFolder(t, 7)
	for n, megabytes := range []int64{60, 60, 1, 500, 130, 40, 70} {
		inflate(t, f.Path(n), megabytes<<20)
	}
	p := serve(t, f.Dir)
	columns := []string{"note", "_file", "_position"}
	r := tableT.With("columns", columns)
	_, tickets := p.Plan(r)
	if len(tickets) < 6 || len(tickets) > 9 {
		t.Errorf("861 MiB have %d endpoints", len(tickets))
	}
	var all []rows.Row
	replica := serve(t, f.Dir)
	for _, ticket := range tickets {
		if strings.Contains(ticket, f.Dir) || strings.Contains(ticket, ".parquet") {
			t.Errorf("a ticket holds a path: %s", ticket)
		}
		a, err := replica.TryGet(ticket)
		expect.NoError(t, err)
		all = append(all, a.Rows...)
	}
	rows.Same(t, "on a replica", all, rows.Project(f.Rows, columns...))

	p.CreateIndex(tableT.With("on", "color"))
	passing := rows.Where(f.Rows, func(row rows.Row) bool { return row["color"] == "c3" })
	rows.Same(t, "through an index", p.Read(r.With("filter", "color = 'c3'")).Rows, rows.Project(passing, columns...))

	_, tickets = p.Plan(r.With("limit", 450))
	expect.Equal(t, "endpoints with a limit", len(tickets), 1)
	expect.Equal(t, "rows with a limit", len(p.Read(r.With("limit", 450)).Rows), 450)

	// Each ticket repeats the filter, and the plan must still fit in a message.
	long := r.With("filter", fmt.Sprintf("note <> '%s'", strings.Repeat("x", 900<<10)))
	rows.Same(t, "with a long filter", p.Read(long).Rows, rows.Project(f.Rows, columns...))
}

func TestMutatedTicketIsCheckedAsANewRequest(t *testing.T) {
	h := sample.NewHudi(t, 9)
	h.Begin().Base("a/g", sample.Items(0, 10, 1)).Base("b/g", sample.Items(10, 20, 1)).Commit()
	root := filepath.Dir(h.Dir)
	tables.NewHudi(t, filepath.Join(root, "u"), 9, true).Begin().Base("a/h", sample.Items(0, 3, 1)).Base("b/h", sample.Items(3, 5, 1)).Commit()
	p := serve(t, root)
	_, tickets := p.Plan(tableT)
	ticket := tickets[0]
	for _, c := range []struct {
		old, new string
		code     codes.Code
	}{
		{`"ticket":1`, `"ticket":2`, codes.FailedPrecondition},
		{`"table":"t"`, `"table":"u"`, codes.FailedPrecondition},
		{`"table":"t"`, `"table":"../t"`, codes.NotFound},
		{`"table":"t"`, `"table":"t","columns":["nope"]`, codes.InvalidArgument},
		{`"version":"2026`, `"version":"2027`, codes.FailedPrecondition},
		{`"first":0`, `"first":-1`, codes.InvalidArgument},
		{`"first":0`, `"first":1`, codes.FailedPrecondition},
		{`"first":0`, `"first":2`, codes.InvalidArgument},
		{`"first":0`, `"first":0,"share":2,"shares":2`, codes.InvalidArgument},
		{`"first":0`, `"first":0,"shares":9223372036854775807`, codes.InvalidArgument},
		{`"first":0`, `"first":0,"path":"x"`, codes.InvalidArgument},
		{`"end":2`, `"end":3`, codes.FailedPrecondition},
		{`"digest":"`, `"digest":"0`, codes.FailedPrecondition},
	} {
		if _, err := p.TryGet(strings.Replace(ticket, c.old, c.new, 1)); status.Code(err) != c.code {
			t.Errorf("%s in %s: got %v, want %v", c.new, ticket, err, c.code)
		}
	}
	for end := 0; end < len(ticket); end += 7 {
		_, err := p.TryGet(ticket[:end])
		wantError(t, err, codes.InvalidArgument)
	}
	expect.Equal(t, "the ticket is JSON", json.Valid([]byte(ticket)), true)
}
