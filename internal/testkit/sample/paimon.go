package sample

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

// NewIndexedPaimon makes a table of items that may have BTrees on color and size.
func NewIndexedPaimon(t *testing.T) *tables.Paimon {
	return tables.NewPaimon(t, filepath.Join(t.TempDir(), "t"), rows.Schema(tables.Columns...), []string{"id"},
		map[string]string{"deletion-vectors.enabled": "true", "pk-btree.index.columns": "color,size"})
}

// KeyValueTable makes a table of k and v, with options spelled as "name=value name=value".
func KeyValueTable(t *testing.T, value arrow.DataType, options string) *tables.Paimon {
	set := map[string]string{}
	for option := range strings.FieldsSeq(options) {
		name, value, _ := strings.Cut(option, "=")
		set[name] = value
	}
	schema := rows.Schema(rows.Field("k", rows.Long), rows.Field("v", value))
	return tables.NewPaimon(t, filepath.Join(t.TempDir(), "t"), schema, []string{"k"}, set)
}

// KeyValues returns a file that gives each of some keys one value.
func KeyValues(level int, sequence int64, value any, keys ...int64) tables.PaimonFile {
	file := tables.PaimonFile{Level: level}
	for _, key := range keys {
		file.Rows = append(file.Rows, rows.Row{"k": key, "v": value, tables.SequenceField: sequence})
	}
	return file
}

var ledgerSchema = rows.Schema(arrow.Field{Name: "id", Type: rows.Long}, arrow.Field{Name: "amount", Type: rows.Long})

// NewLedger makes the table "t" in a new root, with the key id and the column amount.
func NewLedger(t *testing.T, options map[string]string) *tables.Paimon {
	return tables.NewPaimon(t, filepath.Join(t.TempDir(), "t"), ledgerSchema, []string{"id"}, options)
}

// Ledger returns rows with the ids from first up to end. Later writes have greater amounts.
func Ledger(first, end, write int) (all []rows.Row) {
	for id := first; id < end; id++ {
		all = append(all, rows.Row{"id": int64(id), "amount": int64(1000*write + id)})
	}
	return all
}

// LedgerFile returns a file of the rows of Ledger.
func LedgerFile(first, end, write int) tables.PaimonFile {
	file := tables.PaimonFile{Rows: Ledger(first, end, write)}
	for _, row := range file.Rows {
		row[tables.SequenceField] = row["amount"]
	}
	return file
}
