package index

import (
	"context"
	"crypto/rand"
	"path"
	"slices"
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

// newPart is a part of a snapshot that is to be indexed.
type newPart struct {
	segment.Part
	number int
	shape  *shape
	// valueBytes is a guess at the size of all its values, and readBytes at the memory for reading them.
	valueBytes, readBytes int64
}

func measurePart(ctx context.Context, r *reader.Reader, number int, covered *coveredPart, on []string) (p newPart, err error) {
	rows, err := r.Rows(ctx, number)
	p = newPart{Part: segment.Part{ID: covered.id, Rows: int64(rows), Shape: covered.shape.name}, number: number, shape: covered.shape}
	if err != nil || len(p.shape.columns) == 0 {
		return p, err
	}
	if p.readBytes, err = r.Footprint(ctx, number, union(on, p.shape.columns)); fault.KindOf(err) == fault.Unsupported {
		p.KeysOnly = true // its rows can still be found, and a fetch of them says what is wrong
		return p, nil
	}
	p.valueBytes = p.Rows * p.shape.rowBytes
	if len(on)+len(p.shape.columns) >= len(r.Snapshot().Fields) { // a file is seldom larger than its values
		p.valueBytes = max(p.valueBytes, r.Snapshot().Parts[number].Length)
	}
	return p, err
}

// union returns some names, and then those of the others that are not among them.
func union(names, others []string) []string {
	return append(slices.Clone(names), slices.DeleteFunc(slices.Clone(others), func(name string) bool { return slices.Contains(names, name) })...)
}

// fromParts returns the build of a segment that covers the given parts of a snapshot.
func (ix *Index) fromParts(r *reader.Reader, parts []newPart, advance func(rows int)) *build {
	snapshot, on := r.Snapshot(), ix.Columns(r.Snapshot())
	b := &build{Entries: segment.Entries{Advance: advance}}
	keyColumns, recordKeysMatch := on, snapshot.MayBeRecordKey(on)
	if recordKeysMatch {
		keyColumns = union(on, []string{snapshot.RecordKey})
	}
	places := make([]int, len(parts))
	for i, part := range parts {
		places[i], part.RecordKeysMatch = i, recordKeysMatch
		b.addPart(part.Part, part.shape.ids)
		b.Bytes, b.TaskBytes = b.Bytes+part.valueBytes, max(b.TaskBytes, part.readBytes)
	}
	starts := b.RowStarts()
	var noting sync.Mutex
	tasks := r.Divide(places, work.Share{}, func(i int) int64 { return snapshot.Parts[parts[i].number].Length })
	b.Tasks = len(tasks)
	b.Feed = func(ctx context.Context, task int, add segment.Add) error {
		place := tasks[task].Item
		stored := parts[place].shape.columns
		if parts[place].KeysOnly {
			stored = nil
		}
		columns, included := union(keyColumns, stored), make([]*column.Vector, len(stored))
		sources := make([]int, len(stored))
		for i, name := range stored {
			sources[i] = slices.Index(columns, name)
		}
		offsets, err := r.Visit(ctx, work.Task{Item: parts[place].number, Share: tasks[task].Share}, columns, nil, func(rows []uint32, values []*column.Vector) error {
			if recordKeysMatch && !plan.RecordKeysMatch(values[0], values[len(keyColumns)-1]) {
				noting.Lock()
				b.Parts[place].RecordKeysMatch = false
				noting.Unlock()
			}
			for i, source := range sources {
				included[i] = values[source]
			}
			defer advance(len(rows))
			return ix.addRows(add, starts[place], rows, values[:len(on)], included)
		})
		if offsets != nil {
			noting.Lock()
			b.Parts[place].RecordOffsets = offsets
			noting.Unlock()
		}
		return err
	}
	return b
}

// addRows adds the entries of some records of a part, whose first row in the segment is start.
func (ix *Index) addRows(add segment.Add, start uint64, rows []uint32, keyValues, included []*column.Vector) error {
	keys := ix.kind.Keys(keyValues)
	defer column.Free(keys)
	var value []byte
	for i, row := range rows {
		if keys.IsNull(i) {
			continue
		}
		if len(included) > 0 {
			value = column.Pack(value[:0], included, i)
		}
		if err := add(keys.Bytes(i), start+uint64(row), value); err != nil {
			return err
		}
	}
	return nil
}

// addPart lists a part, whose values hold the columns with these ids.
func (b *build) addPart(part segment.Part, ids []string) {
	if b.Parts = append(b.Parts, part); part.Shape == "" {
		return
	}
	if b.Shapes == nil {
		b.Shapes = map[string][]string{}
	}
	b.Shapes[part.Shape] = ids
}

// fromSegments returns the build of a segment that holds the parts of others for which keep is true, and
// the keys that are still needed of the rest. The caller holds ix.syncing.
func (ix *Index) fromSegments(sources []*segment.Segment, keep func(name string) bool) *build {
	b := &build{Entries: segment.Entries{Tasks: len(sources), Advance: func(int) {}}}
	places := make([][]int, len(sources)) // of each source's parts in the new segment, or -1
	taken := map[string]bool{}
	for i, source := range sources {
		b.Completes, b.BuildSeconds = source.Completes, b.BuildSeconds+source.BuildSeconds
		if len(source.Shapes) > 0 {
			b.Bytes += source.File.Length
		}
		for _, part := range source.Parts {
			place := -1
			kept := keep(part.Name())
			if !kept && ix.keysNeeded[part.Name()] {
				kept, part.Shape, part.KeysOnly = true, "", false
			}
			if name := part.Name(); kept && !taken[name] {
				place, taken[name] = len(b.Parts), true
				b.addPart(part, source.Shapes[part.Shape])
			}
			places[i] = append(places[i], place)
		}
	}
	starts := b.RowStarts()
	b.Feed = func(ctx context.Context, task int, add segment.Add) error {
		source := sources[task]
		return ix.kind.Read(ctx, source, func(key []byte, row uint64, value []byte) error {
			part, inPart, err := source.Locate(row)
			if err != nil {
				return source.Blame(fault.At(ix.store.Location(source.File.Path), 0, err))
			} else if place := places[task][part]; place >= 0 {
				if b.Parts[place].Shape == "" {
					value = nil
				}
				return add(key, starts[place]+uint64(inPart), value)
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
	if err := ix.upgrade(ctx); err != nil {
		return err
	}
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
