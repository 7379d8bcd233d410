package keyfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
)

// builder gathers keys in text into batches of the key columns' types.
type builder struct {
	schema      *arrow.Schema
	values      []*column.Vector
	parsers     []parser
	keys, bytes int // in the batch so far
	// A key that its column cannot hold becomes null. nulled keeps the text of the first such keys of the current
	// batch, by row, for the report of misses. lastNulled is the same for the batch that was returned last.
	nulled, lastNulled map[int][]string
}

func newBuilder(on []arrow.Field) (*builder, error) {
	b := &builder{schema: keySchema(on)}
	for _, field := range on {
		parse := parserFor(field)
		if parse == nil {
			return nil, fmt.Errorf("keys of type %s cannot be given as text", field.Type)
		}
		b.values, b.parsers = append(b.values, column.New(field.Type)), append(b.parsers, parse)
	}
	return b, nil
}

// keySchema has the key's columns, any of which may be null in a file.
func keySchema(on []arrow.Field) *arrow.Schema {
	fields := slices.Clone(on)
	for i := range fields {
		fields[i].Nullable = true
	}
	return arrow.NewSchema(fields, nil)
}

func (b *builder) full() bool { return b.keys >= batchKeys || b.bytes >= batchBytes }
func (b *builder) close()     {}

// batch returns the keys that were added since the last batch, or nil if there are none.
func (b *builder) batch() arrow.RecordBatch {
	if b.keys == 0 {
		return nil
	}
	batch := array.NewRecordBatch(b.schema, column.Arrays(b.values), int64(b.keys))
	for i, v := range b.values {
		b.values[i] = column.New(v.Type)
	}
	b.keys, b.bytes, b.nulled, b.lastNulled = 0, 0, nil, b.nulled
	return batch
}

func (b *builder) original(row int) ([]string, bool) {
	texts, ok := b.lastNulled[row]
	return texts, ok
}

// rememberNulled keeps the text of a key that became null, to show it among those that matched nothing.
func (b *builder) rememberNulled(key []field) {
	if len(b.nulled) >= shownMisses {
		return
	} else if b.nulled == nil {
		b.nulled = map[int][]string{}
	}
	texts := make([]string, len(key))
	for i, f := range key {
		texts[i] = f.text
	}
	b.nulled[b.keys] = texts
}

// add appends one key. After an error the builder is of no further use.
func (b *builder) add(key []field) error {
	for i, f := range key {
		if err := b.addValue(i, f); errors.Is(err, errNoMatch) {
			b.values[i].AppendNulls(1)
			b.rememberNulled(key)
		} else if err != nil {
			if len(key) > 1 {
				return fmt.Errorf("column %q: %q %w", b.schema.Field(i).Name, fault.Excerpt(f.text), err)
			}
			return fmt.Errorf("%q %w", fault.Excerpt(f.text), err)
		}
		b.bytes += len(f.text)
	}
	b.keys++
	return nil
}

func (b *builder) addValue(i int, f field) error {
	trimmed := strings.TrimSpace(f.text)
	id := b.values[i].Type.ID()
	switch {
	case f.quoted && (id == arrow.STRING || id == arrow.BINARY): // these have an empty value
		return b.parsers[i](b.values[i], f.text)
	case trimmed == "":
		return errNoMatch
	case id == arrow.STRING && trimmed != f.text:
		return errors.New("starts or ends with a space; remove it or, if it is part of the key, put the value in double quotes")
	}
	return b.parsers[i](b.values[i], trimmed)
}
