package plan

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/storage"
)

// Opener is the decoder of a file format, set up by a table format to read as the table's own reader does.
// It is a plain value, and the disk cache takes two that print alike to read alike.
type Opener interface {
	Open(ctx context.Context, in *Input) (File, error)
	// Zoning describes, for digests, how time zones bear on the values that it gives for a type. It is mostly empty.
	Zoning(t *arrow.TimestampType) string
}

// Input is a part to open.
type Input struct {
	*Reading
	Part *Part
	// Source reads the part's bytes. Whoever made the input closes it.
	Source *storage.Reader
	// RecordOffsets is nil, or what an OffsetRecorder on the same bytes gave.
	RecordOffsets []byte
}

// OpenSource points Source at some bytes: the part's, unless an opener finds that its length was wrong.
func (in *Input) OpenSource(stored storage.Range) {
	if in.Source != nil {
		in.Source.Close()
	}
	in.Source = storage.NewReader(in.Snapshot.Store, stored, storage.Data)
	in.Source.ListedAt(in.planned)
}

// File is an open part, in its own names and types. It may also have Statistics and BloomFilters.
type File interface {
	Fields() []arrow.Field
	Rows() int
	// Footprint estimates the memory that a cursor on some fields holds.
	Footprint(fields []int) int64
	// Cursor returns a cursor on some fields. A sparse one is for few rows, and keeps what it decodes in the cache.
	Cursor(fields []int, sparse bool) Cursor
}

// Cursor appends ascending rows, in their stored types, to one vector for each of its fields.
type Cursor interface {
	Read(ctx context.Context, rows []uint32, dst []*column.Vector) error
	Close()
}

// Statistics is a File that knows bounds on the values in stretches of its rows.
type Statistics interface {
	// Prune removes from rows each stretch for which mayMatch is false.
	Prune(ctx context.Context, rows *roaring.Bitmap, fields []int, mayMatch func(stats func(field int) (column.Stats, bool)) bool) error
}

// BloomFilters is a File that may know which values stretches of its rows lack.
type BloomFilters interface {
	HasBloom(field int) bool
	// PruneByBloom removes from rows each stretch that has none of the values.
	PruneByBloom(ctx context.Context, rows *roaring.Bitmap, field int, values *column.Vector) error
}

// OffsetRecorder is a Cursor on a file without a directory, where the first fetch of one record would read all.
type OffsetRecorder interface {
	// RecordOffsets says where the records lie, once the cursor has passed the last.
	RecordOffsets() []byte
}

// LogBlock is a File that stores a few whole records one after another, so that a scan is faster on a copy by columns.
type LogBlock interface{ IsLogBlock() }

// Frugal is a File whose sparse cursors need less memory than the others.
type Frugal interface {
	// FetchFootprint is what to reserve before a read. The cursor asks for any more through memory.Need.
	FetchFootprint(fields []int) int64
}

// FetchFootprint estimates the memory that a sparse cursor on some fields starts with.
func FetchFootprint(file File, fields []int) int64 {
	if frugal, ok := file.(Frugal); ok {
		return frugal.FetchFootprint(fields)
	}
	return file.Footprint(fields)
}
