// Package expr parses SQL boolean expressions and applies them to Arrow columns, exactly and with
// SQL's three-valued logic. The language is described in docs/filters.md.
package expr

import (
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
)

// Filter is an expression bound to a schema. It is immutable and safe for concurrent use.
type Filter struct {
	root    node
	schema  *arrow.Schema
	columns []string
	refs    int // how many distinct columns and struct fields it reads
	// long says that it is an IN of more values than FewValues gives.
	long bool
	// few holds what FewValues returned, by column.
	few sync.Map
}

// ParseAll parses the conjunction of one or more texts, and binds their names to schema. Its errors are
// fault.Invalid or fault.Exhausted.
func ParseAll(schema *arrow.Schema, limits Limits, texts ...string) (*Filter, error) {
	b := binder{scope: newScope(schema)}
	terms := make([]node, len(texts))
	for i, text := range texts {
		syntax, err := parse(text, limits)
		if err == nil {
			terms[i], err = b.disjunction(syntax)
		}
		if err != nil {
			return nil, locate(text, err)
		}
	}
	return &Filter{root: simplify(and(terms...)), schema: schema, columns: b.columns, refs: b.refs}, nil
}

// In returns the filter "field IN (values)". The values must be of the field's type, which must be
// a scalar one; nulls among them are ignored. They are not read until the filter is used.
func In(field arrow.Field, values arrow.Array) *Filter {
	column := newReference(field)
	f := &Filter{schema: arrow.NewSchema([]arrow.Field{field}, nil), columns: []string{field.Name}, refs: 1, long: values.Len() > fewValues}
	if column.textual() {
		f.root = memberOfArray[string](column, values)
	} else {
		f.root = memberOfArray[int64](column, values)
	}
	return f
}

// Columns returns the distinct top-level columns that the filter reads, spelled as in the schema.
// There may be none.
func (f *Filter) Columns() []string { return slices.Clone(f.columns) }

// Select appends to dst the ascending numbers of the rows for which the filter is TRUE. The columns
// are in the order of Columns and have the schema's types.
func (f *Filter) Select(columns []arrow.Array, rows int, dst []uint32) []uint32 {
	w := &window{columns: columns, loaded: make([]loaded, f.refs)}
	for ; w.start < rows; w.start += windowRows {
		w.rows = min(windowRows, rows-w.start)
		selected, _ := f.root.eval(w, firstRows(w.rows))
		dst = selected.appendRows(dst, uint32(w.start))
	}
	return dst
}

// Bounds is what statistics say about one column in some set of rows.
type Bounds struct {
	// MinMax is nil if unknown. Otherwise it has two elements of the column's type: a lower and an
	// upper bound of the non-null values, which need not be attained. A null bound is unknown.
	// Float bounds ignore NaN and the sign of zero.
	MinMax arrow.Array
	// MayBeNull is false if no row is null; MayBeValue is false if every row is.
	MayBeNull, MayBeValue bool
}

// MayMatch returns false only if the filter is TRUE for no row within the bounds. It asks for each
// top-level column at most once, and bounds answers false for one that it knows nothing about.
func (f *Filter) MayMatch(bounds func(column string) (Bounds, bool)) bool {
	return f.root.possible(&statistics{ask: bounds, known: make([]summary, f.refs)})&isTrue != 0
}

// Values returns a finite set that holds the top-level column's value in every row for which the
// filter is TRUE, if the filter implies one. The set has the column's type, is ascending, has no
// nulls or repeats, and may be empty. Among floats, 0 stands for both zeros and NaN for every NaN.
func (f *Filter) Values(column string) (arrow.Array, bool) {
	found := f.schema.FieldIndices(column)
	if len(found) == 0 {
		return nil, false
	}
	switch s := scalarOf(f.schema.Field(found[0]).Type); {
	case s.class == classNested:
		return nil, false
	case s.textual():
		return valuesOf[string](f.root, column, s)
	default:
		return valuesOf[int64](f.root, column, s)
	}
}

// fewValues is how many values are worth testing against a bloom filter. More pass nearly any.
const fewValues = 256

// FewValues is Values where the set is small, and otherwise nil. Only the first call costs anything.
func (f *Filter) FewValues(column string) arrow.Array {
	if f.long {
		return nil
	}
	known, ok := f.few.Load(column)
	if !ok {
		if values, finite := f.Values(column); finite && values.Len() <= fewValues {
			known = values
		}
		f.few.Store(column, known)
	}
	values, _ := known.(arrow.Array)
	return values
}
