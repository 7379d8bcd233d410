package diskcache

import (
	"context"
	"slices"
	"sort"
	"strconv"
	"sync"

	"github.com/lakeflight/lakeflight/internal/memory"
)

// The pieces that were read of a distant file are kept as they are, in one entry for each stretch of the file.
// Its first block lists where the others start and end in the stretch, as 4 bytes each.
const (
	stretchBytes = 256 << 10
	// cellBytes is the most that a block holds, so that a small read stays small.
	cellBytes = 8 << 10
)

// File is the pieces that the cache has of some bytes that never change. Its Name starts those of the entries.
type File struct {
	Cache *Cache
	Key
}

// piece is some bytes, and where they start in their stretch.
type piece struct {
	start int
	data  []byte
}

// waitingPieces holds those that are yet to be written, by their entries.
type waitingPieces struct {
	sync.Mutex
	waiting map[Key][]piece
	bytes   int64
}

// cells is an entry's first block.
type cells []byte

func (c cells) len() int { return len(c) / 8 }

func (c cells) at(i int) (start, end int) { return int(le.Uint32(c[8*i:])), int(le.Uint32(c[8*i+4:])) }

// after returns the first cell that ends after an offset.
func (c cells) after(offset int) int {
	return sort.Search(c.len(), func(i int) bool { _, end := c.at(i); return end > offset })
}

func (c cells) cover(start, end int) bool {
	for i := c.after(start); i < c.len() && start < end; i++ {
		first, last := c.at(i)
		if first > start {
			return false
		}
		start = last
	}
	return start >= end
}

// eachStretch visits those that some bytes lie in, for as long as visit is true. skip counts the bytes before it.
func (f File) eachStretch(offset, length int64, visit func(key Key, start, end int, skip int64) bool) bool {
	for at := offset; at < offset+length; {
		start, number := at%stretchBytes, at/stretchBytes
		n := min(stretchBytes-start, offset+length-at)
		if !visit(Key{f.Source, f.Name + strconv.FormatInt(number, 10)}, int(start), int(start+n), at-offset) {
			return false
		}
		at += n
	}
	return true
}

func (c *Cache) cellsOf(key Key) (held cells) {
	c.Get(key, func(contents []byte) { held = slices.Clone(contents) })
	return held
}

// HasAll reports whether ReadAt would find some bytes just now.
func (f File) HasAll(offset, length int64) bool {
	return f.Cache != nil && f.eachStretch(offset, length, func(key Key, start, end int, _ int64) bool {
		return f.Cache.cellsOf(key).cover(start, end)
	})
}

// ReadAt fills p, or reports false and leaves it with any contents.
func (f File) ReadAt(p []byte, offset int64) bool {
	return f.Cache != nil && f.eachStretch(offset, int64(len(p)), func(key Key, start, end int, skip int64) bool {
		return f.Cache.eachCell(key, start, end, true, func(cell piece) {
			from := max(start, cell.start)
			copy(p[skip+int64(from-start):skip+int64(end-start)], cell.data[from-cell.start:])
		})
	})
}

// eachCell visits the cells of an entry that have bytes from start up to end. If whole is set, they must have them all.
func (c *Cache) eachCell(key Key, start, end int, whole bool, visit func(piece)) bool {
	e := c.Open(key)
	if e == nil {
		return false
	}
	defer e.Close()
	listed, ok := e.Block(0)
	held := cells(slices.Clone(listed))
	if !ok || whole && !held.cover(start, end) {
		return false
	}
	for i := held.after(start); i < held.len(); i++ {
		first, last := held.at(i)
		if first >= end {
			break
		}
		data, ok := e.Block(1 + i)
		if !ok || len(data) != last-first || last > stretchBytes {
			return false
		}
		visit(piece{first, data})
	}
	return true
}

// Keep offers a copy of some of the file's bytes. It never blocks.
func (f File) Keep(p []byte, offset int64) {
	c := f.Cache
	if c == nil {
		return
	}
	f.eachStretch(offset, int64(len(p)), func(key Key, start, end int, skip int64) bool {
		return !c.admits(key, InHand) || c.addPiece(key, start, p[skip:skip+int64(end-start)])
	})
}

// addPiece lets the pieces of one stretch wait together, so that its entry is written once for them all.
func (c *Cache) addPiece(key Key, start int, data []byte) bool {
	p, size := &c.pieces, int64(len(data))
	p.Lock()
	defer p.Unlock()
	if p.bytes+size > c.Backlog.Room() {
		return false
	}
	write := func(ctx context.Context) error {
		added, bytes := p.take(key)
		defer c.Backlog.Add(-bytes)
		return c.run(ctx, Job{Key: key, Make: func(_ context.Context, w *Writer) error {
			c.join(key, added, w)
			return nil
		}})
	}
	if p.waiting[key] == nil && !c.enqueue(InHand, task{key: c.jobs.uniqueKey(), run: write}) {
		return false
	}
	p.waiting[key], p.bytes = append(p.waiting[key], piece{start, slices.Clone(data)}), p.bytes+size
	c.Backlog.Add(size)
	return true
}

func (p *waitingPieces) take(key Key) (taken []piece, bytes int64) {
	p.Lock()
	defer p.Unlock()
	taken = p.waiting[key]
	for _, one := range taken {
		bytes += int64(len(one.data))
	}
	delete(p.waiting, key)
	p.bytes -= bytes
	return taken, bytes
}

// join makes the blocks of an entry from those that it has and some more pieces.
func (c *Cache) join(key Key, added []piece, b *Writer) {
	stretch := memory.Resize([]byte(nil), stretchBytes)
	defer memory.Free(stretch)
	var spans [][2]int
	place := func(p piece) { spans = append(spans, [2]int{p.start, p.start + copy(stretch[p.start:], p.data)}) }
	c.eachCell(key, 0, stretchBytes, false, place)
	for _, p := range added {
		place(p)
	}
	slices.SortFunc(spans, func(a, b [2]int) int { return a[0] - b[0] })
	var held cells
	for i := 0; i < len(spans); {
		start, end := spans[i][0], spans[i][1]
		for i++; i < len(spans) && spans[i][0] <= end; i++ {
			end = max(end, spans[i][1])
		}
		for start < end {
			cut := min(end, (start/cellBytes+1)*cellBytes)
			held, start = le.AppendUint32(le.AppendUint32(held, uint32(start)), uint32(cut)), cut
		}
	}
	b.Add(held)
	for i := range held.len() {
		start, end := held.at(i)
		b.Add(stretch[start:end])
	}
}
