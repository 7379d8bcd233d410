package logmerge

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/reader/internal/partread"
	"github.com/lakeflight/lakeflight/reader/internal/resolve"
)

// SerialBytes says that streaming pays where resolving reads every key of the base, and learns of each row
// at once whether it is live.
func (m *merger) SerialBytes(parts plan.Parts, _ []string) (int64, bool) {
	return parts.Bytes, !m.composes() && m.meetsBase() && !m.mayHaveTargets()
}

// Stream sends the live rows of the base as they meet the folded changes.
func (m *merger) Stream(ctx context.Context, parts plan.Parts, sink resolve.LiveSink) (*plan.Resolution, error) {
	res := &resolver{merger: m, Parts: parts, workers: 1}
	base, err := partread.Open(ctx, parts.Reading, parts.First)
	if err != nil {
		return nil, err
	}
	res.extraBytes = base.Footprint(sink.Rest(res.columns(false))) + 4*partread.BatchBytes
	if base.Close(); res.extraBytes > res.Env.Budget.Size()/4 {
		return nil, nil
	}
	res.meetInOnePass = func(ctx context.Context, superseded *roaring.Bitmap) error {
		return res.streamBase(ctx, superseded, sink)
	}
	return res.resolve(ctx)
}

func (res *resolver) streamBase(ctx context.Context, superseded *roaring.Bitmap, sink resolve.LiveSink) error {
	ready, err := res.take(ctx, 0)
	if err != nil {
		return err
	}
	defer ready.close()
	live := &resolve.LiveRows{Names: res.columns(false)}
	defer func() {
		memory.Free(live.Rows)
		memory.Free(live.At)
	}()
	// Both cursors are on one open part, so that a decoder can share the pages that columns have in common.
	base := ready.cursor.Part
	rest, sizes := base.Cursor(sink.Rest(live.Names), false), partread.NewClientSizer(res.Env)
	defer rest.Close()
	var meetings []meeting
	var dead []uint32
	return ready.cursor.Visit(ctx, base.AllRows(), func(rows []uint32, values []*column.Vector) (err error) {
		if meetings, err = res.appendMeetings(meetings[:0], rows, values, nil); err != nil {
			return err
		}
		dead = res.appendSuperseded(dead[:0], meetings)
		superseded.AddMany(dead)
		live.Values = values
		keepAllBut(live, rows, dead)
		return sink.Send(ctx, live, rest, sizes)
	})
}

// keepAllBut takes consecutive rows, and some of them in order.
func keepAllBut(live *resolve.LiveRows, rows, dead []uint32) {
	at := memory.Resize(live.At[:0], len(rows))
	memory.Fill(at, 1)
	for _, row := range dead {
		at[row-rows[0]] = 0
	}
	kept := 0
	for i, keep := range at {
		at[kept] = uint32(i)
		kept += int(keep)
	}
	live.At, live.Rows = at[:kept], memory.Resize(live.Rows[:0], kept)
	column.Gather(live.Rows, rows, live.At)
}
