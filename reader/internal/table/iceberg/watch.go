package iceberg

import (
	"fmt"
	"slices"

	"github.com/lakeflight/lakeflight/internal/storage"
)

// nextNames selects the names that the table's next metadata file can have: the next number in either form,
// or the first, with which a catalog takes the table over or makes another in its folder.
func (f *metadataNames) nextNames() (selections []storage.Selection) {
	numbers := []int64{0}
	if n := len(f.sequential); n > 0 {
		next := f.sequential[n-1].number + 1
		numbers, selections = append(numbers, next), append(selections, storage.Selection{Prefix: fmt.Sprintf("v%d.", next)})
	}
	if n := len(f.cataloged); n > 0 {
		last := f.cataloged[n-1].number
		numbers = append(numbers, last, last+1) // a commit that failed may have taken the last number
	}
	slices.Sort(numbers)
	for _, number := range slices.Compact(numbers) {
		selections = append(selections, storage.Selection{Prefix: fmt.Sprintf("%05d-", number)})
	}
	return selections
}
