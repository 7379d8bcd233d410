// Package segment is the file in which every kind of index stores its entries: pages with checksums, in groups,
// a directory of those, and a list of the parts that they cover. What a page holds is up to the kind.
package segment

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math/bits"

	"github.com/lakeflight/lakeflight/internal/cache"
	"github.com/lakeflight/lakeflight/internal/storage"
)

const (
	// FormatVersion is that of the segments and definitions that are written. Earlier ones are read too.
	// docs/index-format.md describes both.
	FormatVersion = 2
	// Suffix ends the name of a segment's file.
	Suffix = ".segment"

	magic        = "LFIX"
	headerBytes  = 8
	trailerBytes = 20
)

var le = binary.LittleEndian

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Contents says what a segment covers.
type Contents struct {
	Parts []Part `json:"parts"`
	// Shapes holds, for each Part.Shape, the ids of the columns in an entry's value, in order.
	Shapes map[string][]string `json:"shapes,omitempty"`
	// Completes is the version that the index covered in full once this segment was added, or "".
	Completes    string  `json:"completes"`
	BuildSeconds float64 `json:"build_seconds"`
}

// Part is a data file or a log block, all of whose rows are in the segment.
type Part struct {
	ID   string `json:"id"`
	Rows int64  `json:"rows"`
	// RecordKeysMatch says that each row's record key was found to be the text of its value.
	RecordKeysMatch bool `json:"keyed,omitempty"`
	// RecordOffsets say where the records of a log block lie.
	RecordOffsets []byte `json:"landmarks,omitempty"`
	// Shape names the columns that the part's entries store. It is empty if they have no values.
	Shape string `json:"shape,omitempty"`
	// KeysOnly says that they have none in spite of that, as some of the columns cannot be read from the part.
	KeysOnly bool `json:"keys_only,omitempty"`
}

// Name tells a part's entries from those of the same part that store other columns.
func (p *Part) Name() string { return p.ID + p.Shape }

// Segment is an immutable file of entries. Its directory stays in memory.
type Segment struct {
	Contents
	store  storage.Store
	File   storage.Range
	Groups []Group
	// Cached leads, by number, to those of the groups that the cache holds whole.
	Cached cache.Slots
	starts []uint64
}

// RowStarts returns the number of each part's first row, counted through all parts, and last the number of rows.
func (c *Contents) RowStarts() []uint64 {
	starts := make([]uint64, 1, len(c.Parts)+1)
	for i, part := range c.Parts {
		starts = append(starts, starts[i]+uint64(part.Rows))
	}
	return starts
}

// Rows returns how many rows the segment covers.
func (s *Segment) Rows() uint64 { return s.starts[len(s.Parts)] }

// RowBytes is how many bytes hold the number of one of so many rows.
func RowBytes(rows uint64) int { return max(bits.Len64(rows)+7, 8) / 8 }

// Locate returns the part that holds a row, and the row's number in it.
func (s *Segment) Locate(row uint64) (part int, inPart uint32, err error) {
	if row >= s.Rows() {
		return 0, 0, errors.New("a page names a row past the last")
	}
	// Rows come in no order, so this search has no branch to mispredict.
	for n := len(s.Parts); n > 1; n -= n / 2 {
		part += n / 2 & int(int64(s.starts[part+n/2]-row-1)>>63)
	}
	return part, uint32(row - s.starts[part]), nil
}

// NewReader returns a reader of the segment's file, which must be closed.
func (s *Segment) NewReader() *storage.Reader {
	return storage.NewReader(s.store, s.File, storage.Index)
}

// Remote reports whether the file is in an object store.
func (s *Segment) Remote() bool { return storage.IsRemote(s.store) }

// Use is a segment as one snapshot uses it.
type Use struct {
	*Segment
	// Numbers holds the snapshot's number of each of the segment's parts, or -1.
	Numbers []int32
}

// ReadError says which segment could not be read, so that its index can do without it.
type ReadError struct {
	Segment *Segment
	Err     error
}

func (e *ReadError) Error() string { return e.Err.Error() }

func (e *ReadError) Unwrap() error { return e.Err }

// Blame wraps an error, which must not be nil, in a ReadError.
func (s *Segment) Blame(err error) error { return &ReadError{s, err} }
