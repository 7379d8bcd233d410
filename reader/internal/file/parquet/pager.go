package parquet

import (
	"context"
	"errors"
	"io"
	"sort"
	"strconv"

	"github.com/parquet-go/parquet-go/format"

	"github.com/lakeflight/lakeflight/internal/cache"
	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/priority"
	"github.com/lakeflight/lakeflight/internal/storage"
)

// pager moves forward through the data pages of one chunk. A page is valid until the next move.
type pager interface {
	// seek moves to the page in which a row starts.
	seek(ctx context.Context, row int) (*page, error)
	// next moves to the following page, and returns nil after the last.
	next(ctx context.Context) (*page, error)
	// dictionary returns the values that the current page's codes refer to.
	dictionary() *column.Vector
	close()
}

const (
	scanReadAhead   = 128 << 10
	headerReadAhead = 1 << 10
)

var errShortColumn = errors.New("a column ends before its row group does")

// streamPager decodes pages into buffers of its own, and leaves the cache alone.
type streamPager struct {
	file    *File
	window  *storage.Window
	decoder pageDecoder
	values  int64 // left in the chunk
	row     int   // that starts the next page
	page    page
	dict    *column.Vector
}

func (f *File) stream(l *leaf, c *chunk, readAhead int) *streamPager {
	return &streamPager{
		file: f, window: f.src.Window(c.start, c.end, readAhead),
		decoder: pageDecoder{leaf: l, codec: c.codec}, values: c.values,
	}
}

func (s *streamPager) dictionary() *column.Vector { return s.dict }

func (s *streamPager) close() {
	s.window.Close()
	s.decoder.free()
	s.page.free()
	column.Free(s.dict)
}

// header reads the header at the window's position, and moves to the page's body.
func (s *streamPager) header(ctx context.Context) (*format.PageHeader, error) {
	start := s.window.Position()
	for want := int64(64); ; {
		data, err := s.window.Peek(ctx, int(min(want, s.window.Left())))
		if err != nil {
			return nil, err
		}
		header := new(format.PageHeader)
		n, err := unmarshal(data, header)
		if errors.Is(err, io.ErrUnexpectedEOF) && int64(len(data)) < min(s.window.Left(), s.file.env.MaxBlock) {
			want = 4 * int64(len(data))
			continue
		}
		if err == nil {
			s.window.Skip(int64(n))
			err = s.check(header)
		}
		return header, s.file.src.Damaged(start, err)
	}
}

func (s *streamPager) check(header *format.PageHeader) error {
	stored, inflated, values := int64(header.CompressedPageSize), int64(header.UncompressedPageSize), int64(pageValues(header))
	if stored < 0 || stored > s.window.Left() || inflated < 0 || values < 0 || header.Type != format.DictionaryPage && values > s.values {
		return errors.New("a page header has impossible sizes")
	}
	const leastPerValue = 8 // a decoded value, its levels and its place
	if s.decoder.leaf.holdsBytes() && max(stored, inflated) <= s.file.env.MaxBytesPage {
		stored, inflated = 0, 0
	}
	return s.file.env.CheckBlock("a page", max(stored, inflated, leastPerValue*values))
}

// body hands the page at the window's position to decode, and moves past it.
func (s *streamPager) body(ctx context.Context, header *format.PageHeader, decode func(stored []byte) error) error {
	start, size := s.window.Position(), int(header.CompressedPageSize)
	data, err := s.window.Peek(ctx, size)
	if err != nil {
		return err
	}
	s.window.Skip(int64(size))
	priority.Yield(ctx)
	defer priority.Yield(ctx)
	return s.file.src.Damaged(start, decode(data[:size]))
}

// dataHeader moves to the body of the next data page, whose header started at offset. On the way it
// reads the dictionary. It returns nil after the last page.
func (s *streamPager) dataHeader(ctx context.Context) (header *format.PageHeader, offset int64, err error) {
	for s.values > 0 {
		offset = s.window.Position()
		if header, err = s.header(ctx); err != nil {
			return nil, 0, err
		}
		switch {
		case header.Type == format.DictionaryPage:
			err = s.body(ctx, header, func(stored []byte) (err error) {
				s.dict, err = s.decoder.dictionary(header, stored)
				return err
			})
			if err != nil {
				return nil, 0, err
			}
		case pageValues(header) > 0:
			s.values -= int64(pageValues(header))
			return header, offset, nil
		default:
			s.window.Skip(int64(header.CompressedPageSize))
		}
	}
	return nil, 0, nil
}

// pass moves past a data page. It decodes the levels if that is the only way to count its rows, and
// the values unless the wanted row starts later.
func (s *streamPager) pass(ctx context.Context, header *format.PageHeader, wanted int) error {
	// Version 2 headers count the rows of repeated leaves too, but some writers split a row across them.
	if rows := pageValues(header); s.decoder.leaf.maxRep == 0 && s.row+rows <= wanted {
		s.window.Skip(int64(header.CompressedPageSize))
		s.row += rows
		return nil
	}
	err := s.body(ctx, header, func(stored []byte) error {
		values, err := s.decoder.levels(&s.page, header, stored)
		if err == nil && s.row == 0 && len(s.page.rep) > 0 && s.page.rep[0] != 0 {
			return errors.New("a column starts in the middle of a row")
		}
		if err != nil || s.row+s.page.rows <= wanted {
			return err
		}
		return s.decoder.values(&s.page, header, values, s.dict)
	})
	s.page.first = s.row
	s.row += s.page.rows
	return err
}

func (s *streamPager) seek(ctx context.Context, row int) (*page, error) {
	for s.row <= row {
		header, _, err := s.dataHeader(ctx)
		if err != nil {
			return nil, err
		}
		if header == nil {
			return nil, s.file.src.Damaged(s.window.Position(), errShortColumn)
		}
		if err := s.pass(ctx, header, row); err != nil {
			return nil, err
		}
	}
	return &s.page, nil
}

func (s *streamPager) next(ctx context.Context) (*page, error) {
	header, _, err := s.dataHeader(ctx)
	if header == nil {
		return nil, err
	}
	return &s.page, s.pass(ctx, header, -1)
}

// cachedPager finds pages through a directory, and keeps both in the cache. It suits a few rows here
// and there, where the next call will want other rows of the same pages.
type cachedPager struct {
	file  *File
	leaf  *leaf
	chunk *chunk
	key   string
	// directory is nil until it is needed, and again once the cursor has dropped it.
	directory *pageDirectory
	at        int
}

type pageDirectory struct {
	pages []pagePlace
	dict  *column.Vector
}

type pagePlace struct {
	start, end int64
	rowEnd     int // the rows before it start in this page or an earlier one
}

func (f *File) pagesKey(l *leaf, c *chunk) string {
	return f.id + "/" + strconv.FormatInt(c.start, 10) + "/" + strconv.Itoa(l.index) + "/"
}

var cachedDirectories = cache.NewKind[*pageDirectory]("parquet page directory")

// list makes sure that the pager has its directory.
func (p *cachedPager) list(ctx context.Context) (err error) {
	if p.directory != nil {
		return nil
	}
	f := p.file
	if !cachedDirectories.Has(f.env.Cache, p.key) {
		if err := memory.Need(ctx, p.chunk.decodingBytes(p.leaf, p.chunk.widestPage())); err != nil {
			return err
		}
	}
	p.directory, err = cachedDirectories.Load(ctx, f.env.Cache, p.key, func() (*pageDirectory, int, error) { return f.listPages(ctx, p.leaf, p.chunk) })
	return err
}

func (f *File) listPages(ctx context.Context, l *leaf, c *chunk) (*pageDirectory, int, error) {
	s := f.stream(l, c, headerReadAhead)
	defer s.close()
	pages, err := s.indexedPages(ctx, c)
	if err != nil {
		return nil, 0, err
	}
	d := &pageDirectory{pages: pages}
	for pages == nil {
		header, offset, err := s.dataHeader(ctx)
		if err != nil {
			return nil, 0, err
		}
		if header == nil {
			break
		}
		if err := s.pass(ctx, header, f.rows); err != nil {
			return nil, 0, err
		}
		d.pages = append(d.pages, pagePlace{start: offset, end: s.window.Position(), rowEnd: s.row})
	}
	size := 24 * len(d.pages)
	if s.dict != nil {
		d.dict = keep(s.dict)
		size += d.dict.Size()
	}
	return d, size, nil
}

func (d *pageDirectory) pageOf(row int) int {
	return sort.Search(len(d.pages), func(i int) bool { return d.pages[i].rowEnd > row })
}

func (p *cachedPager) dictionary() *column.Vector { return p.directory.dict }
func (p *cachedPager) close()                     {}

func (p *cachedPager) seek(ctx context.Context, row int) (*page, error) {
	if err := p.list(ctx); err != nil {
		return nil, err
	}
	pages := p.directory.pages
	if p.at = p.directory.pageOf(row); p.at == len(pages) {
		return nil, p.file.src.Damaged(p.chunk.start, errShortColumn)
	}
	return p.load(ctx)
}

func (p *cachedPager) next(ctx context.Context) (*page, error) {
	if p.at+1 == len(p.directory.pages) {
		return nil, nil
	}
	p.at++
	return p.load(ctx)
}

var cachedPages = cache.NewKind[*page]("parquet page")

func (p *cachedPager) load(ctx context.Context) (*page, error) {
	key := p.key + strconv.Itoa(p.at)
	if !cachedPages.Has(p.file.env.Cache, key) {
		place := p.directory.pages[p.at]
		if err := memory.Need(ctx, p.chunk.decodingBytes(p.leaf, int64(float64(place.end-place.start)*p.chunk.inflation()))); err != nil {
			return nil, err
		}
	}
	return cachedPages.Load(ctx, p.file.env.Cache, key, func() (*page, int, error) {
		one := *p.chunk
		one.start, one.end = p.directory.pages[p.at].start, p.directory.pages[p.at].end
		s := p.file.stream(p.leaf, &one, int(one.end-one.start))
		s.dict = p.directory.dict
		defer func() {
			s.dict = nil // it belongs to the directory
			s.close()
		}()
		if p.at > 0 {
			s.row = p.directory.pages[p.at-1].rowEnd
		}
		decoded, err := s.next(ctx)
		if err == nil && s.row != p.directory.pages[p.at].rowEnd {
			err = p.file.src.Damaged(one.start, errors.New("a page has other rows than the offset index says"))
		}
		if err != nil {
			return nil, 0, err
		}
		kept, size := decoded.exact(s.dict)
		return kept, size, nil
	})
}
