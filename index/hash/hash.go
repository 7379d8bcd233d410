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
	const bytesPerRow, readBytes = 256, 16 << 20 // generous, as they only keep small builds small
	sortBytes := min(env.Budget.Size()/4, int64(w.Rows()*bytesPerRow)+1<<20)
	workers := int(min(int64(env.Workers), env.Budget.Size()/4/readBytes+1))
	const widestUsualRow = 64 << 10 // which spares a small commit the wait for a large build
	release, err := env.Budget.Reserve(priority.Bulk(ctx), sortBytes+min(int64(workers)*readBytes/2, int64(w.Rows())*widestUsualRow))
	if err != nil {
		return err
	}
	defer release()
	sorted := newSorter(w.Rows(), workers, sortBytes, env.MinFreeDisk)
	defer sorted.close()
	if err := deal(ctx, entries, sorted, workers); err != nil {
		return err
	}
	return writePages(ctx, w, sorted, workers, entries.Advance)
}

// Read gives all entries of a segment.
func (Kind) Read(ctx context.Context, s *segment.Segment, add segment.Add) error {
	src := s.NewReader()
	defer src.Close()
	src.Expect(ctx, storage.InTurn, storage.Span{End: src.Length})
	for number, ref := range s.Pages {
		p, err := readPage(ctx, s, src, number, make([]byte, ref.Length))
		if err != nil {
			return s.Blame(err)
		}
		for i := range p.count {
			if err := add(p.record(i)); err != nil {
				return err
			}
		}
	}
	return nil
}

func deal(ctx context.Context, entries segment.Entries, sorted *sorter, workers int) error {
	dealers := make(chan *dealer, workers)
	for _, d := range sorted.dealers {
		dealers <- d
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
			data, pages := encodePages(r)
			priority.Yield(sorting)
			defer memory.Free(data)
			if err := awaitTurn(); err != nil {
				return err
			}
			advance(len(r.items))
			return w.Write(ctx, data, pages) // the file outlasts the sorting
		})
		if err == nil {
			if err = awaitTurn(); err == nil {
				close(turns[bucket+1])
			}
		}
		return err
	})
}

func encodePages(r *run) (data []byte, pages []segment.PageRef) {
	const touchEvery = 64
	entries := make([]entry, 0, min(len(r.items), segment.PageBytes/16))
	for i := 0; i < len(r.items); {
		entries = entries[:0]
		size, overhead := pageHeader, 2+r.rowBytes
		for ; i < len(r.items); i++ {
			if i%touchEvery == 0 {
				r.touch(i, i+touchEvery)
			}
			before := len(entries)
			entries = append(entries, entry{})
			e := &entries[before]
			r.read(i, e)
			if len(e.key) != len(entries[0].key) && overhead == 2+r.rowBytes {
				size, overhead = size+4*before, overhead+4 // the page now needs its records' ends
			}
			if size += overhead + len(e.key); size > segment.PageBytes && before > 0 {
				entries = entries[:before]
				break
			}
		}
		var ref segment.PageRef
		data, ref = appendPage(data, entries, r.rowBytes)
		pages = append(pages, ref)
	}
	return data, pages
}
