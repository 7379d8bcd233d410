package server

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
	"github.com/lakeflight/lakeflight/internal/work"
)

func notes(a answer) (all []string) {
	for _, row := range a.rows {
		all = append(all, row["note"].(string))
	}
	return slices.Sorted(slices.Values(all))
}

func TestUncompactedUpdatesChangeValuesAndNotCounts(t *testing.T) {
	eachHudiVersion(t, func(t *testing.T, h *tables.Hudi) {
		h.Begin().Base("a/g", items(0, 3, 1)).Commit()
		h.Begin().Log("a/g", upserts(1, 3, 2)).Commit()
		p := serve(t, h.Dir)
		equal(t, "snapshot", notes(p.get(tableT)), []string{"0@1", "1@2", "2@2"})
		equal(t, "base files", notes(p.get(tableT.with("query_type", "read_optimized"))), []string{"0@1", "1@1", "2@1"})
	})
}

func TestFilterNeverUncoversARowThatLost(t *testing.T) {
	eachHudiVersion(t, func(t *testing.T, h *tables.Hudi) {
		h.Begin().Base("a/g", items(0, 2, 10)).Commit()
		h.Begin().Log("a/g", tables.Block{Kind: tables.Parquet, Rows: items(0, 1, 5)}, upserts(1, 2, 20)).Commit()
		p := serve(t, h.Dir)
		for _, indexed := range []bool{false, true} {
			if indexed {
				p.createIndex(tableT.with("on", "note"))
			}
			// Each of the first four rules out the winner's whole file, and matches the loser.
			for filter, want := range map[string][]string{
				"ts < 10": nil, "note = '0@5'": nil, "note = '1@10'": nil, "ts = 10 AND size = 1": nil, "ts <= 10": {"0@10"},
			} {
				equal(t, filter, notes(p.get(tableT.with("filter", filter))), want)
			}
		}
	})
}

func TestLaterLogWinsATie(t *testing.T) {
	eachHudiVersion(t, func(t *testing.T, h *tables.Hudi) {
		h.Begin().Base("a/g", items(0, 1, 7)).Commit()
		w := h.Begin()
		for _, note := range strings.Fields("1 2 3 4 5 6 7 8 9 10 last") { // the name of log 10 sorts before that of log 2
			block := upserts(0, 1, 7)
			block.Rows[0]["note"] = note
			w.Log("a/g", block).Roll("a/g")
		}
		w.Commit()
		equal(t, "winner", notes(serve(t, h.Dir).get(tableT)), []string{"last"})
	})
}

// Java's rows differ between the two ways of merging only where a base file repeats a key.
func TestPositionsAndNotKeysDecideAmongDuplicates(t *testing.T) {
	dir := "../testdata/hudi/v9_mor_duplicates"
	_, byPosition := tables.ReadParquet(t, filepath.Join(dir, "snapshot.parquet"))
	_, byKey := tables.ReadParquet(t, filepath.Join(dir, "snapshot_by_key.parquet"))
	if len(rows.Subtract(byKey, byPosition)) == 0 {
		t.Fatal("the table cannot tell the two apart")
	}
	rows.Same(t, "snapshot", serve(t, "t="+filepath.Join(dir, "table")).get(tableT).rows, byPosition)
}

func TestRulesThatCannotBeFollowedAreRefusedWhenPlanning(t *testing.T) {
	const marker = "hoodie.record.merge.property.hoodie.payload.delete."
	for properties, mention := range map[string]string{
		"hoodie.record.merge.mode=CUSTOM hoodie.record.merge.strategy.id=1234": "hoodie.record.merge.strategy.id=1234",
		"hoodie.table.partial.update.mode=FILL_UNCHANGED":                      "FILL_UNCHANGED",
		"hoodie.table.ordering.fields=ts,tags.element":                         "array or a map",
		"hoodie.table.ordering.fields=point":                                   "is a struct",
		"hoodie.table.ordering.fields=point.y":                                 `"point.y"`,
		marker + "field=op " + marker + "marker=D":                             `"op"`,
		marker + "field=color":                                                 "hoodie.payload.delete.marker",
		"hoodie.populate.meta.fields=false hoodie.table.recordkey.fields=tags": `"tags"`,
	} {
		h := newHudi(t, 9)
		h.Begin().Base("a/g", items(0, 2, 1)).Commit()
		h.Begin().Log("a/g", upserts(1, 3, 2)).Commit()
		for property := range strings.FieldsSeq(properties) {
			key, value, _ := strings.Cut(strings.TrimPrefix(property, "hoodie."), "=")
			h.Set(key, value)
		}
		p := serve(t, h.Dir)
		wantError(t, p.tryPlan(tableT), codes.Unimplemented, mention)
		equal(t, properties, notes(p.get(tableT.with("query_type", "read_optimized"))), []string{"0@1", "1@1"})
	}
}

func TestNestedMarkerDeletesRows(t *testing.T) {
	h := newHudi(t, 9)
	h.Set("payload.delete.field", "point.x")
	h.Set("payload.delete.marker", "-1")
	base, changes := items(0, 4, 5), upserts(1, 4, 6)
	base[0]["point"] = rows.Row{"x": int64(-1)} // only logs are tested
	changes.Rows[0]["point"] = rows.Row{"x": int64(-1)}
	changes.Rows[1]["point"] = rows.Row{"x": int64(1)}
	h.Begin().Base("a/g", base).Commit()
	h.Begin().Log("a/g", changes).Commit()
	equal(t, "rows", notes(serve(t, h.Dir).get(tableT)), []string{"0@5", "2@6", "3@6"})
}

// A first read sends the base's rows as they meet the logs. If its client stalls, the rest comes from the bitmaps.
func TestHudiStreamsOpenedAtOnceAreDrainedInTurn(t *testing.T) {
	t.Parallel()
	bulky := func(first, end int, ts int64) []rows.Row {
		all := items(first, end, ts)
		for _, row := range all {
			row["note"] = strings.Repeat(row["note"].(string), 3000)
		}
		return all
	}
	h := newHudi(t, 9)
	h.Begin().Base("a/g", bulky(0, 300, 2)).Commit()
	h.Begin().Log("a/g", upserts(0, 25, 3), upserts(95, 105, 1), upserts(290, 310, 3),
		tables.Block{Kind: tables.Deletes, Rows: items(140, 171, 4)}).Commit()
	p := serve(t, h.Dir, withBudget(64<<20), func(env *work.Env) { env.BatchRows, env.Workers = 10, 1 })
	streams := make([]*answers, 3)
	for i := range streams {
		var err error
		streams[i], err = p.open(tableT.with("columns", []string{"note", "id", "ts"}).String())
		check(t, err)
	}
	eventually(t, "the stalled reads have given their memory back", func() bool {
		return p.server.gate.env.Backlog.Used() > 0 && p.server.gate.env.Budget.Used() == 0
	})
	for _, stream := range slices.Backward(streams) {
		a, err := stream.next()
		check(t, err)
		rows.Same(t, "the snapshot", a.rows, rows.Project(h.Snapshot(tables.Latest), "note", "id", "ts"))
	}
}
