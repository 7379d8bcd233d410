package hudi_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

func writtenBy(all []rows.Row, writes ...*tables.Write) []rows.Row {
	return rows.Where(all, func(row rows.Row) bool {
		return slices.ContainsFunc(writes, func(w *tables.Write) bool { return row["_hoodie_commit_time"] == w.Instant })
	})
}

func TestSinceCombinesWithOtherFields(t *testing.T) {
	sample.EachHudiVersion(t, func(t *testing.T, h *tables.Hudi) {
		first := h.Begin().Base("a/g", sample.Items(0, 10, 5)).Base("b/g", sample.Items(20, 30, 5)).Commit()
		second := h.Begin().Log("a/g", sample.Upserts(0, 4, 6), sample.Upserts(4, 6, 1)).Commit() // the second block is late
		third := h.Begin().Log("a/g", sample.Upserts(3, 4, 7), tables.Block{Kind: tables.Deletes, Rows: sample.Items(0, 1, 7)}).Base("c/g", sample.Items(40, 43, 7)).Commit()
		p, since := enginetest.Start(t, h.Dir), tableT.With("since", first.Instant)
		changed := writtenBy(h.Snapshot(tables.Latest), second, third)
		expect.Equal(t, "changed rows", len(changed), 6)
		expect.Equal(t, "version", p.CheckRead(since, changed).Stats.Version, third.Instant)
		rows.Same(t, "by tickets", p.Read(since.With("columns", []string{"id"})).Rows, rows.Project(changed, "id"))
		p.CheckRead(since.With("filter", "ts = 5 OR ts = 6"), writtenBy(changed, second))
		expect.Equal(t, "limited rows", len(p.Read(since.With("limit", 4)).Rows), 4)
		p.CheckRead(since.With("version", second.Instant), writtenBy(h.Snapshot(second.Instant), second))
		p.CheckRead(since.With("as_of", momentOf(second), "options", inUTC), writtenBy(h.Snapshot(second.Instant), second))
		p.CheckRead(since.With("query_type", "read_optimized"), writtenBy(h.ReadOptimized(tables.Latest), third))
		p.CheckRead(tableT.With("since", "0"), h.Snapshot(tables.Latest))
		p.CheckRead(tableT.With("since", third.Instant), nil)
		p.CheckRead(tableT.With("since", third.Instant, "version", first.Instant), nil)

		p.CreateIndex(tableT)
		p.CheckRead(since.With("filter", fmt.Sprintf("id IN ('%s', '%s')", sample.ID(3), sample.ID(8))), rows.Where(changed, func(row rows.Row) bool { return row["id"] == sample.ID(3) }))

		_, tickets := p.Plan(since.With("columns", []string{"note"}))
		h.Begin().Log("a/g", sample.Upserts(0, 10, 9)).Commit()
		a, err := enginetest.Start(t, h.Dir).TryGet(tickets[0])
		expect.NoError(t, err)
		rows.Same(t, "an old ticket", a.Rows, rows.Project(changed, "note"))
	})
}

func TestSinceOpensOnlyTouchedFileGroups(t *testing.T) {
	sample.EachHudiVersion(t, func(t *testing.T, h *tables.Hudi) {
		h.Begin().Base("a/g", sample.Items(0, 10, 1)).Base("a/other", sample.Items(20, 30, 1)).Commit()
		before := h.Begin().Log("a/other", sample.Upserts(20, 25, 2)).Commit()
		w := h.Begin().Log("a/g", sample.Upserts(5, 15, 2)).Commit()
		a := enginetest.Start(t, h.Dir).Get(tableT.With("since", before.Instant))
		expect.Equal(t, "rows", len(a.Rows), len(writtenBy(h.Snapshot(tables.Latest), w)))
		expect.Equal(t, "splits and files", []int{a.Stats.Access.Scan, a.Stats.DataFilesRead}, []int{1, 2})
	})
}

func TestSinceGoesByCompletionTime(t *testing.T) {
	h := sample.NewHudi(t, 9)
	h.Begin().Base("a/g", sample.Items(0, 10, 1)).Commit()
	slow := h.Begin().Log("a/g", sample.Upserts(0, 3, 2))
	fast := h.Begin().Log("a/g", sample.Upserts(5, 7, 2)).Commit()
	slow.Commit()
	last := h.Begin().Log("a/g", sample.Upserts(9, 10, 2)).Commit()
	for range 2 {
		p, all := enginetest.Start(t, h.Dir), h.Snapshot(tables.Latest)
		p.CheckRead(tableT.With("since", fast.Instant), writtenBy(all, slow, last))
		p.CheckRead(tableT.With("since", slow.Instant), writtenBy(all, last))
		// The version of the slow write lacks the fast one, and says so.
		reported := p.CheckRead(tableT.With("version", slow.Instant), h.Snapshot(slow.Instant)).Stats.Version
		p.CheckRead(tableT.With("since", reported), writtenBy(all, fast, last))
		h.Archive(last)
	}
}

// A follower passes each answer's version as the next since, while writes overlap and are compacted and archived.
func TestChainedSinceMissesNoChange(t *testing.T) {
	for _, queryType := range []string{"snapshot", "read_optimized"} {
		for seed := range expect.Size[uint64](6, 1) {
			t.Run(fmt.Sprint(queryType, seed), func(t *testing.T) {
				t.Parallel()
				followTable(t, sample.NewHudi(t, []int{6, 9}[seed%2]), queryType, rand.New(rand.NewPCG(seed, 1)), seed%2 == 1)
			})
		}
	}
}

func followTable(t *testing.T, h *tables.Hudi, queryType string, random *rand.Rand, nonBlocking bool) {
	groups := []string{"a/g", "a/h", "b/g"}
	first := h.Begin()
	for i, group := range groups {
		first.Base(group, sample.Items(100*i, 100*i+10, 0))
	}
	first.Commit()
	p, version, known := enginetest.Start(t, h.Dir), "0", map[any]bool{}
	var pending []*tables.Write
	for step := range int64(40) {
		group := random.IntN(len(groups))
		switch choice := random.IntN(8); {
		case choice < 3:
			start := 100*group + random.IntN(12)
			pending = append(pending, h.Begin().Log(groups[group], sample.Upserts(start, start+2, step+1)))
		case choice < 6 && len(pending) > 0:
			at := random.IntN(len(pending))
			pending[at].Commit()
			pending = slices.Delete(pending, at, at+1)
		case choice == 6 && (nonBlocking || len(pending) == 0):
			h.Compact(groups[group]).Commit()
		case len(pending) == 0:
			h.Archive(h.Begin().Commit())
		}
		if random.IntN(2) == 0 {
			continue
		}
		current := h.Snapshot(tables.Latest)
		if queryType == "read_optimized" {
			current = h.ReadOptimized(tables.Latest)
		}
		isNew := func(row rows.Row) bool { return !known[row["_hoodie_commit_seqno"]] }
		a := p.Get(tableT.With("since", version, "query_type", queryType))
		if queryType == "read_optimized" {
			a.Rows = rows.Where(a.Rows, isNew) // it may repeat some
		}
		rows.Same(t, "since "+version, a.Rows, rows.Project(rows.Where(current, isNew), rows.Names(tables.HudiSchema)...))
		for _, row := range a.Rows {
			known[row["_hoodie_commit_seqno"]] = true
		}
		version = a.Stats.Version
	}
}

func TestSinceNeedsNoCleanedFile(t *testing.T) {
	sample.EachHudiVersion(t, func(t *testing.T, h *tables.Hudi) {
		first := h.Begin().Base("a/g", sample.Items(0, 10, 1)).Commit()
		second := h.Begin().Log("a/g", sample.Upserts(5, 15, 2)).Commit()
		h.Archive(h.Compact("a/g").Commit())
		for _, file := range append(first.Files(), second.Files()...) {
			expect.NoError(t, os.Remove(file))
		}
		p := enginetest.Start(t, h.Dir)
		p.CheckRead(tableT.With("since", first.Instant), writtenBy(h.Snapshot(tables.Latest), second))
		expect.Precondition(t, p.TryPlan(tableT.With("since", first.Instant, "version", second.Instant)), "snapshot expired")
	})
}

func TestSinceIsRefusedByName(t *testing.T) {
	h := sample.NewHudi(t, 9)
	first := h.Begin().Base("a/g", sample.Items(0, 10, 1)).Commit()
	p := enginetest.Start(t, h.Dir)
	for _, since := range []string{"yesterday", "20990101000000000", h.Begin().Instant, first.Instant + "~1') OR ('"} {
		expect.Error(t, p.TryPlan(tableT.With("since", since)), fault.NotFound, "since", first.Instant)
	}
	tables.Rewrite(t, filepath.Join(h.Dir, ".hoodie", "hoodie.properties"), func(text []byte) []byte { return append(text, "hoodie.populate.meta.fields=false"...) })
	expect.Error(t, p.TryPlan(tableT.With("since", first.Instant)), fault.Unsupported, "_hoodie_commit_time", "hoodie.populate.meta.fields=false")
}
