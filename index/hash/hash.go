// Package hash is the kind of index that finds rows by equal keys. Its pages hold whole keys, in the order of their hashes.
package hash

import (
	"context"

	"github.com/lakeflight/lakeflight/index/segment"
	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/priority"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
)

// Kind implements index.Kind.
type Kind struct{}

// Keys encodes the values of the key's columns as lookups do.
func (Kind) Keys(values []*column.Vector) *column.Vector { return column.Keys(values) }

// Write sorts the entries by hash, within the memory budget, and writes their pages.
func (Kind) Write(ctx context.Context, env *work.Env, w *segment.Writer, entries segment.Entries) error {
	const usualKeyBytes = 24
	const bytesPerRow, keyReadBytes = 256, 8 << 20 // generous, as they only keep small builds small
	const widestUsualRow = 64 << 10                // which spares a small commit the wait for a large build
	readBytes := max(entries.TaskBytes, keyReadBytes)
	sortBytes := min(env.Budget.Size()/4, int64(w.Rows()*bytesPerRow)+8*entries.Bytes+1<<20)
	workers := int(min(int64(env.Workers), env.Budget.Size()/8/keyReadBytes+1))
	readers := int(min(int64(workers), env.Budget.Size()/4/readBytes+1))
	release, err := env.Budget.Reserve(priority.Bulk(ctx), sortBytes+min(int64(readers)*readBytes, int64(w.Rows())*widestUsualRow+entries.Bytes))
	if err != nil {
		return err
	}
	defer release()
	sorted := newSorter(format{segment.RowBytes(w.Rows()), len(w.Shapes) > 0}, w.Rows(), int64(w.Rows())*usualKeyBytes+entries.Bytes, workers, sortBytes, env.MinFreeDisk)
	defer sorted.close()
	if err := deal(ctx, entries, sorted, readers); err != nil {
		return err
	}
	return writePages(ctx, w, sorted, workers, entries.Advance)
}

// Read gives all entries of a segment.
func (Kind) Read(ctx context.Context, s *segment.Segment, add segment.Add) error {
	src := s.NewReader()
	defer src.Close()
	src.Expect(ctx, storage.InTurn, storage.Span{End: src.Length})
	var g group
	var data []byte
	defer func() { memory.Free(data) }()
	for number := range s.Groups {
		whole := wholeGroup(s, number)
		data = memory.Resize(data[:0], whole.bytes(s))
		if err := g.read(ctx, s, src, whole, data); err != nil {
			return s.Blame(err)
		}
		for _, p := range g[:whole.end] {
			for i := range int(p.count) {
				if err := add(p.record(i)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func deal(ctx context.Context, entries segment.Entries, sorted *sorter, workers int) error {
	dealers := make(chan *dealer, workers)
	for range workers {
		dealers <- newDealer(sorted)
	}
	err := work.Each(ctx, workers, entries.Tasks, func(ctx context.Context, task int) error {
		d := <-dealers
		defer func() { dealers <- d }()
		return entries.Feed(ctx, task, d.add)
	})
	for err == nil && len(dealers) > 0 {
		err = (<-dealers).flush()
	}
	return err
}

// writePages sorts and encodes buckets at once, and writes them in turn.
func writePages(ctx context.Context, w *segment.Writer, sorted *sorter, workers int, advance func(rows int)) error {
	turns := make([]chan struct{}, len(sorted.buckets)+1)
	for i := range turns {
		turns[i] = make(chan struct{})
	}
	close(turns[0])
	return work.Each(ctx, workers, len(sorted.buckets), func(sorting context.Context, bucket int) error {
		awaitTurn := func() error {
			select {
			case <-turns[bucket]:
				return nil
			case <-sorting.Done():
				return sorting.Err()
			}
		}
		sorted.expect(bucket + 2*workers)
		err := sorted.sortBucket(sorting, bucket, func(r *run) error {
			priority.Yield(sorting)
			data, groups := encodeGroups(r)
			priority.Yield(sorting)
			defer memory.Free(data)
			if err := awaitTurn(); err != nil {
				return err
			}
			advance(len(r.items))
			return w.Write(ctx, data, groups) // the file outlasts the sorting
		})
		if err == nil {
			if err = awaitTurn(); err == nil {
				close(turns[bucket+1])
			}
		}
		return err
	})
}
