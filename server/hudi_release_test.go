package server

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

func asRelease(release string) request {
	return tableT.with("options", map[string]string{"hudi.release": release})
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
	check(t, err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		check(t, err)
		tables.WriteFile(t, file, regexp.MustCompile(`,"num\w+":0`).ReplaceAll(text, nil))
	}
}

func (p *peer) checkOrderingValue(r request, want int64) {
	p.t.Helper()
	rows.Same(p.t, r.String(), p.read(r.with("columns", []string{"ts"})).rows, []rows.Row{{"ts": want}})
}

func TestHudiRowsAreThoseOfTheReleaseThatWroteLast(t *testing.T) {
	h := newLegacyHudi(t)
	h.Begin().Base("a/g", items(0, 1, 10)).Commit()
	h.Begin().Log("a/g", upserts(0, 1, 30)).Commit()
	late := h.Begin().Log("a/g", upserts(0, 1, 20)).Commit()
	p := serve(t, h.Dir)
	p.checkOrderingValue(tableT, 30)
	p.checkOrderingValue(tableT.with("version", late.Instant), 30)
	p.checkOrderingValue(asRelease("1.x"), 20)

	h.Legacy = false
	h.Begin().Commit() // which touches no file, and so shows nothing
	p.checkOrderingValue(tableT, 30)
	h.Begin().Log("a/g", upserts(0, 1, 15)).Commit()
	p.checkOrderingValue(tableT, 15)
	p.checkOrderingValue(tableT.with("version", late.Instant), 20)
	p.checkOrderingValue(asRelease("0.x"), 30)

	h.Legacy = true
	h.Begin().Log("a/g", upserts(0, 1, 5)).Commit()
	p.checkOrderingValue(tableT, 30)
}

func TestUnknownHudiReleaseIsRefusedOnlyWhereItMatters(t *testing.T) {
	for name, differing := range map[string]func(h *tables.Hudi){
		"late update": func(h *tables.Hudi) { h.Begin().Log("a/g", upserts(0, 1, 20)).Commit() },
		"moved row": func(h *tables.Hudi) {
			moved := upserts(0, 1, 50)
			moved.Rows[0]["part"] = "b"
			h.Begin().Log("a/g", moved).Commit()
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := newLegacyHudi(t)
			h.Begin().Base("a/g", items(0, 1, 10)).Commit()
			var last *tables.Write
			for _, ts := range []int64{30, 20, 40} { // the releases part ways, and meet again
				last = h.Begin().Log("a/g", upserts(0, 1, ts)).Commit()
			}
			differing(h)
			forgetReleases(t, h)
			p := serve(t, h.Dir)
			p.checkOrderingValue(tableT.with("version", last.Instant), 40)
			p.checkOrderingValue(tableT.with("query_type", "read_optimized"), 10)
			wantError(t, p.tryPlan(tableT), codes.Unimplemented, "hudi.release")
			_, err := p.tryLookup(tableT, ids(0, 1))
			wantError(t, err, codes.Unimplemented, "hudi.release")
			p.checkRead(asRelease("0.x"), h.Snapshot(tables.Latest))
			h.Legacy = false
			p.checkRead(asRelease("1.x"), h.Snapshot(tables.Latest))
		})
	}
}

// Hudi 0.x takes a precombine field that the schema lacks for none, and 1.x fails.
func TestUnknownHudiReleaseIsNamedWhereOnlyOneCanRead(t *testing.T) {
	h := tables.NewHudi(t, filepath.Join(t.TempDir(), "t"), 6, true)
	h.Set("table.precombine.field", "absent")
	h.Begin().Base("a/g", items(0, 1, 10)).Commit()
	h.Begin().Log("a/g", upserts(0, 1, 5)).Commit()
	forgetReleases(t, h)
	p := serve(t, h.Dir)
	wantError(t, p.tryPlan(tableT), codes.Unimplemented, "hudi.release")
	p.checkOrderingValue(asRelease("0.x"), 5)
}

func TestHudiReleaseOptionLeavesLaterTableVersionsAlone(t *testing.T) {
	h := tables.NewHudi(t, filepath.Join(t.TempDir(), "t"), 9, false)
	h.Begin().Base("a/g", items(0, 1, 10)).Commit()
	h.Begin().Log("a/g", upserts(0, 1, 30)).Commit()
	h.Begin().Log("a/g", upserts(0, 1, 20)).Commit()
	p := serve(t, h.Dir)
	p.checkOrderingValue(asRelease("0.x"), 20)
	wantError(t, p.tryPlan(asRelease("0.15")), codes.InvalidArgument, "hudi.release", "0.x")
}

func TestLegacyHudiRowsAreFoundByThePartitionValuesThatTheyStore(t *testing.T) {
	h := newLegacyHudi(t)
	base := items(4, 8, 1)
	base[0]["part"] = "c"
	first := h.Begin().Base("a/g0", items(0, 4, 1)).Base("b/g1", base).Base("c/g2", items(8, 12, 1))
	h.Legacy = false
	first.Commit()
	// This index holds the values in the paths, so it must not answer for those in the files.
	p := serveConfig(t, Config{Tables: []string{h.Dir}, IndexDir: t.TempDir(), NoBackgroundSync: true})
	p.createIndex(tableT.with("on", "part"))

	h.Legacy = true
	all, some := upserts(0, 2, 2), upserts(8, 10, 2)
	all.Rows[0]["part"], all.Rows[1]["part"], some.Rows[1]["part"] = "b", "b", nil
	h.Begin().Log("a/g0", all).Log("c/g2", some).Commit()
	want := h.Snapshot(tables.Latest)
	for filter, part := range map[string]any{"part = 'a'": "a", "part = 'b'": "b", "part = 'c'": "c", "part IS NULL": nil} {
		p.checkRead(tableT.with("filter", filter), rows.Where(want, func(row rows.Row) bool { return row["part"] == part }))
	}
	byPart := everyKey(tables.HudiSchema, []string{"part"}, want, false)
	p.checkLookup(tableT, byPart, want)
	p.syncIndex(tableT.with("on", "part"))
	p.checkLookup(tableT.with("require_index", true), byPart, want)
}

func TestLegacyHudiFilterByPartitionMergesNoOtherPartition(t *testing.T) {
	h := newLegacyHudi(t)
	h.Begin().Base("a/g0", items(0, 4, 1)).Base("b/g1", items(4, 8, 1)).Commit()
	h.Begin().Log("a/g0", upserts(0, 2, 2)).Log("b/g1", upserts(4, 6, 2)).Commit()
	want := rows.Where(h.Snapshot(tables.Latest), func(row rows.Row) bool { return row["part"] == "a" })
	unmergeable := upserts(4, 5, 3)
	unmergeable.Rows[0]["ts"] = nil
	h.Begin().Log("b/g1", unmergeable).Commit()
	p := serve(t, h.Dir)
	p.checkRead(tableT.with("filter", "part = 'a'"), want)
	_, err := p.tryGet(tableT.String())
	wantError(t, err, codes.Unimplemented, "ordering field of one is null")
}

// One server sees every step, so lookups are settled as well as resolved.
func TestLegacyHudiAnswersMatchTheModel(t *testing.T) {
	for seed := range *seeds / 2 {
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
			p := serveConfig(t, Config{Tables: []string{h.table.Dir}, NoBackgroundSync: true})
			p.createRandomIndexes()
			for range 8 {
				h.step()
				if r.oneIn(2) {
					p.createIndex(tableT.with("on", "id"))
				}
				p.checkLookup(tableT, r.lookup(tables.HudiSchema, []string{"id"}), h.table.Snapshot(tables.Latest))
			}
			latest, past := h.table.Snapshot(tables.Latest), oneOf(r, h.instants...)
			views := []view{{tableT, latest}, {tableT.with("version", past), h.table.Snapshot(past)}}
			for _, ask := range r.questions(randomTable{h.table.Dir, tables.HudiSchema, views}) {
				ask(p)
			}
			p.checkRead(tableT.with("since", first.Instant), rows.Where(latest, func(row rows.Row) bool { return row["_hoodie_commit_time"] != first.Instant }))
		})
	}
}
