package engine

import (
	"context"
	"errors"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/expr"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/keyset"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/wire"
	"github.com/lakeflight/lakeflight/reader"
)

const (
	// bytesPerHit is what a hit takes as it is found, gathered and arranged, and bytesPerMatch what it
	// takes while it waits to be sent.
	bytesPerHit, bytesPerMatch = 48, 12
	// fewHits is how many any call may list beyond two for each key.
	fewHits = 256 << 10
)

// listHits calls list with b.hitLimit set. If that is too low, it tries once more with all the room
// that there is, which one call at a time may take.
func (b *bound) listHits(ctx context.Context, keys int, list func() error) error {
	env := b.engine.Env
	most := int(min(env.Budget.Size()/bytesPerHit, max(env.Backlog.Room()/2/bytesPerMatch, fewHits/4)))
	b.hitLimit = 2*keys + min(fewHits, most)
	if err := list(); !errors.Is(err, plan.ErrTooManyHits) || most <= b.hitLimit {
		return err
	}
	select {
	case b.engine.listingMany <- struct{}{}:
		defer func() { <-b.engine.listingMany }()
	case <-ctx.Done():
		return ctx.Err()
	}
	b.hitLimit = most
	return list()
}

// answerMany answers keys that match more rows than can be listed.
func (l *Lookup) answerMany(ctx context.Context, values []*column.Vector, emit emitter) error {
	n := values[0].Len
	if !l.request.Align || n == 1 {
		return l.stream(ctx, values, emit)
	}
	// The order is that of the input, so only the rows of one key may come as they are found.
	for _, bounds := range [][2]int{{0, n / 2}, {n / 2, n}} {
		half := Batch{n, values}.Slice(bounds[0], bounds[1]).Columns
		err := l.answer(ctx, half, func(batch Batch, last bool) error { return emit(batch, last && bounds[1] == n) })
		if column.Free(half...); err != nil {
			return err
		}
	}
	return nil
}

// stream sends the rows that have the keys as a scan finds them.
func (l *Lookup) stream(ctx context.Context, values []*column.Vector, emit emitter) error {
	keys := distinctKeys(values)
	defer keys.Free()
	inputs := make([]uint32, keys.Len()) // one for each key
	for input, number := range keys.Numbers {
		if number != keyset.None {
			inputs[number] = uint32(input)
		}
	}
	scan := l.scanFor(values)
	l.access = wire.Access{Scan: len(scan.Splits)}
	places := fault.NewMatcher(scan.Columns)
	err := l.reader.Scan(ctx, scan, func(_ int, scanned []*column.Vector) error {
		defer column.Free(scanned...)
		stored, set := column.Keys(scanned[:len(l.on)]), keys.Set()
		defer column.Free(stored)
		var rows, asked []uint32
		for row, number := range set.Matches(stored, nil) {
			if !stored.IsNull(row) {
				rows, asked = append(rows, uint32(row)), append(asked, inputs[number])
			}
		}
		if len(rows) == 0 {
			return nil
		}
		batch, err := l.finish(len(rows), l.scannedColumns(values, asked, func(name string) *column.Vector {
			return scanned[places.Index(name)].Taken(rows)
		}))
		if err != nil {
			return err
		}
		return emit(batch, false)
	})
	if l.inputs += int64(values[0].Len); err != nil {
		return err
	}
	return emit(l.Empty(), true)
}

// scanFor returns a scan of at least the rows that have the keys, whose first columns are the key's.
func (l *Lookup) scanFor(values []*column.Vector) reader.Scan {
	file, position := l.reader.PlaceColumns()
	scan := reader.Scan{Columns: append(column.Names(l.on), file, position), Filter: expr.In(l.on[0], values[0].Array())}
	if l.row != nil {
		listed := fault.NewMatcher(scan.Columns)
		for _, field := range l.row.Fields() {
			if listed.Index(field.Name) < 0 {
				scan.Columns = append(scan.Columns, field.Name)
			}
		}
	}
	for split := range l.reader.Snapshot().Splits {
		if l.reader.MayMatch(split, scan.Filter) {
			scan.Splits = append(scan.Splits, split)
		}
	}
	return scan
}

func (l *Lookup) scannedColumns(keys []*column.Vector, inputs []uint32, take func(name string) *column.Vector) []*column.Vector {
	file, position := l.reader.PlaceColumns()
	columns := []*column.Vector{l.keyColumn(keys).Taken(inputs), take(file), take(position)}
	if l.row != nil {
		row := &column.Vector{Type: l.row, Len: len(inputs)}
		for _, field := range l.row.Fields() {
			row.Children = append(row.Children, take(field.Name))
		}
		columns = append(columns, row)
	}
	return l.withInput(columns, inputs)
}
