package hfile

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/reader/internal/file/codec"
)

const (
	dataMagic    = "DATABLK*"
	encodedMagic = "DATABLKE"
	leafMagic    = "IDXLEAF2"
	innerMagic   = "IDXINTE2"
	rootMagic    = "IDXROOT2"
	infoMagic    = "FILEINF2"
)

// Offsets in a block's header.
const (
	headerStoredSize   = 8
	headerPlainSize    = 12
	headerChecksumType = 24
	headerChecksumSpan = 25
	headerCheckedSize  = 29
	headerSize         = 33
)

// checksumTables is by checksum type. Hudi's own writer uses type 0, and stores zeros.
var checksumTables = []*crc32.Table{1: crc32.IEEETable, 2: crc32.MakeTable(crc32.Castagnoli)}

var (
	errBlock = errors.New("malformed HFile block")
	errIndex = errors.New("malformed HFile index")
	errCell  = errors.New("malformed HFile cell")
)

// extent is where a block is stored.
type extent struct{ offset, length int64 }

// block is the entries of a data block or an index block. It is immutable.
type block struct {
	data    []byte
	entries []entry
}

// entry is where a key and its value are in a block. The value of an index entry is an extent, and
// its key is after all keys of the blocks before that one, and after none of that one's.
type entry struct{ key, keyEnd, value, valueEnd uint32 }

const extentSize = 12

func (b *block) size() int          { return cap(b.data) + 16*cap(b.entries) }
func (b *block) key(i int) []byte   { return b.data[b.entries[i].key:b.entries[i].keyEnd] }
func (b *block) value(i int) []byte { return b.data[b.entries[i].value:b.entries[i].valueEnd] }

func (b *block) child(i int) extent {
	return extent{int64(binary.BigEndian.Uint64(b.value(i))), uint32At(b.value(i), 8)}
}

// add appends an entry, given its stored key: a length, the key, and HBase's suffix, which is ignored.
func (b *block) add(key, keyEnd, value, valueEnd int64) bool {
	if key+2 > keyEnd || max(keyEnd, valueEnd) > int64(len(b.data)) {
		return false
	}
	end := key + 2 + int64(binary.BigEndian.Uint16(b.data[key:]))
	b.entries = append(b.entries, entry{uint32(key + 2), uint32(end), uint32(value), uint32(valueEnd)})
	return end <= keyEnd
}

func uint32At(data []byte, at int64) int64 { return int64(binary.BigEndian.Uint32(data[at:])) }

// readBlock returns the content of the block at the start of an extent.
func (f *File) readBlock(ctx context.Context, src *storage.Reader, at extent, magic string) ([]byte, error) {
	if at.offset < 0 || at.length < headerSize || at.length > src.Length-at.offset {
		return nil, src.Damaged(max(at.offset, 0), errIndex)
	}
	if err := f.env.CheckBlock("an HFile block", at.length); err != nil {
		return nil, src.Damaged(at.offset, err)
	}
	stored := make([]byte, at.length)
	if err := src.ReadAt(ctx, stored, at.offset); err != nil {
		return nil, err
	}
	content, err := f.unpack(stored, magic)
	return content, src.Damaged(at.offset, err)
}

func (f *File) unpack(stored []byte, magic string) ([]byte, error) {
	if found := string(stored[:len(magic)]); found == encodedMagic {
		return nil, fault.New(fault.Unsupported, "HFile data block encodings are not supported")
	} else if found != magic {
		return nil, fmt.Errorf("expected an HFile block of type %s, found %q", magic, found)
	}
	end, size := headerSize+uint32At(stored, headerStoredSize), uint32At(stored, headerPlainSize)
	if end > int64(len(stored)) {
		return nil, errBlock
	}
	if err := verify(stored[:end]); err != nil {
		return nil, err
	}
	const maxGzipRatio = 1032
	switch content := stored[headerSize:end]; {
	case !f.gzipped && size <= int64(len(content)):
		return content[:size], nil
	case !f.gzipped || size > maxGzipRatio*int64(len(content)):
		return nil, errBlock
	default:
		if err := f.env.CheckBlock("an HFile block", size); err != nil {
			return nil, err
		}
		plain := make([]byte, size)
		return plain, codec.GzipMember.Fill(plain, content) // the checksums follow the member
	}
}

func verify(stored []byte) error {
	kind := int(stored[headerChecksumType])
	if kind == 0 {
		return nil
	}
	span, checked := uint32At(stored, headerChecksumSpan), uint32At(stored, headerCheckedSize)
	if kind >= len(checksumTables) || span == 0 || checked < headerSize || checked+(checked+span-1)/span*4 != int64(len(stored)) {
		return errBlock
	}
	sums := stored[checked:]
	for chunk := range slices.Chunk(stored[:checked], int(span)) {
		if crc32.Checksum(chunk, checksumTables[kind]) != binary.BigEndian.Uint32(sums) {
			return errors.New("an HFile block fails its checksum")
		}
		sums = sums[4:]
	}
	return nil
}

// parseCells reads a data block. A cell is two lengths, a key, a value and a version, which Hudi leaves 0.
func parseCells(data []byte) (*block, error) {
	b, size := &block{data: data}, int64(len(data))
	for at := int64(0); at < size; {
		if size-at < 8 {
			return nil, errCell
		}
		value := at + 8 + uint32At(data, at)
		end := value + uint32At(data, at+4)
		if end >= size || data[end] != 0 || !b.add(at+8, value, value, end) {
			return nil, errCell
		}
		at = end + 1
	}
	if len(b.entries) == 0 {
		return nil, errBlock
	}
	return b, nil
}

// parseRoot reads the root index. An entry is an extent, a key's length and the key.
func parseRoot(data []byte, count uint64) (*block, error) {
	b := &block{data: data}
	var at int64
	for range count {
		if int64(len(data))-at <= extentSize {
			return nil, errIndex
		}
		length, width := hadoopLength(data[at+extentSize:])
		key := at + extentSize + width
		if !b.add(key, key+length, at, at+extentSize) {
			return nil, errIndex
		}
		at = key + length
	}
	// Nothing else guards the count. Only the place of the middle key may follow, in a deeper tree.
	const middleKeySize = 16
	if left := int64(len(data)) - at; left != 0 && left != middleKeySize {
		return nil, errIndex
	}
	return b, nil
}

// hadoopLength reads Hadoop's variable-length integer. It gives 0 for one that is negative, huge or cut.
func hadoopLength(data []byte) (length, width int64) {
	first := int64(int8(data[0]))
	if first >= 0 {
		return first, 1
	}
	if width = -111 - first; width < 2 || width > 5 || width > int64(len(data)) {
		return 0, 0
	}
	for _, b := range data[1:width] {
		length = length<<8 | int64(b)
	}
	return length, width
}

// parseIndex reads an index block below the root: a count, where each entry starts, and the entries.
func parseIndex(data []byte) (*block, error) {
	if len(data) < 4 {
		return nil, errIndex
	}
	count := uint32At(data, 0)
	first := 4 * (count + 2)
	if count == 0 || first > int64(len(data)) {
		return nil, errIndex
	}
	b := &block{data: data}
	for i := range count {
		at, end := first+uint32At(data, 4*i+4), first+uint32At(data, 4*i+8)
		if !b.add(at+extentSize, end, at, at+extentSize) {
			return nil, errIndex
		}
	}
	return b, nil
}
