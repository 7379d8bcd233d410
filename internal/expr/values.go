package expr

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

func valuesOf[K key](root node, column string, s scalar) (arrow.Array, bool) {
	keys, ok := confine[K](root, isTrue, column)
	if !ok {
		return nil, false
	}
	return arrayOfKeys(s, sortedSet(keys)), true
}

// confine returns the values that a column can have in the rows where n is want, which is TRUE or FALSE, or
// reports false if they are not a finite set. For `a = 1 OR a = 2` and TRUE they are 1 and 2. They may repeat,
// and belong to the caller.
func confine[K key](n node, want truth, column string) ([]K, bool) {
	switch n := n.(type) {
	case constant:
		return nil, truth(n) != want
	case never:
		return nil, want == isTrue
	case negation:
		return confine[K](n.of, want.negated(), column)
	case truthTest:
		if want == isTrue && n.is != isNull {
			return confine[K](n.of, n.is, column)
		}
	case anyOf:
		if want == isTrue {
			return confineAny[K](n, column)
		}
		return confineAll[K](n, column)
	case *comparison[K]:
		return []K{n.value}, want == isTrue && n.accepts == same && n.column.is(column)
	case *member[K]:
		if want == isTrue && n.column.is(column) {
			return slices.Clone(n.keys()), true
		}
	}
	return nil, false
}

// confineAny is for rows where some term is TRUE, so every term must confine the column.
func confineAny[K key](terms anyOf, column string) (union []K, ok bool) {
	for _, term := range terms {
		keys, ok := confine[K](term, isTrue, column)
		if !ok {
			return nil, false
		}
		if len(keys) > len(union) {
			keys, union = union, keys
		}
		union = append(union, keys...)
	}
	return union, true
}

// confineAll is for rows where every term is FALSE, so any term may confine the column.
func confineAll[K key](terms anyOf, column string) (common []K, confined bool) {
	for _, term := range terms {
		keys, ok := confine[K](term, isFalse, column)
		switch {
		case ok && confined:
			keys = sortedSet(keys)
			common = slices.DeleteFunc(sortedSet(common), func(k K) bool {
				_, found := slices.BinarySearch(keys, k)
				return !found
			})
		case ok:
			common, confined = keys, true
		}
	}
	return common, confined
}
