package partread

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/priority"
	"github.com/lakeflight/lakeflight/internal/sizing"
	"github.com/lakeflight/lakeflight/internal/work"
)

const (
	// BatchBytes is the size that batches aim at: large enough to hide the cost of a message, and
	// small enough to be still in the processor's cache when it is sent.
	BatchBytes = 2 << 20
	// firstBatchRows is small, as nothing is known yet of how wide the rows are.
	firstBatchRows = 256
	// yieldingRows take a merge or a build a fraction of a millisecond.
	yieldingRows = 4096
)

// NewSizer sizes batches that stay in the process.
func NewSizer(env *work.Env) *sizing.Sizer { return sizing.New(env, BatchBytes, firstBatchRows) }

// NewClientSizer sizes batches that are sent to a client.
func NewClientSizer(env *work.Env) *sizing.Sizer {
	return sizing.NewForClient(env, BatchBytes, firstBatchRows)
}

// Batcher cuts a set of rows into batches of about BatchBytes.
type Batcher struct {
	sizes *sizing.Sizer
	// rows is nil for a list, all of which is pending from the start.
	rows roaring.ManyIntIterable
	// pending is the end of buffer, which no batch has taken yet.
	buffer, pending []uint32
	// yielding keeps batches to yieldingRows.
	yielding bool
}

// NewBatcher returns a batcher of a bitmap's rows, which must be closed.
func NewBatcher(sizes *sizing.Sizer, rows *roaring.Bitmap) *Batcher {
	return &Batcher{sizes: sizes, rows: rows.ManyIterator()}
}

// NewListBatcher returns a batcher whose batches are consecutive slices of rows.
func NewListBatcher(sizes *sizing.Sizer, rows []uint32) *Batcher {
	return &Batcher{sizes: sizes, pending: rows}
}

// More reports whether any rows are left.
func (b *Batcher) More() bool {
	if len(b.pending) == 0 && b.rows != nil {
		b.buffer = memory.Resize(b.buffer[:0], b.sizes.Rows())
		b.pending = b.buffer[:b.rows.NextMany(b.buffer)]
	}
	return len(b.pending) > 0
}

// pace makes batches short while the work has to yield between them.
func (b *Batcher) pace(ctx context.Context) { b.yielding = priority.Yielding(ctx) }

// Next has build make the next batch, as Sizer.Next does, and returns its rows. They are valid until More is called.
func (b *Batcher) Next(build func(rows []uint32, room *column.Allowance) (bytes int, err error)) ([]uint32, error) {
	left := len(b.pending)
	if b.yielding {
		left = min(left, yieldingRows)
	}
	n, err := b.sizes.Next(left, func(n int, room *column.Allowance) (int, error) { return build(b.pending[:n], room) })
	rows := b.pending[:n]
	b.pending = b.pending[n:]
	return rows, err
}

// Close recycles the batcher's buffer.
func (b *Batcher) Close() { memory.Free(b.buffer) }
