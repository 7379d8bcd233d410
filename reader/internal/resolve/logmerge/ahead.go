package logmerge

import (
	"context"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader/internal/partread"
)

// readyBlock is what a resolver is about to read of one block: a cursor, or deleted keys and their ordering values.
type readyBlock struct {
	cursor       *partread.Cursor
	keys, orders *column.Vector
}

func (b readyBlock) close() {
	b.cursor.Close()
	column.Free(b.keys, b.orders)
}

// prepare starts the requests to an object store for some blocks from this one on, if none have been.
func (res *resolver) prepare(ctx context.Context, first int) error {
	const together = 32
	if first%together != 0 || !res.Remote() {
		return nil
	}
	if res.ready == nil {
		res.ready = make([]readyBlock, len(res.blocks))
	}
	return work.Each(ctx, together, min(together, len(res.ready)-first), func(ctx context.Context, i int) (err error) {
		res.ready[first+i], err = res.take(ctx, first+i)
		if c := res.ready[first+i].cursor; c != nil {
			c.Expect(ctx)
		}
		return err
	})
}

// take hands over a block that prepare has made ready, or opens it now.
func (res *resolver) take(ctx context.Context, block int) (ready readyBlock, err error) {
	switch {
	case res.ready != nil && res.ready[block] != ready:
		ready, res.ready[block] = res.ready[block], ready
	case res.blocks[block].Deletes():
		if ready.keys, ready.orders, err = res.rules.ReadDeletes(ctx, &res.blocks[block]); err != nil {
			return readyBlock{}, err
		}
	default:
		ready.cursor, err = partread.OpenCursor(ctx, res.Reading, res.First+res.partOf[block], res.columns(block > 0 || !res.meetsBase()), false)
	}
	return ready, err
}

func (res *resolver) closeReady() {
	for _, ready := range res.ready {
		ready.close()
	}
	res.ready = nil
}
