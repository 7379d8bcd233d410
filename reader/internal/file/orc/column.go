package orc

import (
	"bytes"
	"errors"
	"math"
	"sync"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/memory"
)

// blockValues is how many values are decoded at a time. They stay in the processor's cache between
// passes, and a count that the streams do not bear out fails before much is allocated.
const blockValues = 4096

// decoder reads the values that are not null of a scalar column, at most blockValues at a time.
type decoder interface {
	read(dst *column.Vector, n int)
	skip(n int)
}

// seeker is a stream that can move to a position from the row index. places is how many numbers a position has.
type seeker interface {
	places() int
	seek(place []uint64)
	close()
}

// columnReader reads a column at any depth, within one stripe.
type columnReader struct {
	*node
	*source
	// present is nil if the column has no nulls but those of the struct around it.
	present *flags
	// A scalar has values, a list or a map has lengths, and a struct has neither.
	values  decoder
	lengths *runs[int64]
	members []*columnReader
	// streams are in the order of their places in the row index.
	streams []seeker
	valid   []byte
	// numbers is room for a block of integers on their way to becoming values.
	numbers *scratch
}

// scratch is shared by the readers of a cursor, none of which keeps anything in it between calls.
type scratch [2 * blockValues]int64

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// read appends n values. If the column is in a struct with nulls, outer holds their validity.
func (c *columnReader) read(dst *column.Vector, n int, outer []byte) {
	for ; n > 0 && c.err == nil; n -= blockValues {
		size := min(n, blockValues) // outer never spans blocks
		valid, stored := c.validity(size, outer)
		switch {
		case c.values != nil:
			c.values.read(dst, stored)
		case c.lengths != nil:
			c.readLists(dst, stored)
		default:
			for i, member := range c.members {
				member.read(dst.Children[i], size, valid)
			}
			dst.Len += size
		}
		if stored < size && c.err == nil {
			spreadLast(dst, stored, valid)
			copy(dst.LastValid(size), valid)
		}
	}
}

// validity returns the flags of the next n values, or nil if none is null, and how many are not.
func (c *columnReader) validity(n int, outer []byte) (valid []byte, stored int) {
	if stored = n; outer != nil {
		stored = ones(outer)
	}
	if c.present == nil {
		return outer, stored
	}
	c.valid = memory.Resize(c.valid, n)
	c.present.read(c.valid[:stored])
	if outer != nil {
		spread(c.valid, stored, outer)
	}
	if stored = ones(c.valid); stored == n {
		return nil, n
	}
	return c.valid, stored
}

func ones(flags []byte) int { return bytes.Count(flags, []byte{1}) }

func (c *columnReader) readLists(dst *column.Vector, n int) {
	added := appendLengths(dst, c.lengths, c.numbers[:n])
	elements := dst.Children[0]
	if c.kind == kindList {
		c.members[0].read(elements, added, nil)
		return
	}
	keys := elements.Children[0]
	known := len(keys.Valid)
	c.members[0].read(keys, added, nil)
	c.members[1].read(elements.Children[1], added, nil)
	if elements.Len += added; len(keys.Valid) > known {
		c.lengths.damaged(errNullKey)
	}
}

// readLengths fills dst, and returns their sum.
func readLengths(lengths *runs[int64], dst []int64) int {
	lengths.read(dst)
	var sum, all int64
	for _, length := range dst {
		sum, all = sum+length, all|length
	}
	if uint64(all) > math.MaxInt32 {
		lengths.damaged(errors.New("impossible length"))
	}
	if lengths.err != nil {
		return 0
	}
	return int(sum)
}

// appendLengths adds as many strings or lists as room has numbers, and returns how many bytes or
// elements the caller must add.
func appendLengths(dst *column.Vector, lengths *runs[int64], room []int64) int {
	added, end := readLengths(lengths, room), dst.Offsets[dst.Len]
	if dst.Spend(4 * len(room)); added > math.MaxInt32-int(end) {
		dst.Spend(added) // so that a batch that can be cut, is
		lengths.damaged(errLongBatch)
		return 0
	}
	dst.Offsets = memory.Resize(dst.Offsets, dst.Len+1+len(room))
	ends := dst.Offsets[dst.Len+1:][:len(room)]
	for i, length := range room {
		end += int32(length)
		ends[i] = end
	}
	dst.Len += len(room)
	return added
}

// skip passes n values, of which none lies in a struct that is null.
func (c *columnReader) skip(n int) {
	for ; n > 0 && c.err == nil; n -= blockValues {
		_, stored := c.validity(min(n, blockValues), nil)
		if c.values != nil {
			c.values.skip(stored)
		} else if c.lengths != nil {
			stored = readLengths(c.lengths, c.numbers[:stored])
		}
		for _, member := range c.members {
			member.skip(stored)
		}
	}
}

// each visits the column and those within it.
func (c *columnReader) each(visit func(*columnReader)) {
	visit(c)
	for _, member := range c.members {
		member.each(visit)
	}
}

func (c *columnReader) places() (n int) {
	for _, s := range c.streams {
		n += s.places()
	}
	return n
}

func (c *columnReader) seek(place []uint64) {
	for _, s := range c.streams {
		s.seek(place)
		place = place[s.places():]
	}
}

func (c *columnReader) close() {
	for _, s := range c.streams {
		s.close()
	}
	memory.Free(c.valid)
}

// spreadLast moves the last n values of a vector to the places where valid is 1. A struct's members
// are in place already.
func spreadLast(v *column.Vector, n int, valid []byte) {
	if v.Width == 0 && v.Offsets == nil {
		return
	}
	first := v.Len - n
	if v.Len = first + len(valid); v.Offsets != nil {
		v.Offsets = memory.Resize(v.Offsets, v.Len+1)
		offsets := v.Offsets[first:]
		for i := len(valid); i > n; i-- {
			offsets[i] = offsets[n]
			n -= int(valid[i-1])
		}
		return
	}
	v.Grow((len(valid) - n) * v.Width)
	switch v.Width {
	case 1:
		spread(v.Data[first:], n, valid)
	case 2:
		spread(column.Values[uint16](v)[first:], n, valid)
	case 4:
		spread(column.Values[uint32](v)[first:], n, valid)
	case 8:
		spread(column.Values[uint64](v)[first:], n, valid)
	default:
		column.Spread(column.Values[[2]uint64](v)[first:], n, valid, [2]uint64{})
	}
}

// spread is column.Spread without a branch, which scattered nulls would mispredict.
func spread[T uint8 | uint16 | uint32 | uint64](values []T, n int, valid []byte) {
	values = values[:len(valid)]
	for i := len(valid) - 1; i >= n; i-- {
		n -= int(valid[i])
		values[i] = values[n] & -T(valid[i])
	}
}
