// Package decode holds the steps that the decoders of several file formats share.
package decode

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
)

// All returns every row of the file that src reads, in one vector for each field.
func All(ctx context.Context, env *work.Env, src *storage.Reader, file plan.File) ([]*column.Vector, error) {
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

// Batches calls visit with the rows from start to end, size at a time, as a struct of the chosen fields.
// The struct is recycled after each call.
func Batches(ctx context.Context, file plan.File, fields []int, start, end, size int, visit func(first int, rows *column.Vector) error) error {
	members := make([]arrow.Field, len(fields))
	for i, at := range fields {
		members[i] = file.Fields()[at]
	}
	c := file.Cursor(fields, false)
	defer c.Close()
	for numbers := make([]uint32, min(end-start, size)); start < end; start += size {
		rows := column.New(arrow.StructOf(members...))
		rows.Len = min(size, end-start)
		column.Count(numbers, uint32(start))
		if err := c.Read(ctx, numbers[:rows.Len], rows.Children); err != nil {
			return err
		}
		if err := visit(start, rows); err != nil {
			return err
		}
		column.Free(rows)
	}
	return nil
}
