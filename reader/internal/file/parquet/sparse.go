package parquet

import (
	"context"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/priority"
)

// A sparse cursor reads one leaf after another, so it needs memory for one page at a time however many fields it
// has, and none while the cache has its pages. It asks for that through memory.Need.

const (
	// A dictionary, and a page in its stored, inflated and decoded forms, are usually about 1 MiB each.
	pageBuffers, usualPage = 4, 1 << 20
	// freelyKept is how many bytes of pages and dictionaries a sparse cursor may keep for its next read.
	freelyKept = 1 << 20
	// wideValue is the width from which a page spans many batches, and may be too large for the cache.
	wideValue = 16 << 10
)

// FetchFootprint implements plan.Frugal.
func (*File) FetchFootprint([]int) int64 { return 0 }

// widestPage guesses the decoded size of a chunk's largest page, from the footer alone.
func (c *chunk) widestPage() int64 {
	return max(min(c.decodedBytes, usualPage), c.decodedBytes/max(c.values/valuesPerCheck, 1))
}

func (c *chunk) inflation() float64 { return float64(c.decodedBytes) / float64(max(c.end-c.start, 1)) }

// decodingBytes estimates the memory that it takes to decode a page of the chunk, of some decoded size.
func (c *chunk) decodingBytes(l *leaf, page int64) int64 {
	if page < largePage || !l.holdsBytes() {
		return pageBuffers * page
	}
	return page + int64(float64(page)/max(c.inflation(), 1))
}

// readLeaf is leafReader.read within the cursor's row group.
func (c *Cursor) readLeaf(ctx context.Context, r *leafReader, dst *column.Vector, rows []uint32) error {
	if c.sparse {
		c.forget(r)
		defer c.keepOrDrop(ctx, r)
	}
	return r.read(ctx, dst, rows, c.file.groups[c.group].first)
}

// keepOrDrop lets go of a leaf's page and dictionary, which the cache will usually have next time. It keeps small
// ones, and a lookup's pages of wide values if the process can lend the memory.
func (c *Cursor) keepOrDrop(ctx context.Context, r *leafReader) {
	p := r.pager.(*cachedPager)
	var size int64
	if p.directory != nil && p.directory.dict != nil {
		size = int64(p.directory.dict.Size())
	}
	if r.page != nil {
		size += int64(r.page.bytes())
	}
	if c.kept+size <= freelyKept {
		c.kept, r.kept = c.kept+size, size
		return
	}
	if r.page != nil && size >= wideValue*int64(r.page.rows) && !priority.IsBulk(ctx) {
		r.giveBack = c.file.env.Lend(size)
	}
	if r.giveBack == nil {
		r.page, p.directory = nil, nil
	}
}

// forget undoes the counting of keepOrDrop.
func (c *Cursor) forget(r *leafReader) {
	if r.giveBack != nil {
		r.giveBack()
	}
	c.kept, r.kept, r.giveBack = c.kept-r.kept, 0, nil
}
