package plan

import (
	"context"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/expr"
)

// NativeIndex is what a table's own indexes and statistics know of a snapshot. It reads nothing until
// it is asked, and is safe for concurrent use. No answer depends on it: after an error, scan.
type NativeIndex interface {
	// Locators returns the indexes that find rows, the most exact first. They are the same on each
	// call. With an error, it returns those that work.
	Locators(ctx context.Context) ([]*Locator, error)
	// Prune takes ascending parts, and returns those that may store a wanted row. The result holds even with an error.
	Prune(ctx context.Context, parts []int, wanted Wanted) ([]int, error)
	// Bytes estimates, at once, the memory that it holds beside the State. That grows with what it has been asked.
	Bytes() int64
}

// SmallChanges is a NativeIndex of a table whose commits add small parts, such as log blocks.
type SmallChanges interface {
	// AreChanges reports whether all the parts are such, so that reading them costs less than opening an index.
	AreChanges(parts []int) bool
}

// Wanted describes the rows that a call is after.
type Wanted struct {
	// Filters are TRUE for every wanted row.
	Filters []*expr.Filter
	// Keys returns, as a vector for each of the columns, the combinations of values that wanted rows can
	// have, or nil unless there are at most limit. Those with a null match nothing. They are shared.
	Keys func(columns []string, limit int) []*column.Vector
	// Trusting says that the caller assumes that keys are unique, as the table claims, without a Locator.Prove.
	Trusting bool
	// Required says that an index must answer even where a scan would cost less.
	Required bool
}

// Candidates holds the parts that may have a wanted row. A part's bitmap narrows that to some of its rows,
// and is nil if any row may be wanted.
type Candidates map[int]*roaring.Bitmap

// Locator is an index of the table's own. It is right about the splits that it covers, and no others.
type Locator struct {
	// Name is the format's word for the index.
	Name string
	// Suits reports, without reading anything, whether the index can say where the wanted rows are.
	Suits func(wanted Wanted) bool
	// Locate returns where among some parts the wanted live rows can be.
	Locate func(ctx context.Context, parts []int, wanted Wanted) (Candidates, error)
	// Positional says that the index names rows, not just parts. A nil bitmap then means that it could not
	// serve the part. Its other candidates hold even with an error.
	Positional bool
	// Claimed returns the splits that the index covers if keys are unique. It reads no rows.
	Claimed func(ctx context.Context) (*roaring.Bitmap, error)
	// Prove reads the live keys, and returns the splits in which the index finds every one, even if keys
	// are not unique. It is nil if Proven is set from the start.
	Prove func(ctx context.Context, read ReadLive) (*roaring.Bitmap, error)
	// Proven is where the caller keeps what Prove returned.
	Proven atomic.Pointer[roaring.Bitmap]
}

// ReadLive calls visit with batches of a split's live rows, one at a time. A batch is recycled after the call.
type ReadLive func(ctx context.Context, split int, columns []string, visit func(values []*column.Vector) error) error
