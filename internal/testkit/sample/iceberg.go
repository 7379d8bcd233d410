package sample

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

// NewIceberg makes the table "t" in a new root.
func NewIceberg(t testing.TB) *tables.Iceberg { return IcebergAt(t, filepath.Join(t.TempDir(), "t")) }

// IcebergAt makes a table with the columns id and tag.
func IcebergAt(t testing.TB, dir string) *tables.Iceberg {
	return tables.NewIceberg(t, dir, tables.IcebergColumn{ID: 1, Name: "id", Type: "long"}, tables.IcebergColumn{ID: 2, Name: "tag", Type: "string"})
}

// IcebergRows returns a file of the ids from first up to end. Every fifth tag is null.
func IcebergRows(first, end int) (file tables.IcebergFile) {
	for i := first; i < end; i++ {
		row := rows.Row{"id": int64(i), "tag": nil}
		if i%5 != 0 {
			row["tag"] = fmt.Sprint("t", i%5)
		}
		file.Rows = append(file.Rows, row)
	}
	return file
}

// ItemsIceberg is an Iceberg table of items, which changes as a tables.Delta does.
type ItemsIceberg struct{ *tables.Iceberg }

// NewItemsIceberg makes an empty table.
func NewItemsIceberg(t testing.TB, dir string) ItemsIceberg {
	w := tables.NewIceberg(t, dir)
	for i, field := range tables.Columns[:5] {
		w.Columns = append(w.Columns, tables.IcebergColumn{ID: i + 1, Name: field.Name, Type: "long"})
		if field.Type == rows.Text {
			w.Columns[i].Type = "string"
		}
	}
	return ItemsIceberg{w}
}

// Append commits one file for each color.
func (w ItemsIceberg) Append(added []rows.Row) {
	var files []tables.IcebergFile
	for len(added) > 0 {
		color := added[0]["color"]
		files = append(files, tables.IcebergFile{Rows: rows.Where(added, func(row rows.Row) bool { return row["color"] == color })})
		added = rows.Where(added, func(row rows.Row) bool { return row["color"] != color })
	}
	w.Commit(files...)
}

// Overwrite replaces all files.
func (w ItemsIceberg) Overwrite(all []rows.Row) {
	w.Clear()
	w.Append(all)
}

// Rename takes pairs of an old and a new name.
func (w ItemsIceberg) Rename(names ...string) {
	for i, c := range w.Columns {
		for pair := range slices.Chunk(names, 2) {
			if c.Name == pair[0] {
				w.Columns[i].Name = pair[1]
			}
		}
	}
	w.Publish()
}

// Hide deletes rows by deletion vectors.
func (w ItemsIceberg) Hide(dies func(rows.Row) bool) {
	w.Commit(tables.IcebergFile{Vectors: rows.Where(w.Live(), dies)})
}

// ReplaceColumn drops a column and adds one of the same name.
func (w ItemsIceberg) ReplaceColumn(name string) {
	w.Columns[slices.IndexFunc(w.Columns, func(c tables.IcebergColumn) bool { return c.Name == name })].ID += 100
	w.Publish()
}
