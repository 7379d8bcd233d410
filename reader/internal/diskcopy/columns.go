package diskcopy

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/diskcache"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/priority"
)

// columnCursor scans a log block through copies by columns. Each holds a stretch of records, with a block for
// the image of each of the log block's fields.
type columnCursor struct {
	original
	columnKeys
	// current is the stretch that the cursor is in.
	current stretch
	// views is nil if that has no copy. Otherwise it has a vector for each field, which lies in one of images.
	views  []*column.Vector
	images [][]byte
	places []uint32
}

// columnKeys names the copies of one log block, whose stretches have size rows.
type columnKeys struct {
	part diskcache.Key
	size uint32
}

func (k columnKeys) stretchKey(s stretch) diskcache.Key {
	return diskcache.Key{Source: k.part.Source, Name: k.part.Name + strconv.Itoa(int(s.first))}
}

func (k columnKeys) offsetsKey() diskcache.Key {
	return diskcache.Key{Source: k.part.Source, Name: k.part.Name + "offsets"}
}

func newColumnCursor(o original) *columnCursor {
	width := o.in.Part.Length / int64(max(o.file.Rows(), 1))
	return &columnCursor{original: o, columnKeys: columnKeys{o.key("columns"), rowsIn(2*entryBytes, width)}, images: make([][]byte, len(o.fields))}
}

// Close implements plan.Cursor.
func (c *columnCursor) Close() {
	c.original.Close()
	for _, image := range c.images {
		memory.Free(image)
	}
	memory.Free(c.places)
	c.images, c.places = nil, nil
}

// Expect starts the requests for reading the block, unless it has a copy.
func (c *columnCursor) Expect(ctx context.Context) {
	if !c.in.Remote() || c.in.Env.Disk.Has(c.stretchKey(stretch{})) {
		return
	}
	if stored, ok := c.cursor().(interface{ Expect(context.Context) }); ok {
		stored.Expect(ctx)
	}
}

// RecordOffsets implements plan.OffsetRecorder. Only the block's own cursor can find them, so they are kept too.
func (c *columnCursor) RecordOffsets() (offsets []byte) {
	if recorder, ok := c.stored.(plan.OffsetRecorder); ok {
		offsets = recorder.RecordOffsets()
	}
	if offsets == nil {
		c.in.Env.Disk.Get(c.offsetsKey(), func(kept []byte) { offsets = slices.Clone(kept) })
	}
	return offsets
}

// Read implements plan.Cursor.
func (c *columnCursor) Read(ctx context.Context, rows []uint32, dst []*column.Vector) error {
	for len(rows) > 0 {
		if rows[0] >= c.current.end {
			c.enter(around(rows[0], c.size, c.file.Rows()))
		}
		n, _ := slices.BinarySearch(rows, c.current.end)
		if c.views == nil || n == 0 {
			n = cmp.Or(n, len(rows)) // the decoder says what is wrong with rows past the end
			if err := c.cursor().Read(ctx, rows[:n], dst); err != nil {
				return err
			}
		} else {
			c.take(rows[:n], dst)
		}
		rows = rows[n:]
	}
	return nil
}

func (c *columnCursor) take(rows []uint32, dst []*column.Vector) {
	first, last := int(rows[0]-c.current.first), int(rows[len(rows)-1]-c.current.first)
	c.places = memory.Resize(c.places[:0], len(rows))
	for i, row := range rows {
		c.places[i] = row - c.current.first
	}
	for i, view := range c.views {
		if last-first == len(rows)-1 {
			dst[i].AppendRange(view, first, last+1)
		} else {
			dst[i].Take(view, c.places)
		}
	}
}

func (c *columnCursor) enter(s stretch) {
	if c.current, c.views = s, c.load(s); c.views == nil {
		c.offer()
	}
}

func (c *columnCursor) load(s stretch) []*column.Vector {
	entry := c.in.Env.Disk.Open(c.stretchKey(s))
	if entry == nil {
		return nil
	}
	defer entry.Close()
	views := make([]*column.Vector, len(c.fields))
	for i, field := range c.fields {
		image, ok := entry.Block(field)
		if !ok {
			return nil
		}
		c.images[i] = entry.Detach(c.images[i])
		if views[i] = column.View(c.file.Fields()[field].Type, image); views[i] == nil || views[i].Len != s.len() {
			return nil
		}
	}
	return views
}

// offer asks for copies of all the block's stretches in one job, since its records can only be decoded in turn.
func (c *columnCursor) offer() {
	all := make([]int, len(c.file.Fields()))
	for i := range all {
		all[i] = i
	}
	maker := columnCopier{c.copier(all), c.columnKeys}
	c.in.Env.Disk.Offer(diskcache.Job{Key: c.part, Lane: diskcache.AfterScan, Make: maker.copyAll})
}

type columnCopier struct {
	copier
	columnKeys
}

func (c columnCopier) copyAll(ctx context.Context, w *diskcache.Writer) error {
	env := c.reading.Env
	awaitLull(ctx, env.Budget)
	err := c.open(ctx, false, func(ctx context.Context, block openCopier) error {
		var image []byte
		for first, rows := 0, block.file.Rows(); first < rows; first += int(c.size) {
			s := around(uint32(first), c.size, rows)
			if env.Disk.Has(c.stretchKey(s)) {
				continue
			}
			err := block.read(ctx, s, func(values []*column.Vector) {
				for _, v := range values {
					image = v.AppendImage(image[:0])
					w.Add(image)
					priority.Yield(ctx)
				}
			})
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return err
			} else if err := w.Commit(c.stretchKey(s)); err != nil {
				return err
			}
		}
		if recorder, ok := block.cursor.(plan.OffsetRecorder); ok && recorder.RecordOffsets() != nil {
			w.Add(recorder.RecordOffsets())
			return w.Commit(c.offsetsKey())
		}
		return nil
	})
	if errors.Is(err, column.ErrOverdrawn) { // the rest of the block is read as it is stored
		return nil
	}
	return err
}

// awaitLull lets the scan that missed a copy finish first, but does not wait long on a server that is always busy.
func awaitLull(ctx context.Context, budget *memory.Budget) {
	const every, atMost = 20 * time.Millisecond, 2 * time.Second
	for began := time.Now(); budget.Used() > 0 && ctx.Err() == nil && time.Since(began) < atMost; {
		time.Sleep(every)
	}
}
