package hudi_test

import (
	"os"
	"testing"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

func TestEachCallSeesNewCommitsWithoutStaleness(t *testing.T) {
	sample.EachHudiVersion(t, func(t *testing.T, h *tables.Hudi) {
		p := enginetest.Start(t, h.Dir)
		expect.Equal(t, "rows before the first commit", len(p.Read(tableT).Rows), 0)
		instants := []string{h.Begin().Base("a/g", sample.Items(0, 10, 1)).Commit().Instant}
		for i := range 3 {
			before := h.Snapshot(tables.Latest)
			undone := h.Begin().Log("a/g", sample.Upserts(0, 20, 9))
			p.CheckRead(tableT, before)
			undone.Rollback()
			w := h.Begin().Log("a/g", sample.Upserts(i, 12+i, 2))
			p.CheckRead(tableT, before)
			instants = append(instants, w.Commit().Instant) // which changes no log
			expect.Equal(t, "version", p.CheckRead(tableT, h.Snapshot(tables.Latest)).Stats.Version, w.Instant)
			p.CheckIDs(tableT, 0, 20, h.Snapshot(tables.Latest))
		}
		expect.Equal(t, "description", p.Describe(), enginetest.Description{Format: "hudi", Version: instants[3], Key: []string{"id"}, Versions: instants, Indexes: []enginetest.IndexState{}})
		for _, instant := range instants {
			p.CheckIDs(tableT.With("version", instant), 0, 20, h.Snapshot(instant))
		}
		expect.Error(t, p.TryPlan(tableT.With("version", "20990101000000000")), fault.NotFound, "20990101000000000")
	})
}

func TestVersionStaysFixedWhenAPendingWriteCompletes(t *testing.T) {
	sample.EachHudiVersion(t, func(t *testing.T, h *tables.Hudi) {
		h.Begin().Base("a/g", sample.Items(0, 10, 1)).Commit()
		slow := h.Begin().Log("a/g", sample.Upserts(0, 6, 2)).Base("b/g", sample.Items(20, 25, 2))
		h.Begin().Log("a/g", sample.Upserts(4, 12, 3)).Commit()
		p := enginetest.Start(t, h.Dir)
		before := h.Snapshot(tables.Latest)
		version := p.CheckRead(tableT, before).Stats.Version
		_, tickets := p.Plan(tableT.With("columns", []string{"note"}))

		slow.Commit()
		for _, p := range []*enginetest.Harness{p, enginetest.Start(t, h.Dir)} {
			if p.CheckRead(tableT, h.Snapshot(tables.Latest)).Stats.Version == version {
				t.Errorf("version %s names two sets of rows", version)
			}
			expect.Equal(t, "version", p.CheckRead(tableT.With("version", version), before).Stats.Version, version)
			p.CheckIDs(tableT.With("version", version), 0, 30, before)
			a, err := p.TryGet(tickets[0])
			expect.NoError(t, err)
			rows.Same(t, "the old ticket", a.Rows, rows.Project(before, "note"))
		}
	})
}

func TestWriteThatCompletesAfterACompactionBegan(t *testing.T) {
	h := sample.NewHudi(t, 9)
	verify := func(step string) {
		t.Log(step)
		p := enginetest.Start(t, h.Dir)
		p.CheckRead(tableT, h.Snapshot(tables.Latest))
		p.CheckIDs(tableT, 0, 30, h.Snapshot(tables.Latest))
		p.CheckRead(tableT.With("query_type", "read_optimized"), h.ReadOptimized(tables.Latest))
	}
	h.Begin().Base("a/g", sample.Items(0, 10, 1)).Commit()
	// Its positions are those of the old base file, in which the next write deletes earlier rows.
	slow := h.Begin().Log("a/g", tables.Block{Kind: tables.Avro, Rows: sample.Items(5, 7, 5), Positions: []uint64{5, 6}})
	h.Begin().Log("a/g", tables.Block{Kind: tables.Deletes, Rows: sample.Items(0, 2, 2)}, sample.Upserts(8, 12, 2)).Commit()
	compaction := h.Compact("a/g")
	verify("both are pending")
	slow.Commit()
	verify("the write has completed")
	compaction.Commit()
	verify("both have completed")
	expect.Equal(t, "the model's row", rows.Where(h.Snapshot(tables.Latest), func(row rows.Row) bool { return row["id"] == sample.ID(5) })[0]["ts"].(int64), 5)
	h.Archive(h.Begin().Log("a/g", sample.Upserts(11, 14, 3)).Commit())
	verify("both are archived")
}

func TestLogOnlyGroupWhoseFirstWriteFailed(t *testing.T) {
	sample.EachHudiVersion(t, func(t *testing.T, h *tables.Hudi) {
		h.Begin().Base("a/other", sample.Items(50, 52, 1)).Commit()
		h.Begin().Log("a/g", sample.Upserts(0, 10, 9))
		h.Begin().Log("a/g", sample.Upserts(5, 15, 1)).Commit()
		p := enginetest.Start(t, h.Dir)
		expect.Equal(t, "rows", len(p.CheckRead(tableT, h.Snapshot(tables.Latest)).Rows), 12)
	})
}

func TestCleanedAndArchivedVersionsExpire(t *testing.T) {
	sample.EachHudiVersion(t, func(t *testing.T, h *tables.Hudi) {
		first := h.Begin().Base("a/g", sample.Items(0, 10, 1)).Commit()
		second := h.Begin().Log("a/g", sample.Upserts(5, 15, 2)).Commit()
		p := enginetest.Start(t, h.Dir)
		_, tickets := p.Plan(tableT)
		compaction := h.Compact("a/g").Commit()
		for _, file := range append(first.Files(), second.Files()...) {
			expect.NoError(t, os.Remove(file))
		}
		for range 2 {
			for _, p := range []*enginetest.Harness{p, enginetest.Start(t, h.Dir)} {
				_, err := p.TryGet(tickets[0])
				expect.Precondition(t, err, "snapshot expired")
				_, err = p.TryLookup(tableT.With("version", first.Instant), sample.IDs(0, 5))
				expect.Precondition(t, err, "snapshot expired")
				p.CheckRead(tableT, h.Snapshot(tables.Latest))
			}
			h.Archive(compaction)
		}
	})
}

func TestLatestVersionKeepsAWriteThatACompactionOvertook(t *testing.T) {
	h := sample.NewHudi(t, 9)
	h.Begin().Base("a/g", sample.Items(0, 10, 1)).Commit()
	slow := h.Begin().Log("a/g", sample.Upserts(5, 15, 2))
	compaction := h.Compact("a/g")
	slow.Commit()
	p, want := enginetest.Start(t, h.Dir), h.Snapshot(tables.Latest)
	version := p.CheckRead(tableT, want).Stats.Version
	compaction.Commit()
	expect.Equal(t, "version", p.CheckRead(tableT.With("version", version), want).Stats.Version, version)
	expect.Equal(t, "changes since", len(p.Get(tableT.With("since", version)).Rows), 0)
}
