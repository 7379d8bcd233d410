package reader

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/plan"
)

// meetsBaseByKey reports whether resolving a split reads every key of its base, and learns of each row
// at once whether it is live.
func (r *Reader) meetsBaseByKey(split plan.Split) bool {
	if !r.snapshot.HasChanges(split) || split.Composes {
		return false
	}
	res := resolver{Reader: r, split: split, rules: r.snapshot.Rules}
	return res.meetsBase() && !res.mayHaveTargets()
}

// resolveChanges sends the live rows of the base as they meet the folded changes.
func (m *mergingSender) resolveChanges(ctx context.Context) (*Resolution, error) {
	r := m.reader
	res := &resolver{Reader: r, split: m.split, rules: r.snapshot.Rules, workers: 1}
	m.setMerged(res.columns(false))
	base, err := r.open(ctx, m.split.First)
	if err != nil {
		return nil, err
	}
	res.extraBytes = base.Footprint(base.storedFields(m.rest)) + 4*batchBytes
	if base.close(); res.extraBytes > r.env.Budget.Size()/4 {
		return nil, nil
	}
	res.meetInOnePass = func(ctx context.Context, superseded *roaring.Bitmap) error { return m.sendBase(ctx, res, superseded) }
	return res.resolve(ctx)
}

func (m *mergingSender) sendBase(ctx context.Context, res *resolver, superseded *roaring.Bitmap) error {
	ready, err := res.take(ctx, 0)
	if err != nil {
		return err
	}
	base := ready.cursor.part
	defer base.close()
	rest := base.cursor(m.rest, false)
	defer rest.close()
	sizes := newClientSizer(res.env)
	var meetings []meeting
	var dead []uint32
	var live liveRows
	defer func() {
		memory.Free(live.rows)
		memory.Free(live.places)
	}()
	return ready.cursor.visit(ctx, base.allRows(), func(rows []uint32, values []*column.Vector) (err error) {
		if meetings, err = res.appendMeetings(meetings[:0], rows, values, nil); err != nil {
			return err
		}
		dead = res.appendSuperseded(dead[:0], meetings)
		superseded.AddMany(dead)
		live.merged = values
		live.keepAllBut(rows, dead)
		return m.sendLive(ctx, rest, sizes, live)
	})
}

// keepAllBut takes consecutive rows, and some of them in order.
func (l *liveRows) keepAllBut(rows, dead []uint32) {
	l.places = memory.Resize(l.places[:0], len(rows))
	memory.Fill(l.places, 1)
	for _, row := range dead {
		l.places[row-rows[0]] = 0
	}
	kept := 0
	for i, keep := range l.places {
		l.places[kept] = uint32(i)
		kept += int(keep)
	}
	l.places, l.rows = l.places[:kept], memory.Resize(l.rows[:0], kept)
	column.Gather(l.rows, rows, l.places)
}
