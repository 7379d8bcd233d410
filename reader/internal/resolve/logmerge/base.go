package logmerge

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/work"
)

// meeting is a base row whose key has a change.
type meeting struct {
	row, entry uint32
	beaten     bool
}

// meetBase adds the base rows that lose to a change to superseded.
func (res *resolver) meetBase(ctx context.Context, superseded *roaring.Bitmap) error {
	tasks := []work.Task{{Item: res.First}}
	if res.workers > 1 && !res.Remote() { // each share would fetch the pages before its own too
		tasks = res.Env.Divide([]int{res.First}, work.Share{}, func(int) int64 { return res.blocks[0].Length })
	}
	meetings := make([][]meeting, len(tasks))
	err := work.Each(ctx, res.workers, len(tasks), func(ctx context.Context, i int) (err error) {
		meetings[i], err = res.findMeetings(ctx, tasks[i])
		return err
	})
	var rows []uint32
	for _, share := range meetings {
		rows = res.appendSuperseded(rows, share)
	}
	superseded.AddMany(rows)
	return err
}

// appendSuperseded appends the rows that lose their meetings, which must come in the order of their rows.
func (res *resolver) appendSuperseded(rows []uint32, meetings []meeting) []uint32 {
	for _, m := range meetings {
		if res.fold.Meet(int(m.entry), plan.Place(0, m.row), m.beaten) {
			rows = append(rows, m.row)
		}
	}
	return rows
}

func (res *resolver) findMeetings(ctx context.Context, task work.Task) (meetings []meeting, err error) {
	ready, err := res.take(ctx, 0)
	if err != nil {
		return nil, err
	}
	defer ready.close()
	candidates := ready.cursor.Part.RowsIn(task.Share)
	if res.targets != nil {
		named := roaring.New()
		for _, rows := range res.targets {
			named.AddMany(rows)
		}
		candidates.And(named)
	}
	err = ready.cursor.Visit(ctx, candidates, func(rows []uint32, values []*column.Vector) (err error) {
		meetings, err = res.appendMeetings(meetings, rows, values, rows)
		return err
	})
	return meetings, err
}

// appendMeetings takes the values of columns(false) in some rows of the base.
func (res *resolver) appendMeetings(meetings []meeting, rows []uint32, values []*column.Vector, numbers []uint32) ([]meeting, error) {
	in, err := res.input(values, false, numbers)
	if err != nil {
		return nil, res.named(0, err)
	}
	var order []byte
	for i, entry := range res.fold.Matches(in.keys) {
		if !res.rules.OrdersOnlyChanges {
			if order, err = res.rules.AppendOrder(order[:0], in.ordering, i, false); err != nil {
				return nil, res.named(0, err)
			}
		}
		beaten, err := res.fold.Beats(entry, order)
		if err != nil {
			return nil, res.named(0, err)
		}
		meetings = append(meetings, meeting{row: rows[i], entry: uint32(entry), beaten: beaten})
	}
	return meetings, nil
}
