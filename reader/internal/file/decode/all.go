// Package decode holds the steps that the decoders of several file formats share.
package decode

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
)

// Cursor appends ascending rows, in their stored types, to one vector for each of its fields.
type Cursor interface {
	Read(ctx context.Context, rows []uint32, dst []*column.Vector) error
	Close()
}

// File is a file whose rows are read through cursors.
type File[C Cursor] interface {
	Fields() []arrow.Field
	Rows() int
	Cursor(fields []int, sparse bool) C
}

// All returns every row of the file that src reads, in one vector for each field.
func All[C Cursor](ctx context.Context, env *work.Env, src *storage.Reader, file File[C]) ([]*column.Vector, error) {
	fields, values := make([]int, len(file.Fields())), make([]*column.Vector, len(file.Fields()))
	for i, field := range file.Fields() {
		fields[i], values[i] = i, column.New(field.Type)
	}
	c := file.Cursor(fields, false)
	defer c.Close()
	const batchRows = 4096
	batch := make([]uint32, min(file.Rows(), batchRows))
	for first := 0; first < file.Rows(); first += len(batch) {
		batch = batch[:min(len(batch), file.Rows()-first)]
		column.Count(batch, uint32(first))
		if err := c.Read(ctx, batch, values); err != nil {
			return nil, err
		}
		if err := env.CheckBlock("a decoded file", int64(column.Size(values))); err != nil {
			return nil, src.Damaged(0, err)
		}
	}
	return values, nil
}
