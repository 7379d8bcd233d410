package orc

import (
	"context"
	"slices"
	"sort"
	"strconv"

	"github.com/lakeflight/lakeflight/internal/cache"
	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/priority"
	"github.com/lakeflight/lakeflight/internal/storage"
)

// Cursor reads rows of some fields, moving only forward. It is for one goroutine, and is of no use
// after an error.
type Cursor struct {
	source
	file   *File
	fields []fieldReader
	sparse bool
	stripe int
	// footer is that of the stripe, or nil until a stream is needed.
	footer       *stripeFooter
	ahead        *storage.Ahead
	dictionaries []*column.Vector
	numbers      *scratch
	offsets      []uint32
}

// fieldReader reads one top-level column. Its rows count from the start of the stripe.
type fieldReader struct {
	node *node
	// reader stands at row. It is nil until a stream is needed.
	reader *columnReader
	row    int
	// wide says that the column has had values too large to decode any but the wanted ones.
	wide bool
}

// Cursor returns a cursor on the given fields. A sparse one keeps the row groups it decodes in the cache.
func (f *File) Cursor(fields []int, sparse bool) plan.Cursor {
	c := &Cursor{source: source{compression: f.compression, src: f.src, readAhead: scanReadAhead}, file: f, sparse: sparse}
	if sparse {
		c.readAhead = sparseReadAhead
	}
	for _, field := range fields {
		c.fields = append(c.fields, fieldReader{node: f.root.children[field]})
	}
	return c
}

// Close recycles the cursor's buffers.
func (c *Cursor) Close() {
	c.leaveStripe()
	if c.numbers != nil {
		scratches.Put(c.numbers)
	}
	memory.Free(c.offsets)
	c.fields, c.numbers, c.offsets = nil, nil, nil
}

func (c *Cursor) leaveStripe() {
	for i := range c.fields {
		c.fields[i].close()
	}
	column.Free(c.dictionaries...)
	c.ahead.Close()
	c.footer, c.ahead, c.dictionaries = nil, nil, nil
}

func (f *fieldReader) close() {
	if f.reader != nil {
		f.reader.each((*columnReader).close)
	}
	f.reader, f.row = nil, 0
}

// Read appends the given rows to one vector for each field. They ascend, and follow those read before.
func (c *Cursor) Read(ctx context.Context, rows []uint32, dst []*column.Vector) error {
	c.ctx = ctx
	stripes := c.file.stripes
	for len(rows) > 0 && c.err == nil {
		at := sort.Search(len(stripes), func(i int) bool { return stripes[i].end > int(rows[0]) })
		if at == len(stripes) {
			return fault.New(fault.Internal, "row %d is past the end of %s", rows[0], c.src.Path)
		}
		if at != c.stripe {
			c.leaveStripe()
			c.stripe = at
		}
		n, _ := slices.BinarySearch(rows, uint32(stripes[at].end))
		for i := range c.fields {
			priority.Yield(ctx)
			if c.sparse && c.file.stride > 0 {
				c.readCached(&c.fields[i], rows[:n], dst[i])
			} else {
				c.readStreams(&c.fields[i], rows[:n], dst[i])
			}
		}
		rows = rows[n:]
	}
	return c.err
}

// readStreams decodes rows that lie close together as one stretch, and skips between stretches.
func (c *Cursor) readStreams(f *fieldReader, rows []uint32, dst *column.Vector) {
	const widestGap, longestStretch = 32, 1024
	for len(rows) > 0 && c.err == nil {
		// n counts the leading rows that are consecutive.
		n := sort.Search(len(rows), func(i int) bool { return int(rows[i]-rows[0]) > i })
		for !f.wide && n < len(rows) && rows[n]-rows[n-1] <= widestGap && rows[n]-rows[0] < longestStretch {
			n++
		}
		first, length := int(rows[0])-c.file.stripes[c.stripe].first, int(rows[n-1]-rows[0])+1
		if length == n {
			c.decode(f, first, n, dst)
		} else {
			stretch := column.New(dst.Type)
			if f.wide = !c.decodeBounded(f, first, length, stretch); f.wide {
				n = 0
			} else if c.err == nil {
				c.take(dst, stretch, rows[:n], int(rows[0]))
			}
			column.Free(stretch)
		}
		rows = rows[n:]
	}
}

// take appends rows of a vector that starts with the row first.
func (c *Cursor) take(dst, src *column.Vector, rows []uint32, first int) {
	c.offsets = memory.Resize(c.offsets, len(rows))
	for i, row := range rows {
		c.offsets[i] = row - uint32(first)
	}
	dst.Take(src, c.offsets)
}

var cachedRowGroups = cache.NewKind[*column.Vector]("orc row group")

// readCached takes rows from whole decoded row groups, since the next call will want their neighbours.
func (c *Cursor) readCached(f *fieldReader, rows []uint32, dst *column.Vector) {
	s, stride := &c.file.stripes[c.stripe], c.file.stride
	stayOpen, dictionaries := f.reader != nil, len(c.dictionaries)
	form := dst.Type.Fingerprint() + strconv.FormatBool(c.file.Proleptic) + strconv.FormatBool(c.file.Instants) +
		strconv.FormatBool(c.file.zoning.shiftedInstants) + string(c.file.zoning.assumed)
	for len(rows) > 0 && c.err == nil {
		first := (int(rows[0]) - s.first) / stride * stride
		end := min(first+stride, s.end-s.first)
		n, _ := slices.BinarySearch(rows, uint32(s.first+end))
		var group *column.Vector
		group, c.err = cachedRowGroups.Load(c.ctx, c.file.env.Cache, c.file.key(s.first+first, f.node.id)+" "+form, func() (*column.Vector, int, error) {
			values := column.New(dst.Type)
			defer column.Free(values)
			if !c.decodeBounded(f, first, end-first, values) {
				return nil, 0, c.err
			}
			return exact(values), values.Size(), c.err
		})
		if group != nil {
			c.take(dst, group, rows[:n], s.first+first)
		} else {
			c.readStreams(f, rows[:n], dst)
			stayOpen = true // as the next batch could only reach its rows through these
		}
		rows = rows[n:]
	}
	if !stayOpen {
		f.close()
		column.Free(c.dictionaries[dictionaries:]...)
		c.dictionaries = c.dictionaries[:dictionaries]
	}
}

// exact copies a vector into memory of just its size.
func exact(v *column.Vector) *column.Vector {
	kept := v.Exact()
	for _, child := range v.Children {
		kept.Children = append(kept.Children, exact(child))
	}
	return kept
}

// decode appends n rows of the stripe, from first on.
func (c *Cursor) decode(f *fieldReader, first, n int, dst *column.Vector) {
	if first < f.row {
		f.close()
	}
	if f.reader == nil {
		if c.open(f); c.err != nil {
			return
		}
	}
	if stride := c.file.stride; stride > 0 && first/stride*stride > f.row {
		c.seek(f, first/stride)
	}
	f.reader.skip(first - f.row)
	f.reader.read(dst, n, nil)
	f.row = first + n
}

// decodeBounded is decode for a stretch that includes unwanted rows. It gives up, and returns false, if they prove
// large.
func (c *Cursor) decodeBounded(f *fieldReader, first, n int, dst *column.Vector) bool {
	const largest = 4 << 20
	err := column.NewAllowance(largest).Fill([]*column.Vector{dst}, func() error {
		c.decode(f, first, n, dst)
		return nil
	})
	if err != nil {
		f.close()
	}
	return err == nil
}

func (c *Cursor) open(f *fieldReader) {
	if c.numbers == nil {
		c.numbers = scratches.Get().(*scratch)
	}
	if c.footer == nil {
		if c.footer, c.err = c.file.stripeFooter(c.ctx, c.stripe); c.err == nil && c.src.Remote() {
			c.expectStreams()
		}
	}
	if c.err == nil {
		f.reader = c.openColumn(f.node)
	}
}

// expectStreams asks an object store for all streams of the stripe at once. A sparse cursor leaves out
// the long ones, in which it will seek.
func (c *Cursor) expectStreams() {
	const longStream = 2 << 20
	var spans []storage.Span
	for _, f := range c.fields {
		for _, stored := range c.footer.columns[f.node.id:f.node.end] {
			for kind, s := range stored.streams {
				if !c.sparse || s.end-s.start <= longStream || kind == streamDictionary {
					spans = append(spans, storage.Span{Start: s.start, End: s.end})
				}
			}
		}
	}
	order := storage.SideBySide
	if c.sparse {
		order = storage.Repeatedly
	}
	c.ahead = c.src.Expect(c.ctx, order, spans...)
}

// seek moves to the start of a row group, unless the index of one of the field's columns does not
// have the places of exactly its streams.
func (c *Cursor) seek(f *fieldReader, group int) {
	var places [][]uint64
	f.reader.each(func(r *columnReader) {
		var entries []indexEntry
		if c.err == nil {
			entries, c.err = c.file.rowIndex(c.ctx, c.stripe, c.footer, r.id)
		}
		if entries != nil && len(entries[group].place) == r.places() {
			places = append(places, entries[group].place)
		}
	})
	if len(places) == f.node.end-f.node.id {
		f.reader.each(func(r *columnReader) { r.seek(places[r.id-f.node.id]) })
		f.row = group * c.file.stride
	}
}
