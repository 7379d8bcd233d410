package sample

import (
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

// LakeTable is a small table of one format, whose key is id.
type LakeTable struct {
	Name  string
	Value string // a column that shows which write a row is from
	Keys  arrow.RecordBatch
	Rows  func() []rows.Row
	// Commit changes the rows. It can be called once.
	Commit func()
}

// NewLake writes a table of each format under a root, with deletes or updates where the format has them.
func NewLake(t *testing.T, root string) []LakeTable {
	numbers := Keys(rows.Long, int64(0), int64(3), int64(6), int64(9), int64(12))
	files := WriteItems(t, root, "parquet/p=1/without-extension", 0, 10)
	h := tables.NewHudi(t, filepath.Join(root, "hudi"), 9, true)
	h.Begin().Base("a/1", Items(0, 10, 1)).Commit()
	h.Begin().Log("a/1", Upserts(2, 5, 2)).Commit()
	p := tables.NewPaimon(t, filepath.Join(root, "paimon"), ledgerSchema, []string{"id"}, nil)
	p.Commit(LedgerFile(0, 10, 1), LedgerFile(2, 5, 2))
	i := IcebergAt(t, filepath.Join(root, "iceberg"))
	i.Commit(IcebergRows(0, 10))
	i.Commit(tables.IcebergFile{Positions: i.Live()[2:5]})
	d := tables.NewDelta(t, filepath.Join(root, "delta"), "none")
	d.Append(Items(0, 2, 1))
	d.Checkpoint(tables.Checkpoint{})
	d.Delete("u", func(row rows.Row) bool { return row["id"] == ID(0) })
	return []LakeTable{
		{"parquet", "note", IDs(0, 14), func() []rows.Row { return files }, func() { files = append(files, WriteItems(t, root, "parquet/p=2/0.parquet", 10, 14)...) }},
		{"hudi", "note", IDs(0, 14), func() []rows.Row { return h.Snapshot(tables.Latest) }, func() { h.Begin().Log("a/1", Upserts(4, 14, 3)).Commit() }},
		{"paimon", "amount", numbers, p.Rows, func() { p.Commit(LedgerFile(4, 14, 3)) }},
		{"iceberg", "tag", numbers, i.Live, func() { i.Commit(IcebergRows(10, 14)) }},
		{"delta", "note", IDs(0, 14), func() []rows.Row { return d.Rows() }, func() { d.Append(Items(10, 11, 2)) }},
	}
}
