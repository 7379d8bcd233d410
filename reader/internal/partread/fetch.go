package partread

import (
	"context"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/plan"
)

// Fetch is Read on a sparse cursor, for a caller that has reserved no memory.
func (c *Cursor) Fetch(ctx context.Context, rows []uint32, room *column.Allowance) ([]*column.Vector, error) {
	ctx, tab := c.Part.Env.Budget.OpenTab(ctx, 0)
	defer tab.Close()
	if err := memory.Need(ctx, plan.FetchFootprint(c.Part.file, storedAt(c.origins))); err != nil {
		return nil, err
	}
	return c.Read(ctx, rows, room)
}

// Fetch returns a few ascending rows, and keeps the pages that hold them in the cache.
func (p *Part) Fetch(ctx context.Context, rows []uint32, columns []string, room *column.Allowance) ([]*column.Vector, error) {
	c := p.Cursor(columns, true)
	defer c.Close()
	return c.Fetch(ctx, rows, room)
}

// Fetching is a sparse cursor as a plan.RowCursor that reserves its own memory.
type Fetching struct{ *Cursor }

// Read is Cursor.Fetch.
func (f Fetching) Read(ctx context.Context, rows []uint32, room *column.Allowance) ([]*column.Vector, error) {
	return f.Fetch(ctx, rows, room)
}
