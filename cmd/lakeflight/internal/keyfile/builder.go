package keyfile

import (
	"errors"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// builder gathers keys in text into batches of the key columns' types.
type builder struct {
	columns     *array.RecordBuilder
	parsers     []parser
	keys, bytes int // in the batch so far
	// unheld has, by row, the text of the first keys with a null, in the batch so far and in the last one.
	unheld, lastUnheld map[int][]string
}

func newBuilder(on []arrow.Field) (*builder, error) {
	fields := make([]arrow.Field, len(on))
	for i, column := range on {
		fields[i] = arrow.Field{Name: column.Name, Type: column.Type, Nullable: true}
	}
	b := &builder{columns: array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))}
	for i, column := range on {
		parse := parserFor(column, b.columns.Field(i))
		if parse == nil {
			b.close()
			return nil, fmt.Errorf("keys of type %s cannot be given as text", column.Type)
		}
		b.parsers = append(b.parsers, parse)
	}
	return b, nil
}

func (b *builder) schema() *arrow.Schema { return b.columns.Schema() }
func (b *builder) full() bool            { return b.keys >= batchKeys || b.bytes >= batchBytes }
func (b *builder) close()                { b.columns.Release() }

// batch returns the keys that were added since the last batch, or nil if there are none.
func (b *builder) batch() arrow.RecordBatch {
	if b.keys == 0 {
		return nil
	}
	b.keys, b.bytes, b.unheld, b.lastUnheld = 0, 0, nil, b.unheld
	return b.columns.NewRecordBatch()
}

func (b *builder) spell(row int) ([]string, bool) {
	texts, ok := b.lastUnheld[row]
	return texts, ok
}

// rememberUnheld keeps the text of a key that became null, to show it among those that matched nothing.
func (b *builder) rememberUnheld(key []field) {
	if len(b.unheld) >= shownMisses {
		return
	} else if b.unheld == nil {
		b.unheld = map[int][]string{}
	}
	texts := make([]string, len(key))
	for i, f := range key {
		texts[i] = f.text
	}
	b.unheld[b.keys] = texts
}

// add appends one key. After an error the builder is of no further use.
func (b *builder) add(key []field) error {
	for i, f := range key {
		if err := b.addValue(i, f); errors.Is(err, errNoMatch) {
			b.columns.Field(i).AppendNull()
			b.rememberUnheld(key)
		} else if err != nil {
			if len(key) > 1 {
				return fmt.Errorf("column %q: %q %w", b.schema().Field(i).Name, excerpt(f.text), err)
			}
			return fmt.Errorf("%q %w", excerpt(f.text), err)
		}
		b.bytes += len(f.text)
	}
	b.keys++
	return nil
}

func (b *builder) addValue(column int, f field) error {
	trimmed := strings.TrimSpace(f.text)
	id := b.columns.Field(column).Type().ID()
	switch {
	case f.quoted && (id == arrow.STRING || id == arrow.BINARY): // these have an empty value
		return b.parsers[column](f.text)
	case trimmed == "":
		return errNoMatch
	case id == arrow.STRING && trimmed != f.text:
		return errors.New("starts or ends with a space; remove it or, if it is part of the key, put the value in double quotes")
	}
	return b.parsers[column](trimmed)
}
