package parquet

import (
	"bytes"
	"slices"
	"sync"

	"github.com/parquet-go/parquet-go/format"

	"github.com/lakeflight/lakeflight/internal/memory"
)

// twinBytes bounds the pages that wait for a twin. It lets one column run a large batch ahead of the other.
const twinBytes = 8 << 20

// twins decompresses only once the pages that two columns have in common, as a Hudi table's key field and
// _hoodie_record_key have all of theirs. The footer only suggests which chunks are alike: a page is shared if its
// stored bytes are the same.
type twins struct {
	mu      sync.Mutex
	open    []*pageDecoder
	waiting []twinPage
	bytes   int
}

type twinPage struct {
	codec            format.CompressionCodec
	stored, inflated []byte
}

func alike(a, b *chunk) bool {
	return a != b && a.codec == b.codec && a.end-a.start == b.end-b.start && a.decodedBytes == b.decodedBytes &&
		a.min != nil && bytes.Equal(a.min, b.min) && bytes.Equal(a.max, b.max)
}

// join lets a decoder share pages until it is freed. Small chunks are not worth it.
func (t *twins) join(d *pageDecoder, c *chunk) {
	const leastBytes = 64 << 10
	if c.end-c.start < leastBytes {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	d.twins, d.chunk, t.open = t, c, append(t.open, d)
}

func (t *twins) leave(d *pageDecoder) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.open = slices.DeleteFunc(t.open, func(other *pageDecoder) bool { return other == d }); len(t.open) == 0 {
		t.trim(0)
	}
}

// take gives d the inflated form of a page, if a twin has left it.
func (t *twins) take(d *pageDecoder, stored []byte, size int) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for i, p := range t.waiting {
		if p.codec == d.codec && len(p.inflated) == size && bytes.Equal(p.stored, stored) {
			memory.Free(d.inflated)
			memory.Free(p.stored)
			d.inflated, t.waiting, t.bytes = p.inflated, slices.Delete(t.waiting, i, i+1), t.bytes-len(stored)-size
			return true
		}
	}
	return false
}

// offer leaves a copy of the page that d has just inflated, if d has a twin.
func (t *twins) offer(d *pageDecoder, stored []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	size := len(stored) + len(d.inflated)
	if size > twinBytes || !slices.ContainsFunc(t.open, func(other *pageDecoder) bool { return alike(d.chunk, other.chunk) }) {
		return
	}
	t.trim(twinBytes - size)
	t.waiting, t.bytes = append(t.waiting, twinPage{d.codec, memory.Append(nil, stored...), memory.Append(nil, d.inflated...)}), t.bytes+size
}

// trim drops the oldest pages.
func (t *twins) trim(toBytes int) {
	for t.bytes > toBytes {
		p := t.waiting[0]
		t.waiting, t.bytes = slices.Delete(t.waiting, 0, 1), t.bytes-len(p.stored)-len(p.inflated)
		memory.Free(p.stored)
		memory.Free(p.inflated)
	}
}
