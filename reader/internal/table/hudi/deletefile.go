package hudi

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/reader/internal/file/avro"
	"github.com/lakeflight/lakeflight/reader/internal/file/decode"
	"github.com/lakeflight/lakeflight/reader/internal/file/parquet"
)

const (
	// flatOrderingPrefix and a number from 0 name each ordering column of a delete file in the flat form.
	flatOrderingPrefix = "_hoodie_ordering_"
	deleteBatchRows    = 8 << 10
)

// deleteColumns says where a native delete file keeps the record key and the ordering values.
type deleteColumns struct {
	// fields lists those of the file's that are read, the record key first.
	fields []int
	// steps leads to each ordering value: a place in fields, and then a member of each struct.
	steps [][]int
}

// findDeleteColumns tells the forms apart. In the flat one, ordering values have numbered columns.
// Otherwise they lie where they do in the table, be that at the top level or in pruned structs.
func findDeleteColumns(stored []arrow.Field, by ordering) (c deleteColumns, err error) {
	names := column.Names(stored)
	key := slices.Index(names, recordKeyField)
	if key < 0 || !arrow.IsBaseBinary(stored[key].Type.ID()) {
		return c, errNoDeleteKey
	}
	if c.fields = []int{key}; len(stored) == 1 { // written while the table had no ordering field
		return c, nil
	}
	flat := slices.Contains(names, flatOrderingPrefix+"0")
	if flat && len(by.fields) > 0 && slices.Contains(names, flatOrderingPrefix+strconv.Itoa(len(by.fields))) {
		return c, fault.New(fault.Unsupported, "a delete file has more ordering columns than the table's %d ordering fields", len(by.fields))
	}
	for i, field := range by.fields {
		path := field.names
		if flat {
			path = []string{flatOrderingPrefix + strconv.Itoa(i)}
		}
		steps, leaf := followPath(stored, path)
		if steps == nil {
			return c, fault.New(fault.Unsupported, "a delete file with the columns %q has none for the ordering field %q",
				names, strings.Join(field.names, "."))
		}
		if _, err := column.Convert(column.New(leaf.Type), by.leaves[i]); err != nil {
			return c, err
		}
		if !slices.Contains(c.fields, steps[0]) {
			c.fields = append(c.fields, steps[0])
		}
		steps[0] = slices.Index(c.fields, steps[0])
		c.steps = append(c.steps, steps)
	}
	return c, nil
}

// checkDeleteFile refuses, when planning, a file in neither form. Its header has the table's schema.
func (s *state) checkDeleteFile(ctx context.Context, b *block) error {
	schema, err := avro.Load(ctx, s.env.Cache, b.schema.Value())
	if err != nil {
		return err
	}
	var by ordering
	// What is wrong with the table's own settings is for rules to say.
	if m, err := s.config.mergeMode(); err == nil && m.payload == "" {
		if resolved, err := newOrdering(&plan.Snapshot{Fields: schema.Fields()}, m.ordering); err == nil {
			by = resolved
		}
	}
	_, err = findDeleteColumns(b.fields, by)
	return err
}

// followPath returns the number of the field that a path takes at each level, or nil.
func followPath(fields []arrow.Field, path []string) (steps []int, leaf arrow.Field) {
	for _, name := range path {
		at := slices.Index(column.Names(fields), name)
		if at < 0 {
			return nil, leaf
		}
		steps, leaf, fields = append(steps, at), fields[at], nil
		if parent, ok := leaf.Type.(*arrow.StructType); ok {
			fields = parent.Fields()
		}
	}
	return steps, leaf
}

// readDeleteFile is readDeletes for a native delete file.
func (s *state) readDeleteFile(ctx context.Context, src *storage.Reader, by ordering) (keys, orders *column.Vector, err error) {
	file, err := parquet.Open(ctx, s.env, src)
	if err != nil {
		return nil, nil, err
	}
	columns, err := findDeleteColumns(file.Fields(), by)
	if err != nil {
		return nil, nil, src.Damaged(0, err)
	}
	keys, orders = column.New(arrow.BinaryTypes.Binary), column.New(arrow.BinaryTypes.Binary)
	err = decode.Batches(ctx, file, columns.fields, 0, file.Rows(), deleteBatchRows, func(_ int, rows *column.Vector) error {
		keys.AppendRange(rows.Children[0], 0, rows.Len)
		if err := columns.appendOrders(orders, rows.Children, rows.Len, by); err != nil {
			return src.Damaged(0, err)
		}
		return src.Damaged(0, s.env.CheckBlock("a decoded delete file", int64(keys.Size()+orders.Size())))
	})
	if err != nil {
		return nil, nil, err
	}
	if keys.HasNulls() {
		return nil, nil, src.Damaged(0, errNoDeleteKey)
	}
	return keys, orders, nil
}

// appendOrders appends the orders of a batch of n deletes. One whose ordering values are all null,
// as they are under a null struct, is unordered.
func (c deleteColumns) appendOrders(orders *column.Vector, values []*column.Vector, n int, by ordering) (err error) {
	leaves := make([]*column.Vector, len(c.steps))
	for i, steps := range c.steps {
		leaf := &values[steps[0]]
		for _, step := range steps[1:] {
			leaf = &(*leaf).Children[step]
		}
		if *leaf, err = column.Convert(*leaf, by.leaves[i]); err != nil {
			return err
		}
		leaves[i] = *leaf
	}
	var order []byte
	for row := range n {
		if order = order[:0]; slices.ContainsFunc(leaves, func(v *column.Vector) bool { return !v.IsNull(row) }) {
			if order, err = appendOrder(order, leaves, row, true); err != nil {
				return err
			}
		}
		orders.AppendBytes(order)
	}
	return nil
}
