package hudi_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

func asRelease(release string) enginetest.Request {
	return tableT.With("options", map[string]string{"hudi.release": release})
}

// newLegacyHudi makes a table with the default payload of Hudi 0.x.
func newLegacyHudi(t *testing.T) *tables.Hudi {
	h := tables.NewHudi(t, filepath.Join(t.TempDir(), "t"), 6, false)
	h.Legacy = true
	return h
}

// forgetReleases takes from a table's commits what tells who wrote them.
func forgetReleases(t *testing.T, h *tables.Hudi) {
	files, err := filepath.Glob(filepath.Join(h.Dir, ".hoodie", "*commit"))
	expect.NoError(t, err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		expect.NoError(t, err)
		tables.WriteFile(t, file, regexp.MustCompile(`,"num\w+":0`).ReplaceAll(text, nil))
	}
}

func checkOrderingValue(p *enginetest.Harness, r enginetest.Request, want int64) {
	p.T.Helper()
	rows.Same(p.T, r.String(), p.Read(r.With("columns", []string{"ts"})).Rows, []rows.Row{{"ts": want}})
}

func TestHudiRowsAreThoseOfTheReleaseThatWroteLast(t *testing.T) {
	h := newLegacyHudi(t)
	h.Begin().Base("a/g", sample.Items(0, 1, 10)).Commit()
	h.Begin().Log("a/g", sample.Upserts(0, 1, 30)).Commit()
	late := h.Begin().Log("a/g", sample.Upserts(0, 1, 20)).Commit()
	p := enginetest.Start(t, h.Dir)
	checkOrderingValue(p, tableT, 30)
	checkOrderingValue(p, tableT.With("version", late.Instant), 30)
	checkOrderingValue(p, asRelease("1.x"), 20)

	h.Legacy = false
	h.Begin().Commit() // which touches no file, and so shows nothing
	checkOrderingValue(p, tableT, 30)
	h.Begin().Log("a/g", sample.Upserts(0, 1, 15)).Commit()
	checkOrderingValue(p, tableT, 15)
	checkOrderingValue(p, tableT.With("version", late.Instant), 20)
	checkOrderingValue(p, asRelease("0.x"), 30)

	h.Legacy = true
	h.Begin().Log("a/g", sample.Upserts(0, 1, 5)).Commit()
	checkOrderingValue(p, tableT, 30)
}

func TestUnknownHudiReleaseIsRefusedOnlyWhereItMatters(t *testing.T) {
	for name, differing := range map[string]func(h *tables.Hudi){
		"late update": func(h *tables.Hudi) { h.Begin().Log("a/g", sample.Upserts(0, 1, 20)).Commit() },
		"moved row": func(h *tables.Hudi) {
			moved := sample.Upserts(0, 1, 50)
			moved.Rows[0]["part"] = "b"
			h.Begin().Log("a/g", moved).Commit()
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := newLegacyHudi(t)
			h.Begin().Base("a/g", sample.Items(0, 1, 10)).Commit()
			var last *tables.Write
			for _, ts := range []int64{30, 20, 40} { // the releases part ways, and meet again
				last = h.Begin().Log("a/g", sample.Upserts(0, 1, ts)).Commit()
			}
			differing(h)
			forgetReleases(t, h)
			p := enginetest.Start(t, h.Dir)
			checkOrderingValue(p, tableT.With("version", last.Instant), 40)
			checkOrderingValue(p, tableT.With("query_type", "read_optimized"), 10)
			expect.Error(t, p.TryPlan(tableT), fault.Unsupported, "hudi.release")
			_, err := p.TryLookup(tableT, sample.IDs(0, 1))
			expect.Error(t, err, fault.Unsupported, "hudi.release")
			p.CheckRead(asRelease("0.x"), h.Snapshot(tables.Latest))
			h.Legacy = false
			p.CheckRead(asRelease("1.x"), h.Snapshot(tables.Latest))
		})
	}
}

// Hudi 0.x takes a precombine field that the schema lacks for none, and 1.x fails.
func TestUnknownHudiReleaseIsNamedWhereOnlyOneCanRead(t *testing.T) {
	h := tables.NewHudi(t, filepath.Join(t.TempDir(), "t"), 6, true)
	h.Set("table.precombine.field", "absent")
	h.Begin().Base("a/g", sample.Items(0, 1, 10)).Commit()
	h.Begin().Log("a/g", sample.Upserts(0, 1, 5)).Commit()
	forgetReleases(t, h)
	p := enginetest.Start(t, h.Dir)
	expect.Error(t, p.TryPlan(tableT), fault.Unsupported, "hudi.release")
	checkOrderingValue(p, asRelease("0.x"), 5)
}

func TestHudiReleaseOptionLeavesLaterTableVersionsAlone(t *testing.T) {
	h := tables.NewHudi(t, filepath.Join(t.TempDir(), "t"), 9, false)
	h.Begin().Base("a/g", sample.Items(0, 1, 10)).Commit()
	h.Begin().Log("a/g", sample.Upserts(0, 1, 30)).Commit()
	h.Begin().Log("a/g", sample.Upserts(0, 1, 20)).Commit()
	p := enginetest.Start(t, h.Dir)
	checkOrderingValue(p, asRelease("0.x"), 20)
	expect.Error(t, p.TryPlan(asRelease("0.15")), fault.Invalid, "hudi.release", "0.x")
}

func TestLegacyHudiRowsAreFoundByThePartitionValuesThatTheyStore(t *testing.T) {
	h := newLegacyHudi(t)
	base := sample.Items(4, 8, 1)
	base[0]["part"] = "c"
	first := h.Begin().Base("a/g0", sample.Items(0, 4, 1)).Base("b/g1", base).Base("c/g2", sample.Items(8, 12, 1))
	h.Legacy = false
	first.Commit()
	// This index holds the values in the paths, so it must not answer for those in the files.
	p := enginetest.StartConfig(t, enginetest.Config{Tables: []string{h.Dir}, IndexDir: t.TempDir(), NoBackgroundSync: true})
	p.CreateIndex(tableT.With("on", "part"))

	h.Legacy = true
	all, some := sample.Upserts(0, 2, 2), sample.Upserts(8, 10, 2)
	all.Rows[0]["part"], all.Rows[1]["part"], some.Rows[1]["part"] = "b", "b", nil
	h.Begin().Log("a/g0", all).Log("c/g2", some).Commit()
	want := h.Snapshot(tables.Latest)
	for filter, part := range map[string]any{"part = 'a'": "a", "part = 'b'": "b", "part = 'c'": "c", "part IS NULL": nil} {
		p.CheckRead(tableT.With("filter", filter), rows.Where(want, func(row rows.Row) bool { return row["part"] == part }))
	}
	byPart := enginetest.EveryKey(tables.HudiSchema, []string{"part"}, want, false)
	p.CheckLookup(tableT, byPart, want)
	p.SyncIndex(tableT.With("on", "part"))
	p.CheckLookup(tableT.With("require_index", true), byPart, want)
}

func TestLegacyHudiFilterByPartitionMergesNoOtherPartition(t *testing.T) {
	h := newLegacyHudi(t)
	h.Begin().Base("a/g0", sample.Items(0, 4, 1)).Base("b/g1", sample.Items(4, 8, 1)).Commit()
	h.Begin().Log("a/g0", sample.Upserts(0, 2, 2)).Log("b/g1", sample.Upserts(4, 6, 2)).Commit()
	want := rows.Where(h.Snapshot(tables.Latest), func(row rows.Row) bool { return row["part"] == "a" })
	unmergeable := sample.Upserts(4, 5, 3)
	unmergeable.Rows[0]["ts"] = nil
	h.Begin().Log("b/g1", unmergeable).Commit()
	p := enginetest.Start(t, h.Dir)
	p.CheckRead(tableT.With("filter", "part = 'a'"), want)
	_, err := p.TryGet(tableT.String())
	expect.Error(t, err, fault.Unsupported, "ordering field of one is null")
}
