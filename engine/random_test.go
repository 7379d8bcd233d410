package engine_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

// random makes tables and requests. Values come from small ranges, so that they often collide.
type random struct {
	*rand.Rand
	serial int
	// orderBy lists a Hudi table's ordering fields, which no row leaves null. Without any, ts is the one.
	orderBy []string
	// partial says that some blocks of a Hudi table hold only some columns.
	partial bool
}

func newRandom(seed int) *random { return &random{Rand: rand.New(rand.NewPCG(uint64(seed), 0))} }

const randomKeys = 70

func oneOf[T any](r *random, choices ...T) T { return choices[r.IntN(len(choices))] }

func (r *random) oneIn(n int) bool { return r.IntN(n) == 0 }

func (r *random) orNull(value any) any {
	if r.oneIn(6) {
		return nil
	}
	return value
}

func (r *random) id() string {
	n := r.IntN(randomKeys)
	return []string{"k", "key-with-a-long-common-prefix-", "é😀"}[n%3] + fmt.Sprint(n)
}

func (r *random) color() string { return oneOf(r, "", "red", "re", "green", "blue", "grün") }

func (r *random) row() rows.Row {
	r.serial++
	tags := []any{}
	for range r.IntN(4) {
		tags = append(tags, r.orNull(r.color()))
	}
	row := rows.Row{
		"id": r.id(), "ts": r.Int64N(6) - 1, "color": r.orNull(r.color()), "size": r.orNull(r.Int64N(12) - 2),
		"note": fmt.Sprint("n", r.serial), "tags": r.orNull(tags),
		"point": r.orNull(rows.Row{"x": r.orNull(r.Int64N(10)), "label": r.orNull(r.color())}),
	}
	if slices.Contains(r.orderBy, "point.x") {
		row["point"] = rows.Row{"x": r.Int64N(3), "label": oneOf(r, "", "a", "é")}
	}
	return row
}

// rows returns up to n rows. Sorted ones let statistics rule pages out.
func (r *random) rows(n int, distinct bool) (all []rows.Row) {
	seen := map[any]bool{}
	for range 1 + r.IntN(n) {
		if row := r.row(); !distinct || !seen[row["id"]] {
			seen[row["id"]], all = true, append(all, row)
		}
	}
	if by := oneOf(r, "", "id", "size", "color"); by != "" {
		slices.SortStableFunc(all, func(a, b rows.Row) int { return slices.Compare([]byte(rows.Format(a[by])), []byte(rows.Format(b[by]))) })
	}
	return all
}

func (r *random) layout() tables.Layout {
	return tables.Layout{
		GroupRows: oneOf[int64](r, 0, 0, 13, 30), PageRows: oneOf[int64](r, 0, 3, 8),
		Dictionary: r.oneIn(2), Snappy: r.oneIn(2), PagesV2: r.oneIn(2), PageIndex: r.oneIn(2),
	}
}

// view is a way to read a random table, and the rows that the model gives for it.
type view struct {
	request enginetest.Request
	rows    []rows.Row
}

type randomTable struct {
	dir    string
	schema *arrow.Schema
	// views starts with the latest snapshot.
	views []view
}

// plainTable calls midway when some of the files are written.
func (r *random) plainTable(t *testing.T, dir string, midway func()) randomTable {
	table := randomTable{dir: dir, schema: sample.Schema}
	partitioned := r.oneIn(2)
	if partitioned {
		table.schema = rows.Schema(append(slices.Clone(tables.Columns), rows.Field("part", rows.Text))...)
	}
	var all []rows.Row
	for i := range 2 + r.IntN(4) {
		if i == 1 {
			midway()
		}
		name, fields, data := fmt.Sprint(i, ".parquet"), slices.Clone(tables.Columns), r.rows(90, false)
		part := oneOf(r, "a", "b", "c")
		if i == 0 {
			part = "a" // so that this file comes first, and gives the order of the columns
		} else if r.oneIn(3) {
			lacking := 1 + r.IntN(len(fields)-1)
			for _, row := range data {
				row[fields[lacking].Name] = nil
			}
			fields = slices.Delete(fields, lacking, lacking+1)
			slices.Reverse(fields)
		}
		if partitioned {
			name = filepath.Join("part="+part, name)
			for _, row := range data {
				row["part"] = part
			}
		}
		all = append(all, tables.WriteParquet(t, filepath.Join(dir, name), rows.Schema(fields...), data, r.layout())...)
	}
	table.views = []view{{tableT, all}}
	return table
}

// history writes a random Hudi table.
type history struct {
	*random
	table   *tables.Hudi
	version int
	groups  []string
	// positions is how many blocks in ten have them.
	positions int
	// room is how many more log records may be written, so that the smallest budget can list all rows.
	room       int
	pending    []*tables.Write
	compaction *tables.Write
	instants   []string
}

// nativeTable makes an empty version 10 table. Its number decides the choices that every few must cover.
func (r *random) nativeTable(t *testing.T, dir string, n int) *tables.Hudi {
	table := tables.NewHudi(t, dir, 10, n%4 != 3)
	r.orderBy = oneOf(r, []string{"ts"}, []string{"point.x"}, []string{"point.x", "ts"}, []string{"point.label", "point.x"})
	table.OrderBy(r.orderBy...)
	if n%3 == 2 {
		table.UseSortedRuns()
	}
	return table
}

func (r *random) hudiTable(table *tables.Hudi, version int, midway func()) randomTable {
	h := &history{
		random: r, table: table, version: version, room: 400,
		groups: []string{"a/g0", "b/g1", "a/g2"}[:oneOf(r, 1, 1, 2, 3)], positions: oneOf(r, 0, 0, 7, 10, 10),
	}
	first := h.table.Begin()
	for _, group := range h.groups {
		if h.table.Layout = r.layout(); r.oneIn(6) {
			h.log(first, group)
			continue
		}
		data := r.rows(70, r.oneIn(2))
		data[0]["_hoodie_is_deleted"] = r.oneIn(2) // only the LSM layout heeds it in a base file
		first.Base(group, data)
	}
	h.commit(first)
	for i, steps := 0, 4+r.IntN(10); i < steps; i++ {
		if i == steps/2 {
			midway()
		}
		h.step()
	}
	past := oneOf(r, h.instants...)
	return randomTable{table.Dir, tables.HudiSchema, []view{
		{tableT, h.table.Snapshot(tables.Latest)},
		{tableT.With("query_type", "read_optimized"), h.table.ReadOptimized(tables.Latest)},
		{tableT.With("version", past), h.table.Snapshot(past)},
	}}
}

func (h *history) commit(w *tables.Write) { h.instants = append(h.instants, w.Commit().Instant) }

func (h *history) step() {
	h.table.Layout = h.layout()
	if h.version == 10 {
		h.table.Inline, h.table.DeleteForm = h.oneIn(4), oneOf(h.random, tables.Projected, tables.Flat)
	}
	switch {
	case h.compaction != nil && h.oneIn(2):
		h.commit(h.compaction)
		h.compaction = nil
	case h.compaction == nil && h.oneIn(8):
		h.compaction = h.table.Compact(h.groups[h.IntN(len(h.groups)):]...)
		if h.version == 6 {
			h.pending = nil // only later versions let a write complete across a compaction
		}
	case len(h.pending) > 0 && h.oneIn(2):
		if h.oneIn(2) {
			h.pending[0].Rollback()
		} else {
			h.instants = nil // Java does not define the versions before a late write
			h.pending[0].Commit()
			h.commit(h.write())
		}
		h.pending = h.pending[1:]
	case h.oneIn(8):
		w := h.write()
		group := oneOf(h.random, h.groups...)
		if w.Tear(group, h.block(group)); h.oneIn(2) {
			w.Rollback()
		}
	case h.oneIn(4):
		h.pending = append(h.pending, h.write())
	default:
		h.commit(h.write())
	}
}

func (h *history) write() *tables.Write {
	w := h.table.Begin()
	for _, group := range h.groups {
		if !h.oneIn(4) {
			h.log(w, group)
		}
	}
	return w
}

func (h *history) log(w *tables.Write, group string) {
	for range 1 + h.IntN(3) {
		if h.oneIn(3) {
			w.Roll(group)
		}
		if b := h.block(group); len(b.Rows) > 0 && len(b.Rows) <= h.room {
			h.room -= len(b.Rows)
			w.Log(group, b)
		}
	}
}

func (h *history) block(group string) tables.Block {
	b := tables.Block{Kind: oneOf(h.random, tables.Avro, tables.Avro, tables.Parquet, tables.Deletes), Rows: h.rows(30, false)}
	if base := h.table.BaseRows(group); len(base) > 0 && h.IntN(10) < h.positions {
		b.Rows = b.Rows[:min(len(b.Rows), len(base))]
		positions := h.Perm(len(base))[:len(b.Rows)]
		if !h.table.WritesNativeLogs() {
			slices.Sort(positions)
		}
		for i, position := range positions {
			b.Rows[i]["id"], b.Positions = base[position]["id"], append(b.Positions, uint64(position))
		}
	}
	for _, row := range b.Rows {
		if b.Kind != tables.Deletes {
			row["_hoodie_is_deleted"] = h.orNull(h.oneIn(8))
		} else if h.oneIn(3) {
			row["ts"], row["point"] = nil, nil
		}
	}
	if h.partial {
		return h.withPartialUpdates(b, h.table.BaseRows(group))
	}
	return b
}

// withPartialUpdates may make a block partial. Such a record needs a row to apply to, so it has one of
// the base's keys, of a kind that is never deleted.
func (h *history) withPartialUpdates(b tables.Block, base []rows.Row) tables.Block {
	kept := tables.Block{Kind: b.Kind}
	if b.Kind != tables.Deletes && !h.oneIn(3) {
		optional := []string{"color", "size", "note", "tags", "point", "part"}
		kept.Lacking = append(slices.DeleteFunc(optional, func(string) bool { return h.oneIn(2) }), "_hoodie_is_deleted")
	}
	for i, row := range b.Rows {
		deletable := strings.HasPrefix(row["id"].(string), "key")
		inBase := slices.ContainsFunc(base, func(r rows.Row) bool { return r["id"] == row["id"] })
		if kept.Lacking != nil && (deletable || !inBase) || !deletable && (b.Kind == tables.Deletes || row["_hoodie_is_deleted"] == true) {
			continue
		}
		if kept.Rows = append(kept.Rows, row); b.Positions != nil {
			kept.Positions = append(kept.Positions, b.Positions[i])
		}
	}
	return kept
}

// truth is a value of SQL's logic, ordered so that AND is min and OR is max.
type truth int

const (
	no truth = iota
	unknown
	yes
)

type filter struct {
	sql  string
	eval func(rows.Row) truth
}

func condition[T any](column, sql string, holds func(T) bool) filter {
	return filter{column + " " + sql, func(row rows.Row) truth {
		if point, ok := row["point"].(rows.Row); ok {
			row = maps.Clone(row)
			row["point.x"] = point["x"]
		}
		switch value, present := row[column].(T); {
		case !present:
			return unknown
		case holds(value):
			return yes
		}
		return no
	}}
}

func (r *random) filter(depth int, partitioned bool) filter {
	if depth > 0 && !r.oneIn(3) {
		a, b := r.filter(depth-1, partitioned), r.filter(depth-1, partitioned)
		and := filter{"(" + a.sql + " AND " + b.sql + ")", func(row rows.Row) truth { return min(a.eval(row), b.eval(row)) }}
		return oneOf(r, and, and,
			filter{"(" + a.sql + " OR " + b.sql + ")", func(row rows.Row) truth { return max(a.eval(row), b.eval(row)) }},
			filter{"NOT (" + a.sql + ")", func(row rows.Row) truth { return yes - a.eval(row) }})
	}
	n, color, keys, nullable := r.Int64N(8), r.color(), []string{r.id(), r.id(), r.id()}, oneOf(r, "color", "size", "tags", "point")
	isColor := condition("color", "= '"+color+"'", func(v string) bool { return v == color })
	isSize := condition("size", fmt.Sprintf("IN (%d, 3)", n), func(v int64) bool { return v == n || v == 3 })
	choices := []filter{
		isColor,
		{"(" + isColor.sql + " AND " + isSize.sql + ")", func(row rows.Row) truth { return min(isColor.eval(row), isSize.eval(row)) }},
		condition("id", fmt.Sprintf("IN ('%s', '%s', '%s')", keys[0], keys[1], keys[2]), func(v string) bool { return slices.Contains(keys, v) }),
		condition("id", "> '"+keys[0]+"'", func(v string) bool { return v > keys[0] }),
		condition("ts", fmt.Sprint("<= ", n/2), func(v int64) bool { return v <= n/2 }),
		condition("size", fmt.Sprint("BETWEEN ", n, " AND ", n+2), func(v int64) bool { return n <= v && v <= n+2 }),
		condition("point.x", fmt.Sprint("<> ", n), func(v int64) bool { return v != n }),
		{nullable + " IS NULL", func(row rows.Row) truth { return map[bool]truth{true: yes}[row[nullable] == nil] }},
	}
	if partitioned {
		choices = append(choices, condition("part", "= 'a'", func(v string) bool { return v == "a" }))
	}
	return oneOf(r, choices...)
}

// columns returns some of a table's, in any order.
func (r *random) columns(schema *arrow.Schema) []string {
	names := append(rows.Names(schema), "_file", "_position")
	r.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	return names[:1+r.IntN(5)]
}

func (r *random) lookup(schema *arrow.Schema, on []string) enginetest.LookupCase {
	c := enginetest.LookupCase{Align: r.oneIn(2)}
	for _, at := range r.Perm(len(on)) {
		c.On = append(c.On, schema.Field(schema.FieldIndices(on[at])[0]))
	}
	if !r.oneIn(3) {
		c.Columns = r.columns(schema)
	}
	most := 40
	if slices.Equal(on, []string{"color"}) {
		most = 5 // each has many rows
	}
	for range 1 + r.IntN(3) {
		var batch []rows.Row
		for range r.IntN(most) {
			key := r.row()
			if r.oneIn(8) {
				key[oneOf(r, on...)] = nil
			} else if r.oneIn(8) {
				key["id"], key["color"] = "absent", "absent"
			}
			batch = append(batch, key)
		}
		c.Batches = append(c.Batches, batch)
	}
	return c
}
