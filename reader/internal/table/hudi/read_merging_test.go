package hudi_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

func TestUnsupportedTablesAreRefusedWhenPlanning(t *testing.T) {
	for property, mention := range map[string]string{
		"hoodie.table.version=11":             "hoodie.table.version=11",
		"hoodie.table.base.file.format=LANCE": "hoodie.table.base.file.format=LANCE",
		"hoodie.record.merge.mode=CUSTOM":     "hoodie.record.merge.mode=CUSTOM",
		"hoodie.bootstrap.base.path=/source":  "hoodie.bootstrap.base.path",
	} {
		h := sample.NewHudi(t, 9)
		h.Begin().Base("a/g", sample.Items(0, 10, 1)).Commit()
		h.Begin().Log("a/g", sample.Upserts(5, 15, 2)).Commit()
		tables.Rewrite(t, filepath.Join(h.Dir, ".hoodie", "hoodie.properties"), func(text []byte) []byte { return append(text, property...) })
		expect.Error(t, enginetest.Start(t, h.Dir).TryPlan(tableT), fault.Unsupported, mention)
	}
}

func notes(a enginetest.Answer) (all []string) {
	for _, row := range a.Rows {
		all = append(all, row["note"].(string))
	}
	return slices.Sorted(slices.Values(all))
}

func TestUncompactedUpdatesChangeValuesAndNotCounts(t *testing.T) {
	sample.EachHudiVersion(t, func(t *testing.T, h *tables.Hudi) {
		h.Begin().Base("a/g", sample.Items(0, 3, 1)).Commit()
		h.Begin().Log("a/g", sample.Upserts(1, 3, 2)).Commit()
		p := enginetest.Start(t, h.Dir)
		expect.Equal(t, "snapshot", notes(p.Get(tableT)), []string{"0@1", "1@2", "2@2"})
		expect.Equal(t, "base files", notes(p.Get(tableT.With("query_type", "read_optimized"))), []string{"0@1", "1@1", "2@1"})
	})
}

func TestFilterNeverUncoversARowThatLost(t *testing.T) {
	sample.EachHudiVersion(t, func(t *testing.T, h *tables.Hudi) {
		h.Begin().Base("a/g", sample.Items(0, 2, 10)).Commit()
		h.Begin().Log("a/g", tables.Block{Kind: tables.Parquet, Rows: sample.Items(0, 1, 5)}, sample.Upserts(1, 2, 20)).Commit()
		p := enginetest.Start(t, h.Dir)
		for _, indexed := range []bool{false, true} {
			if indexed {
				p.CreateIndex(tableT.With("on", "note"))
			}
			// Each of the first four rules out the winner's whole file, and matches the loser.
			for filter, want := range map[string][]string{
				"ts < 10": nil, "note = '0@5'": nil, "note = '1@10'": nil, "ts = 10 AND size = 1": nil, "ts <= 10": {"0@10"},
			} {
				expect.Equal(t, filter, notes(p.Get(tableT.With("filter", filter))), want)
			}
		}
	})
}

func TestLaterLogWinsATie(t *testing.T) {
	sample.EachHudiVersion(t, func(t *testing.T, h *tables.Hudi) {
		h.Begin().Base("a/g", sample.Items(0, 1, 7)).Commit()
		w := h.Begin()
		for _, note := range strings.Fields("1 2 3 4 5 6 7 8 9 10 last") { // the name of log 10 sorts before that of log 2
			block := sample.Upserts(0, 1, 7)
			block.Rows[0]["note"] = note
			w.Log("a/g", block).Roll("a/g")
		}
		w.Commit()
		expect.Equal(t, "winner", notes(enginetest.Start(t, h.Dir).Get(tableT)), []string{"last"})
	})
}

// Java's rows differ between the two ways of merging only where a base file repeats a key.
func TestPositionsAndNotKeysDecideAmongDuplicates(t *testing.T) {
	dir := sample.Testdata("hudi/v9_mor_duplicates")
	_, byPosition := tables.ReadParquet(t, filepath.Join(dir, "snapshot.parquet"))
	_, byKey := tables.ReadParquet(t, filepath.Join(dir, "snapshot_by_key.parquet"))
	if len(rows.Subtract(byKey, byPosition)) == 0 {
		t.Fatal("the table cannot tell the two apart")
	}
	rows.Same(t, "snapshot", enginetest.Start(t, "t="+filepath.Join(dir, "table")).Get(tableT).Rows, byPosition)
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
		h := sample.NewHudi(t, 9)
		h.Begin().Base("a/g", sample.Items(0, 2, 1)).Commit()
		h.Begin().Log("a/g", sample.Upserts(1, 3, 2)).Commit()
		for property := range strings.FieldsSeq(properties) {
			key, value, _ := strings.Cut(strings.TrimPrefix(property, "hoodie."), "=")
			h.Set(key, value)
		}
		p := enginetest.Start(t, h.Dir)
		expect.Error(t, p.TryPlan(tableT), fault.Unsupported, mention)
		expect.Equal(t, properties, notes(p.Get(tableT.With("query_type", "read_optimized"))), []string{"0@1", "1@1"})
	}
}

func TestNestedMarkerDeletesRows(t *testing.T) {
	h := sample.NewHudi(t, 9)
	h.Set("payload.delete.field", "point.x")
	h.Set("payload.delete.marker", "-1")
	base, changes := sample.Items(0, 4, 5), sample.Upserts(1, 4, 6)
	base[0]["point"] = rows.Row{"x": int64(-1)} // only logs are tested
	changes.Rows[0]["point"] = rows.Row{"x": int64(-1)}
	changes.Rows[1]["point"] = rows.Row{"x": int64(1)}
	h.Begin().Base("a/g", base).Commit()
	h.Begin().Log("a/g", changes).Commit()
	expect.Equal(t, "rows", notes(enginetest.Start(t, h.Dir).Get(tableT)), []string{"0@5", "2@6", "3@6"})
}
