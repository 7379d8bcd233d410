package parquet

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/priority"
	"github.com/lakeflight/lakeflight/internal/storage"
)

// Cursor reads rows of some fields, moving only forward. It is for one goroutine, and is of no use
// after an error.
type Cursor struct {
	file    *File
	roots   []*node
	readers map[*leaf]*leafReader
	sparse  bool
	group   int
	// kept counts towards freelyKept.
	kept int64
	// ahead has the requests for the row groups before expected.
	ahead    *storage.Ahead
	expected int
}

// Cursor returns a cursor on the given fields. A sparse one keeps the pages it decodes in the cache.
func (f *File) Cursor(fields []int, sparse bool) plan.Cursor {
	c := &Cursor{file: f, readers: map[*leaf]*leafReader{}, sparse: sparse, group: -1}
	for _, field := range fields {
		root := f.roots[field]
		c.roots = append(c.roots, root)
		root.eachLeaf(func(l *leaf) { c.readers[l] = &leafReader{leaf: l, nested: root.leaf == nil} })
	}
	return c
}

// Close recycles the cursor's buffers.
func (c *Cursor) Close() {
	for _, r := range c.readers {
		c.forget(r)
		r.close()
	}
	c.ahead.Close()
	c.readers = nil
}

// CanGoBack reports whether Read also takes rows that it has passed, even after it was stopped by an allowance.
func (c *Cursor) CanGoBack() bool { return c.sparse }

// Read appends the given rows to one vector for each field. They ascend, and follow those read before.
func (c *Cursor) Read(ctx context.Context, rows []uint32, dst []*column.Vector) error {
	for len(rows) > 0 {
		if err := c.enter(ctx, int(rows[0])); err != nil {
			return err
		}
		n, _ := slices.BinarySearch(rows, uint32(c.file.groups[c.group].end))
		if err := c.readGroup(ctx, rows[:n], dst); err != nil {
			return err
		}
		rows = rows[n:]
	}
	return nil
}

func (c *Cursor) readGroup(ctx context.Context, rows []uint32, dst []*column.Vector) error {
	ahead, err := c.expectPages(ctx, rows)
	if err != nil {
		return err
	}
	defer ahead.Close()
	for i, root := range c.roots {
		priority.Yield(ctx)
		want := dst[i].Len + len(rows)
		if _, err := c.assemble(ctx, root, dst[i], rows); err != nil {
			return err
		}
		if dst[i].Len != want {
			return c.file.src.Damaged(c.file.groups[c.group].chunks[0].start, errLevels)
		}
	}
	return nil
}

// enter moves to the row group that holds a row.
func (c *Cursor) enter(ctx context.Context, row int) error {
	from := c.group
	if from > 0 && row < c.file.groups[from].first {
		c.group, c.expected = -1, 0
	}
	for c.group < 0 || row >= c.file.groups[c.group].end {
		if c.group++; c.group == len(c.file.groups) {
			return fault.New(fault.Internal, "row %d is past the end of %s", row, c.file.src.Path)
		}
	}
	if c.group == from {
		return nil
	}
	c.expectGroup(ctx)
	for l, r := range c.readers {
		chunk := &c.file.groups[c.group].chunks[l.index]
		if !c.sparse {
			stream := c.file.stream(l, chunk, scanReadAhead)
			c.file.twins.join(&stream.decoder, chunk)
			r.use(stream)
			continue
		}
		c.forget(r)
		r.use(&cachedPager{file: c.file, leaf: l, chunk: chunk, key: c.file.pagesKey(l, chunk)})
	}
	return nil
}

var errLevels = errors.New("the columns of a nested field disagree")

// assemble appends rows of n to dst. It returns a leaf under n, whose levels place n's values.
func (c *Cursor) assemble(ctx context.Context, n *node, dst *column.Vector, rows []uint32) (first *leafReader, err error) {
	group := &c.file.groups[c.group]
	if n.leaf != nil {
		first = c.readers[n.leaf]
		return first, c.readLeaf(ctx, first, dst, rows)
	}
	for i, child := range n.children {
		r, err := c.assemble(ctx, child, dst.Children[i], rows)
		if err != nil {
			return nil, err
		}
		if i == 0 {
			first = r
		}
	}
	children := n.appendValues(dst, first.def, first.rep)
	place := group.chunks[first.leaf.index].start
	for _, child := range dst.Children {
		if child.Len != children {
			return nil, c.file.src.Damaged(place, errLevels)
		}
	}
	if dst.Type.ID() == arrow.MAP && dst.Children[0].Children[0].HasNulls() {
		return nil, c.file.src.Damaged(place, errors.New("a map has a null key"))
	}
	return first, nil
}

// appendValues adds the structs, lists or maps that the levels describe, and returns the length that
// their children must have, or -1 if the levels add to a list that they also call empty or null.
func (n *node) appendValues(dst *column.Vector, defs, reps []byte) int {
	added, nulls := 0, 0
	for i, def := range defs {
		if n.starts(def, reps[i]) {
			added++
			nulls += int(1 - atLeast(def, n.validDef))
		}
	}
	children := dst.Len + added
	if dst.Offsets == nil {
		dst.Len += added
	} else {
		children = int(dst.Offsets[dst.Len])
		element, open := n.children[0].levels, false
		for i, def := range defs {
			isElement := element.starts(def, reps[i])
			if n.starts(def, reps[i]) {
				dst.EndValue(children)
				open = isElement
			}
			if isElement {
				if !open {
					return -1
				}
				children++
				dst.Offsets[dst.Len] = int32(children)
			}
		}
	}
	if nulls > 0 {
		valid := dst.LastValid(added)[:0]
		for i, def := range defs {
			if n.starts(def, reps[i]) {
				valid = append(valid, atLeast(def, n.validDef))
			}
		}
	}
	return children
}
