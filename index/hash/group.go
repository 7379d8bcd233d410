package hash

import (
	"context"
	"math/bits"
	"sort"
	"unsafe"

	"github.com/lakeflight/lakeflight/index/segment"
	"github.com/lakeflight/lakeflight/internal/cache"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
)

// fingerprints maps the hashes of one group to 16 bits, the top ones of their distance from the first, so
// that they ascend. Each page takes an equal range of them, so a key's page follows from its hash alone.
type fingerprints struct {
	first uint64
	shift uint8
	// count is one more than the last fingerprint.
	count, pages uint32
}

func fingerprintsOf(first, last uint64, pages uint8) fingerprints {
	shift := uint8(max(bits.Len64(last-first)-16, 0))
	return fingerprints{first, shift, uint32((last-first)>>shift) + 1, uint32(pages)}
}

func (f fingerprints) of(hash uint64) uint16 { return uint16((hash - f.first) >> (f.shift & 63)) }

func (f fingerprints) page(hash uint64) int { return int(uint32(f.of(hash)) * f.pages / f.count) }

// encodeGroups returns pooled bytes.
func encodeGroups(r *run) (data []byte, groups []segment.Group) {
	const touchEvery, endBytes, mostKeyLengthBytes = 64, 4, 3
	entries := make([]entry, 0, min(len(r.items), segment.GroupBytes/16))
	for i := 0; i < len(r.items); {
		entries = entries[:0]
		size, overhead, hasEnds := segment.GroupPages*(pageHeader+segment.ChecksumBytes), 2+r.rowBytes, r.valued
		if r.valued {
			overhead += endBytes + mostKeyLengthBytes
		}
		for ; i < len(r.items); i++ {
			if i%touchEvery == 0 {
				r.touch(i, i+touchEvery)
			}
			before := len(entries)
			entries = append(entries, entry{})
			e := &entries[before]
			r.read(i, e)
			if len(e.key) != len(entries[0].key) && !hasEnds {
				size, overhead, hasEnds = size+endBytes*before, overhead+endBytes, true
			}
			if size += overhead + len(e.key) + len(e.value); size > segment.GroupBytes && before > 0 {
				entries, size = entries[:before], segment.GroupBytes
				break
			}
		}
		var group segment.Group
		data, group = appendGroup(memory.Resize(data, len(data)+size)[:len(data)], entries, r.rowBytes)
		groups = append(groups, group)
	}
	return data, groups
}

func appendGroup(dst []byte, entries []entry, rowBytes int) ([]byte, segment.Group) {
	first, last := entries[0].hash, entries[len(entries)-1].hash
	prints := fingerprintsOf(first, last, segment.GroupPages)
	return segment.AppendGroup(dst, first, last, func(dst []byte, page int) []byte {
		n := sort.Search(len(entries), func(i int) bool { return prints.page(entries[i].hash) > page })
		if n > 0 {
			dst, entries = appendPage(dst, entries[:n], prints, rowBytes), entries[n:]
		}
		return dst
	})
}

// group holds views of those of a group's pages that were read.
type group [segment.GroupPages]page

// stretch is the pages from first up to end of one group.
type stretch struct{ group, first, end int }

func wholeGroup(s *segment.Segment, number int) stretch {
	return stretch{number, 0, int(s.Groups[number].Pages)}
}

func (st stretch) span(s *segment.Segment) storage.Span {
	return s.Groups[st.group].Span(st.first, st.end)
}

func (st stretch) bytes(s *segment.Segment) int {
	span := st.span(s)
	return int(span.End - span.Start)
}

// key names the stretch in the cache.
func (st stretch) key(s *segment.Segment) string {
	if st == wholeGroup(s, st.group) {
		return s.GroupKey(st.group)
	}
	return s.GroupKey(st.group) + string([]byte{'/', byte(st.first), byte(st.end)})
}

// read loads a stretch from storage into data, which has its length.
func (g *group) read(ctx context.Context, s *segment.Segment, src *storage.Reader, st stretch, data []byte) error {
	ref := &s.Groups[st.group]
	start := ref.PageStart(st.first)
	if len(data) > 0 {
		if err := src.ReadAt(ctx, data, start); err != nil {
			return err
		}
	}
	for number := st.first; number < st.end; number++ {
		span := ref.Span(number, number+1)
		body, err := ref.Body(number, data[span.Start-start:span.End-start])
		if g[number] = (page{}); len(body) > 0 {
			err = g[number].parse(body, segment.RowBytes(s.Rows()))
		}
		if err != nil {
			return src.Damaged(span.Start, err)
		}
	}
	return nil
}

var cachedGroups = cache.NewKind[*group]("hash index pages")

// cachedGroup is group.read behind the cache.
func cachedGroup(ctx context.Context, env *work.Env, s *segment.Segment, src *storage.Reader, st stretch) (*group, error) {
	g, err := cachedGroups.Load(ctx, env.Cache, st.key(s), func() (*group, int, error) {
		g := new(group)
		return g, st.bytes(s) + int(unsafe.Sizeof(*g)), g.read(ctx, s, src, st, make([]byte, st.bytes(s)))
	})
	if err == nil && st == wholeGroup(s, st.group) {
		link(env, s, st.group)
	}
	return g, err
}

// link lets later probes find a group that is cached whole through its segment.
func link(env *work.Env, s *segment.Segment, number int) {
	cachedGroups.Link(env.Cache, s.GroupKey(number), &s.Cached, number, len(s.Groups))
}
