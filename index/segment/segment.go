// Package segment is the file in which every kind of index stores its entries: pages with checksums, a directory
// of them, and a list of the parts that they cover. What a page holds is up to the kind.
package segment

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"math"
	"math/bits"
	"strconv"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
)

const (
	// FormatVersion is that of segments and definitions. docs/index-format.md describes both.
	FormatVersion = 1
	// Suffix ends the name of a segment's file.
	Suffix = ".segment"
	// PageBytes is what a page aims at. Larger pages make a big batch cheaper, as it asks the cache
	// once for each, and a cold single key dearer.
	PageBytes = 32 << 10

	magic        = "LFIX"
	headerBytes  = 8
	trailerBytes = 20
	pageRefBytes = 24
)

var le = binary.LittleEndian

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Checksum is that of pages and directories.
func Checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

// Contents says what a segment covers.
type Contents struct {
	Parts []Part `json:"parts"`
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
}

// PageRef is a page's line in the directory.
type PageRef struct {
	// First and Last bound the page's entries in the kind's order, such as that of their hashes.
	First, Last uint64
	Offset      int64
	Length      uint32
	Checksum    uint32
}

// Span returns where the page lies in the file.
func (ref *PageRef) Span() storage.Span {
	return storage.Span{Start: ref.Offset, End: ref.Offset + int64(ref.Length)}
}

// Segment is an immutable file of entries. Its directory stays in memory.
type Segment struct {
	Contents
	store  storage.Store
	File   storage.Range
	Pages  []PageRef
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

func header() []byte { return le.AppendUint32([]byte(magic), FormatVersion) }

// Open reads a segment's directory.
func Open(ctx context.Context, env *work.Env, store storage.Store, file storage.Range) (*Segment, error) {
	src := storage.NewReader(store, file, storage.Index)
	defer src.Close()
	// One request to an object store then brings all but an unusual directory.
	src.Expect(ctx, storage.Repeatedly, storage.Span{Start: max(file.Length-file.Length/PageBytes*pageRefBytes*3/2-256<<10, 0), End: file.Length})
	trailer := make([]byte, trailerBytes)
	at := file.Length - trailerBytes
	if err := src.ReadAt(ctx, trailer, at); err != nil {
		return nil, err
	}
	size := int64(le.Uint32(trailer))*pageRefBytes + int64(le.Uint32(trailer[4:])) + trailerBytes
	switch version := le.Uint32(trailer[16:]); {
	case string(trailer[12:16]) != magic:
		return nil, src.Damaged(at, errors.New("not an index segment"))
	case version != FormatVersion:
		return nil, fault.New(fault.Unsupported, "%s has index format version %d", store.Location(file.Path), version)
	case size > file.Length-headerBytes:
		return nil, src.Damaged(at, errors.New("the directory is larger than the segment"))
	}
	if err := env.CheckBlock("an index directory", size); err != nil {
		return nil, err
	}
	tail := make([]byte, size)
	if err := src.ReadAt(ctx, tail, file.Length-size); err != nil {
		return nil, err
	}
	s, err := parseTail(tail, store, file)
	return s, src.Damaged(file.Length-size, err)
}

func parseTail(tail []byte, store storage.Store, file storage.Range) (*Segment, error) {
	trailer := tail[len(tail)-trailerBytes:]
	if Checksum(tail[:len(tail)-trailerBytes+8]) != le.Uint32(trailer[8:]) {
		return nil, errors.New("the directory fails its checksum")
	}
	s := &Segment{store: store, File: file, Pages: make([]PageRef, le.Uint32(trailer))}
	offset, previous := int64(headerBytes), uint64(0)
	for i := range s.Pages {
		line := tail[i*pageRefBytes:]
		ref := PageRef{First: le.Uint64(line), Last: le.Uint64(line[8:]), Offset: offset, Length: le.Uint32(line[16:]), Checksum: le.Uint32(line[20:])}
		if ref.First < previous || ref.Last < ref.First {
			return nil, errors.New("the directory is out of order")
		}
		s.Pages[i], offset, previous = ref, offset+int64(ref.Length), ref.Last
	}
	if offset != file.Length-int64(len(tail)) {
		return nil, errors.New("the pages do not fill the segment")
	}
	if err := json.Unmarshal(tail[len(s.Pages)*pageRefBytes:len(tail)-trailerBytes], &s.Contents); err != nil {
		return nil, err
	}
	for _, part := range s.Parts {
		if part.Rows < 0 || part.Rows > math.MaxInt32 {
			return nil, errors.New("a part has an impossible number of rows")
		}
	}
	s.starts = s.RowStarts()
	return s, nil
}

// NewReader returns a reader of the segment's file, which must be closed.
func (s *Segment) NewReader() *storage.Reader {
	return storage.NewReader(s.store, s.File, storage.Index)
}

// ReadPage fills data, which has a page's length, from storage, and checks it.
func (s *Segment) ReadPage(ctx context.Context, src *storage.Reader, number int, data []byte) error {
	ref := &s.Pages[number]
	err := src.ReadAt(ctx, data, ref.Offset)
	if err == nil && Checksum(data) != ref.Checksum {
		return src.Damaged(ref.Offset, errors.New("a page fails its checksum"))
	}
	return err
}

// PageKey names a page in the cache. A segment's name is never used twice, so it is key enough.
func (s *Segment) PageKey(number int) string { return s.File.Path + strconv.Itoa(number) }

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
