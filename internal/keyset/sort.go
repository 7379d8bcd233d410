package keyset

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/lakeflight/lakeflight/internal/memory"
)

// Item is a key's hash, and then the caller's number for the key.
type Item = [2]uint64

// Sorted returns the items in order of hash, in a pooled slice. Hashes are spread evenly, so one
// counting pass leaves only neighbours out of order.
func Sorted(items []Item) []Item {
	sorted := memory.Resize([]Item(nil), len(items))
	if len(items) == 0 {
		return sorted
	}
	least, greatest := items[0][0], items[0][0]
	for _, item := range items {
		least, greatest = min(least, item[0]), max(greatest, item[0])
	}
	shift := max(bits.Len64(greatest-least)-bits.Len(uint(len(items))), 0)
	ends := memory.Resize([]uint32(nil), int((greatest-least)>>shift)+2)
	defer memory.Free(ends)
	clear(ends)
	for _, item := range items {
		ends[(item[0]-least)>>shift+1]++
	}
	fullestBucket := uint32(0)
	for i := 1; i < len(ends); i++ {
		fullestBucket = max(fullestBucket, ends[i])
		ends[i] += ends[i-1]
	}
	for _, item := range items {
		slot := &ends[(item[0]-least)>>shift]
		sorted[*slot] = item
		*slot++
	}
	if fullestBucket > 32 { // repeated keys, among which inserting would take quadratic time
		slices.SortFunc(sorted, func(a, b Item) int { return cmp.Compare(a[0], b[0]) })
		return sorted
	}
	for i := 1; i < len(sorted); i++ {
		for j := i; j > 0 && sorted[j][0] < sorted[j-1][0]; j-- {
			sorted[j], sorted[j-1] = sorted[j-1], sorted[j]
		}
	}
	return sorted
}
