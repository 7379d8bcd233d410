package reader

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/merge/runs"
)

// bytesPerFolded estimates what a resolution holds for a record that is folded.
const bytesPerFolded = 20

// runsOf returns the parts of each sorted run of a split, numbered from the split's first.
func (r *Reader) runsOf(split plan.Split) (runs [][]int) {
	numbers := map[int]int{}
	for i, part := range r.snapshot.Parts[split.First:split.End] {
		if _, known := numbers[part.Run]; !known {
			numbers[part.Run], runs = len(runs), append(runs, nil)
		}
		runs[numbers[part.Run]] = append(runs[numbers[part.Run]], i)
	}
	return runs
}

// resolveUnmerged is for parts that share no key. They lose only deleted rows and retractions.
func (r *Reader) resolveUnmerged(ctx context.Context, split plan.Split) (*Resolution, error) {
	release, err := r.env.Budget.Reserve(ctx, KeyReadBytes)
	if err != nil {
		return nil, err
	}
	defer release()
	resolution := newResolution(split.End - split.First)
	return resolution, work.Each(ctx, 1, len(resolution.live), func(ctx context.Context, i int) error {
		p, err := r.open(ctx, split.First+i)
		if err != nil {
			return err
		}
		defer p.close()
		if resolution.live[i], err = p.undeleted(ctx); err != nil || split.Runs == nil {
			return err
		}
		retractions, err := p.retractions(ctx, resolution.live[i], split.Runs.KindField)
		if err == nil {
			resolution.live[i].AndNot(retractions)
		}
		return err
	})
}

// undeleted returns the part's rows less those in its deletion vector.
func (p *openPart) undeleted(ctx context.Context) (*roaring.Bitmap, error) {
	rows := p.allRows()
	if p.part.Deleted == nil {
		return rows, nil
	}
	deleted, err := p.part.Deleted.Load(ctx)
	if err != nil {
		return nil, err
	}
	if !deleted.IsEmpty() && int(deleted.Maximum()) >= p.Rows() {
		return nil, p.src.Damaged(0, fmt.Errorf("it has %d rows, but deletion vector %s names row %d", p.Rows(), p.part.Deleted.ID, deleted.Maximum()))
	}
	rows.AndNot(deleted)
	return rows, nil
}

func (p *openPart) retractions(ctx context.Context, rows *roaring.Bitmap, kindField string) (*roaring.Bitmap, error) {
	kind, err := p.systemField(kindField)
	if err != nil {
		return nil, err
	}
	retractions := roaring.New()
	return retractions, p.cursorAt([]origin{kind}, false).visit(ctx, rows, func(rows []uint32, values []*column.Vector) error {
		kinds, err := p.rowKinds(rows, values[0])
		for i, kind := range kinds {
			if runs.Retracts(kind) {
				retractions.Add(rows[i])
			}
		}
		return err
	})
}

// follower runs a merge, and takes over each batch once it is merged and its Rows are cut to the live ones.
type follower func(ctx context.Context, run func(ctx context.Context, take func(*runs.Batch)) error) error

func discardBatches(ctx context.Context, run func(context.Context, func(*runs.Batch)) error) error {
	return run(ctx, (*runs.Batch).Free)
}

// resolveRuns merges the keys of sorted runs. Each is decoded by a goroutine of its own, ahead of the merge.
// It reserves extra bytes for the follower.
func (r *Reader) resolveRuns(ctx context.Context, split plan.Split, extra int64, follow follower) (*Resolution, error) {
	rules := split.Runs
	footprint, err := r.runsFootprint(ctx, split, append(mergedColumns(rules), rules.Engine.Inputs(nil)...))
	if err != nil {
		return nil, err
	}
	folded := 0
	for _, part := range r.snapshot.Parts[split.First:split.End] {
		if split.Composes {
			folded = min(folded+max(part.Records, 0), int(r.env.Budget.Size()/bytesPerFolded))
		}
	}
	release, err := r.env.Budget.Reserve(ctx, footprint+extra+KeyReadBytes+int64(folded)*bytesPerFolded)
	if err != nil {
		return nil, err
	}
	defer release()
	resolution := newResolution(split.End - split.First)
	resolution.recipes.expect(folded)
	err = follow(ctx, func(ctx context.Context, take func(*runs.Batch)) error {
		return r.mergeRuns(ctx, split, resolution, take)
	})
	if err != nil {
		return nil, err
	}
	if err := r.dropRemoved(ctx, split, &resolution.recipes); err != nil {
		return nil, err
	}
	resolution.recipes.trim()
	return resolution, nil
}

// runsFootprint estimates what a cursor on each run of a split holds.
func (r *Reader) runsFootprint(ctx context.Context, split plan.Split, columns []string) (total int64, _ error) {
	if err := r.loadFooters(ctx, split); err != nil {
		return 0, err
	}
	for _, run := range r.runsOf(split) {
		p, err := r.open(ctx, split.First+run[0])
		if err != nil {
			return 0, err
		}
		total += p.Footprint(p.storedFields(columns))
		p.close()
	}
	return total, nil
}

func (r *Reader) mergeRuns(ctx context.Context, split plan.Split, resolution *Resolution, take func(*runs.Batch)) error {
	standIns, err := r.standInSequences(ctx, split)
	if err != nil {
		return err
	}
	var readers sync.WaitGroup
	defer readers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	merger := runs.Runs{
		Engine: &split.Runs.Engine, Descending: split.Runs.Descending, Folded: resolution.recipes.addFolded,
		Done: func(b *runs.Batch) {
			column.Gather(b.Rows, b.Rows, b.Live)
			b.Rows = b.Rows[:len(b.Live)]
			resolution.live[b.Part].AddMany(b.Rows)
			take(b)
		},
	}
	all := r.runsOf(split)
	for _, parts := range all {
		run := newRunReader(r, split, len(all), standIns)
		readers.Go(func() { run.readAll(ctx, parts) })
		merger.Next = append(merger.Next, run.next)
	}
	return merger.Merge()
}

// dropRemoved takes out the rows that a delete removes by way of a sequence group, which depends on values.
func (r *Reader) dropRemoved(ctx context.Context, split plan.Split, all *recipes) error {
	doubtful := roaring.New()
	for i, recipe := range all.list {
		if split.Runs.Engine.MayRemove(all.kinds[recipe.start]) {
			doubtful.AddInt(i)
		}
	}
	if doubtful.IsEmpty() {
		return nil
	}
	f := r.newFolder(split, all, nil, false)
	defer f.close()
	batches := newBatcher(newSizer(r.env), doubtful)
	defer batches.close()
	for batches.more() {
		numbers, err := batches.next(func(numbers []uint32, room *column.Allowance) (int, error) {
			_, err := f.read(ctx, numbers, room)
			return bytesPerFolded * len(f.folding.At), err
		})
		if err != nil {
			return err
		}
		for i, number := range numbers {
			if f.folding.Removed(i) {
				all.list[number] = recipe{}
			}
		}
	}
	all.list = slices.DeleteFunc(all.list, func(r recipe) bool { return r.start == r.end })
	return nil
}
