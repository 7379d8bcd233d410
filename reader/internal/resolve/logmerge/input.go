package logmerge

import (
	"slices"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/memory"
)

// columns lists what a merge reads of a change, or else of the base, with no name twice.
func (res *resolver) columns(change bool) (names []string) {
	add := func(more ...string) {
		for _, name := range more {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	if !res.numbered {
		add(res.rules.Key...)
	}
	if change || !res.rules.OrdersOnlyChanges {
		add(res.rules.Ordering...)
	}
	if change {
		add(res.rules.Marks...)
	}
	return names
}

// mergeInput is one batch of what a merge reads.
type mergeInput struct {
	keys     *column.Vector
	ordering []*column.Vector
	marks    []*column.Vector // nil if there are none
}

// input sorts a batch's columns by their role. numbers is used only if those stand for keys.
func (res *resolver) input(values []*column.Vector, change bool, numbers []uint32) (in mergeInput, err error) {
	names := res.columns(change)
	pick := func(wanted ...string) (picked []*column.Vector) {
		for _, name := range wanted {
			picked = append(picked, values[slices.Index(names, name)])
		}
		return picked
	}
	if change || !res.rules.OrdersOnlyChanges {
		in.ordering = pick(res.rules.Ordering...)
	}
	if change {
		in.marks = pick(res.rules.Marks...)
	}
	if res.numbered {
		in.keys = rowKeys(numbers)
		return in, nil
	}
	in.keys, err = res.rules.JoinKey(pick(res.rules.Key...))
	return in, err
}

// rowKeys views row numbers as keys.
func rowKeys(rows []uint32) *column.Vector {
	return &column.Vector{Len: len(rows), Width: 4, Data: memory.Cast[byte](rows)}
}

// eachKey visits the keys that belong to this pass, in order. A pass goes by the low bits of the
// hash, as the fold's table uses the high ones.
func (res *resolver) eachKey(keys *column.Vector, visit func(i int, key []byte, hash uint64) error) error {
	for i, hash := range res.fold.Hashes(keys) {
		if uint64(uint32(hash))*res.passes>>32 != res.pass {
			continue
		}
		if err := visit(i, keys.Bytes(i), hash); err != nil {
			return err
		}
	}
	return nil
}
