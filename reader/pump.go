package reader

import (
	"context"
	"slices"
	"time"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/reader/internal/partread"
)

// readRows is plan.RowCursor.Read.
type readRows func(ctx context.Context, rows []uint32, room *column.Allowance) ([]*column.Vector, error)

// pump is the loop that every row of a scan passes through. It reads some columns first and applies the filter
// to them, and decodes the rest only for the rows that pass. It returns the row before which all are sent.
func (w worker) pump(ctx context.Context, batches *partread.Batcher, first []string, readFirst, readRest readRows) (unsent uint32, _ error) {
	var passed []uint32
	defer func() { memory.Free(passed) }()
	began, restart := time.Now(), time.Duration(0)
	for batches.More() {
		var made Batch
		taken, err := batches.Next(func(rows []uint32, room *column.Allowance) (int, error) {
			firstValues, err := readFirst(ctx, rows, room)
			if err != nil {
				return 0, err
			}
			firstBytes := column.Size(firstValues)
			if w.Filter != nil {
				passed = w.filter(passed, rows, firstValues)
				rows = passed
			}
			if len(rows) == 0 {
				column.Free(firstValues...)
				return firstBytes, nil
			}
			restValues, err := readRest(ctx, rows, room)
			if err != nil {
				column.Free(firstValues...)
				return 0, err
			}
			made = Batch{Rows: len(rows), Values: w.arrange(first, firstValues, restValues)}
			return firstBytes + column.Size(restValues), nil
		})
		if restart == 0 {
			restart = time.Since(began)
		}
		if made.Restart = restart; err == nil && made.Rows > 0 {
			err = w.sink.Add(ctx, made)
		}
		if err != nil {
			return taken[0], err
		}
		unsent = taken[len(taken)-1] + 1
	}
	return unsent, nil
}

// filter returns the rows that pass, in the place of buffer, and cuts the values of the filter's columns to them.
func (s *scanner) filter(buffer, rows []uint32, values []*column.Vector) []uint32 {
	passed := s.Filter.Select(column.Arrays(values), len(rows), memory.Resize(buffer[:0], len(rows))[:0])
	if len(passed) < len(rows) {
		for i, v := range values {
			values[i] = v.Taken(passed)
			column.Free(v)
		}
	}
	column.Gather(passed, rows, passed)
	return passed
}

// arrange puts the vectors in the order of the scan's columns, and frees those that only the filter needed.
func (s *scanner) arrange(first []string, firstValues, restValues []*column.Vector) []*column.Vector {
	values := make([]*column.Vector, len(s.Columns))
	for i, name := range s.Columns {
		if at := slices.Index(first, name); at >= 0 {
			values[i], firstValues[at] = firstValues[at], nil
		} else {
			values[i], restValues = restValues[0], restValues[1:]
		}
	}
	column.Free(firstValues...)
	return values
}
