package table

import (
	"slices"
	"sync"

	"github.com/lakeflight/lakeflight/internal/expr"
)

// AnyValue is the bounds of a column without statistics.
var AnyValue = expr.Bounds{MayBeNull: true, MayBeValue: true}

// MayMatch reports whether a row within the bounds of its columns may pass all filters.
func MayMatch(filters []*expr.Filter, bounds func(column string) (expr.Bounds, bool)) bool {
	return !slices.ContainsFunc(filters, func(filter *expr.Filter) bool { return !filter.MayMatch(bounds) })
}

// Memo remembers a value for each key. It is safe for concurrent use, but may then compute a value twice.
type Memo[K comparable, V any] struct{ known sync.Map }

// Get returns the key's value, and calls compute if it has none yet.
func (m *Memo[K, V]) Get(key K, compute func() V) V {
	value, ok := m.known.Load(key)
	if !ok {
		value, _ = m.known.LoadOrStore(key, compute())
	}
	return value.(V)
}
