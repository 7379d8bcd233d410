package reader

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/sizing"
	"github.com/lakeflight/lakeflight/reader/internal/partread"
	"github.com/lakeflight/lakeflight/reader/internal/resolve"
)

// chooseStreamed returns the unresolved splits that are best sent while they are merged. That takes a read of
// all rows, and nothing so long that its one goroutine would leave the other cores waiting.
func (s *scanner) chooseStreamed() map[int]bool {
	r, chosen := s.reader, map[int]bool{}
	if s.Filter != nil || s.Only != nil || s.Ordered || s.Share.Of > 1 {
		return nil
	}
	longest := max(r.bytesOf(s.Splits)/int64(r.env.Workers), r.env.MinShare)
	for _, number := range s.Splits {
		parts := r.reading.PartsOf(number)
		if merger, ok := parts.Merger.(resolve.Streamer); ok {
			bytes, pays := merger.SerialBytes(parts, s.Columns)
			chosen[number] = pays && bytes <= longest && !resolve.IsCached(parts)
		}
	}
	return chosen
}

// liveSink is the resolve.LiveSink of one split.
type liveSink struct {
	*scanner
	// sent holds, by part, the row before which the live ones are sent.
	sent []uint32
	// stalled ends the sending, so that the merge can finish and give its memory back.
	stalled atomic.Bool
}

func (l *liveSink) Send(ctx context.Context, live *resolve.LiveRows, rest *partread.Cursor, sizes *sizing.Sizer) (err error) {
	if len(live.Rows) == 0 || l.stalled.Load() {
		return nil
	}
	wanted := slices.DeleteFunc(slices.Clone(live.Names), func(name string) bool { return !slices.Contains(l.Columns, name) })
	takeMerged := func(_ context.Context, rows []uint32, _ *column.Allowance) ([]*column.Vector, error) {
		start, _ := slices.BinarySearch(live.Rows, rows[0])
		values := make([]*column.Vector, len(wanted))
		for i, name := range wanted {
			values[i] = live.Values[slices.Index(live.Names, name)].Taken(live.At[start : start+len(rows)])
		}
		return values, nil
	}
	w := l.newWorker()
	defer w.retire()
	if l.sent[live.Part], err = w.pump(ctx, partread.NewListBatcher(sizes, live.Rows), wanted, takeMerged, rest.Read); errors.Is(err, ErrStalled) {
		l.stalled.Store(true)
		return nil
	}
	return err
}
