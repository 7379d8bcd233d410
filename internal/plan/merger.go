package plan

import (
	"context"
	"errors"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/storage"
)

// Merger decides which records of one split are live. It may also be a Composer, a PointResolver and a TombstoneHolder.
type Merger interface {
	// AppendIdentity appends a name with a version, and all else that bears on the resolution but the parts' own bytes.
	AppendIdentity(dst []byte, snapshot *Snapshot, split *Split) []byte
	// Resolve may keep so many goroutines busy. It reserves the memory that it needs.
	Resolve(ctx context.Context, parts Parts, workers int) (*Resolution, error)
}

// Composer is a Merger that makes some rows out of several records, as partial updates and aggregations do.
type Composer interface {
	// Rows returns a cursor on composed rows, which takes their numbers in sources. A sparse one is for a few
	// rows. It goes through the cache, and reserves its own memory.
	Rows(parts Parts, sources *RowSources, columns []string, sparse bool) RowCursor
	// Footprint estimates the memory to reserve for the cursors of a scan, which are not sparse.
	Footprint(ctx context.Context, parts Parts, columns []string) (int64, error)
	// Key names columns that are the same in all records of a row, so that statistics still bound them.
	Key() []string
}

// RowCursor reads some of the table's columns.
type RowCursor interface {
	// Read returns new vectors for ascending rows, or column.ErrOverdrawn if they do not fit in room.
	Read(ctx context.Context, rows []uint32, room *column.Allowance) ([]*column.Vector, error)
	Close()
}

// PointResolver is a Merger that can tell whether a few records are live without resolving the whole split.
type PointResolver interface {
	// ResolveHits returns a resolution that is right for the hits alone, or ErrResolveWhole. keys may be nil.
	ResolveHits(ctx context.Context, parts Parts, hits []Hit, keys *RecordKeys) (*Resolution, error)
}

// ErrResolveWhole says that a PointResolver cannot answer for these hits, or not for less than Resolve costs.
var ErrResolveWhole = errors.New("the whole split has to be resolved")

// Hit is a record that holds the key with some number. It may not be live.
type Hit struct{ Key, Part, Row uint32 }

// TombstoneHolder is a Merger with blocks of deleted keys. They hold no rows, so they are no parts.
type TombstoneHolder interface {
	// Ranges returns the bytes of those blocks and of the split's parts, in the order in which they apply.
	Ranges() []storage.Range
}

// ErrTooManyHits says that keys match more rows than there is memory to list.
var ErrTooManyHits = errors.New("the keys match more rows than can be listed")
