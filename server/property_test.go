package server

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/lakeflight/lakeflight/internal/cache"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
	"github.com/lakeflight/lakeflight/internal/work"
)

var seeds = flag.Int("seeds", 18, "how many random tables the property test makes")

const (
	// tinyBudget makes a group with over 100 changes take several passes.
	tinyBudget = 32 << 10
	// spillingBudget makes any index sort spill.
	spillingBudget = 4 << 10
)

var randomIndexes = [][]string{{"id"}, {"color"}, {"size", "color"}}

// TestAnswersMatchTheModel asks each random table the same questions under several settings.
func TestAnswersMatchTheModel(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			r := newRandom(seed)
			dir, earlyIndexes := filepath.Join(t.TempDir(), "t"), t.TempDir()
			midway := func() {
				p := serveConfig(t, Config{Tables: []string{dir}, IndexDir: earlyIndexes, NoBackgroundSync: true}, withBudget(spillingBudget))
				p.createRandomIndexes()
				p.stop()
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

			budgets := []int64{tinyBudget, tinyBudget, 1 << 20, 256 << 20}
			config := Config{Tables: []string{dir}, NoBackgroundSync: true}
			for i, at := range r.Perm(len(budgets)) {
				state := []string{"absent", "partial", "complete", "damaged"}[i]
				s := settings{
					Workers: oneOf(r, 1, 2, 7), BatchRows: oneOf(r, 1, 5, 32, 64<<10), MinShare: oneOf[int64](r, 1, 2000, 2<<20),
					Cache: oneOf[int64](r, 1, 20<<10, 16<<20, 16<<20), Budget: budgets[at], BatchBytes: []int{0, 4 << 10, 16 << 10}[(seed+i)%3],
				}
				if state != "absent" {
					config.IndexDir = earlyIndexes
				}
				if state == "damaged" {
					r.damageSegments(t, earlyIndexes)
				}
				t.Logf("index %s, %+v", state, s)
				p := serveConfig(t, config, s.apply)
				if state == "complete" {
					p.createRandomIndexes()
					p.checkIDs(tableT.with("require_index", true), 0, 1, nil)
				}
				for _, ask := range questions {
					ask(p)
				}
				p.stop()
			}
		})
	}
}

type settings struct {
	Workers, BatchRows, BatchBytes int
	MinShare, Cache, Budget        int64
}

func (s settings) apply(env *work.Env) {
	env.Cache.Close()
	values, err := cache.New(s.Cache)
	if err != nil {
		panic(err)
	}
	env.Cache, env.Budget, env.Workers, env.BatchRows, env.MinShare = values, memory.NewBudget(s.Budget), s.Workers, s.BatchRows, s.MinShare
	env.BatchBytes = cmp.Or(s.BatchBytes, env.BatchBytes)
}

func (p *peer) createRandomIndexes() {
	p.t.Helper()
	for _, on := range randomIndexes {
		equal(p.t, "state of a new index", p.createIndex(tableT.with("on", on)).State, "ready")
	}
}

func (r *random) damageSegments(t *testing.T, dir string) {
	for _, file := range segments(t, dir) {
		data, err := os.ReadFile(file)
		check(t, err)
		switch at := r.IntN(len(data)); r.IntN(5) {
		case 0:
			check(t, os.Remove(file))
		case 1:
			check(t, os.Truncate(file, int64(at)))
		case 2, 3:
			data[at] ^= 1 << r.IntN(8)
			check(t, os.WriteFile(file, data, 0o600))
		}
	}
}

func (r *random) questions(table randomTable) (questions []func(*peer)) {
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
			questions = append(questions, readQuestion(v.request.with("filter", f.sql), r.columns(table.schema), passing))
			if n == 1 {
				questions = append(questions, limitQuestion(v.request.with("filter", f.sql), r.IntN(len(passing)+3), passing))
			}
		}
		for _, on := range indexes {
			c := r.lookup(table.schema, on)
			questions = append(questions, func(p *peer) { p.checkLookup(v.request, c, v.rows) })
		}
	}
	return questions
}

func readQuestion(r request, columns []string, want []rows.Row) func(*peer) {
	r, want = r.with("columns", columns), rows.Project(want, columns...)
	return func(p *peer) {
		a := p.read(r)
		equal(p.t, "columns", rows.Names(a.schema), columns)
		rows.Same(p.t, r.String(), a.rows, want)
	}
}

// limitQuestion wants any rows that pass, but the same ones each time that it is asked.
func limitQuestion(r request, limit int, passing []rows.Row) func(*peer) {
	columns := []string{"note", "_file", "_position"}
	r = r.with("limit", limit, "columns", columns)
	var first []rows.Row
	return func(p *peer) {
		got := p.read(r).rows
		if wrong := rows.Subtract(got, rows.Project(passing, columns...)); len(wrong) > 0 || len(got) != min(limit, len(passing)) {
			p.t.Fatalf("%v: got %d of %d rows, and these are wrong: %v", r, len(got), len(passing), wrong)
		}
		if first == nil {
			first = got
		}
		rows.Same(p.t, r.String()+" again", got, first)
	}
}
