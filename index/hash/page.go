package hash

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
)

const (
	pageHeader = 8
	// These take the place of the keys' length in a page's header.
	mixedWidths = math.MaxUint32
	withValues  = math.MaxUint32 - 1
)

var le = binary.LittleEndian

// entry says that a key is in one of a segment's rows, counted through all its parts.
type entry struct {
	hash       uint64
	row        uint64
	key, value []byte
}

// appendPage encodes entries, which are in order of hash, as docs/index-format.md describes. dst must have room
// for 8 bytes more than that.
func appendPage(dst []byte, entries []entry, prints fingerprints, rowBytes int) []byte {
	width := uint32(len(entries[0].key))
	for i := range entries {
		if len(entries[i].value) > 0 {
			width = withValues
			break
		} else if uint32(len(entries[i].key)) != width {
			width = mixedWidths
		}
	}
	dst = le.AppendUint32(le.AppendUint32(dst, uint32(len(entries))), width)
	for i := range entries {
		dst = le.AppendUint16(dst, prints.of(entries[i].hash))
	}
	ends := len(dst)
	if width >= withValues {
		dst = append(dst, make([]byte, 4*len(entries))...)
	}
	records := len(dst)
	for i := range entries {
		e := &entries[i]
		if width == withValues {
			dst = binary.AppendUvarint(dst, uint64(len(e.key)))
		}
		dst = append(dst, e.key...)
		dst = le.AppendUint64(dst, e.row)[:len(dst)+rowBytes]
		if width >= withValues {
			dst = append(dst, e.value...)
			le.PutUint32(dst[ends+4*i:], uint32(len(dst)-records))
		}
	}
	return dst
}

// page is a view of a page's bytes, which are searched in place. The zero page is empty.
type page struct {
	data  []byte
	count int32
	// stride is the size of a record, or 0 where the page lists their ends.
	stride    uint32
	recordsAt uint32
	rowBytes  uint8
	valued    bool
}

var errPage = errors.New("malformed index page")

// parse checks all that searching relies on.
func (p *page) parse(data []byte, rowBytes int) error {
	if len(data) < pageHeader || len(data) > math.MaxInt32 {
		return errPage
	}
	count, width := int(le.Uint32(data)), le.Uint32(data[4:])
	stride, recordsAt := int(width)+rowBytes, pageHeader+2*count
	if width >= withValues {
		stride, recordsAt = 0, recordsAt+4*count
	}
	if count == 0 || recordsAt > len(data) || stride > 0 && (len(data)-recordsAt)/stride != count {
		return errPage
	}
	*p = page{data, int32(count), uint32(stride), uint32(recordsAt), uint8(rowBytes), width == withValues}
	for i, start := 0, recordsAt; stride == 0 && i < count; i++ {
		end := p.end(i)
		if end < start+rowBytes || end > len(data) {
			return errPage
		}
		if p.valued {
			if size, n := binary.Uvarint(data[start : end-rowBytes]); n <= 0 || size > uint64(end-rowBytes-start-n) {
				return errPage
			}
		}
		start = end
	}
	return nil
}

// end returns where a record ends in the page.
func (p *page) end(i int) int {
	if p.stride > 0 || i < 0 {
		return int(p.recordsAt) + (i+1)*int(p.stride)
	}
	return int(p.recordsAt) + int(le.Uint32(p.data[pageHeader+2*int(p.count)+4*i:]))
}

// key returns a record's key, and where that ends in the page.
func (p *page) key(i int) (key []byte, end int) {
	start := p.end(i - 1)
	if p.valued {
		return cutSized(p.data, start)
	}
	end = p.end(i) - int(p.rowBytes)
	return p.data[start:end], end
}

// record returns a record. Its value is the last of it.
func (p *page) record(i int) (key []byte, row uint64, value []byte) {
	key, rowAt := p.key(i)
	valueAt := rowAt + int(p.rowBytes)
	for j, b := range p.data[rowAt:valueAt] {
		row |= uint64(b) << (8 * j)
	}
	return key, row, p.data[valueAt:p.end(i)]
}

func (p *page) fingerprint(i int) uint16 { return le.Uint16(p.data[pageHeader+2*i:]) }

// guess returns about where the wanted fingerprint lies, given that entry i has another. Density is the entries
// for each fingerprint, times 1<<16.
func (p *page) guess(i int, has, wanted uint16, density int) int {
	return min(max(i+(int(wanted)-int(has))*density>>16, 0), int(p.count)-1)
}

// touch loads a byte of a record, or for mixed widths of its place, for memory.Touched.
func (p *page) touch(i int) uint64 {
	if i = min(i, int(p.count)-1); p.stride == 0 {
		return uint64(p.data[pageHeader+2*int(p.count)+4*i])
	}
	start := int(p.recordsAt) + i*int(p.stride)
	return uint64(p.data[start]) + uint64(p.data[start+int(p.stride)-1])
}

// touchListed comes after touch, and loads the record whose place that has loaded.
func (p *page) touchListed(i int) uint64 {
	if p.stride > 0 || i >= int(p.count) {
		return 0
	}
	start, end := p.end(i-1), p.end(i)
	return uint64(p.data[start]) + uint64(p.data[(start+end)/2]) + uint64(p.data[end-1])
}

// seek returns the first entry whose fingerprint is not below the wanted one, looking around entry i.
func (p *page) seek(i int, wanted uint16) int {
	for i > 0 && p.fingerprint(i-1) >= wanted {
		i--
	}
	for i < int(p.count) && p.fingerprint(i) < wanted {
		i++
	}
	return i
}

// find returns the first entry that holds key, looking from one that seek gave or a later one, or -1.
func (p *page) find(from int, wanted uint16, key []byte) int {
	for i := from; i < int(p.count) && p.fingerprint(i) == wanted; i++ {
		if stored, _ := p.key(i); bytes.Equal(stored, key) {
			return i
		}
	}
	return -1
}
