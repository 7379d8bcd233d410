package engine_test

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

func TestBTreeAnswersMatchTheModel(t *testing.T) {
	for seed := range 4 {
		r, table := newRandom(seed), sample.NewIndexedPaimon(t)
		var files []tables.PaimonFile
		for n := range 12 { // the name of file 10 sorts before that of file 2
			file := tables.PaimonFile{Level: oneOf(r, 4, 5, 5), Compacted: !r.oneIn(5), Layout: r.layout(), Rows: r.rows(40, true)}
			for i, row := range file.Rows {
				if row["id"], row[tables.SequenceField] = fmt.Sprintf("k%02d-%02d", n, i), int64(n); r.oneIn(5) {
					file.Deleted = append(file.Deleted, uint32(i))
				}
			}
			files = append(files, file)
		}
		files[0].Level, files[0].Compacted, files[1].Level, files[1].Compacted = 4, true, 5, true
		table.Commit(files...)
		tree := tables.BTree{BlockSize: 30, Compression: tables.Compression(seed)}
		table.IndexLevel("color", 5, tree)
		table.IndexLevel("size", 5, tree)
		table.IndexLevel("size", 4, tree)
		table.Commit()

		p, all, served := enginetest.Start(t, table.Dir), table.Rows(), 0
		for n := range 60 {
			f := r.filter(n%4, false)
			a := p.Get(tableT.With("filter", f.sql, "columns", []string{"id"}))
			rows.Same(t, f.sql, a.Rows, rows.Project(rows.Where(all, func(row rows.Row) bool { return f.eval(row) == yes }), "id"))
			served += min(a.Stats.Access.NativeIndex, 1)
		}
		if served < 10 {
			t.Errorf("the BTrees served only %d filters", served)
		}
		for _, on := range randomIndexes[1:] {
			p.CheckLookup(tableT, r.lookup(table.Schema, on), all)
		}
	}
}

var runsSchema = rows.Schema(
	rows.Field("color", rows.Text), rows.Field("small", arrow.PrimitiveTypes.Int16), rows.Field("id", rows.Text),
	rows.Field("n", arrow.PrimitiveTypes.Int32), rows.Field("size", rows.Long), rows.Field("ts", rows.Long), rows.Field("ts2", rows.Text),
	rows.Field("weight", arrow.PrimitiveTypes.Float64), rows.Field("turn", rows.Long), rows.Field("flag", arrow.FixedWidthTypes.Boolean),
	rows.Field("tags", arrow.ListOf(rows.Long)),
)

// TestMergedRunsMatchTheModel asks random Paimon tables the same questions without indexes, with ones
// that are behind, and with complete ones.
func TestMergedRunsMatchTheModel(t *testing.T) {
	for seed := range seeds() {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			r := newRandom(seed)
			key := oneOf(r, []string{"n"}, []string{"id"}, []string{"n", "small"}, []string{"id", "small"}, []string{"n", "id"})
			engine := []string{"deduplicate", "partial-update", "aggregation", "partial-update", "aggregation", "first-row"}[seed%6]
			options, kinds := r.mergeOptions(engine)
			t.Log(key, options, kinds)
			table := tables.NewPaimon(t, filepath.Join(t.TempDir(), "t"), runsSchema, key, options)
			indexes, config := [][]string{key, {"color"}, {"size"}, {"size", "color"}}, enginetest.Config{Tables: []string{table.Dir}, NoBackgroundSync: true}
			files, indexDir := r.sortedRuns(table, kinds), t.TempDir()
			table.Commit(files[:len(files)/2]...)
			config.IndexDir = indexDir
			early := enginetest.StartConfig(t, config)
			for _, on := range indexes {
				early.CreateIndex(tableT.With("on", on, "include", oneOf(r, []string{}, []string{"*"}, []string{"*"}, []string{"ts", "tags"})))
			}
			early.Stop()
			table.Commit(files[len(files)/2:]...)
			questions := r.runsQuestions(table.Rows(), indexes)
			for i, state := range []string{"absent", "behind", "complete"} {
				s := enginetest.Settings{
					Workers: oneOf(r, 1, 2, 7), BatchRows: oneOf(r, 2, 7, 32, 64<<10), MinShare: oneOf[int64](r, 1, 2000, 2<<20),
					Cache: oneOf[int64](r, 100<<10, 16<<20, 16<<20), Budget: oneOf[int64](r, enginetest.TinyBudget, 1<<30, 1<<30),
					BatchBytes: []int{0, 4 << 10, 16 << 10}[(seed/6+i)%3],
				}
				if config.IndexDir = indexDir; state == "absent" {
					config.IndexDir = ""
				}
				t.Logf("index %s, %+v", state, s)
				p := enginetest.StartConfig(t, config, s.Apply)
				for _, on := range indexes {
					if state == "complete" {
						expect.Equal(t, "state of the index", p.SyncIndex(tableT.With("on", on, "include", oneOf(r, []string{}, []string{"*"}, []string{"*"}))).State, "ready")
					}
				}
				for _, ask := range questions {
					ask(p)
				}
				p.Stop()
			}
		})
	}
}

// mergeOptions also returns the kinds of record that Paimon can merge under them.
func (r *random) mergeOptions(engine string) (options map[string]string, kinds []int64) {
	options, kinds = map[string]string{"merge-engine": engine}, []int64{0, 0, 0, 2, 2, 1, 3, 3}
	switch r.IntN(5) {
	case 0:
		options["deletion-vectors.enabled"], options["deletion-vectors.merge-on-read"] = "true", "true"
	case 1:
		options["changelog-producer"] = "lookup"
	}
	if r.oneIn(3) && engine != "first-row" {
		options["sequence.field"] = oneOf(r, "turn", "turn,ts2")
		options["sequence.field.sort-order"] = oneOf(r, "ascending", "descending")
	}
	switch {
	case engine == "first-row": // it shows level 0 to no read, so it merges only because of retractions
		delete(options, "deletion-vectors.enabled")
		options["ignore-delete"] = "true"
	case engine == "deduplicate":
		options["ignore-delete"] = fmt.Sprint(r.oneIn(3))
	case engine == "aggregation":
		removes := r.oneIn(3)
		if options["aggregation.remove-record-on-delete"] = fmt.Sprint(removes); removes {
			kinds = []int64{0, 0, 2, 3}
		}
		r.addFunctions(options, !removes)
	case r.oneIn(3):
		options[oneOf(r, "ignore-delete", "partial-update.remove-record-on-delete")] = "true"
	default:
		options["fields.ts,ts2.sequence-group"], options["fields.turn.sequence-group"] = "color,weight,flag", "size,tags"
		r.addFunctions(options, true)
		if r.oneIn(2) {
			options["partial-update.remove-record-on-sequence-group"] = oneOf(r, "turn", "ts2", "ts,turn")
		} else if r.oneIn(4) {
			options["ignore-delete"] = "true"
		}
	}
	return options, kinds
}

func (r *random) addFunctions(options map[string]string, retractions bool) {
	for _, c := range []struct{ column, functions string }{
		{"color", "listagg listagg min max"},
		{"size", "sum sum product min max"},
		{"weight", "sum product min max"},
		{"flag", "bool_and bool_or"},
		{"tags", "collect collect"},
	} {
		function := oneOf(r, strings.Fields(c.functions)...)
		if r.oneIn(3) {
			function = oneOf(r, "", "last_value", "last_non_null_value", "first_value", "first_non_null_value")
		}
		if function == "" {
			continue
		}
		prefix := "fields." + c.column + "."
		canRetract := slices.Contains([]string{"sum", "product", "collect", "last_value", "last_non_null_value"}, function)
		options[prefix+"aggregate-function"], options[prefix+"ignore-retract"] = function, fmt.Sprint(retractions && (!canRetract || r.oneIn(4)))
		if function == "listagg" {
			options[prefix+"distinct"], options[prefix+"list-agg-delimiter"] = fmt.Sprint(r.oneIn(2)), oneOf(r, ",", "e", "--")
		}
	}
}

func (r *random) record() rows.Row {
	tags := []any{}
	for range r.IntN(3) {
		tags = append(tags, r.orNull(r.Int64N(3)))
	}
	return rows.Row{
		"n": r.Int64N(30) - 10, "small": oneOf[int64](r, -300, 1),
		"id":    oneOf(r, "", "k", "k\x00", "a long beginning ", "a long beginning and more ", "é") + oneOf(r, "", "\x00", "1", "12", "2"),
		"color": r.orNull(oneOf(r, r.color(), " ", "red,blue")), "size": r.orNull(oneOf[int64](r, -2, 1, 2, 3, 5)),
		"weight": r.orNull(oneOf(r, 0.1, -3.5, 1e17, 0, math.Copysign(0, -1), math.NaN())), "flag": r.orNull(r.oneIn(2)), "tags": r.orNull(tags),
		"ts": r.orNull(r.Int64N(3)), "ts2": r.orNull(oneOf(r, "a", "b")), "turn": r.orNull(r.Int64N(4) - 1),
	}
}

// sortedRuns returns files of level 0, and levels of several files. Sequence numbers follow neither, and those
// of some runs lie among each other.
func (r *random) sortedRuns(table *tables.Paimon, kinds []int64) (files []tables.PaimonFile) {
	levels := oneOf(r, []int{0, 0}, []int{5, 0, 0}, []int{5, 3, 2, 0, 0}, []int{4, 0, 0, 0, 0, 0, 0, 0, 0})
	if table.Options["merge-engine"] == "first-row" {
		levels = []int{5, 3, 2, 1}
	}
	for run, level := range levels {
		var records []rows.Row
		least := r.Int64N(3) * 16000
		for range 2 + r.IntN(70) {
			record := r.record()
			record[tables.SequenceField], record[tables.KindField] = least+r.Int64N(1000)*16+int64(run), oneOf(r, kinds...)
			records = append(records, record)
		}
		slices.SortFunc(records, table.CompareKeys)
		records = slices.CompactFunc(records, func(a, b rows.Row) bool { return table.CompareKeys(a, b) == 0 })
		fileRows := len(records)
		if level > 0 {
			fileRows = 4 + r.IntN(20)
		}
		for chunk := range slices.Chunk(records, fileRows) {
			file := tables.PaimonFile{Level: level, Rows: chunk, Layout: r.layout()}
			for i := range chunk {
				if table.Options["deletion-vectors.enabled"] == "true" && r.oneIn(5) {
					file.Deleted = append(file.Deleted, uint32(i))
				}
			}
			files = append(files, file)
		}
	}
	return files
}

func (r *random) runsQuestions(all []rows.Row, indexes [][]string) []func(*enginetest.Harness) {
	whole := readQuestion(tableT, append(rows.Names(runsSchema), "_file", "_position"), all)
	questions := []func(*enginetest.Harness){whole}
	// Rows of the result have values that no record has, and records have values that no row has.
	sample := func() rows.Row {
		if len(all) == 0 || r.oneIn(3) {
			return r.record()
		}
		return oneOf(r, all...)
	}
	for range 8 {
		f := r.runsFilter(sample())
		if second := r.runsFilter(sample()); r.oneIn(2) {
			first := f
			f = filter{first.sql + " AND " + second.sql, func(row rows.Row) truth { return min(first.eval(row), second.eval(row)) }}
		}
		passing := rows.Where(all, func(row rows.Row) bool { return f.eval(row) == yes })
		questions = append(questions, readQuestion(tableT.With("filter", f.sql), r.columns(runsSchema), passing))
	}
	for _, on := range indexes {
		c := enginetest.LookupCase{Align: r.oneIn(2), Columns: r.columns(runsSchema), Batches: make([][]rows.Row, 1)}
		for _, name := range on {
			c.On = append(c.On, runsSchema.Field(runsSchema.FieldIndices(name)[0]))
		}
		for range 10 {
			c.Batches[0] = append(c.Batches[0], sample())
		}
		questions = append(questions, func(p *enginetest.Harness) { p.CheckLookup(tableT, c, all) })
	}
	return append(questions, whole) // by now from cached resolutions
}

func (r *random) runsFilter(row rows.Row) filter {
	n, _ := row["n"].(int64)
	size, _ := row["size"].(int64)
	color, _ := row["color"].(string)
	nullable := oneOf(r, "color", "size", "turn")
	return oneOf(r,
		condition("n", fmt.Sprint("= ", n), func(v int64) bool { return v == n }),
		condition("n", fmt.Sprint("> ", n), func(v int64) bool { return v > n }),
		condition("id", "< 'k'", func(v string) bool { return v < "k" }),
		condition("size", fmt.Sprint("= ", size), func(v int64) bool { return v == size }),
		condition("size", "> 5", func(v int64) bool { return v > 5 }),
		condition("color", "= '"+color+"'", func(v string) bool { return v == color }),
		filter{nullable + " IS NULL", func(row rows.Row) truth { return map[bool]truth{true: yes}[row[nullable] == nil] }},
	)
}
