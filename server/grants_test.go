package server

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
)

// readingByFlight adds the call that only Flight has.
func (p *peer) readingByFlight(table string) map[string]error {
	outcomes := p.Reading(table)
	_, outcomes["schema"] = p.GetSchema(p.Ctx, &flight.FlightDescriptor{Type: flight.DescriptorPATH, Path: strings.Split(table, ".")})
	return outcomes
}

func TestGrantsAreCheckedOnEveryCall(t *testing.T) {
	p := serveConfig(t, guarded(sample.Warehouse(t, "sales.db/orders", "sales.db/eu/returns", "salesmen", "hr/pay"),
		account("ann", []string{"sales.*"}, []string{"hr.pay"}), account("eve", nil, nil)))
	const ok, denied = codes.OK, codes.PermissionDenied
	for _, c := range []struct {
		user, table string
		read, index codes.Code
	}{
		{"ann", "sales.orders", ok, denied}, {"ann", "sales.eu.returns", ok, denied}, {"ann", "SALES.Orders", ok, denied},
		{"ann", "hr.pay", ok, ok}, {"ann", "HR.PAY", ok, ok}, {"ann", "salesmen", denied, denied},
		{"ann", "sales.none", codes.NotFound, codes.NotFound}, {"eve", "sales.orders", denied, denied},
	} {
		for want, outcomes := range []map[string]error{p.as(c.user).readingByFlight(c.table), p.as(c.user).Indexing(c.table)} {
			for call, err := range outcomes {
				expect.Equal(t, fmt.Sprint(c.user, " ", call, " ", c.table), status.Code(err), []codes.Code{c.read, c.index}[want])
			}
		}
	}
	expect.Equal(t, "ann's tables", p.as("ann").Listed(), []string{"hr.pay", "sales.eu.returns", "sales.orders"})
	expect.Equal(t, "eve's tables", p.as("eve").Listed(), nil)
	wantError(t, p.as("ann").TryPlan(enginetest.Request{"table": "hr.pai"}), denied, `the nearest is "hr.pay"`)
}

// Whatever a user asks, the answer is the same as if the other tables were not there.
func TestUngrantedTablesLeaveNoTrace(t *testing.T) {
	root := sample.Warehouse(t, "sales/orders", "Mixed")
	ann := serveConfig(t, guarded(root, account("ann", []string{"sales.o*", "Mixed"}, nil))).as("ann")
	transcript := func() (lines []string) {
		for _, table := range []string{
			"hr.pay", "HR.PAY", "hr.pai", "hr", "sales.orders", "sales.ORDERS", "SALES.ORDERS", "sales.outlook", "sales.Outlook",
			"mixed", "MIXED", "twice", "broken", "broken.inner",
		} {
			lines = append(lines, fmt.Sprint(table, ann.readingByFlight(table), ann.Indexing(table), ann.askingSQL(table)))
		}
		return append(lines, fmt.Sprint(ann.Listed(), ann.browsingSQL()))
	}
	before := transcript()
	for _, folder := range []string{"hr/pay", "sales/ORDERS", "sales/Outlook", "mixed", "twice", "twice.db"} {
		sample.WriteItems(t, root, filepath.Join(folder, "0.parquet"), 0, 3)
	}
	expect.NoError(t, os.MkdirAll(filepath.Join(root, "broken/.hoodie"), 0o755))
	ann.Listed() // so that the server has seen them
	for i, line := range transcript() {
		expect.Equal(t, "with more tables", line, before[i])
	}
}

func TestTicketGrantsNothing(t *testing.T) {
	root := sample.Warehouse(t, "open", "closed")
	p := serveConfig(t, guarded(root, account("ann", []string{"open"}, nil), account("root", nil, everything)))
	_, closed := p.as("root").Plan(enginetest.Request{"table": "closed"})
	_, open := p.as("root").Plan(enginetest.Request{"table": "open"})
	ann := p.as("ann")
	a, err := ann.TryGet(open[0])
	expect.NoError(t, err)
	rows.Same(t, "another's ticket for a granted table", a.Rows, sample.Items(0, 10, 1))

	_, err = p.TryGet(open[0])
	wantError(t, err, codes.Unauthenticated)
	for _, ticket := range []string{closed[0], strings.Replace(open[0], `"open"`, `"closed"`, 1), strings.Replace(closed[0], `"closed"`, `"CLOSED"`, 1),
		strings.Replace(open[0], `"table":"open"`, `"table":"open","table":"closed"`, 1)} {
		_, err = ann.TryGet(ticket)
		wantError(t, err, codes.PermissionDenied)
	}
	ann.checkMutations(open[0], sample.Items(0, 10, 1))
	ann.checkMutations(closed[0], nil)
}

// checkMutations cuts a ticket at each byte, and changes each. It may then give no rows but those allowed.
func (p *peer) checkMutations(ticket string, allowed []rows.Row) {
	p.T.Helper()
	for i := range len(ticket) {
		for _, changed := range []string{ticket[:i], ticket[:i] + string(ticket[i]^1) + ticket[i+1:]} {
			got, err := p.ticketRows(changed)
			if code := status.Code(err); code == codes.OK && allowed != nil {
				rows.Same(p.T, changed, rows.Project(got, "id"), rows.Project(allowed, "id"))
			} else if code == codes.OK || code == codes.Internal || code == codes.Unknown {
				p.T.Errorf("%s: got %d rows, %v", changed, len(got), err)
			}
		}
	}
}
