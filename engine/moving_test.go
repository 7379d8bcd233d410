package engine_test

import (
	"context"
	"fmt"
	"os"
	"testing"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

// movingTable is a table that is about to change.
type movingTable struct {
	dir    string
	change func()
	rows   func() []rows.Row
}

func movingHudi(version int, change func(t *testing.T, h *tables.Hudi, old []string)) func(*testing.T) movingTable {
	return func(t *testing.T) movingTable {
		h := sample.NewHudi(t, version)
		old := h.Begin().Base("a/g", sample.Items(0, 20, 1)).Commit().Files()
		h.Begin().Base("b/g", sample.Items(20, 30, 1)).Commit()
		old = append(old, h.Begin().Log("a/g", sample.Upserts(5, 10, 2)).Commit().Files()...)
		return movingTable{h.Dir, func() { change(t, h, old) }, func() []rows.Row { return h.Snapshot(tables.Latest) }}
	}
}

func movingFolder(change func(*sample.Folder)) func(*testing.T) movingTable {
	return func(t *testing.T) movingTable {
		f := sample.NewFolder(t, 2)
		return movingTable{f.Dir, func() { change(f) }, func() []rows.Row { return f.Rows }}
	}
}

func movingTables() map[string]func(*testing.T) movingTable {
	all := map[string]func(*testing.T) movingTable{
		"new file":     movingFolder((*sample.Folder).Add),
		"removed file": movingFolder(func(f *sample.Folder) { f.Remove(0) }),
		"overwritten file": movingFolder(func(f *sample.Folder) {
			f.Rows = append(tables.WriteParquet(f.T, f.Path(0), sample.Schema, sample.Items(0, 100, 2), tables.Layout{}), f.Rows[100:]...)
		}),
	}
	for _, version := range []int{6, 9} {
		all[fmt.Sprint("append to v", version)] = movingHudi(version, func(_ *testing.T, h *tables.Hudi, _ []string) {
			h.Begin().Log("a/g", sample.Upserts(0, 7, 3)).Log("b/g", sample.Upserts(25, 35, 3)).Base("c/g", sample.Items(40, 45, 3)).Commit()
		})
		all[fmt.Sprint("compact and clean v", version)] = movingHudi(version, func(t *testing.T, h *tables.Hudi, old []string) {
			h.Compact("a/g").Commit()
			h.Begin().Log("a/g", sample.Upserts(0, 7, 3)).Log("b/g", sample.Upserts(25, 35, 3)).Commit()
			for _, file := range old {
				expect.NoError(t, os.Remove(file))
			}
		})
	}
	return all
}

// wantOneOf wants the rows of one of the snapshots, or to be told to plan again.
func wantOneOf(t *testing.T, got []rows.Row, err error, snapshots ...[]rows.Row) {
	t.Helper()
	if err != nil {
		expect.Precondition(t, err, "snapshot expired")
		return
	}
	for _, snapshot := range snapshots {
		if len(got) == len(snapshot) && len(rows.Subtract(got, rows.Project(snapshot, enginetest.PlaceColumns...))) == 0 {
			return
		}
	}
	t.Errorf("these rows are of no snapshot: %v", got)
}

func TestTableChangesAtEachStepOfPlanAndRead(t *testing.T) {
	for name, create := range movingTables() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for n := 0; !t.Failed(); n += expect.Size(1, 5) {
				table := create(t)
				before := rows.Project(table.rows(), enginetest.PlaceColumns...)
				p, at, _ := enginetest.StartHooked(t, table.dir, t.TempDir())
				reached := at.At(n, func(context.Context, string) error {
					table.change()
					return nil
				})
				a, err := p.TryGet(tableT.With("columns", enginetest.PlaceColumns).String())
				if !reached() {
					expect.Equal(t, "a read has many steps", n > 5, true)
					return
				}
				if wantOneOf(t, a.Rows, err, before, table.rows()); t.Failed() {
					t.Log("at step", n)
				}
				p.CheckRead(tableT, table.rows())
				p.Stop()
			}
		})
	}
}

func TestTicketReplaysOnASecondServerAfterAChange(t *testing.T) {
	all := movingTables()
	for _, version := range []int{6, 9} {
		all[fmt.Sprint("late commit to v", version)] = func(t *testing.T) movingTable {
			h := sample.NewHudi(t, version)
			h.Begin().Base("a/g", sample.Items(0, 20, 1)).Commit()
			late := h.Begin().Log("a/g", sample.Upserts(0, 10, 5))
			h.Begin().Log("a/g", sample.Upserts(5, 15, 2)).Commit()
			return movingTable{h.Dir, func() { late.Commit() }, func() []rows.Row { return h.Snapshot(tables.Latest) }}
		}
	}
	for name, create := range all {
		t.Run(name, func(t *testing.T) {
			table := create(t)
			before := rows.Project(table.rows(), enginetest.PlaceColumns...)
			first := enginetest.Start(t, table.dir)
			_, tickets := first.Plan(tableT.With("columns", enginetest.PlaceColumns))
			expect.Equal(t, "tickets", len(tickets), 1)
			table.change()
			for _, p := range []*enginetest.Harness{enginetest.Start(t, table.dir), first} {
				a, err := p.TryGet(tickets[0])
				wantOneOf(t, a.Rows, err, before)
			}
		})
	}
}

func TestBlockCommitsOrRollsBackWithItsLogUnchanged(t *testing.T) {
	sample.EachHudiVersion(t, func(t *testing.T, h *tables.Hudi) {
		h.Begin().Base("a/g", sample.Items(0, 20, 1)).Commit()
		h.Begin().Log("a/g", sample.Upserts(0, 5, 2)).Commit()
		committed, undone := h.Begin().Log("a/g", sample.Upserts(3, 25, 3)), h.Begin().Log("a/g", sample.Upserts(0, 30, 4))
		p := enginetest.Start(t, h.Dir)
		for _, step := range []func(){func() {}, func() { committed.Commit() }, undone.Rollback} {
			step()
			want := h.Snapshot(tables.Latest)
			for _, p := range []*enginetest.Harness{p, enginetest.StartConfig(t, p.Config)} { // with a warm cache, and with the stored index alone
				p.CheckIDs(tableT, 0, 40, want)
				p.CheckRead(tableT, want)
			}
			p.CreateIndex(tableT)
			p.CheckIDs(required, 0, 40, want)
		}
	})
}
