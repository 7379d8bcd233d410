package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/coerce"
	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/wire"
)

// CheckKeys takes the schema of the batches to come, and refuses one that does not suit the columns. Without
// it, a batch's columns are those of on, in order.
func (l *Lookup) CheckKeys(schema *arrow.Schema) (err error) {
	if l.sources, err = matchColumns(column.Names(l.on), column.Names(schema.Fields())); err != nil {
		return err
	}
	for i, field := range l.on {
		if err := coerce.Check(schema.Field(l.sources[i]).Type, field); err != nil {
			return fmt.Errorf("keys for column %q: %w", field.Name, err)
		}
	}
	return nil
}

// On returns the key's columns, which must not be changed.
func (l *Lookup) On() []arrow.Field { return l.on }

// Answer hands one or more batches to emit. The last of them comes with stats.
func (l *Lookup) Answer(ctx context.Context, keys arrow.RecordBatch, emit func(Batch, *wire.Stats) error) error {
	if err := l.checkBatch(keys.NumRows()); err != nil { // before any is converted
		return err
	}
	values := make([]*column.Vector, len(l.on))
	defer func() { column.Free(values...) }()
	for i, field := range l.on {
		converted, err := coerce.Keys(l.keyArray(keys, i), field)
		if err != nil {
			return fmt.Errorf("keys for column %q: %w", field.Name, err)
		}
		values[i] = column.FromArray(converted)
	}
	return l.AnswerValues(ctx, values, emit)
}

// keyArray returns the column of a batch that holds the values of one of on.
func (l *Lookup) keyArray(keys arrow.RecordBatch, i int) arrow.Array {
	if l.sources != nil {
		i = l.sources[i]
	}
	return keys.Column(i)
}

// matchColumns returns, for each name in on, the place of the given column that holds its values. Columns go
// by name, in any letter case. They go by position only where no name says otherwise.
func matchColumns(on, given []string) ([]int, error) {
	if len(given) != len(on) {
		return nil, fault.New(fault.Invalid, "the keys have %d columns, and the lookup is on %d: %q", len(given), len(on), on)
	}
	sources, misplaced := slices.Repeat([]int{-1}, len(on)), -1
	for place, name := range given {
		if i := fault.Match(name, on); i >= 0 {
			if sources[i] = place; i != place {
				misplaced = place
			}
		}
	}
	switch missing := slices.Index(sources, -1); {
	case missing < 0:
	case misplaced >= 0:
		return nil, fault.New(fault.Invalid, "the keys' columns %q lack %q, and %q is not where the lookup on %q has it; give them those names",
			given, on[missing], given[misplaced], on)
	default:
		for i := range sources {
			sources[i] = i
		}
	}
	return sources, nil
}
