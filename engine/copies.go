package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/lakeflight/lakeflight/index"
	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/reader"
)

// copies is the rows of a lookup's answer that an index has given, so that their files need not be read.
type copies struct {
	// rows is nil if there are none. It holds records, which are rows only if they are live as they stand.
	rows *index.Rows
	// composed lists, in order, the places at which an answer has a composed row, and not the record that lies there.
	composed []match
}

func (c copies) has(m match) bool {
	_, composed := slices.BinarySearchFunc(c.composed, m, byPlace)
	return m.part != none && !composed && c.rows.Has(m.place())
}

// rows returns the window's rows: from the index those that it has, and the others from their files.
func (l *Lookup) rows(ctx context.Context, keys []*column.Vector, w window) (*column.Vector, error) {
	if w.copies.rows == nil {
		return l.fetch(ctx, keys, w)
	}
	places, copied := make([]uint64, 0, len(w.matches)), make([]bool, len(w.matches))
	var others []match
	for i, m := range w.matches {
		if copied[i] = w.copies.has(m); copied[i] {
			places = append(places, m.place())
		} else {
			others = append(others, m)
		}
	}
	if len(places) == 0 {
		return l.fetch(ctx, keys, w)
	}
	values, err := w.copies.rows.Read(ctx, places, l.rowNames, w.room)
	if errors.Is(err, reader.ErrNoCopy) {
		return l.fetch(ctx, keys, w)
	} else if err != nil {
		return nil, err
	}
	both := &column.Vector{Type: l.row, Len: len(places), Children: values}
	if len(others) == 0 {
		return both, nil
	}
	defer column.Free(both)
	fetched, err := l.fetch(ctx, keys, w.of(others))
	if err != nil {
		return nil, err
	}
	both.AppendRange(fetched, 0, fetched.Len)
	column.Free(fetched)
	order, nextCopied, nextFetched := make([]uint32, len(copied)), uint32(0), uint32(len(places))
	for i := range order {
		if copied[i] {
			order[i], nextCopied = nextCopied, nextCopied+1
		} else {
			order[i], nextFetched = nextFetched, nextFetched+1
		}
	}
	return both.Taken(order), nil
}
