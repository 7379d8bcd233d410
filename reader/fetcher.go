package reader

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/lakeflight/lakeflight/internal/column"
)

// wideRowBytes is the width from which a writer's usual page of 1,024 values is awkward to decode again.
const wideRowBytes = 16 << 10

// Fetcher fetches the same columns batch after batch. Where rows are wide, it keeps a part open from one batch
// to the next: their pages can be too large for the cache, and ORC can only reach a row through those before it.
// It is safe for concurrent use.
type Fetcher struct {
	reader *Reader

	mu sync.Mutex
	// kept is nil, or waits for the next batch until idle closes it.
	kept *cursor
	idle *time.Timer
}

// NewFetcher returns a fetcher, which must be closed.
func (r *Reader) NewFetcher() *Fetcher { return &Fetcher{reader: r} }

// Fetch is Reader.Fetch. The context must last until the fetcher is closed.
func (f *Fetcher) Fetch(ctx context.Context, part int, rows []uint32, columns []string, room *column.Allowance) ([]*column.Vector, error) {
	r := f.reader
	if r.snapshot.Splits[r.snapshot.Parts[part].Split].Composes {
		return r.Fetch(ctx, part, rows, columns, room)
	}
	c := f.take(part)
	if c == nil {
		p, err := r.open(ctx, part)
		if err != nil {
			return nil, err
		}
		c = p.cursor(columns, true)
	}
	defer func() { closeWithPart(c) }()
	values, err := c.fetch(ctx, rows, room)
	if errors.Is(err, column.ErrOverdrawn) || column.Size(values) >= wideRowBytes*len(rows) {
		c = f.swap(c)
	}
	return values, err
}

// take hands over the kept cursor, if it is on the part.
func (f *Fetcher) take(part int) (c *cursor) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.kept != nil && f.kept.part.part == &f.reader.snapshot.Parts[part] {
		c, f.kept = f.kept, nil
	}
	return c
}

// swap keeps a cursor, and returns the one that was kept. Either may be nil.
func (f *Fetcher) swap(c *cursor) *cursor {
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
func (f *Fetcher) Close() { closeWithPart(f.swap(nil)) }

func closeWithPart(c *cursor) {
	if c != nil {
		c.close()
		c.part.close()
	}
}
