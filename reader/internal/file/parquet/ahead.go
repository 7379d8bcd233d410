package parquet

import (
	"context"
	"slices"
	"strconv"

	"github.com/parquet-go/parquet-go/format"

	"github.com/lakeflight/lakeflight/internal/storage"
)

// Expect starts the requests for reading from the first row on.
func (c *Cursor) Expect(ctx context.Context) {
	if !c.sparse && c.group < 0 && c.file.rows > 0 {
		_ = c.enter(ctx, 0) // which reads nothing
	}
}

// expectGroup asks an object store for all columns of the cursor's row group at once, and for small
// groups after it. A sparse cursor needs only the directories that the cache lacks.
func (c *Cursor) expectGroup(ctx context.Context) {
	const enoughBytes, mostGroups = 8 << 20, 64
	f := c.file
	if !f.src.Remote() || c.group < c.expected {
		return
	}
	var spans []storage.Span
	order, groups := storage.SideBySide, mostGroups
	if c.sparse {
		order, groups = storage.Repeatedly, 1
	}
	var size int64
	for c.expected = c.group; c.expected < min(len(f.groups), c.group+groups) && size < enoughBytes; c.expected++ {
		for l := range c.readers {
			switch chunk := &f.groups[c.expected].chunks[l.index]; {
			case c.sparse && cachedDirectories.Has(f.env.Cache, f.pagesKey(l, chunk)):
			case c.sparse && f.usesOffsetIndex(l, chunk):
				index := chunk.offsetIndex
				spans = append(spans, storage.Span{Start: index.offset, End: index.offset + int64(index.length)},
					storage.Span{Start: chunk.start, End: chunk.dataStart + headerReadAhead})
			default:
				spans, size = append(spans, storage.Span{Start: chunk.start, End: chunk.end}), size+chunk.end-chunk.start
			}
		}
	}
	c.ahead.Close()
	c.ahead = f.src.Expect(ctx, order, spans...)
}

// expectPages asks an object store for the pages of a sparse cursor's rows that the cache lacks.
func (c *Cursor) expectPages(ctx context.Context, rows []uint32) (*storage.Ahead, error) {
	f := c.file
	if !c.sparse || !f.src.Remote() {
		return nil, nil
	}
	var spans []storage.Span
	first := f.groups[c.group].first
	for _, r := range c.readers {
		p := r.pager.(*cachedPager)
		if err := p.list(ctx); err != nil {
			return nil, err
		}
		for rest := rows; len(rest) > 0; {
			at := p.directory.pageOf(int(rest[0]) - first)
			if at == len(p.directory.pages) {
				break
			}
			place := p.directory.pages[at]
			if !cachedPages.Has(f.env.Cache, p.key+strconv.Itoa(at)) {
				spans = append(spans, storage.Span{Start: place.start, End: place.end})
			}
			n, _ := slices.BinarySearch(rest, uint32(first+place.rowEnd))
			rest = rest[n:]
		}
		c.forget(r)
		c.keepOrDrop(ctx, r)
	}
	return f.src.Expect(ctx, storage.Repeatedly, spans...), nil
}

// usesOffsetIndex reports whether one more request for a chunk's index beats fetching all its pages.
func (f *File) usesOffsetIndex(l *leaf, c *chunk) bool {
	const smallChunk = 1 << 20
	return f.src.Remote() && l.maxRep == 0 && c.end-c.start > smallChunk && f.hasSpan(c.offsetIndex)
}

// indexedPages takes a chunk's pages from its offset index, and reads the dictionary before them.
// Without an index that fits the chunk it returns nil, and the stream goes on through the headers.
func (s *streamPager) indexedPages(ctx context.Context, c *chunk) ([]pagePlace, error) {
	if !s.file.usesOffsetIndex(s.decoder.leaf, c) {
		return nil, nil
	}
	stored := make([]byte, c.offsetIndex.length)
	if err := s.file.src.ReadAt(ctx, stored, c.offsetIndex.offset); err != nil {
		return nil, err
	}
	pages := parseOffsetIndex(stored, c)
	if pages == nil || pages[0].start == c.start {
		return pages, nil
	}
	before := *c
	before.end = pages[0].start
	leading := s.file.stream(s.decoder.leaf, &before, int(min(before.end-before.start, scanReadAhead)))
	defer leading.close()
	header, err := leading.header(ctx)
	if err != nil || header.Type != format.DictionaryPage || int64(header.CompressedPageSize) != leading.window.Left() {
		return nil, nil //nolint:nilerr // If the fault is not the index's, the stream meets it too.
	}
	return pages, leading.body(ctx, header, func(stored []byte) (err error) {
		s.dict, err = s.decoder.dictionary(header, stored)
		return err
	})
}

// parseOffsetIndex returns nil unless the pages follow each other within a chunk of one value to a row.
func parseOffsetIndex(stored []byte, c *chunk) []pagePlace {
	var index format.OffsetIndex
	if _, err := unmarshal(stored, &index); err != nil || len(index.PageLocations) == 0 || index.PageLocations[0].FirstRowIndex != 0 {
		return nil
	}
	pages := make([]pagePlace, len(index.PageLocations))
	end, rowEnd := c.end, c.values
	for i, page := range slices.Backward(index.PageLocations) {
		size := int64(page.CompressedPageSize)
		if page.Offset < c.start || size <= 0 || size > end-page.Offset || i < len(pages)-1 && page.Offset+size != end || page.FirstRowIndex >= rowEnd {
			return nil
		}
		pages[i] = pagePlace{start: page.Offset, end: page.Offset + size, rowEnd: int(rowEnd)}
		end, rowEnd = page.Offset, page.FirstRowIndex
	}
	return pages
}
