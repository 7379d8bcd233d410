package reader

import (
	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/sizing"
	"github.com/lakeflight/lakeflight/internal/work"
)

const (
	// batchBytes is the size that batches aim at: large enough to hide the cost of a message, and
	// small enough to be still in the processor's cache when it is sent.
	batchBytes = 2 << 20
	// firstBatchRows is small, as nothing is known yet of how wide the rows are.
	firstBatchRows = 256
)

func newSizer(env *work.Env) *sizing.Sizer { return sizing.New(env, batchBytes, firstBatchRows) }

func newClientSizer(env *work.Env) *sizing.Sizer {
	return sizing.NewForClient(env, batchBytes, firstBatchRows)
}

// batcher cuts a set of rows into batches of about batchBytes.
type batcher struct {
	sizes *sizing.Sizer
	rows  roaring.ManyIntIterable
	// pending is the end of buffer, which no batch has taken yet.
	buffer, pending []uint32
}

func newBatcher(sizes *sizing.Sizer, rows *roaring.Bitmap) *batcher {
	return &batcher{sizes: sizes, rows: rows.ManyIterator()}
}

// more reports whether any rows are left.
func (b *batcher) more() bool {
	if len(b.pending) == 0 {
		b.buffer = memory.Resize(b.buffer[:0], b.sizes.Rows())
		b.pending = b.buffer[:b.rows.NextMany(b.buffer)]
	}
	return len(b.pending) > 0
}

// next has build make the next batch, as Sizer.Next does, and returns its rows. They are valid until more is called.
func (b *batcher) next(build func(rows []uint32, room *column.Allowance) (bytes int, err error)) ([]uint32, error) {
	n, err := b.sizes.Next(len(b.pending), func(n int, room *column.Allowance) (int, error) { return build(b.pending[:n], room) })
	rows := b.pending[:n]
	b.pending = b.pending[n:]
	return rows, err
}

func (b *batcher) close() { memory.Free(b.buffer) }
