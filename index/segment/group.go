package segment

import (
	"errors"
	"hash/crc32"
	"strconv"
	"unsafe"

	"github.com/lakeflight/lakeflight/internal/storage"
)

const (
	// GroupBytes bounds a group, unless it has only one entry. Large groups keep the directory small, and make
	// a big batch of keys cheap, as it asks the cache once for each.
	GroupBytes = 32 << 10
	// GroupPages is how many pages a group has, so that a single key costs a read of about 4 KiB.
	GroupPages = 8
	// ChecksumBytes end each page that is not empty.
	ChecksumBytes = 4
)

// Group is a line of the directory: neighbouring pages, which can be read together or one at a time.
type Group struct {
	// First and Last bound the group's entries in the kind's order, such as that of their hashes.
	First, Last uint64
	Offset      int64
	Length      uint32
	// checksum is that of the only page of a group of version 1.
	checksum uint32
	// tails holds, for each page but the last, how many of the group's bytes follow it.
	tails [GroupPages - 1]uint16
	// Pages is GroupPages, or 1 in a segment of version 1.
	Pages uint8
}

// DirectoryBytes returns the memory that the segment's directory takes.
func (s *Segment) DirectoryBytes() int64 { return int64(cap(s.Groups)) * int64(unsafe.Sizeof(Group{})) }

// GroupKey names a group in the cache. A segment's name is never used twice, so it is key enough.
func (s *Segment) GroupKey(number int) string { return s.File.Path + strconv.Itoa(number) }

// PageStart returns where a page starts in the file. The number after the last page's gives the group's end.
func (g *Group) PageStart(page int) int64 {
	switch page {
	case 0:
		return g.Offset
	case int(g.Pages):
		return g.Offset + int64(g.Length)
	}
	return g.Offset + int64(g.Length) - int64(g.tails[page-1])
}

// Span returns where the pages from first up to end lie in the file.
func (g *Group) Span(first, end int) storage.Span {
	return storage.Span{Start: g.PageStart(first), End: g.PageStart(end)}
}

// pageChecksum starts from the page's place, so that a sound page from elsewhere fails it.
func (g *Group) pageChecksum(page int, body []byte) uint32 {
	return crc32.Update(uint32(g.First)+uint32(page), castagnoli, body)
}

// AppendGroup appends a group whose entries lie from first to last. It calls appendBody for each page in turn,
// which appends nothing for an empty one. All pages but the first must fit in GroupBytes together.
func AppendGroup(dst []byte, first, last uint64, appendBody func(dst []byte, page int) []byte) ([]byte, Group) {
	g, start := Group{First: first, Last: last, Pages: GroupPages}, len(dst)
	var ends [GroupPages]int
	for page := range ends {
		before := len(dst)
		if dst = appendBody(dst, page); len(dst) > before {
			dst = le.AppendUint32(dst, g.pageChecksum(page, dst[before:]))
		}
		ends[page] = len(dst)
	}
	for page := range g.tails {
		g.tails[page] = uint16(len(dst) - ends[page])
	}
	g.Length = uint32(len(dst) - start)
	return dst, g
}

var errChecksum = errors.New("a page fails its checksum")

// Body checks the stored bytes of a page, and returns them without the checksum.
func (g *Group) Body(page int, stored []byte) ([]byte, error) {
	end := len(stored) - ChecksumBytes
	switch {
	case g.Pages == 1:
		if crc32.Checksum(stored, castagnoli) == g.checksum {
			return stored, nil
		}
	case len(stored) == 0:
		return nil, nil
	case end > 0 && g.pageChecksum(page, stored[:end]) == le.Uint32(stored[end:]):
		return stored[:end], nil
	}
	return nil, errChecksum
}

// lineBytes returns the size of a group in the directory of a version.
func lineBytes(version uint32) int {
	if version == 1 {
		return 24
	}
	return 20 + 2*(GroupPages-1)
}

func (g *Group) appendLine(dst []byte) []byte {
	dst = le.AppendUint32(le.AppendUint64(le.AppendUint64(dst, g.First), g.Last), g.Length)
	for _, tail := range g.tails {
		dst = le.AppendUint16(dst, tail)
	}
	return dst
}

// parseLine sets all but the offset, and reports whether the line is in order.
func (g *Group) parseLine(line []byte, version uint32) bool {
	g.First, g.Last, g.Length = le.Uint64(line), le.Uint64(line[8:]), le.Uint32(line[16:])
	if version == 1 {
		g.Pages, g.checksum = 1, le.Uint32(line[20:])
		return g.First <= g.Last
	}
	g.Pages = GroupPages
	left, tails := g.Length, (*[2 * (GroupPages - 1)]byte)(line[20:])
	for page := range g.tails {
		tail := le.Uint16(tails[2*page:])
		if uint32(tail) > left {
			return false
		}
		g.tails[page], left = tail, uint32(tail)
	}
	return g.First <= g.Last
}
