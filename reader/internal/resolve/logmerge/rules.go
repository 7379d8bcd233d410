package logmerge

import (
	"context"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/merge/changelog"
)

// Rules say how changes merge.
type Rules struct {
	// Name stands in digests for what the fields below hold, as some of them are functions.
	Name   string
	Policy changelog.Policy
	// BaseFirst folds the base's rows before the changes, as if they were the first of them.
	BaseFirst bool
	// Key names the columns that JoinKey turns into a vector of merge keys. It leaves them intact.
	Key     []string
	JoinKey func(columns []*column.Vector) (*column.Vector, error)
	// Ordering names the columns whose greatest value wins. Without any, the last write does.
	Ordering []string
	// OrdersOnlyChanges says that no base row's ordering value counts, so none is read.
	OrdersOnlyChanges bool
	// AppendOrder appends a row's changelog.Change.Order, given the Ordering columns.
	AppendOrder func(dst []byte, columns []*column.Vector, row int, deleted bool) ([]byte, error)
	// Marks names the columns from which IsDelete tells that a change's row is a delete.
	Marks    []string
	IsDelete func(columns []*column.Vector, row int) (bool, error)
	// ReadDeletes returns the keys in a delete block, and their changelog.Change.Order.
	ReadDeletes func(ctx context.Context, block *Block) (keys, orders *column.Vector, err error)
	// Unset reports whether a value of a whole record gives way to that of the next in rank. It is
	// nil unless the policy fills.
	Unset func(v *column.Vector, row int) bool
	// LastWritten names the columns that a composed row takes from its last record, not by rank.
	LastWritten []string
}
