package diskcopy

import (
	"context"
	"errors"
	"slices"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/diskcache"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/priority"
)

// rowCursor fetches rows from copies in which each costs one small read, and no decompression.
type rowCursor struct {
	original
	part diskcache.Key
	ids  []uint64
	// shelf is nil until the first read. uses holds those of its shapes that have all the fields.
	shelf *shelf
	uses  []use
}

// use is a shape as one cursor reads it.
type use struct {
	*shape
	// places holds where each of the cursor's fields lies in a row, and targets the vectors of a row's values.
	places  []int
	targets []*column.Vector
}

func newRowCursor(o original) *rowCursor {
	c := &rowCursor{original: o, part: o.key("rows"), ids: make([]uint64, len(o.fields))}
	for i, field := range o.fields {
		c.ids[i] = fieldID(o.file, field)
	}
	return c
}

// CanGoBack reports whether Read also takes rows that it has passed.
func (c *rowCursor) CanGoBack() bool {
	stored, ok := c.stored.(interface{ CanGoBack() bool })
	return c.stored == nil || ok && stored.CanGoBack()
}

func (c *rowCursor) adopt(s *shelf) {
	c.shelf, c.uses = s, nil
	for _, shape := range s.shapes {
		if places := shape.placesOf(c.ids); places != nil {
			c.uses = append(c.uses, use{shape, places, make([]*column.Vector, len(shape.fields))})
		}
	}
}

func (c *rowCursor) holding(row uint32) (*use, *rowCopy) {
	for i := range c.uses {
		if held := c.uses[i].holding(row); held != nil {
			return &c.uses[i], held
		}
	}
	return nil, nil
}

// Read implements plan.Cursor.
func (c *rowCursor) Read(ctx context.Context, rows []uint32, dst []*column.Vector) error {
	env := c.in.Env
	if c.shelf == nil {
		if known, ok := cachedShelves.Peek(env.Cache, shelfKey(c.part)); ok {
			c.adopt(known)
		}
	}
	// What memory remembers is enough while it has every row. Otherwise a copy may have come since.
	listed := slices.ContainsFunc(rows, func(row uint32) bool { _, held := c.holding(row); return held == nil })
	if listed {
		c.adopt(listShelf(env, c.part, c.shelf))
	}
	before := dst[0].Len
	var missed []uint32
	for rest := rows; len(rest) > 0; {
		n, read := 1, 0
		if u, held := c.holding(rest[0]); held != nil {
			n, _ = slices.BinarySearch(rest, held.end)
			var err error
			if read, err = c.readCopy(u, held, rest[:n], dst); err != nil {
				return err
			} else if read < n && !listed { // it was evicted or damaged
				defer listShelf(env, c.part, c.shelf)
				listed = true
			}
		}
		missed, rest = append(missed, rest[read:n]...), rest[n:]
	}
	if len(missed) == 0 {
		return nil
	}
	if err := c.cursor().Read(ctx, missed, dst); err != nil {
		return err
	}
	c.offer(missed, int64(column.Size(dst)/dst[0].Len))
	if len(missed) < len(rows) {
		interleave(dst, before, rows, missed)
	}
	return nil
}

// rowsPerBlock makes blocks of about 2 KiB in a copy of the usual size.
func rowsPerBlock(s stretch) int {
	const mostBlocks = 1000 // whose directory is one read of 4 KiB
	return (s.len() + mostBlocks - 1) / mostBlocks
}

// readCopy appends rows until the copy fails, and returns how many.
func (c *rowCursor) readCopy(u *use, from *rowCopy, rows []uint32, dst []*column.Vector) (read int, err error) {
	entry := c.in.Env.Disk.Open(diskcache.Key{Source: c.part.Source, Name: from.name})
	if entry == nil {
		return 0, nil
	}
	defer entry.Close()
	for i, place := range u.places {
		u.targets[place] = dst[i]
	}
	perBlock, skipped := rowsPerBlock(from.stretch), make([]*column.Vector, len(u.targets))
	var packed []byte
	next, blockEnd := 0, 0
	for i, row := range rows {
		wanted := int(row - from.first)
		if wanted >= blockEnd {
			var ok bool
			if packed, ok = entry.Block(1 + wanted/perBlock); !ok {
				return i, nil
			}
			next = wanted - wanted%perBlock
			blockEnd = next + perBlock
		}
		for ; next < wanted && err == nil; next++ {
			packed, err = column.Unpack(packed, skipped)
		}
		if err == nil {
			packed, err = column.Unpack(packed, u.targets)
		}
		if next++; err != nil {
			return i, fault.New(fault.Internal, "the disk cache's entry %s passes its checksum, yet: %w", from.name, err)
		}
	}
	return len(rows), nil
}

// interleave puts rows in order, of which the vectors have first those that were not missed and then the others.
func interleave(dst []*column.Vector, before int, rows, missed []uint32) {
	order := make([]uint32, before, before+len(rows))
	column.Count(order, 0)
	nextHit, nextMissed := uint32(before), uint32(before+len(rows)-len(missed))
	for _, row := range rows {
		if len(missed) > 0 && missed[0] == row {
			order, nextMissed, missed = append(order, nextMissed), nextMissed+1, missed[1:]
		} else {
			order, nextHit = append(order, nextHit), nextHit+1
		}
	}
	for _, v := range dst {
		unordered := *v
		*v = *unordered.Taken(order)
		column.Free(&unordered)
	}
}

// offer asks for copies of the stretches around some rows, of which seen is the mean size.
func (c *rowCursor) offer(rows []uint32, seen int64) {
	// Going by the file makes every call choose the same stretches, unless the rows show that to be far off.
	const farOff = 4
	width := c.in.Part.Length*int64(len(c.fields))/int64(len(c.file.Fields()))/int64(c.file.Rows()) + int64(len(c.fields))
	if seen > farOff*width || width > farOff*seen {
		width = seen
	}
	maker, size := rowCopier{c.copier(c.fields), c.part, c.ids, c.file.Rows(), diskcache.FromDisk}, rowsIn(entryBytes*3/2, width)
	if c.in.Remote() {
		maker.lane = diskcache.FromStore
	}
	// Wide values can lie in a page of a hundred copies. If it is too large to stay cached, each would decode it again.
	const wideRow = 16 << 10
	if width >= wideRow {
		maker.mostDecoding = c.in.Env.Budget.Size()
	}
	var done uint32
	for _, row := range rows {
		if row >= done {
			done = maker.offer(row, size).end
		}
	}
}

// rowCopier makes copies of one shape.
type rowCopier struct {
	copier
	part diskcache.Key
	ids  []uint64
	rows int
	lane diskcache.Lane
}

func (c rowCopier) offer(row, size uint32) stretch {
	s := around(row, size, c.rows)
	key := diskcache.Key{Source: c.part.Source, Name: c.part.Name + copyName(shapeName(c.ids), s)}
	c.reading.Env.Disk.Offer(diskcache.Job{Key: key, Lane: c.lane, Make: func(ctx context.Context, b *diskcache.Writer) error {
		// A sparse cursor finds in the cache the pages that the call which missed this copy has just read.
		err := c.open(ctx, true, func(ctx context.Context, part openCopier) error {
			return part.read(ctx, s, func(values []*column.Vector) { c.pack(ctx, b, s, values) })
		})
		overdrawn := errors.Is(err, column.ErrOverdrawn)
		if overdrawn && size > 1 {
			c.offer(row, max(size/16, 1))
		}
		if overdrawn || errors.Is(err, memory.ErrPastLimit) {
			return nil
		}
		return err
	}})
	return s
}

func (c rowCopier) pack(ctx context.Context, b *diskcache.Writer, s stretch, values []*column.Vector) {
	b.Add(memory.Cast[byte](c.ids))
	var block []byte
	for first, perBlock := 0, rowsPerBlock(s); first < s.len(); first += perBlock {
		block = block[:0]
		for row := first; row < min(first+perBlock, s.len()); row++ {
			block = column.Pack(block, values, row)
		}
		b.Add(block)
		priority.Yield(ctx)
	}
}
