package delta

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader/internal/file/decode"
	"github.com/lakeflight/lakeflight/reader/internal/file/parquet"
)

const batchRows = 8192

var (
	text    = arrow.BinaryTypes.String
	integer = arrow.PrimitiveTypes.Int64

	// planned is what is decoded of every row of a checkpoint: no statistics, and of the rare actions
	// only enough to find them.
	planned = [][]string{
		{"add", "path"},
		{"add", "size"},
		{"add", "partitionValues"},
		{"add", "deletionVector"},
		{"add", "modificationTime"},
		{"protocol", "minReaderVersion"},
		{"metaData", "schemaString"},
		{"sidecar", "path"},
	}
	plannedRow = column.Field("", arrow.StructOf(column.Field("add", arrow.StructOf(
		column.Field("path", text), column.Field("size", integer),
		column.Field("partitionValues", column.MapOf(column.Field("", text), column.Field("", text))),
		column.Field("deletionVector", arrow.StructOf(
			column.Field("storageType", text), column.Field("pathOrInlineDv", text),
			column.Field("offset", integer), column.Field("sizeInBytes", integer), column.Field("cardinality", integer))),
		column.Field("modificationTime", integer),
	))))
)

// visitRows calls visit with batches of a file's rows, as structs, which are recycled after the call.
func visitRows(ctx context.Context, file *parquet.File, start, end int, visit func(first int, rows *column.Vector) error) error {
	fields := make([]int, len(file.Fields()))
	for i := range fields {
		fields[i] = i
	}
	return decode.Batches(ctx, file, fields, start, end, batchRows, visit)
}

// readRows reads a share of a Parquet checkpoint or sidecar. It tells count of the files in each batch.
func readRows(ctx context.Context, stored *parquet.File, source *statsSource, share work.Share, count func(files int) error) (*changes, error) {
	c, partitions := new(changes), partitionSet{}
	start, end := share.Bounds(stored.Rows())
	others := stored.Project([]string{"protocol"}, []string{"metaData"}, []string{"sidecar", "path"})
	return c, visitRows(ctx, stored.Project(planned...), start, end, func(first int, rows *column.Vector) error {
		if from, to := otherActions(rows); from < to {
			if err := visitRows(ctx, others, first+from, first+to, c.takeRows); err != nil {
				return err
			}
		}
		rows, err := column.Convert(rows, plannedRow)
		if err != nil {
			return err
		}
		before := len(c.files)
		if err := c.takeAdds(rows.Children[0], source, first, partitions); err != nil {
			return err
		}
		return count(len(c.files) - before)
	})
}

// otherActions returns the range of rows that holds all planned actions but adds.
func otherActions(rows *column.Vector) (start, end int) {
	start = rows.Len
	for i, actions := range rows.Children {
		if rows.Type.(*arrow.StructType).Field(i).Name == "add" {
			continue
		}
		for row := range rows.Len {
			if !actions.IsNull(row) {
				start, end = min(start, row), max(end, row+1)
			}
		}
	}
	return start, end
}

// takeRows reads actions by way of JSON, so that they mean just what they do in a commit.
func (c *changes) takeRows(_ int, rows *column.Vector) error {
	for row := range rows.Len {
		value := valueOf(rows, row)
		if len(value.(map[string]any)) == 0 {
			continue
		}
		var a action
		data, err := json.Marshal(value)
		if err == nil {
			err = json.Unmarshal(data, &a)
		}
		if err != nil {
			return err
		}
		c.take(&a)
	}
	return nil
}

// valueOf returns nil for a null, and for types that no action has.
func valueOf(v *column.Vector, row int) any {
	switch id := v.Type.ID(); {
	case v.IsNull(row):
	case arrow.IsSignedInteger(id):
		return v.Int(row)
	case arrow.IsBaseBinary(id):
		return string(v.Bytes(row))
	case id == arrow.STRUCT:
		members := map[string]any{}
		for i, child := range v.Children {
			if value := valueOf(child, row); value != nil {
				members[v.Type.(*arrow.StructType).Field(i).Name] = value
			}
		}
		return members
	case id == arrow.LIST:
		var elements []any
		for i := v.Offsets[row]; i < v.Offsets[row+1]; i++ {
			elements = append(elements, valueOf(v.Children[0], int(i)))
		}
		return elements
	case id == arrow.MAP:
		entries, pairs := map[string]any{}, v.Children[0].Children
		for i := v.Offsets[row]; i < v.Offsets[row+1]; i++ {
			entries[fmt.Sprint(valueOf(pairs[0], int(i)))] = valueOf(pairs[1], int(i))
		}
		return entries
	}
	return nil
}

// takeAdds collects the add actions of a batch that has the type of plannedRow.
func (c *changes) takeAdds(adds *column.Vector, source *statsSource, first int, partitions partitionSet) error {
	paths, sizes, values, vectors := adds.Children[0], adds.Children[1], adds.Children[2], adds.Children[3]
	// A batch's files and their paths take one allocation each.
	allPaths, files := string(paths.Data), make([]file, 0, adds.Len)
	for row := range adds.Len {
		if adds.IsNull(row) {
			continue
		}
		files = append(files, file{size: sizes.Int(row), partition: partitions.ofRow(values, row), source: source, row: uint32(first + row)})
		f := &files[len(files)-1]
		if times := adds.Children[4]; !times.IsNull(row) {
			f.modified = times.Int(row)
		}
		if members := vectors.Children; !vectors.IsNull(row) {
			f.vector = &vector{
				StorageType: string(members[0].Bytes(row)), PathOrInlineDv: string(members[1].Bytes(row)),
				Offset: members[2].Int(row), SizeInBytes: members[3].Int(row), Cardinality: members[4].Int(row),
			}
		}
		if err := f.setPath(allPaths[paths.Offsets[row]:paths.Offsets[row+1]]); err != nil {
			return err
		}
		c.files = append(c.files, f)
	}
	return nil
}
