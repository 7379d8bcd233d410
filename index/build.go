package index

import (
	"context"
	"crypto/rand"
	"path"
	"sync"
	"time"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader"
)

// build writes one segment. Its entries come from n tasks, which may run at once.
type build struct {
	index *Index
	contents
	tasks int
	feed  func(ctx context.Context, task int, add func(key []byte, row uint64) error) error
	// advance is told of the rows that were written.
	advance func(rows int)
}

// fromParts returns the build of a segment that covers the given parts of a snapshot.
func (ix *Index) fromParts(r *reader.Reader, parts []int, covered []coveredPart, advance func(rows int)) *build {
	b := &build{index: ix, contents: contents{Parts: covered}, advance: advance}
	starts, on := b.rowStarts(), ix.Columns(r.Snapshot())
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
	b.tasks = len(tasks)
	b.feed = func(ctx context.Context, task int, add func([]byte, uint64) error) error {
		place := tasks[task].Item
		offsets, err := r.Visit(ctx, work.Task{Item: parts[place], Share: tasks[task].Share}, columns, nil, func(rows []uint32, values []*column.Vector) error {
			if recordKeysMatch && !plan.RecordKeysMatch(values[0], values[len(values)-1]) {
				noting.Lock()
				covered[place].RecordKeysMatch = false
				noting.Unlock()
			}
			keys := column.Keys(values[:len(on)])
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
func (ix *Index) fromSegments(sources []*segment, keep func(id string) bool) *build {
	b := &build{index: ix, tasks: len(sources), advance: func(int) {}}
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
	starts := b.rowStarts()
	b.feed = func(ctx context.Context, task int, add func([]byte, uint64) error) error {
		source := sources[task]
		src := storage.NewReader(ix.store, source.file, storage.Index)
		defer src.Close()
		src.Expect(ctx, storage.InTurn, storage.Span{End: src.Length})
		for number := range source.pages {
			p, err := source.readPage(ctx, src, number)
			if err != nil {
				return ix.reject(ctx, source, err)
			}
			for i := range p.count {
				key, row := p.record(i)
				part, inPart, err := source.locate(row)
				if err != nil {
					return ix.reject(ctx, source, src.Damaged(source.pages[number].offset, err))
				}
				if place := places[task][part]; place >= 0 {
					if err := add(key, starts[place]+uint64(inPart)); err != nil {
						return err
					}
				}
			}
		}
		return nil
	}
	return b
}

// run sorts the entries, writes the segment and adds it to the index.
func (b *build) run(ctx context.Context) error {
	const bytesPerRow, readBytes = 256, 16 << 20 // generous, as they only keep small builds small
	ix := b.index
	select {
	case ix.env.Builds <- struct{}{}:
		defer func() { <-ix.env.Builds }()
	case <-ctx.Done():
		return ctx.Err()
	}
	began := time.Now()
	s := &segment{contents: b.contents, starts: b.rowStarts()}
	sortBytes := min(ix.env.Budget.Size()/4, int64(s.rows()*bytesPerRow)+1<<20)
	workers := int(min(int64(ix.env.Workers), ix.env.Budget.Size()/4/readBytes+1))
	release, err := ix.env.Budget.Reserve(memory.Bulk(ctx), sortBytes+int64(workers)*readBytes/2)
	if err != nil {
		return err
	}
	defer release()
	sorted := newSorter(s.rows(), workers, sortBytes, ix.env.MinFreeDisk)
	defer sorted.close()
	if err := b.deal(ctx, sorted, workers); err != nil {
		return err
	}

	s.file.Path = path.Join(ix.dir, ix.Generation+"-"+rand.Text()+segmentSuffix)
	out, err := storage.KeepFree(ix.store, ix.env.MinFreeDisk).Create(ctx, s.file.Path)
	if err != nil {
		return err
	}
	defer out.Discard()
	w := &segmentWriter{segment: s, out: out}
	if err := w.write(segmentHeader(), nil); err != nil {
		return err
	}
	if err := w.writePages(ctx, sorted, workers, b.advance); err != nil {
		return err
	}
	sorted.close() // before the system spends the disk's time on what was spilled
	s.BuildSeconds += time.Since(began).Seconds()
	tail, err := s.tail()
	if err != nil {
		return err
	}
	if err := w.write(tail, nil); err != nil {
		return err
	}
	if err := out.Commit(); err != nil {
		return err
	}
	ix.add(s)
	return nil
}

func (b *build) deal(ctx context.Context, sorted *sorter, workers int) error {
	dealers := make(chan *dealer, workers)
	for _, d := range sorted.dealers {
		dealers <- d
	}
	err := work.Each(ctx, workers, b.tasks, func(ctx context.Context, task int) error {
		d := <-dealers
		defer func() { dealers <- d }()
		return b.feed(ctx, task, d.add)
	})
	for err == nil && len(dealers) > 0 {
		err = (<-dealers).flush()
	}
	return err
}

type segmentWriter struct {
	segment *segment
	out     storage.Writer
}

// write appends bytes, which hold the given pages, to the file.
func (w *segmentWriter) write(data []byte, pages []pageRef) error {
	s := w.segment
	offset := s.file.Length
	for _, ref := range pages {
		ref.offset, offset = offset, offset+int64(ref.length)
		s.pages = append(s.pages, ref)
	}
	s.file.Length += int64(len(data))
	_, err := w.out.Write(data)
	return err
}

// writePages sorts and encodes buckets at once, and writes them in turn.
func (w *segmentWriter) writePages(ctx context.Context, sorted *sorter, workers int, advance func(rows int)) error {
	turns := make([]chan struct{}, len(sorted.buckets)+1)
	for i := range turns {
		turns[i] = make(chan struct{})
	}
	close(turns[0])
	return work.Each(ctx, workers, len(sorted.buckets), func(ctx context.Context, bucket int) error {
		awaitTurn := func() error {
			select {
			case <-turns[bucket]:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		sorted.expect(bucket + 2*workers)
		err := sorted.sortBucket(ctx, bucket, func(r *run) error {
			data, pages := encodePages(r)
			defer memory.Free(data)
			if err := awaitTurn(); err != nil {
				return err
			}
			advance(len(r.items))
			return w.write(data, pages)
		})
		if err == nil {
			if err = awaitTurn(); err == nil {
				close(turns[bucket+1])
			}
		}
		return err
	})
}

func encodePages(r *run) (data []byte, pages []pageRef) {
	const touchEvery = 64
	entries := make([]entry, 0, min(len(r.items), pageBytes/16))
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
			if size += overhead + len(e.key); size > pageBytes && before > 0 {
				entries = entries[:before]
				break
			}
		}
		var ref pageRef
		data, ref = appendPage(data, entries, r.rowBytes)
		pages = append(pages, ref)
	}
	return data, pages
}
