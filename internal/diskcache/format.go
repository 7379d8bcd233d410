package diskcache

import (
	"encoding/binary"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/lakeflight/lakeflight/internal/memory"
)

// An entry's file is a directory and then its blocks. Integers are little-endian.
//
//	8 bytes   when it was written, in nanoseconds since 1970
//	4         the number of blocks
//	4 each    where each block ends, counted from the first one's start
//	8         the checksum of all that, seeded by the build and the key
//	blocks    each followed by 8 bytes of checksum, seeded by the directory's and the block's number
//
// So bytes that pass are of this very block of this very file, and not of an older one under the same name.
const (
	headerBytes   = 12
	checksumBytes = 8
	maxEntryBytes = 1 << 30
)

var le = binary.LittleEndian

// blocks is the contents of an entry that is being made.
type blocks struct {
	data []byte
	ends []uint32
}

// Add appends a block.
func (b *blocks) Add(block []byte) {
	b.data = memory.Append(b.data, block...)
	b.data = memory.Resize(b.data, len(b.data)+checksumBytes)
	b.ends = append(b.ends, uint32(len(b.data)))
}

// seal fills in the checksums, and returns the directory.
func (b *blocks) seal(seed uint64, written time.Time) []byte {
	head := le.AppendUint32(le.AppendUint64(nil, uint64(written.UnixNano())), uint32(len(b.ends)))
	for _, end := range b.ends {
		head = le.AppendUint32(head, end)
	}
	sum, start := xxh3.HashSeed(head, seed), uint32(0)
	for i, end := range b.ends {
		le.PutUint64(b.data[end-checksumBytes:], xxh3.HashSeed(b.data[start:end-checksumBytes], sum+uint64(i)))
		start = end
	}
	return le.AppendUint64(head, sum)
}

// directory is the start of a file, which has passed its checksum.
type directory []byte

func directoryBytes(header []byte) int64 {
	return headerBytes + 4*int64(le.Uint32(header[8:])) + checksumBytes
}

func writtenAt(header []byte) time.Time { return time.Unix(0, int64(le.Uint64(header))) }

// parseDirectory returns nil unless data starts with a whole one.
func parseDirectory(data []byte, seed uint64) directory {
	if len(data) < headerBytes || directoryBytes(data) > int64(len(data)) {
		return nil
	}
	d := directory(data[:directoryBytes(data)])
	if xxh3.HashSeed(d[:len(d)-checksumBytes], seed) != d.checksum() {
		return nil
	}
	for i := range d.blocks() {
		if start, end := d.span(i); end-start < checksumBytes || end-start > maxEntryBytes {
			return nil
		}
	}
	return d
}

func (d directory) blocks() int { return int(le.Uint32(d[8:])) }

func (d directory) checksum() uint64 { return le.Uint64(d[len(d)-checksumBytes:]) }

// span returns where a block and its checksum lie in the file.
func (d directory) span(block int) (start, end int64) {
	if block > 0 {
		start = int64(le.Uint32(d[headerBytes+4*block-4:]))
	}
	return int64(len(d)) + start, int64(len(d)) + int64(le.Uint32(d[headerBytes+4*block:]))
}

// check takes the bytes of a block's span.
func (d directory) check(block int, stored []byte) (contents []byte, ok bool) {
	contents = stored[:len(stored)-checksumBytes]
	return contents, xxh3.HashSeed(contents, d.checksum()+uint64(block)) == le.Uint64(stored[len(contents):])
}

func (c *Cache) seedOf(key Key) uint64 {
	return xxh3.HashStringSeed(key.Name, xxh3.HashStringSeed(string(key.Source), c.seed))
}
