// Package sample makes the small tables and rows that the tests of several packages start from. Most hold
// items: numbered rows with the columns id, ts, color, size and note.
package sample

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

// Keys returns a batch of one column.
func Keys(t arrow.DataType, values ...any) arrow.RecordBatch {
	keys := make([]rows.Row, len(values))
	for i, value := range values {
		keys[i] = rows.Row{"k": value}
	}
	return rows.ToBatch(rows.Schema(rows.Field("k", t)), keys)
}

// IDs returns the keys of the items from first up to end.
func IDs(first, end int) arrow.RecordBatch {
	var values []any
	for i := first; i < end; i++ {
		values = append(values, ID(i))
	}
	return Keys(rows.Text, values...)
}

// EveryNth picks the items whose number n divides.
func EveryNth(n int64) func(rows.Row) bool {
	return func(row rows.Row) bool { return row["size"].(int64)%n == 0 }
}

// Warehouse writes a plain table in each folder, and returns the root. The first has the items 0 to 9,
// the second 10 to 19, and so on.
func Warehouse(t *testing.T, folders ...string) string {
	root := t.TempDir()
	for i, folder := range folders {
		WriteItems(t, root, filepath.Join(folder, "0.parquet"), 10*i, 10*i+10)
	}
	return root
}

// Folder is the plain table "t", with 100 items a file.
type Folder struct {
	T     *testing.T
	Dir   string
	Files int
	Rows  []rows.Row
}

// NewFolder writes a table of some files.
func NewFolder(t *testing.T, files int) *Folder {
	f := &Folder{T: t, Dir: filepath.Join(t.TempDir(), "t")}
	for range files {
		f.Add()
	}
	return f
}

// Path returns the path of file n.
func (f *Folder) Path(n int) string { return filepath.Join(f.Dir, fmt.Sprint(n, ".parquet")) }

// Add writes the next file.
func (f *Folder) Add() {
	f.Rows = append(f.Rows, WriteItems(f.T, f.Dir, filepath.Base(f.Path(f.Files)), f.Files*100, f.Files*100+100)...)
	f.Files++
}

// Remove deletes file n.
func (f *Folder) Remove(n int) {
	expect.NoError(f.T, os.Remove(f.Path(n)))
	f.Rows = rows.Where(f.Rows, func(row rows.Row) bool { return row["_file"] != f.Path(n) })
}

// Items returns rows with the ids from first up to end, at one ordering value.
func Items(first, end int, ts int64) (all []rows.Row) {
	for i := first; i < end; i++ {
		row := rows.Row{"id": ID(i), "ts": ts, "color": fmt.Sprint("c", i%5), "size": int64(i), "note": fmt.Sprint(i, "@", ts)}
		all = append(all, rows.Pick(row, rows.Names(Schema)...))
	}
	return all
}

// ID returns the key of an item.
func ID(i int) string { return fmt.Sprintf("k%05d", i) }

// Upserts returns a log block of items.
func Upserts(first, end int, ts int64) tables.Block {
	return tables.Block{Kind: tables.Avro, Rows: Items(first, end, ts)}
}

// Schema has the columns of an item.
var Schema = rows.Schema(tables.Columns...)

// WriteItems adds a Parquet file of items under a root, and returns its rows.
func WriteItems(t testing.TB, root, name string, first, end int) []rows.Row {
	t.Helper()
	return tables.WriteParquet(t, filepath.Join(root, name), Schema, Items(first, end, 1), tables.Layout{})
}
