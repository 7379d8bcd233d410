package index

import (
	"context"
	"encoding/json"
	"errors"
	"hash/crc32"
	"math"
	"math/bits"
	"strconv"

	"github.com/lakeflight/lakeflight/internal/cache"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
)

const (
	segmentMagic  = "LFIX"
	formatVersion = 1
	segmentSuffix = ".segment"
	headerBytes   = 8
	trailerBytes  = 20
	pageRefBytes  = 24
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

// contents says what a segment covers.
type contents struct {
	Parts []coveredPart `json:"parts"`
	// Completes is the version that the index covered in full once this segment was added, or "".
	Completes    string  `json:"completes"`
	BuildSeconds float64 `json:"build_seconds"`
}

// coveredPart is a data file or a log block, all of whose rows are in the segment.
type coveredPart struct {
	ID   string `json:"id"`
	Rows int64  `json:"rows"`
	// RecordKeysMatch says that each row's merge key was found to spell its value.
	RecordKeysMatch bool `json:"keyed,omitempty"`
	// RecordOffsets say where the records of a log block lie.
	RecordOffsets []byte `json:"landmarks,omitempty"`
}

// segment is an immutable file of entries in order of hash. Its directory stays in memory.
type segment struct {
	contents
	file  storage.Range
	pages []pageRef
	// starts holds the number of each part's first row, and last the number of rows.
	starts []uint64
}

func (c *contents) rowStarts() []uint64 {
	starts := make([]uint64, 1, len(c.Parts)+1)
	for i, part := range c.Parts {
		starts = append(starts, starts[i]+uint64(part.Rows))
	}
	return starts
}

func (s *segment) rows() uint64 { return s.starts[len(s.Parts)] }

func (s *segment) rowBytes() int { return rowBytesFor(s.rows()) }

// rowBytesFor is how many bytes hold the number of one of so many rows.
func rowBytesFor(rows uint64) int { return max(bits.Len64(rows)+7, 8) / 8 }

// locate returns the part that holds a row, and the row's number in it.
func (s *segment) locate(row uint64) (part int, inPart uint32, err error) {
	if row >= s.rows() {
		return 0, 0, errPage
	}
	// Rows come in no order, so this search has no branch to mispredict.
	for n := len(s.Parts); n > 1; n -= n / 2 {
		part += n / 2 & int(int64(s.starts[part+n/2]-row-1)>>63)
	}
	return part, uint32(row - s.starts[part]), nil
}

func segmentHeader() []byte { return le.AppendUint32([]byte(segmentMagic), formatVersion) }

// tail encodes all that follows the pages.
func (s *segment) tail() ([]byte, error) {
	var tail []byte
	for _, ref := range s.pages {
		tail = le.AppendUint64(le.AppendUint64(tail, ref.first), ref.last)
		tail = le.AppendUint32(le.AppendUint32(tail, ref.length), ref.checksum)
	}
	text, err := json.Marshal(s.contents)
	tail = append(tail, text...)
	tail = le.AppendUint32(le.AppendUint32(tail, uint32(len(s.pages))), uint32(len(text)))
	return append(le.AppendUint32(tail, checksum(tail)), segmentHeader()...), err
}

func openSegment(ctx context.Context, env *work.Env, store storage.Store, file storage.Range) (*segment, error) {
	src := storage.NewReader(store, file, storage.Index)
	defer src.Close()
	// One request to an object store then brings all but an unusual directory.
	src.Expect(ctx, storage.Repeatedly, storage.Span{Start: max(file.Length-file.Length/pageBytes*pageRefBytes*3/2-256<<10, 0), End: file.Length})
	trailer := make([]byte, trailerBytes)
	at := file.Length - trailerBytes
	if err := src.ReadAt(ctx, trailer, at); err != nil {
		return nil, err
	}
	size := int64(le.Uint32(trailer))*pageRefBytes + int64(le.Uint32(trailer[4:])) + trailerBytes
	switch version := le.Uint32(trailer[16:]); {
	case string(trailer[12:16]) != segmentMagic:
		return nil, src.Damaged(at, errors.New("not an index segment"))
	case version != formatVersion:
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
	s, err := parseTail(tail, file)
	return s, src.Damaged(file.Length-size, err)
}

func parseTail(tail []byte, file storage.Range) (*segment, error) {
	trailer := tail[len(tail)-trailerBytes:]
	if checksum(tail[:len(tail)-trailerBytes+8]) != le.Uint32(trailer[8:]) {
		return nil, errors.New("the directory fails its checksum")
	}
	s := &segment{file: file, pages: make([]pageRef, le.Uint32(trailer))}
	offset, previous := int64(headerBytes), uint64(0)
	for i := range s.pages {
		line := tail[i*pageRefBytes:]
		ref := pageRef{first: le.Uint64(line), last: le.Uint64(line[8:]), offset: offset, length: le.Uint32(line[16:]), checksum: le.Uint32(line[20:])}
		if ref.first < previous || ref.last < ref.first {
			return nil, errors.New("the directory is out of order")
		}
		s.pages[i], offset, previous = ref, offset+int64(ref.length), ref.last
	}
	if offset != file.Length-int64(len(tail)) {
		return nil, errors.New("the pages do not fill the segment")
	}
	if err := json.Unmarshal(tail[len(s.pages)*pageRefBytes:len(tail)-trailerBytes], &s.contents); err != nil {
		return nil, err
	}
	for _, part := range s.Parts {
		if part.Rows < 0 || part.Rows > math.MaxInt32 {
			return nil, errors.New("a part has an impossible number of rows")
		}
	}
	s.starts = s.rowStarts()
	return s, nil
}

// readPage loads a page from storage, and checks it.
func (s *segment) readPage(ctx context.Context, src *storage.Reader, number int) (*page, error) {
	return s.readPageInto(ctx, src, number, make([]byte, s.pages[number].length))
}

func (s *segment) readPageInto(ctx context.Context, src *storage.Reader, number int, data []byte) (*page, error) {
	ref := &s.pages[number]
	if err := src.ReadAt(ctx, data, ref.offset); err != nil {
		return nil, err
	}
	if checksum(data) != ref.checksum {
		return nil, src.Damaged(ref.offset, errors.New("a page fails its checksum"))
	}
	p, err := parsePage(data, s.rowBytes())
	return p, src.Damaged(ref.offset, err)
}

// A segment's name is never used twice, so it is key enough.
func (s *segment) pageKey(number int) string { return s.file.Path + strconv.Itoa(number) }

var cachedPages = cache.NewKind[*page]("index page")

// cachedPage is readPage behind the cache.
func (s *segment) cachedPage(ctx context.Context, env *work.Env, src *storage.Reader, number int) (*page, error) {
	return cachedPages.Load(ctx, env.Cache, s.pageKey(number), func() (*page, int, error) {
		p, err := s.readPage(ctx, src, number)
		return p, int(s.pages[number].length), err
	})
}
