package expr

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

// Term is the part of a filter that tests one top-level column.
type Term struct {
	column *reference
	filter *Filter
}

// Column returns the column's name.
func (t Term) Column() string { return t.column.name }

// MayMatch returns false only if the term is TRUE for no value within the bounds.
func (t Term) MayMatch(bounds Bounds) bool {
	return t.filter.MayMatch(func(string) (Bounds, bool) { return bounds, true })
}

// Select appends to dst the ascending numbers of the values for which the term is TRUE.
func (t Term) Select(values arrow.Array, dst []uint32) []uint32 {
	columns := make([]arrow.Array, t.column.column+1)
	columns[t.column.column] = values
	return t.filter.Select(columns, values.Len(), dst)
}

// Narrower finds the rows that may pass a filter from indexes on single columns. S is a set of rows.
type Narrower[S any] struct {
	// Search returns the rows for which a term is TRUE, or false if it cannot say.
	Search func(Term) (S, bool)
	// And and Or may consume their arguments.
	And, Or func(a, b S) S
}

// Narrow returns rows that include all for which every filter is TRUE, or false if the indexes rule
// none out. AND takes any side that has an answer, and OR needs all.
func (n Narrower[S]) Narrow(filters ...*Filter) (S, bool) {
	return n.all(len(filters), func(i int) (S, bool) { return n.narrow(filters[i], filters[i].root) })
}

// all intersects those of some answers that are known.
func (n Narrower[S]) all(count int, answer func(i int) (S, bool)) (rows S, known bool) {
	for i := range count {
		if found, ok := answer(i); ok && known {
			rows = n.And(rows, found)
		} else if ok {
			rows, known = found, true
		}
	}
	return rows, known
}

func (n Narrower[S]) narrow(f *Filter, condition node) (rows S, known bool) {
	if column := soleColumn(condition); column != nil {
		return n.Search(Term{column, &Filter{root: condition, refs: f.refs}})
	}
	switch condition := condition.(type) {
	case truthTest:
		if condition.is != isNull {
			return n.narrow(f, notIf(condition.is == isFalse, condition.of))
		}
	case anyOf:
		for i, term := range byColumn(condition) {
			found, ok := n.narrow(f, term)
			if !ok {
				return found, false
			} else if i > 0 {
				found = n.Or(rows, found)
			}
			rows = found
		}
		return rows, true
	case negation:
		terms, _ := condition.of.(anyOf)
		joined := byColumn(terms)
		return n.all(len(joined), func(i int) (S, bool) { return n.narrow(f, not(joined[i])) })
	}
	return rows, false
}

// byColumn joins the terms on each column into one, so that both ends of a range are searched together.
func byColumn(terms anyOf) (joined []node) {
	var columns []*reference
	var groups [][]node
	for _, term := range terms {
		column := soleColumn(term)
		if at := slices.Index(columns, column); column != nil && at >= 0 {
			groups[at] = append(groups[at], term)
		} else if column != nil {
			columns, groups = append(columns, column), append(groups, []node{term})
		} else {
			joined = append(joined, term)
		}
	}
	for _, group := range groups {
		joined = append(joined, or(group...))
	}
	return joined
}

// soleColumn returns the top-level column that a condition reads, or nil unless there is just one.
func soleColumn(condition node) (sole *reference) {
	for _, column := range appendReferences(nil, condition) {
		if len(column.fields) > 0 || sole != nil && sole != column {
			return nil
		}
		sole = column
	}
	return sole
}

func appendReferences(dst []*reference, condition node) []*reference {
	switch n := condition.(type) {
	case negation:
		return appendReferences(dst, n.of)
	case truthTest:
		return appendReferences(dst, n.of)
	case anyOf:
		for _, term := range n {
			dst = appendReferences(dst, term)
		}
		return dst
	case constant:
		return dst
	case *pair:
		return append(dst, n.left, n.right)
	}
	return append(dst, condition.(interface{ reference() *reference }).reference())
}

func (c *comparison[K]) reference() *reference { return c.column }
func (m *member[K]) reference() *reference     { return m.column }
func (l *like) reference() *reference          { return l.column }
func (t nullTest) reference() *reference       { return t.column }
func (n never) reference() *reference          { return n.column }
