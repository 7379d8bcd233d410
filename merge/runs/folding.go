package runs

import (
	"slices"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
)

// step is what a record does to the columns of one group, or to those in none.
type step uint8

const (
	skip step = iota
	aggregate
	retract
	// The record is behind the row in its group's sequence.
	aggregateBehind
	retractBehind
	// restart is added to a step that first sets the row to the record's values.
	restart step = 8
)

// Folding makes a batch of rows from their records, a column at a time. What a record does to a column
// depends on kinds and sequence columns alone, so it is worked out once for each group.
type Folding struct {
	Engine *Engine
	// Kinds and At list the records row after row, each row's in the order of merging. Ends holds where each row's end.
	Ends  []uint32
	Kinds []RowKind
	// At says where a record's values are in the columns' vectors.
	At []uint32

	// steps holds a step for each record by Column.Group, or nil if the group is not needed.
	steps [][]step
}

// Inputs returns the columns that must be read to fold the named ones, which come first.
func (e *Engine) Inputs(names []string) []string {
	inputs := slices.Clone(names)
	for i, group := range e.Groups {
		if group.Removes || slices.ContainsFunc(names, func(name string) bool { return e.Columns[name].Group == i+1 }) {
			for _, name := range group.Sequence {
				if !slices.Contains(inputs, name) {
					inputs = append(inputs, name)
				}
			}
		}
	}
	return inputs
}

// MayRemove reports whether a sequence group may remove a row whose last record is of this kind. If so, only
// Folding.Removed can tell whether the row exists.
func (e *Engine) MayRemove(last RowKind) bool {
	return last == Delete && slices.ContainsFunc(e.Groups, func(g Group) bool { return g.Removes })
}

// Prepare takes the records' values in the columns that Inputs named. It must come before Column.
func (f *Folding) Prepare(values map[string]*column.Vector) {
	f.steps = make([][]step, len(f.Engine.Groups)+1)
	f.steps[0] = make([]step, len(f.Kinds))
	var byKind [AsStored + 1]step
	byKind[Insert], byKind[UpdateAfter], byKind[AsStored] = aggregate, aggregate, restart
	if f.Engine.Mode == Aggregation {
		byKind[UpdateBefore], byKind[Delete] = retract, retract
	}
	if f.Engine.RemoveOnDelete {
		byKind[Delete] = restart
	}
	for i, kind := range f.Kinds {
		f.steps[0][i] = byKind[kind]
	}
	if f.Engine.Mode != PartialUpdate {
		return
	}
	var start uint32
	for _, end := range f.Ends {
		if Retracts(f.Kinds[start]) { // Paimon starts a row from its first record's values, even from a retraction that it ignores
			f.steps[0][start] |= restart
		}
		start = end
	}
	f.prepareGroups(values)
}

// sequencer follows one group's sequence through the records of a row.
type sequencer struct {
	columns []*column.Vector
	order   tupleOrder
	removes bool
	steps   []step
	// held is where the row's sequence values are, or -1 while it has none.
	held int
}

func (f *Folding) prepareGroups(values map[string]*column.Vector) {
	var groups []sequencer
	for i, group := range f.Engine.Groups {
		if values[group.Sequence[0]] == nil {
			continue
		}
		s := sequencer{removes: group.Removes, steps: make([]step, len(f.Kinds))}
		for _, name := range group.Sequence {
			s.columns = append(s.columns, values[name])
		}
		s.order, f.steps[i+1] = newTupleOrder(s.columns, false), s.steps
		groups = append(groups, s)
	}
	if len(groups) == 0 {
		return
	}
	var record uint32
	for _, end := range f.Ends {
		for i := range groups {
			groups[i].held = -1
		}
		for ; record < end; record++ {
			f.sequence(groups, record)
		}
	}
}

func (f *Folding) sequence(groups []sequencer, record uint32) {
	kind, at, restarts := f.Kinds[record], int(f.At[record]), f.steps[0][record]&restart
	ignored, removed := kind == AsStored || Retracts(kind) && f.Engine.IgnoreDelete, false
	for i := range groups {
		g := &groups[i]
		if g.steps[record] = restarts; restarts != 0 {
			g.held = at
		}
		if ignored || !g.hasSequence(at) {
			continue
		}
		ahead, behind := aggregate, aggregateBehind
		if Retracts(kind) {
			ahead, behind = retract, retractBehind
		}
		if g.held >= 0 && g.order.compare(g.columns, at, g.columns, g.held) < 0 {
			g.steps[record] |= behind
			continue
		}
		g.steps[record] |= ahead
		g.held, removed = at, removed || g.removes && kind == Delete
	}
	if removed {
		f.steps[0][record] = restart
		for i := range groups {
			groups[i].steps[record], groups[i].held = restart, at
		}
	}
}

func (g *sequencer) hasSequence(at int) bool {
	for _, v := range g.columns {
		if !v.IsNull(at) {
			return true
		}
	}
	return false
}

// Removed reports whether the last of several records of a row removes it by way of a sequence group.
func (f *Folding) Removed(row int) bool {
	last := f.Ends[row] - 1
	return f.Kinds[last] == Delete && f.steps[0][last]&restart != 0
}

// Column returns a new vector of the rows' values in one of the engine's Columns, given the records'.
func (f *Folding) Column(name string, values *column.Vector) (_ *column.Vector, err error) {
	defer fault.Recover(&err)
	c := f.Engine.Columns[name]
	fold := &columnFold{Column: c, name: name, values: values, ends: f.Ends, at: f.At, steps: f.steps[c.Group]}
	switch c.Function {
	case Sum, Product:
		return fold.numbers(), nil
	case ListAgg, ListAggAll, ListAggNonEmpty, ListAggAgreed:
		return fold.joinText(), nil
	case Collect:
		return fold.collect(), nil
	}
	return fold.pick(), nil
}

// columnFold folds one column. Its loops report an error by a panic, which Folding.Column recovers.
type columnFold struct {
	Column
	name     string
	values   *column.Vector
	ends, at []uint32
	steps    []step
}

func (c *columnFold) fail(reason string) {
	panic(fault.New(fault.Unsupported, "column %q: aggregate function %s %s; Paimon's own reader fails on this too", c.name, c.Function, reason))
}

func (c *columnFold) cannotRetract() {
	c.fail("meets a retraction while fields." + c.name + ".ignore-retract is off")
}
