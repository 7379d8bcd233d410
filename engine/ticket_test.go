package engine_test

import (
	"testing"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

func TestTicketGivesTheSameRowsOrExpires(t *testing.T) {
	f := sample.NewFolder(t, 2)
	p := enginetest.Start(t, f.Dir)
	schema, tickets := p.Plan(tableT.With("columns", []string{"note"}))
	want := rows.Project(f.Rows, "note")

	f.Add()
	if a, err := p.TryGet(tickets[0]); err != nil {
		expect.Precondition(t, err, "snapshot expired")
	} else {
		rows.Same(t, "after a new file", a.Rows, want)
	}
	_, err := enginetest.Start(t, f.Dir).TryGet(tickets[0])
	expect.Precondition(t, err, "snapshot expired")

	tables.WriteParquet(t, f.Path(0), sample.Schema, sample.Items(0, 100, 2), tables.Layout{})
	_, err = p.TryGet(tickets[0])
	expect.Precondition(t, err, "snapshot expired")
	f.Remove(0)
	_, err = p.TryGet(tableT.With("version", enginetest.VersionOf(schema)).String())
	expect.Precondition(t, err, "snapshot expired")
}
