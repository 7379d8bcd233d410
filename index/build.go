package index

import (
	"context"
	"crypto/rand"
	"path"
	"sync"
	"time"

	"github.com/lakeflight/lakeflight/index/segment"
	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/priority"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader"
)

// build is a segment to write.
type build struct {
	segment.Contents
	segment.Entries
}

// fromParts returns the build of a segment that covers the given parts of a snapshot.
func (ix *Index) fromParts(r *reader.Reader, parts []int, covered []segment.Part, advance func(rows int)) *build {
	b := &build{segment.Contents{Parts: covered}, segment.Entries{Advance: advance}}
	starts, on := b.RowStarts(), ix.Columns(r.Snapshot())
	columns, recordKeysMatch := on, r.Snapshot().MayBeRecordKey(on)
	if recordKeysMatch && on[0] != r.Snapshot().RecordKey {
		columns = []string{on[0], r.Snapshot().RecordKey}
	}
	var noting sync.Mutex
	places := make([]int, len(parts))
	for i := range places {
		places[i], covered[i].RecordKeysMatch = i, recordKeysMatch
	}
	tasks := r.Divide(places, work.Share{}, func(i int) int64 { return r.Snapshot().Parts[parts[i]].Length })
	b.Tasks = len(tasks)
	b.Feed = func(ctx context.Context, task int, add segment.Add) error {
		place := tasks[task].Item
		offsets, err := r.Visit(ctx, work.Task{Item: parts[place], Share: tasks[task].Share}, columns, nil, func(rows []uint32, values []*column.Vector) error {
			if recordKeysMatch && !plan.RecordKeysMatch(values[0], values[len(values)-1]) {
				noting.Lock()
				covered[place].RecordKeysMatch = false
				noting.Unlock()
			}
			keys := ix.kind.Keys(values[:len(on)])
			defer column.Free(keys)
			for i, row := range rows {
				if keys.IsNull(i) {
					continue
				}
				if err := add(keys.Bytes(i), starts[place]+uint64(row)); err != nil {
					return err
				}
			}
			advance(len(rows))
			return nil
		})
		if offsets != nil {
			noting.Lock()
			covered[place].RecordOffsets = offsets
			noting.Unlock()
		}
		return err
	}
	return b
}

// fromSegments returns the build of a segment that holds the parts of others for which keep is true.
func (ix *Index) fromSegments(sources []*segment.Segment, keep func(id string) bool) *build {
	b := &build{Entries: segment.Entries{Tasks: len(sources), Advance: func(int) {}}}
	places := make([][]int, len(sources)) // of each source's parts in the new segment, or -1
	taken := map[string]bool{}
	for i, source := range sources {
		b.Completes, b.BuildSeconds = source.Completes, b.BuildSeconds+source.BuildSeconds
		for _, part := range source.Parts {
			place := -1
			if keep(part.ID) && !taken[part.ID] {
				place, b.Parts, taken[part.ID] = len(b.Parts), append(b.Parts, part), true
			}
			places[i] = append(places[i], place)
		}
	}
	starts := b.RowStarts()
	b.Feed = func(ctx context.Context, task int, add segment.Add) error {
		source := sources[task]
		return ix.kind.Read(ctx, source, func(key []byte, row uint64) error {
			part, inPart, err := source.Locate(row)
			if err != nil {
				return source.Blame(fault.At(ix.store.Location(source.File.Path), 0, err))
			} else if place := places[task][part]; place >= 0 {
				return add(key, starts[place]+uint64(inPart))
			}
			return nil
		})
	}
	return b
}

// write writes a segment and adds it to the index.
func (ix *Index) write(ctx context.Context, b *build) error {
	select {
	case ix.env.Builds <- struct{}{}:
		defer func() { <-ix.env.Builds }()
	case <-ctx.Done():
		return ctx.Err()
	}
	ctx = priority.Bulk(ctx)
	began := time.Now()
	w := segment.NewWriter(ix.store, path.Join(ix.dir, ix.Generation+"-"+rand.Text()+segment.Suffix), b.Contents, ix.env.MinFreeDisk)
	defer w.Close()
	if err := ix.kind.Write(ctx, ix.env, w, b.Entries); err != nil {
		return ix.rejectBlamed(ctx, err)
	}
	w.BuildSeconds += time.Since(began).Seconds()
	if err := w.Commit(ctx); err != nil {
		return err
	}
	ix.add(w.Segment)
	return nil
}
