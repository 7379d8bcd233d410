package keyfile

import (
	"fmt"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakeflight/lakeflight/internal/coerce"
	"github.com/lakeflight/lakeflight/internal/column"
)

// Keys is an [array.RecordReader] whose batches have the names and types of the key's columns. It gives
// each key once, so that no row is answered twice, and leaves out those that can match nothing.
// While one goroutine reads it, another may call Found.
type Keys struct {
	refs   atomic.Int64
	name   string
	source source
	schema *arrow.Schema
	batch  arrow.RecordBatch
	err    error
	tally  *tally
}

func newKeys(name string, from source, on []arrow.Field) *Keys {
	k := &Keys{name: name, source: from, schema: keySchema(on), tally: newTally()}
	k.refs.Store(1)
	return k
}

// Schema returns the key's columns.
func (k *Keys) Schema() *arrow.Schema { return k.schema }

// RecordBatch returns the current batch.
func (k *Keys) RecordBatch() arrow.RecordBatch { return k.batch }

// Record is required by [array.RecordReader].
func (k *Keys) Record() arrow.RecordBatch { return k.batch }

// Err returns the error that ended the keys, if any.
func (k *Keys) Err() error { return k.err }

// Retain adds a reference.
func (k *Keys) Retain() { k.refs.Add(1) }

// Release drops a reference, and with the last one closes the source.
func (k *Keys) Release() {
	if k.refs.Add(-1) == 0 {
		k.source.close()
	}
}

// Next advances to the next batch that has keys.
func (k *Keys) Next() bool {
	for k.batch = nil; k.batch == nil && k.err == nil; {
		given, err := k.source.next()
		if given == nil && err == nil {
			return false
		} else if err == nil {
			k.batch, err = k.unseen(given)
			given.Release()
		}
		if err != nil {
			k.err = fmt.Errorf("%s: %w", k.name, err)
		}
	}
	return k.err == nil
}

// unseen converts a batch, and returns its keys that have not come before, or nil.
func (k *Keys) unseen(given arrow.RecordBatch) (arrow.RecordBatch, error) {
	values := make([]*column.Vector, k.schema.NumFields())
	for i, field := range k.schema.Fields() {
		converted, err := coerce.Keys(given.Column(i), field)
		if err != nil {
			return nil, fmt.Errorf("keys for column %q: %w", field.Name, err)
		}
		values[i] = column.FromArray(converted)
	}
	defer column.Free(values...)
	return k.tally.add(k.schema, values, func(row int) []string {
		if texts, ok := k.source.original(row); ok {
			return texts
		}
		return formatRow(given, row)
	}), nil
}

// Found notes the keys of a lookup's answer, which are a struct if they have several columns.
func (k *Keys) Found(keys arrow.Array) {
	columns := []arrow.Array{keys}
	if several, ok := keys.(*array.Struct); ok {
		columns = array.RecordFromStructArray(several, nil).Columns()
	}
	values := column.FromArrays(columns)
	defer column.Free(values...)
	k.tally.found(values)
}

// Misses says, once the whole answer has been found, how many keys matched nothing and which came
// first.
func (k *Keys) Misses() string { return k.tally.report() }
