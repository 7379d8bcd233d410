package enginetest

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
)

// WantIceberg reads all columns with their places, and compares the rows.
func (p *Caller) WantIceberg(r Request, want []rows.Row) Answer {
	p.T.Helper()
	got := p.Read(r.With("columns", []string{"*", "_file", "_position"}))
	rows.Same(p.T, r.String(), got.Rows, want)
	return got
}

// WantFound looks up ids, and returns what that cost.
func (p *Caller) WantFound(r Request, on string, live []rows.Row, keys ...any) Stats {
	p.T.Helper()
	var want []rows.Row
	for _, row := range live {
		if slices.Contains(keys, row[on]) {
			want = append(want, rows.Row{"key": row[on], "file": row["_file"], "position": row["_position"]})
		}
	}
	got := p.Lookup(r.With("on", on), sample.Keys(rows.Long, keys...))
	rows.Same(p.T, "lookup", got.Rows, want)
	return got.Stats
}

// CheckFolder looks up every item, and some that are absent.
func (p *Caller) CheckFolder(f *sample.Folder, r Request) Stats {
	p.T.Helper()
	return p.CheckIDs(r, 0, f.Files*100+10, f.Rows)
}

// EveryKey looks up the whole of each row.
func EveryKey(schema *arrow.Schema, on []string, table []rows.Row, align bool) LookupCase {
	c := LookupCase{Columns: rows.Names(schema), Align: align, Batches: [][]rows.Row{nil}}
	for _, name := range on {
		c.On = append(c.On, schema.Field(schema.FieldIndices(name)[0]))
	}
	seen := map[string]bool{}
	for _, key := range append(rows.Project(table, on...), rows.Row{}) {
		if text := rows.Format(key); !seen[text] {
			seen[text], c.Batches[0] = true, append(c.Batches[0], key)
		}
	}
	return c
}

// LookupCase is a lookup that a model can answer.
type LookupCase struct {
	On      []arrow.Field
	Columns []string
	Align   bool
	// Batches hold rows with the columns of on.
	Batches [][]rows.Row
}

// Names returns the names of the key's columns.
func (c LookupCase) Names() []string { return rows.Names(rows.Schema(c.On...)) }

// key returns what the answer's key column holds for a row, and whether that has no null in it.
func (c LookupCase) key(row rows.Row) (key any, whole bool) {
	whole = !slices.ContainsFunc(c.On, func(f arrow.Field) bool { return row[f.Name] == nil })
	if len(c.On) == 1 {
		return row[c.On[0].Name], whole
	}
	return rows.Pick(row, c.Names()...), whole
}

// Expect answers each batch, a key at a time, from rows that have their _file and _position.
func (c LookupCase) Expect(table []rows.Row) [][]rows.Row {
	byKey := map[string][]rows.Row{}
	for _, row := range table {
		if key, whole := c.key(row); whole {
			byKey[rows.Format(key)] = append(byKey[rows.Format(key)], row)
		}
	}
	expected := make([][]rows.Row, len(c.Batches))
	var input int64
	for i, batch := range c.Batches {
		answered := map[string]bool{}
		for _, keyRow := range batch {
			key, _ := c.key(keyRow)
			text := rows.Format(key)
			matches := byKey[text]
			if c.Align && matches == nil {
				matches = []rows.Row{nil}
			} else if !c.Align && answered[text] {
				matches = nil
			}
			for _, match := range matches {
				expected[i] = append(expected[i], c.answerRow(key, match, input))
			}
			answered[text] = true
			input++
		}
	}
	return expected
}

func (c LookupCase) answerRow(key any, match rows.Row, input int64) rows.Row {
	row := rows.Row{"key": key, "file": match["_file"], "position": match["_position"]}
	if c.Columns != nil {
		if row["row"] = nil; match != nil {
			row["row"] = rows.Pick(match, c.Columns...)
		}
	}
	if c.Align {
		row["input"] = input
	}
	return row
}

// CheckLookup compares a lookup's answers with those that follow from a table's rows.
func (p *Caller) CheckLookup(r Request, c LookupCase, table []rows.Row) []Answer {
	p.T.Helper()
	if r = r.With("on", c.Names(), "align", c.Align); c.Columns != nil {
		r = r.With("columns", c.Columns)
	}
	var batches []arrow.RecordBatch
	for _, batch := range c.Batches {
		batches = append(batches, rows.ToBatch(rows.Schema(c.On...), batch))
	}
	got, err := p.TryLookup(r, batches...)
	if err != nil {
		p.T.Fatalf("%v: %v", r, err)
	}
	for i, want := range c.Expect(table) {
		rows.Same(p.T, fmt.Sprintf("%v, batch %d", r, i), got[i].Rows, want)
		if c.Align && !slices.IsSortedFunc(got[i].Rows, func(a, b rows.Row) int { return cmp.Compare(a["input"].(int64), b["input"].(int64)) }) {
			p.T.Fatalf("%v, batch %d: the answer is not in input order", r, i)
		}
	}
	return got
}

// CheckIDs looks up the items from first up to end, and returns the stats.
func (p *Caller) CheckIDs(r Request, first, end int, table []rows.Row) Stats {
	p.T.Helper()
	c := LookupCase{On: []arrow.Field{rows.Field("id", rows.Text)}, Batches: [][]rows.Row{sample.Items(first, end, 0)}}
	return p.CheckLookup(r, c, table)[0].Stats
}

// CheckRead compares the identity and the place of a read's rows with a table's.
func (p *Caller) CheckRead(r Request, table []rows.Row) Answer {
	p.T.Helper()
	columns := []string{"id", "ts", "note", "_file", "_position"}
	a := p.Get(r.With("columns", columns))
	rows.Same(p.T, r.String(), a.Rows, rows.Project(table, columns...))
	return a
}

// PlaceColumns tell which item a row is, which write it is from, and where it is stored.
var PlaceColumns = []string{"id", "ts", "note", "_file", "_position"}

// WantKeyValues compares the rows of a sample.KeyValueTable with pairs of a key and a value.
func (p *Caller) WantKeyValues(r Request, pairs ...any) {
	p.T.Helper()
	var want []rows.Row
	for i := 0; i < len(pairs); i += 2 {
		want = append(want, rows.Row{"k": int64(pairs[i].(int)), "v": pairs[i+1]})
	}
	rows.Same(p.T, r.String(), p.Get(r).Rows, want)
}

// TryReadLake returns the call's error, and otherwise checks its rows.
func (p *Caller) TryReadLake(l sample.LakeTable, want []rows.Row) error {
	got, err := p.TryGet(Named(l.Name).With("columns", []string{"id", l.Value}).String())
	if err == nil {
		rows.Same(p.T, "a read of "+l.Name, got.Rows, rows.Project(want, "id", l.Value))
	}
	return err
}

// TryFetchLake is TryReadLake for a lookup of the table's keys.
func (p *Caller) TryFetchLake(l sample.LakeTable, want []rows.Row, more ...any) error {
	got, err := p.TryLookup(Named(l.Name).With("on", "id", "columns", []string{"id", l.Value}).With(more...), l.Keys)
	if err != nil {
		return err
	}
	var found []rows.Row
	for _, row := range got[0].Rows {
		found = append(found, row["row"].(rows.Row))
	}
	asked := func(row rows.Row) bool { n, isNumber := row["id"].(int64); return !isNumber || n%3 == 0 }
	rows.Same(p.T, "a lookup in "+l.Name, found, rows.Project(rows.Where(want, asked), "id", l.Value))
	return nil
}
