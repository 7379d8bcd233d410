package reader

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/reader/internal/partread"
	"github.com/lakeflight/lakeflight/reader/internal/resolve"
)

// Fetch returns the live rows that lie at ascending records of a part. It keeps the pages that hold them
// in the cache. It returns column.ErrOverdrawn if they do not fit in room.
func (r *Reader) Fetch(ctx context.Context, part int, rows []uint32, columns []string, room *column.Allowance) ([]*column.Vector, error) {
	if r.composes(part) {
		return r.fetchComposed(ctx, part, rows, columns, room)
	}
	c, err := partread.OpenCursor(ctx, r.reading, part, columns, true)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	return c.Fetch(ctx, rows, room)
}

func (r *Reader) composes(part int) bool {
	return r.snapshot.Splits[r.snapshot.Parts[part].Split].Composes()
}

func (r *Reader) fetchComposed(ctx context.Context, part int, rows []uint32, columns []string, room *column.Allowance) ([]*column.Vector, error) {
	parts := r.reading.PartsOf(r.snapshot.Parts[part].Split)
	resolution, err := resolve.Split(ctx, parts, 1)
	if err != nil {
		return nil, err
	}
	c := parts.Merger.(plan.Composer).Rows(parts, resolution.Composed.Select(part-parts.First, rows), columns, true)
	defer c.Close()
	numbers := make([]uint32, len(rows))
	column.Count(numbers, 0)
	return c.Read(ctx, numbers, room)
}

// wideRowBytes is the width from which a writer's usual page of 1,024 values is awkward to decode again.
const wideRowBytes = 16 << 10

// Fetcher fetches the same columns batch after batch. Where rows are wide, it keeps a part open from one batch
// to the next: their pages can be too large for the cache, and ORC can only reach a row through those before it.
// It is safe for concurrent use.
type Fetcher struct {
	reader *Reader

	mu sync.Mutex
	// kept is nil, or waits for the next batch until idle closes it.
	kept *partread.Cursor
	idle *time.Timer
}

// NewFetcher returns a fetcher, which must be closed.
func (r *Reader) NewFetcher() *Fetcher { return &Fetcher{reader: r} }

// Fetch is Reader.Fetch. The context must last until the fetcher is closed.
func (f *Fetcher) Fetch(ctx context.Context, part int, rows []uint32, columns []string, room *column.Allowance) ([]*column.Vector, error) {
	r := f.reader
	if r.composes(part) {
		return r.fetchComposed(ctx, part, rows, columns, room)
	}
	c := f.take(part)
	if c == nil {
		var err error
		if c, err = partread.OpenCursor(ctx, r.reading, part, columns, true); err != nil {
			return nil, err
		}
	}
	defer func() { c.Close() }()
	values, err := c.Fetch(ctx, rows, room)
	if errors.Is(err, column.ErrOverdrawn) || column.Size(values) >= wideRowBytes*len(rows) {
		c = f.swap(c)
	}
	return values, err
}

// take hands over the kept cursor, if it is on the part.
func (f *Fetcher) take(part int) (c *partread.Cursor) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.kept != nil && f.kept.Part.Part == &f.reader.snapshot.Parts[part] {
		c, f.kept = f.kept, nil
	}
	return c
}

// swap keeps a cursor, and returns the one that was kept. Either may be nil.
func (f *Fetcher) swap(c *partread.Cursor) *partread.Cursor {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.idle != nil {
		f.idle.Stop()
	}
	if c != nil {
		f.idle = time.AfterFunc(patience, f.Close) // so that a client that stops reading holds no page
	}
	c, f.kept = f.kept, c
	return c
}

// Close lets go of what is kept. The fetcher can be used again.
func (f *Fetcher) Close() { f.swap(nil).Close() }
