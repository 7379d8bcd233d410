package engine_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

var seedsFlag = flag.Int("seeds", 18, "how many random tables a property test makes, without -short")

func seeds() int { return expect.Size(*seedsFlag, 2) }

// spillingBudget makes any index sort spill.
const spillingBudget = 4 << 10

var randomIndexes = [][]string{{"id"}, {"color"}, {"size", "color"}}

// TestAnswersMatchTheModel asks each random table the same questions under several settings.
func TestAnswersMatchTheModel(t *testing.T) {
	for seed := range seeds() {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			r := newRandom(seed)
			dir, earlyIndexes := filepath.Join(t.TempDir(), "t"), t.TempDir()
			midway := func() {
				p := enginetest.StartConfig(t, enginetest.Config{Tables: []string{dir}, IndexDir: earlyIndexes, NoBackgroundSync: true}, enginetest.WithBudget(spillingBudget))
				r.createIndexes(p)
				p.Stop()
			}
			var table randomTable
			switch kind := seed % 9; kind {
			case 4:
				table = r.plainTable(t, dir, midway)
			case 5, 6:
				table = r.hudiTable(r.nativeTable(t, dir, seed/9*2+kind-5), 10, midway)
			case 7, 8:
				version := oneOf(r, 9, 9, 10)
				hudi := tables.NewHudi(t, dir, version, seed/9%3 != 1)
				if r.partial = kind == 8; !r.partial || r.oneIn(2) {
					hudi.FillNulls()
				}
				table = r.hudiTable(hudi, version, midway)
			default:
				version := []int{6, 9}[kind%2]
				table = r.hudiTable(tables.NewHudi(t, dir, version, kind < 2), version, midway)
			}
			questions := r.questions(table)

			budgets := []int64{enginetest.TinyBudget, enginetest.TinyBudget, 1 << 20, 256 << 20}
			config := enginetest.Config{Tables: []string{dir}, NoBackgroundSync: true}
			if seed%2 == 1 {
				config.CacheDir = t.TempDir()
			}
			for i, at := range r.Perm(len(budgets)) {
				state := []string{"absent", "partial", "complete", "damaged"}[i]
				s := enginetest.Settings{
					Workers: oneOf(r, 1, 2, 7), BatchRows: oneOf(r, 1, 5, 32, 64<<10), MinShare: oneOf[int64](r, 1, 2000, 2<<20),
					Cache: oneOf[int64](r, 1, 20<<10, 16<<20, 16<<20), Budget: budgets[at], BatchBytes: []int{0, 4 << 10, 16 << 10}[(seed+i)%3],
				}
				if state != "absent" {
					config.IndexDir = earlyIndexes
				}
				if state == "damaged" {
					r.damageSegments(t, earlyIndexes)
					enginetest.DamageFiles(r.Rand, config.CacheDir, 0.5)
				}
				t.Logf("index %s, %+v", state, s)
				p := enginetest.StartConfig(t, config, s.Apply)
				if state == "complete" {
					r.createIndexes(p)
					p.CheckIDs(tableT.With("require_index", true), 0, 1, nil)
				}
				for _, ask := range questions {
					ask(p)
				}
				p.FillDiskCache()
				p.Stop()
			}
		})
	}
}

// createIndexes may change what existing ones include.
func (r *random) createIndexes(p *enginetest.Harness) {
	p.T.Helper()
	for _, on := range randomIndexes {
		include := oneOf(r, []string{}, []string{"*"}, []string{"*"}, []string{"note", "ts", "point"})
		expect.Equal(p.T, "state of a new index", p.CreateIndex(tableT.With("on", on, "include", include)).State, "ready")
	}
}

func (r *random) damageSegments(t *testing.T, dir string) {
	for _, file := range enginetest.Segments(t, dir) {
		data, err := os.ReadFile(file)
		expect.NoError(t, err)
		switch at := r.IntN(len(data)); r.IntN(5) {
		case 0:
			expect.NoError(t, os.Remove(file))
		case 1:
			expect.NoError(t, os.Truncate(file, int64(at)))
		case 2, 3:
			data[at] ^= 1 << r.IntN(8)
			expect.NoError(t, os.WriteFile(file, data, 0o600))
		}
	}
}

func (r *random) questions(table randomTable) (questions []func(*enginetest.Harness)) {
	for i, v := range table.views {
		all := rows.Names(table.schema)
		if i > 0 {
			all = []string{"note"}
		}
		questions = append(questions, readQuestion(v.request, append(all, "_file", "_position"), v.rows))
		filters, indexes := 4, randomIndexes
		if i > 0 {
			filters, indexes = 1, [][]string{oneOf(r, randomIndexes...)}
		}
		for n := range filters {
			f := r.filter(n%3, table.schema.HasField("part"))
			passing := rows.Where(v.rows, func(row rows.Row) bool { return f.eval(row) == yes })
			questions = append(questions, readQuestion(v.request.With("filter", f.sql), r.columns(table.schema), passing))
			if n == 1 {
				questions = append(questions, limitQuestion(v.request.With("filter", f.sql), r.IntN(len(passing)+3), passing))
			}
		}
		for _, on := range indexes {
			c := r.lookup(table.schema, on)
			questions = append(questions, func(p *enginetest.Harness) { p.CheckLookup(v.request, c, v.rows) })
		}
	}
	return questions
}

func readQuestion(r enginetest.Request, columns []string, want []rows.Row) func(*enginetest.Harness) {
	r, want = r.With("columns", columns), rows.Project(want, columns...)
	return func(p *enginetest.Harness) {
		a := p.Read(r)
		expect.Equal(p.T, "columns", rows.Names(a.Schema), columns)
		rows.Same(p.T, r.String(), a.Rows, want)
	}
}

// limitQuestion wants any rows that pass, but the same ones each time that it is asked.
func limitQuestion(r enginetest.Request, limit int, passing []rows.Row) func(*enginetest.Harness) {
	columns := []string{"note", "_file", "_position"}
	r = r.With("limit", limit, "columns", columns)
	var first []rows.Row
	return func(p *enginetest.Harness) {
		got := p.Read(r).Rows
		if wrong := rows.Subtract(got, rows.Project(passing, columns...)); len(wrong) > 0 || len(got) != min(limit, len(passing)) {
			p.T.Fatalf("%v: got %d of %d rows, and these are wrong: %v", r, len(got), len(passing), wrong)
		}
		if first == nil {
			first = got
		}
		rows.Same(p.T, r.String()+" again", got, first)
	}
}
