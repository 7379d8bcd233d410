package hfile

import (
	"context"
	"errors"
	"strconv"

	"github.com/lakeflight/lakeflight/internal/cache"
	"github.com/lakeflight/lakeflight/internal/storage"
)

// Cursor reads cells in the file's order. It is for one goroutine, and its first error ends it.
type Cursor struct {
	file *File
	src  *storage.Reader
	// id is the start of the cache keys of blocks, or "" if they are not to be kept.
	id string
	// path leads from the root to a data block. Its blocks serve the next search too, if they can.
	path []step
	// passed counts the cells that Next has given.
	passed int
	err    error
}

type step struct {
	*block
	offset int64
	at     int
}

// Scan returns a cursor before the first cell. It does not fill the cache.
func (f *File) Scan(src *storage.Reader) *Cursor {
	c := &Cursor{file: f, src: src, path: make([]step, f.levels+1)}
	c.path[0].block = f.root
	return c
}

// Next moves to the next cell, and reports whether there is one.
func (c *Cursor) Next(ctx context.Context) bool {
	var found bool
	switch {
	case c.err != nil:
	case c.passed > 0:
		found = c.advance(ctx, "")
	default:
		c.src.Expect(ctx, storage.InTurn, storage.Span{End: c.src.Length})
		found = c.descend(ctx, 0, firstEntry)
	}
	if found {
		c.passed++
	}
	if cells := c.file.cells; c.err == nil && cells > 0 && (c.passed > cells || !found && c.passed < cells) {
		c.err = c.src.Damaged(c.src.Length-trailerSize, errors.New("the HFile's trailer miscounts its cells"))
	}
	return found && c.err == nil
}

// Key returns the cell's key. It stays valid, and must not be changed.
func (c *Cursor) Key() []byte { s := c.last(); return s.key(s.at) }

// Value returns the cell's value. It stays valid, and must not be changed.
func (c *Cursor) Value() []byte { s := c.last(); return s.value(s.at) }

// Err returns the error that ended the cursor, or nil.
func (c *Cursor) Err() error { return c.err }

func (c *Cursor) last() *step { return &c.path[len(c.path)-1] }

func firstEntry(*block) int { return 0 }

// descend takes the chosen entry of the index block at a level, and so on down to a data block's first cell.
func (c *Cursor) descend(ctx context.Context, level int, choose func(*block) int) bool {
	if len(c.file.root.entries) == 0 {
		return false
	}
	for ; level < c.file.levels; level++ {
		c.path[level].at = choose(c.path[level].block)
		if !c.enter(ctx, level) {
			return false
		}
	}
	c.last().at = 0
	return true
}

// advance moves one cell on. It enters no block whose index key lacks the prefix.
func (c *Cursor) advance(ctx context.Context, prefix string) bool {
	level := c.file.levels
	for c.path[level].at+1 >= len(c.path[level].entries) {
		if level--; level < 0 {
			return false
		}
	}
	s, left := &c.path[level], c.last().offset
	if s.at++; level == c.file.levels {
		return true
	}
	if !hasPrefix(s.key(s.at), prefix) || !c.enter(ctx, level) || !c.descend(ctx, level+1, firstEntry) {
		return false
	}
	if c.last().offset <= left { // or a small index could lead through the same blocks for ever
		c.err = c.src.Damaged(left, errIndex)
	}
	return c.err == nil
}

var cachedBlocks = cache.NewKind[*block]("hfile block")

// enter loads the block that the current entry at a level points to.
func (c *Cursor) enter(ctx context.Context, level int) bool {
	at, below := c.path[level].child(c.path[level].at), &c.path[level+1]
	if below.block != nil && below.offset == at.offset {
		return true
	}
	magic, parse := innerMagic, parseIndex
	switch c.file.levels - level {
	case 1:
		magic, parse = dataMagic, parseCells
	case 2:
		magic = leafMagic
	}
	load := func() (*block, int, error) {
		data, err := c.file.readBlock(ctx, c.src, at, magic)
		if err != nil {
			return nil, 0, err
		}
		b, err := parse(data)
		if err != nil {
			return nil, 0, c.src.Damaged(at.offset, err)
		}
		return b, b.size(), nil
	}
	if below.offset = at.offset; c.id == "" {
		below.block, _, c.err = load()
	} else {
		below.block, c.err = cachedBlocks.Load(ctx, c.file.env.Cache, c.id+magic+strconv.FormatInt(at.offset, 10), load)
	}
	return c.err == nil
}

func hasPrefix(key []byte, prefix string) bool {
	return len(key) >= len(prefix) && string(key[:len(prefix)]) == prefix
}
