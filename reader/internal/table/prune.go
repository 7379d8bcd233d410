package table

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lakeflight/lakeflight/internal/expr"
)

// AnyValue is the bounds of a column without statistics.
var AnyValue = expr.Bounds{MayBeNull: true, MayBeValue: true}

// MayMatch reports whether a row within the bounds of its columns may pass all filters.
func MayMatch(filters []*expr.Filter, bounds func(column string) (expr.Bounds, bool)) bool {
	return !slices.ContainsFunc(filters, func(filter *expr.Filter) bool { return !filter.MayMatch(bounds) })
}

// Memo remembers a value for each key. It is safe for concurrent use, but may then compute a value twice.
type Memo[K comparable, V any] struct {
	known sync.Map
	count atomic.Int64
}

// BoundsBytes estimates the memory of one expr.Bounds in a Memo.
const BoundsBytes = 640

// Peek returns the key's value, if it has one yet.
func (m *Memo[K, V]) Peek(key K) (value V, ok bool) {
	if known, ok := m.known.Load(key); ok {
		return known.(V), true
	}
	return value, false
}

// Get returns the key's value, and calls compute if it has none yet.
func (m *Memo[K, V]) Get(key K, compute func() V) V {
	value, ok := m.known.Load(key)
	if !ok {
		if value, ok = m.known.LoadOrStore(key, compute()); !ok {
			m.count.Add(1)
		}
	}
	return value.(V)
}

// Len returns how many keys have a value.
func (m *Memo[K, V]) Len() int64 { return m.count.Load() }
