package avro

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sort"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/cache"
	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
)

// FileCursor reads records of a container, moving only forward. It is for one goroutine.
type FileCursor struct {
	ahead   *storage.Ahead
	file    *File
	decoder *decoder
	sparse  bool
	window  *storage.Window
	// current holds the block at place. It is own, or belongs to the cache.
	place   blockPlace
	current *records
	own     records
}

// records is an inflated block, with the offset of each record and last that of its end.
type records struct {
	data    []byte
	offsets []int32
}

// Cursor returns a cursor on the given fields. A sparse one keeps the blocks it inflates in the cache.
func (f *File) Cursor(fields []int, sparse bool) plan.Cursor {
	ahead := readAhead
	if sparse {
		ahead = 0
	}
	return &FileCursor{file: f, decoder: f.schema.decoder(fields), sparse: sparse, window: f.src.Window(0, f.src.Length, ahead)}
}

// Close recycles the cursor's buffers.
func (c *FileCursor) Close() {
	c.window.Close()
	c.ahead.Close()
	memory.Free(c.own.data)
	memory.Free(c.own.offsets)
	c.own = records{}
}

// Read appends the given rows to one vector for each field. They ascend, and follow those read before.
func (c *FileCursor) Read(ctx context.Context, rows []uint32, dst []*column.Vector) error {
	if f := c.file; c.sparse && f.src.Remote() {
		defer expectUncached(ctx, f.env, cachedBlocks, f.src, rows, func(row int) (string, storage.Span, int) {
			at := min(f.blockOf(row), len(f.blocks)-1)
			b := f.blocks[at]
			return f.blockKey(at), storage.Span{Start: b.offset, End: min(b.offset+int64(b.size)+storage.WindowExtra, f.src.Length)}, b.end
		}).Close()
	}
	var group [64]span
	for len(rows) > 0 {
		if int(rows[0]) >= c.place.end {
			if err := c.enter(ctx, int(rows[0])); err != nil {
				return err
			}
		}
		n := 0
		for ; n < min(len(group), len(rows)) && int(rows[n]) < c.place.end; n++ {
			offsets := c.current.offsets[int(rows[n])-c.place.first:]
			group[n] = span{int(offsets[0]) + len(c.file.schema.prefix), int(offsets[1])}
		}
		if _, err := c.decoder.decode(c.current.data, group[:n], dst); err != nil {
			return c.file.src.Damaged(c.place.offset, err)
		}
		rows = rows[n:]
	}
	if slices.ContainsFunc(dst, hasNullKey) {
		return c.file.src.Damaged(c.place.offset, fault.New(fault.Unsupported, "a map with a null key is not supported"))
	}
	return nil
}

// hasNullKey matters where an array of pairs is read as a map.
func hasNullKey(v *column.Vector) bool {
	if v.Type.ID() == arrow.MAP && (v.Children[0].HasNulls() || v.Children[0].Children[0].HasNulls()) {
		return true
	}
	return slices.ContainsFunc(v.Children, hasNullKey)
}

func (f *File) blockOf(row int) int {
	return sort.Search(len(f.blocks), func(i int) bool { return f.blocks[i].end > row })
}

func (f *File) blockKey(at int) string { return f.src.ID() + "/" + strconv.Itoa(at) }

var cachedBlocks = cache.NewKind[*records]("avro block")

// enter moves to the block that holds a row.
func (c *FileCursor) enter(ctx context.Context, row int) (err error) {
	f := c.file
	at := f.blockOf(row)
	if at == len(f.blocks) {
		return fault.New(fault.Internal, "row %d is past the end of %s", row, f.src.Path)
	}
	if c.place, c.current = f.blocks[at], &c.own; !c.sparse {
		if c.ahead == nil {
			c.ahead = f.src.Expect(ctx, storage.InTurn, storage.Span{Start: c.place.offset, End: f.src.Length})
		}
		return c.load(ctx)
	}
	c.current, err = cachedBlocks.Load(ctx, f.env.Cache, f.blockKey(at), func() (*records, int, error) {
		if err := c.load(ctx); err != nil {
			return nil, 0, err
		}
		return &records{memory.Exact(c.own.data), memory.Exact(c.own.offsets)}, len(c.own.data) + 4*len(c.own.offsets), nil
	})
	return err
}

// load inflates the block at the cursor's place, and finds its records.
func (c *FileCursor) load(ctx context.Context) error {
	f, own, count := c.file, &c.own, c.place.end-c.place.first
	c.window.Skip(c.place.offset - c.window.Position())
	stored, err := c.window.Peek(ctx, c.place.size)
	if err != nil {
		return err
	}
	if own.data, err = f.inflate(f.env, "a block", own.data, stored[:c.place.size]); err != nil {
		return f.src.Damaged(c.place.offset, err)
	}
	in := Input{data: own.data}
	if count <= len(own.data) { // no record is empty
		own.offsets = memory.Resize(own.offsets, count+1)
		for i := 0; i < count && in.err == nil; i++ {
			own.offsets[i] = int32(in.at)
			if prefix := f.schema.prefix; prefix != nil && !bytes.Equal(in.Fixed(1), prefix) {
				in.fail(errors.New("a record is null"))
			}
			for j := range f.schema.steps {
				f.schema.steps[j].skip(&in)
			}
		}
		own.offsets[count] = int32(in.at)
	}
	if count > len(own.data) || in.err == nil && in.Left() > 0 {
		in.fail(errors.New("a block does not hold as many records as it says"))
	}
	return f.src.Damaged(c.place.offset, in.err)
}
