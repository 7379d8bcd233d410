package resolve

import (
	"context"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/priority"
	"github.com/lakeflight/lakeflight/internal/sizing"
	"github.com/lakeflight/lakeflight/reader/internal/partread"
)

// Streamer is a plan.Merger that can hand over live rows as it finds them. The first read of a split then
// decodes its keys once, not twice.
type Streamer interface {
	// SerialBytes returns the most stored bytes that one goroutine would have to decode, and whether streaming
	// these columns pays at all.
	SerialBytes(parts plan.Parts, columns []string) (bytes int64, pays bool)
	// Stream is Resolve with a sink. It returns nil if memory is too short for that, and may send only some rows.
	Stream(ctx context.Context, parts plan.Parts, sink LiveSink) (*plan.Resolution, error)
}

// LiveSink takes the rows that a Streamer finds live. It is safe for concurrent use, but each part's rows must ascend.
type LiveSink interface {
	// Rest returns the wanted columns that are not among those that the merge decodes.
	Rest(merged []string) []string
	// Send reads those from rest, in batches that sizes chooses.
	Send(ctx context.Context, live *LiveRows, rest *partread.Cursor, sizes *sizing.Sizer) error
}

// LiveRows is some live rows of a part, with the columns that the merge has decoded.
type LiveRows struct {
	Part int
	// At holds the index of each of Rows in Values.
	Rows, At []uint32
	Names    []string
	Values   []*column.Vector
}

// Stream resolves a split through its Streamer, and keeps the result. It shares the work with no other
// call, which would have to wait for this sink.
func Stream(ctx context.Context, parts plan.Parts, sink LiveSink) (*plan.Resolution, error) {
	resolution, err := parts.Merger.(Streamer).Stream(priority.Bulk(ctx), parts, sink)
	if resolution != nil && err == nil {
		cached.Put(parts.Env.Cache, cacheKey(parts.Reading, parts.Digest), resolution, resolution.Size())
		store(parts, resolution)
	}
	return resolution, err
}
