package engine

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/keyset"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/sizing"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader"
)

// none stands for the part in the match of a key that has no row.
const none = math.MaxUint32

// match is one row of a lookup's answer.
type match struct{ input, part, row uint32 }

func (m match) place() uint64 { return plan.Place(int(m.part), m.row) }

func byPlace(a, b match) int { return cmp.Compare(a.place(), b.place()) }

// arrange lists the answer's rows: in the order of the input, or if the request leaves the order open and
// wants columns, in the order in which they are stored.
func (l *Lookup) arrange(f *findings) ([]match, error) {
	// A counting sort puts the hits of key k from ends[k] up to ends[k+1].
	ends, byKey := memory.Resize([]uint32(nil), f.keys.Len()+2), memory.Resize([]uint64(nil), len(f.hits))
	defer memory.Free(ends)
	defer memory.Free(byKey)
	clear(ends)
	for _, hit := range f.hits {
		ends[hit.Key+2]++
	}
	for i := 2; i < len(ends); i++ {
		ends[i] += ends[i-1]
	}
	for _, hit := range f.hits {
		byKey[ends[hit.Key+1]] = match{part: hit.Part, row: hit.Row}.place()
		ends[hit.Key+1]++
	}
	matches, seen, limit := make([]match, 0, len(f.hits)), make([]bool, f.keys.Len()), l.hitLimit
	for input, number := range f.keys.Numbers {
		var places []uint64
		if number != keyset.None && (l.request.Align || !seen[number]) {
			if places = byKey[ends[number]:ends[number+1]]; len(places) > 1 && !seen[number] {
				slices.Sort(places)
			}
			seen[number] = true
		}
		if len(matches)+len(places) > limit {
			return nil, plan.ErrTooManyHits
		}
		for _, place := range places {
			part, row := plan.Locate(place)
			matches = append(matches, match{uint32(input), uint32(part), row})
		}
		if len(places) == 0 && l.request.Align {
			matches = append(matches, match{input: uint32(input), part: none})
		}
	}
	// Rows that an index has copied cost the same in any order, and a few others are sorted as they are fetched.
	const fewRows = 1024
	if l.row != nil && !l.request.Align && (f.copies.rows == nil || len(matches) > fewRows) {
		slices.SortFunc(matches, byPlace)
	}
	return matches, nil
}

// send builds the answer a window at a time, so that the first rows travel while later ones are made.
func (l *Lookup) send(ctx context.Context, keys []*column.Vector, matches []match, copied copies, emit emitter) error {
	// The first window is small, as the width of its rows is not known yet.
	windowBytes, firstRows := 1<<20, 2048
	if l.row != nil {
		windowBytes = 8 << 20 // each window opens its parts anew
	}
	if len(matches) == 0 {
		return emit(l.Empty(), true)
	}
	backlog, held := l.engine.Env.Backlog, int64(len(matches))*bytesPerMatch
	backlog.Add(held)
	defer backlog.Add(-held)
	fetcher := l.reader.NewFetcher()
	defer fetcher.Close()
	for sizes := sizing.NewForClient(l.engine.Env, windowBytes, firstRows); len(matches) > 0; {
		var columns []*column.Vector
		n, err := sizes.Next(len(matches), func(n int, room *column.Allowance) (_ int, err error) {
			columns, err = l.columns(ctx, keys, window{matches[:n], room, fetcher, copied})
			return column.Size(columns), err
		})
		if err != nil {
			return err
		}
		matches = matches[n:]
		batch, err := l.finish(n, columns)
		if err == nil {
			err = emit(batch, len(matches) == 0)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// window is the matches of one batch of an answer, and the means to make it.
type window struct {
	matches []match
	room    *column.Allowance
	fetcher *reader.Fetcher
	copies  copies
}

// of returns a window on other matches.
func (w window) of(matches []match) window {
	w.matches = matches
	return w
}

func (l *Lookup) columns(ctx context.Context, keys []*column.Vector, w window) ([]*column.Vector, error) {
	n := len(w.matches)
	inputs, parts := memory.Resize([]uint32(nil), n), memory.Resize([]uint32(nil), n)[:0]
	defer memory.Free(inputs)
	defer memory.Free(parts)
	position, valid := column.New(arrow.PrimitiveTypes.Int64), make([]byte, n)
	positions, stored := column.Extend[int64](position, n), l.reader.Snapshot().Parts
	for i, m := range w.matches {
		if inputs[i], positions[i] = m.input, 0; m.part != none {
			parts, positions[i], valid[i] = append(parts, m.part), stored[m.part].FirstPosition+int64(m.row), 1
		}
	}
	asked := l.keyColumn(keys)
	key := column.New(asked.Type)
	if err := w.room.Take(key, asked, inputs); err != nil {
		return nil, err
	}
	file := l.reader.Locations().Taken(parts)
	columns := []*column.Vector{key, file, position}
	if len(parts) < n {
		file.Spread(valid)
		copy(position.LastValid(n), valid)
	}
	if l.row != nil {
		row, err := l.rows(ctx, keys, w)
		if err != nil {
			return nil, err
		}
		columns = append(columns, row)
	}
	return l.withInput(columns, inputs), nil
}

// keyColumn returns the keys as one vector, which shares their buffers.
func (l *Lookup) keyColumn(keys []*column.Vector) *column.Vector {
	if len(keys) == 1 {
		return keys[0]
	}
	return &column.Vector{Type: arrow.StructOf(l.on...), Children: keys}
}

// withInput adds the column input, if the answer has it.
func (l *Lookup) withInput(columns []*column.Vector, inputs []uint32) []*column.Vector {
	if !l.request.Align {
		return columns
	}
	input := column.New(arrow.PrimitiveTypes.Int64)
	for _, i := range inputs {
		input.AppendInt(l.inputs + int64(i))
	}
	return append(columns, input)
}

// fetch returns the window's rows from their files. Each stored row is read once, and each part's in order.
func (l *Lookup) fetch(ctx context.Context, keys []*column.Vector, w window) (*column.Vector, error) {
	distinct := slices.DeleteFunc(slices.Clone(w.matches), func(m match) bool { return m.part == none })
	slices.SortFunc(distinct, byPlace)
	distinct = slices.CompactFunc(distinct, func(a, b match) bool { return byPlace(a, b) == 0 })
	inputs, rows := make([]uint32, len(distinct)), make([]uint32, len(distinct))
	var starts []int // of each part's rows
	for i, m := range distinct {
		if inputs[i], rows[i] = m.input, m.row; i == 0 || m.part != distinct[i-1].part {
			starts = append(starts, i)
		}
	}
	starts = append(starts, len(distinct))

	fetched := column.New(l.row)
	var names []string
	var targets []*column.Vector
	for i, field := range l.row.Fields() {
		// A key's column is known already, and is often the widest. Only floats can be equal yet differ.
		if at := slices.Index(l.onNames, field.Name); at >= 0 && !arrow.IsFloating(field.Type.ID()) {
			fetched.Children[i].Take(keys[at], inputs)
		} else {
			names, targets = append(names, field.Name), append(targets, fetched.Children[i])
		}
	}
	if len(names) > 0 {
		if err := l.fetchParts(ctx, w.of(distinct), rows, starts, names, targets); err != nil {
			return nil, err
		}
	}
	fetched.Len = len(distinct)
	if slices.Equal(distinct, w.matches) {
		return fetched, nil
	}
	defer column.Free(fetched)
	fetched.AppendNulls(1) // for the misses, whose place sorts last
	order := make([]uint32, len(w.matches))
	for i, m := range w.matches {
		at, _ := slices.BinarySearchFunc(distinct, m, byPlace)
		order[i] = uint32(at)
	}
	arranged := column.New(l.row)
	return arranged, w.room.Take(arranged, fetched, order) // which may repeat a large row many times
}

func (l *Lookup) fetchParts(ctx context.Context, w window, rows []uint32, starts []int, names []string, dst []*column.Vector) error {
	workers := storage.Parallel(l.reader.Snapshot().Store, l.engine.Env.Workers)
	values := make([][]*column.Vector, len(starts)-1)
	err := work.Each(ctx, workers, len(values), func(_ context.Context, i int) (err error) {
		values[i], err = w.fetcher.Fetch(ctx, int(w.matches[starts[i]].part), rows[starts[i]:starts[i+1]], names, w.room)
		return err
	})
	if err != nil {
		return err
	}
	for _, part := range values {
		for i, v := range part {
			dst[i].AppendRange(v, 0, v.Len)
		}
		column.Free(part...)
	}
	return nil
}
