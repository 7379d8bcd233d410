package hash

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"math"
	"math/bits"

	"github.com/lakeflight/lakeflight/index/segment"
	"github.com/lakeflight/lakeflight/internal/cache"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
)

const (
	pageHeader  = 8
	mixedWidths = math.MaxUint32
)

var le = binary.LittleEndian

// entry says that a key is in one of a segment's rows, counted through all its parts.
type entry struct {
	hash uint64
	row  uint64
	key  []byte
}

// fingerprint is the top 16 bits of a hash's distance from the page's first, so fingerprints ascend.
func fingerprint(ref *segment.PageRef, hash uint64) uint16 {
	return uint16((hash - ref.First) >> max(bits.Len64(ref.Last-ref.First)-16, 0))
}

// appendPage encodes entries, which are in order of hash, as docs/index-format.md describes.
func appendPage(dst []byte, entries []entry, rowBytes int) ([]byte, segment.PageRef) {
	ref := segment.PageRef{First: entries[0].hash, Last: entries[len(entries)-1].hash}
	width, size := uint32(len(entries[0].key)), pageHeader
	for i := range entries {
		if size += 2 + 4 + len(entries[i].key) + rowBytes; uint32(len(entries[i].key)) != width {
			width = mixedWidths
		}
	}
	start := len(dst)
	dst = memory.Resize(dst, start+size)[:start]
	dst = le.AppendUint32(le.AppendUint32(dst, uint32(len(entries))), width)
	for i := range entries {
		dst = le.AppendUint16(dst, fingerprint(&ref, entries[i].hash))
	}
	if width == mixedWidths {
		end := 0
		for i := range entries {
			end += len(entries[i].key) + rowBytes
			dst = le.AppendUint32(dst, uint32(end))
		}
	}
	for i := range entries {
		dst = append(dst, entries[i].key...)
		dst = le.AppendUint64(dst, entries[i].row)[:len(dst)+rowBytes]
	}
	ref.Length, ref.Checksum = uint32(len(dst)-start), segment.Checksum(dst[start:])
	return dst, ref
}

// page is a view of a page's bytes, which are searched in place.
type page struct {
	count        int
	rowBytes     int
	stride       int // of a record, or 0 where ends gives them
	fingerprints []byte
	ends         []byte
	records      []byte
}

var errPage = errors.New("malformed index page")

// parsePage checks all that searching relies on.
func parsePage(data []byte, rowBytes int) (*page, error) {
	if len(data) < pageHeader {
		return nil, errPage
	}
	p := &page{count: int(le.Uint32(data)), rowBytes: rowBytes}
	width, data := le.Uint32(data[4:]), data[pageHeader:]
	if p.count == 0 || len(data) < 2*p.count {
		return nil, errPage
	}
	p.fingerprints, p.records = data[:2*p.count], data[2*p.count:]
	if width != mixedWidths {
		if p.stride = int(width) + rowBytes; len(p.records)/p.stride != p.count {
			return nil, errPage
		}
		return p, nil
	}
	if len(p.records) < 4*p.count {
		return nil, errPage
	}
	p.ends, p.records = p.records[:4*p.count], p.records[4*p.count:]
	for i, start := 0, 0; i < p.count; i++ {
		end := int(le.Uint32(p.ends[4*i:]))
		if end < start+rowBytes || end > len(p.records) {
			return nil, errPage
		}
		start = end
	}
	return p, nil
}

func (p *page) record(i int) (key []byte, row uint64) {
	start, end := i*p.stride, (i+1)*p.stride
	if p.ends != nil {
		if end = int(le.Uint32(p.ends[4*i:])); i > 0 {
			start = int(le.Uint32(p.ends[4*i-4:]))
		}
	}
	for j, b := range p.records[end-p.rowBytes : end] {
		row |= uint64(b) << (8 * j)
	}
	return p.records[start : end-p.rowBytes], row
}

func (p *page) fingerprint(i int) uint16 { return le.Uint16(p.fingerprints[2*i:]) }

// density returns the entries for each fingerprint, times 1<<16. Hashes are spread evenly.
func (p *page) density(ref *segment.PageRef) int {
	return p.count << 16 / (int(fingerprint(ref, ref.Last)) + 1)
}

// guess returns about where the wanted fingerprint lies, given that entry i has another.
func (p *page) guess(i int, has, wanted uint16, density int) int {
	return min(max(i+(int(wanted)-int(has))*density>>16, 0), p.count-1)
}

// touch loads a byte of a record, or for mixed widths of its place, for memory.Touched.
func (p *page) touch(i int) uint64 {
	if i = min(i, p.count-1); p.ends != nil {
		return uint64(p.ends[4*i])
	}
	return uint64(p.records[i*p.stride]) + uint64(p.records[(i+1)*p.stride-1])
}

// seek returns the first entry whose fingerprint is not below the wanted one, looking around entry i.
func (p *page) seek(i int, wanted uint16) int {
	for i > 0 && p.fingerprint(i-1) >= wanted {
		i--
	}
	for i < p.count && p.fingerprint(i) < wanted {
		i++
	}
	return i
}

// find appends the rows that hold key, looking from the entry that seek gave.
func (p *page) find(rows []uint64, from int, wanted uint16, key []byte) []uint64 {
	for i := from; i < p.count && p.fingerprint(i) == wanted; i++ {
		if stored, row := p.record(i); bytes.Equal(stored, key) {
			rows = append(rows, row)
		}
	}
	return rows
}

// readPage loads a page from storage into data.
func readPage(ctx context.Context, s *segment.Segment, src *storage.Reader, number int, data []byte) (*page, error) {
	if err := s.ReadPage(ctx, src, number, data); err != nil {
		return nil, err
	}
	p, err := parsePage(data, segment.RowBytes(s.Rows()))
	return p, src.Damaged(s.Pages[number].Offset, err)
}

var cachedPages = cache.NewKind[*page]("hash index page")

// cachedPage is readPage behind the cache.
func cachedPage(ctx context.Context, env *work.Env, s *segment.Segment, src *storage.Reader, number int) (*page, error) {
	return cachedPages.Load(ctx, env.Cache, s.PageKey(number), func() (*page, int, error) {
		p, err := readPage(ctx, s, src, number, make([]byte, s.Pages[number].Length))
		return p, int(s.Pages[number].Length), err
	})
}
