package engine_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

// One server sees every step, so lookups resolve only their hits as well as whole splits.
func TestLegacyHudiAnswersMatchTheModel(t *testing.T) {
	for seed := range seeds() / 2 {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			r := newRandom(seed)
			h := &history{
				random: r, table: tables.NewHudi(t, filepath.Join(t.TempDir(), "t"), 6, seed%2 == 0), version: 6,
				room: 600, groups: []string{"a/g0", "b/g1"},
			}
			h.table.Legacy = true
			first := h.table.Begin().Base("a/g0", r.rows(70, r.oneIn(2)))
			h.log(first, "b/g1")
			h.commit(first)
			p := enginetest.StartConfig(t, enginetest.Config{Tables: []string{h.table.Dir}, NoBackgroundSync: true})
			r.createIndexes(p)
			for range 8 {
				h.step()
				if r.oneIn(2) {
					p.CreateIndex(tableT.With("on", "id"))
				}
				p.CheckLookup(tableT, r.lookup(tables.HudiSchema, []string{"id"}), h.table.Snapshot(tables.Latest))
			}
			latest, past := h.table.Snapshot(tables.Latest), oneOf(r, h.instants...)
			views := []view{{tableT, latest}, {tableT.With("version", past), h.table.Snapshot(past)}}
			for _, ask := range r.questions(randomTable{h.table.Dir, tables.HudiSchema, views}) {
				ask(p)
			}
			p.CheckRead(tableT.With("since", first.Instant), rows.Where(latest, func(row rows.Row) bool { return row["_hoodie_commit_time"] != first.Instant }))
		})
	}
}

func TestNativeLogsGiveTheRowsOfInlineLogs(t *testing.T) {
	for seed, orderBy := range [][]string{{"ts"}, {"point.x"}, {"point.x", "ts"}, {"point.label", "ts", "point.x"}} {
		var inline [][]rows.Row
		for _, form := range sample.LogForms {
			h, r := form.NewTable(t), newRandom(seed)
			r.orderBy = orderBy
			h.OrderBy(orderBy...)
			instants := []string{h.Begin().Base("a/g", r.rows(70, false)).Commit().Instant}
			for range 5 {
				blocks := &history{random: r, table: h}
				instants = append(instants, h.Begin().Log("a/g", blocks.block("a/g"), blocks.block("a/g")).Commit().Instant)
			}
			p := enginetest.Start(t, h.Dir)
			for i, instant := range instants {
				got := p.Get(tableT.With("version", instant)).Rows
				if form.Version == 8 {
					rows.Same(t, "inline logs and the model", got, rows.Project(h.Snapshot(instant), rows.Names(tables.HudiSchema)...))
					inline = append(inline, got)
				} else {
					rows.Same(t, fmt.Sprintf("%s by %v, commit %d", form.Name, orderBy, i), got, inline[i])
				}
			}
		}
	}
}
