package runmerge

import (
	"context"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/merge/runs"
	"github.com/lakeflight/lakeflight/reader/internal/partread"
	"github.com/lakeflight/lakeflight/reader/internal/resolve"
)

// bytesPerFolded estimates what a resolution holds for a record that is folded.
const bytesPerFolded = 20

// resolveOneRun is for parts that share no key. They lose only deleted rows and retractions.
func (s split) resolveOneRun(ctx context.Context) (*plan.Resolution, error) {
	release, err := s.Env.Budget.Reserve(ctx, resolve.KeyReadBytes)
	if err != nil {
		return nil, err
	}
	defer release()
	resolution := plan.NewResolution(len(s.files))
	return resolution, work.Each(ctx, 1, len(s.files), func(ctx context.Context, part int) (err error) {
		resolution.Live[part], err = s.unretracted(ctx, part)
		return err
	})
}

func (s split) unretracted(ctx context.Context, part int) (*roaring.Bitmap, error) {
	p, err := s.open(ctx, part)
	if err != nil {
		return nil, err
	}
	defer p.Close()
	live, err := s.files[part].Deleted.Undeleted(ctx, p)
	if err != nil {
		return nil, err
	}
	c, err := p.SystemCursor(nil, s.rules.KindField)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	retractions := roaring.New()
	err = c.Visit(ctx, live, func(rows []uint32, values []*column.Vector) error {
		kinds, err := rowKinds(p, rows, values[0])
		for i, kind := range kinds {
			if runs.Retracts(kind) {
				retractions.Add(rows[i])
			}
		}
		return err
	})
	live.AndNot(retractions)
	return live, err
}

// follower runs a merge, and takes over each batch once it is merged and its Rows are cut to the live ones.
type follower func(ctx context.Context, run func(ctx context.Context, take func(*runs.Batch)) error) error

func discardBatches(ctx context.Context, run func(context.Context, func(*runs.Batch)) error) error {
	return run(ctx, (*runs.Batch).Free)
}

// resolve merges the keys of sorted runs. Each is decoded by a goroutine of its own, ahead of the merge.
// It reserves extra bytes for the follower.
func (s split) resolve(ctx context.Context, extra int64, follow follower) (*plan.Resolution, error) {
	footprint, err := s.footprint(ctx, append(s.rules.mergedColumns(), s.rules.Engine.Inputs(nil)...))
	if err != nil {
		return nil, err
	}
	folded := 0
	for _, part := range s.List() {
		if s.composes() {
			folded = min(folded+max(part.Records, 0), int(s.Env.Budget.Size()/bytesPerFolded))
		}
	}
	release, err := s.Env.Budget.Reserve(ctx, footprint+extra+resolve.KeyReadBytes+int64(folded)*bytesPerFolded)
	if err != nil {
		return nil, err
	}
	defer release()
	resolution := plan.NewResolution(len(s.files))
	composed := &resolution.Composed
	composed.Places, composed.Kinds, composed.Rows = make([]uint64, 0, folded), make([]runs.RowKind, 0, folded), make([]plan.Span, 0, folded/2)
	err = follow(ctx, func(ctx context.Context, take func(*runs.Batch)) error {
		return s.merge(ctx, resolution, take)
	})
	if err != nil {
		return nil, err
	}
	if err := s.dropRemoved(ctx, composed); err != nil {
		return nil, err
	}
	composed.Places, composed.Kinds, composed.Rows = trimmed(composed.Places), trimmed(composed.Kinds), trimmed(composed.Rows)
	return resolution, nil
}

// footprint estimates what a cursor on each run of a split holds.
func (s split) footprint(ctx context.Context, columns []string) (total int64, _ error) {
	if s.Remote() { // so that the footers are not awaited one by one
		err := work.Each(ctx, storage.Parallel(s.Snapshot.Store, 1), len(s.files), func(ctx context.Context, part int) error {
			_, err := partread.Count(ctx, s.Reading, s.First+part)
			return err
		})
		if err != nil {
			return 0, err
		}
	}
	for _, run := range s.runs {
		p, err := s.open(ctx, run[0])
		if err != nil {
			return 0, err
		}
		total += p.Footprint(columns)
		p.Close()
	}
	return total, nil
}

func (s split) merge(ctx context.Context, resolution *plan.Resolution, take func(*runs.Batch)) error {
	standIns, err := s.standInSequences(ctx)
	if err != nil {
		return err
	}
	var readers sync.WaitGroup
	defer readers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	merger := runs.Runs{
		Engine: &s.rules.Engine, Descending: s.rules.Descending,
		Folded: func(records []runs.Record) { addFolded(&resolution.Composed, records) },
		Done: func(b *runs.Batch) {
			column.Gather(b.Rows, b.Rows, b.Live)
			b.Rows = b.Rows[:len(b.Live)]
			resolution.Live[b.Part].AddMany(b.Rows)
			take(b)
		},
	}
	for _, parts := range s.runs {
		run := s.newRunReader(standIns)
		readers.Go(func() { run.readAll(ctx, parts) })
		merger.Next = append(merger.Next, run.next)
	}
	return merger.Merge()
}

// dropRemoved takes out the rows that a delete removes by way of a sequence group, which depends on values.
func (s split) dropRemoved(ctx context.Context, all *plan.RowSources) error {
	doubtful := roaring.New()
	for i, row := range all.Rows {
		if s.rules.Engine.MayRemove(all.Kinds[row.Start]) {
			doubtful.AddInt(i)
		}
	}
	if doubtful.IsEmpty() {
		return nil
	}
	f := s.newFoldedRows(all, nil, false)
	defer f.Close()
	batches := partread.NewBatcher(partread.NewSizer(s.Env), doubtful)
	defer batches.Close()
	for batches.More() {
		numbers, err := batches.Next(func(numbers []uint32, room *column.Allowance) (int, error) {
			_, err := f.Read(ctx, numbers, room)
			return bytesPerFolded * len(f.folding.At), err
		})
		if err != nil {
			return err
		}
		for i, number := range numbers {
			if f.folding.Removed(i) {
				all.Rows[number] = plan.Span{}
			}
		}
	}
	all.Rows = slices.DeleteFunc(all.Rows, func(row plan.Span) bool { return row.Start == row.End })
	return nil
}

// addFolded lists a row's records from the last in merge order to the first.
func addFolded(sources *plan.RowSources, records []runs.Record) {
	start := len(sources.Places)
	for _, record := range slices.Backward(records) {
		sources.Places, sources.Kinds = append(sources.Places, plan.Place(int(record.Part), record.Row)), append(sources.Kinds, record.Kind)
	}
	sources.Rows = append(sources.Rows, plan.Span{Start: uint32(start), End: uint32(len(sources.Places))})
}

// trimmed gives back the capacity of a slice, if much of it is unused.
func trimmed[T any](s []T) []T {
	if len(s) < cap(s)*3/4 {
		return append([]T(nil), s...)
	}
	return s
}
