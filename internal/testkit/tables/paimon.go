package tables

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/lakeflight/lakeflight/internal/testkit/rows"
)

// Paimon writes a table without partitions, in Parquet.
type Paimon struct {
	Dir     string
	Schema  *arrow.Schema
	Key     []string
	Options map[string]string
	// Marks holds the fields of a snapshot that show which release wrote it.
	Marks map[string]any

	t        testing.TB
	snapshot int
	files    []PaimonFile
	entries  []paimonEntry
	payloads []paimonIndexEntry
}

// PaimonFile is a data file. Its rows have a _SEQUENCE_NUMBER, and a _VALUE_KIND unless they are inserts.
type PaimonFile struct {
	Level int
	// Compacted says that a compaction wrote the file, which an index then covers.
	Compacted bool
	// Rows are written as they are, so they should be in key order.
	Rows []rows.Row
	// Deleted holds the positions in the file's deletion vector.
	Deleted []uint32
	Layout  Layout
	// Bucket is one of as many as the option says. The writer hashes nothing.
	Bucket int
	// Columns, unless it is nil, names the only ones that the file has. FirstRowID may be nil.
	Columns    []string
	FirstRowID *int64
	// Recorded, unless it is nil, holds the rows from which the manifest's bounds are taken.
	Recorded []rows.Row
}

// The fields that a Paimon data file has beside the table's.
const (
	SequenceField = "_SEQUENCE_NUMBER"
	KindField     = "_VALUE_KIND"
)

// NewPaimon makes an empty table.
func NewPaimon(t testing.TB, dir string, schema *arrow.Schema, key []string, options map[string]string) *Paimon {
	p := &Paimon{Dir: dir, Schema: schema, Key: key, Options: map[string]string{"bucket": "1"}, t: t}
	maps.Copy(p.Options, options)
	p.Marks = map[string]any{"uuid": rand.Text()}
	var fields []any
	for id, field := range schema.Fields() {
		fields = append(fields, map[string]any{"id": id, "name": field.Name, "type": paimonType(field.Type)})
	}
	p.writeJSON("schema/schema-0", map[string]any{
		"version": 3, "id": 0, "fields": fields, "highestFieldId": len(fields) - 1,
		"partitionKeys": []string{}, "primaryKeys": key, "options": p.Options, "timeMillis": 0,
	})
	return p
}

func paimonType(t arrow.DataType) any {
	if list, ok := t.(*arrow.ListType); ok {
		return map[string]any{"type": "ARRAY", "element": paimonType(list.Elem())}
	}
	if row, ok := t.(*arrow.StructType); ok {
		var members []any
		for i, field := range row.Fields() {
			members = append(members, map[string]any{"id": 1000 + i, "name": field.Name, "type": paimonType(field.Type)})
		}
		return map[string]any{"type": "ROW", "fields": members}
	}
	if decimal, ok := t.(*arrow.Decimal128Type); ok {
		return fmt.Sprintf("DECIMAL(%d, %d)", decimal.Precision, decimal.Scale)
	}
	return map[arrow.Type]string{
		arrow.BOOL: "BOOLEAN", arrow.INT8: "TINYINT", arrow.INT16: "SMALLINT", arrow.INT32: "INT", arrow.INT64: "BIGINT",
		arrow.FLOAT32: "FLOAT", arrow.FLOAT64: "DOUBLE", arrow.STRING: "STRING", arrow.BINARY: "BYTES",
	}[t.ID()]
}

func (p *Paimon) writeJSON(name string, value any) {
	data, err := json.Marshal(value)
	check(p.t, err)
	WriteFile(p.t, filepath.Join(p.Dir, name), data)
}

// Commit adds files in a new snapshot.
func (p *Paimon) Commit(files ...PaimonFile) {
	stored := rows.Schema(append([]arrow.Field{
		{Name: SequenceField, Type: arrow.PrimitiveTypes.Int64}, {Name: KindField, Type: arrow.PrimitiveTypes.Int8},
	}, p.Schema.Fields()...)...)
	for _, file := range files {
		name := fmt.Sprintf("data-%d.parquet", len(p.files))
		path := filepath.Join(p.Dir, fmt.Sprint("bucket-", file.Bucket), name)
		file.Rows = placed(file.Rows, path, 0)
		for _, row := range file.Rows {
			row[KindField] = kindOf(row)
		}
		fields := stored.Fields()
		if file.Columns != nil {
			fields = slices.DeleteFunc(fields, func(f arrow.Field) bool { return !slices.Contains(file.Columns, f.Name) })
		}
		data := encodeParquet(p.t, rows.Schema(fields...), file.Rows, file.Layout)
		WriteFile(p.t, path, data)
		p.files, p.entries = append(p.files, file), append(p.entries, p.entry(name, len(data), file))
	}
	p.snapshot++
	manifest, size := writeManifest(p, "manifest", p.entries)
	empty, _ := writeManifest(p, "manifest-list-empty", []paimonListEntry{})
	list, _ := writeManifest(p, "manifest-list", []paimonListEntry{{
		Version: 2, Name: manifest, Size: size, Added: int64(len(p.entries)), Partitions: p.stats(nil, nil),
	}})
	index, _ := writeManifest(p, "index-manifest", append(p.writeDeletionVectors(), p.payloads...))
	snapshot := map[string]any{
		"version": 3, "id": p.snapshot, "schemaId": 0, "baseManifestList": empty, "deltaManifestList": list,
		"indexManifest": index, "commitKind": "APPEND", "timeMillis": p.snapshot,
	}
	maps.Copy(snapshot, p.Marks)
	p.writeJSON(fmt.Sprint("snapshot/snapshot-", p.snapshot), snapshot)
}

func kindOf(row rows.Row) int64 {
	kind, _ := row[KindField].(int64)
	return kind
}

func writeManifest[T any](p *Paimon, prefix string, records []T) (name string, size int64) {
	var out bytes.Buffer
	w, err := ocf.NewWriter(&out, avro.MustSchemaFor[T]())
	check(p.t, err)
	for i := range records {
		check(p.t, w.Encode(&records[i]))
	}
	check(p.t, w.Close())
	name = fmt.Sprint(prefix, "-", p.snapshot)
	WriteFile(p.t, filepath.Join(p.Dir, "manifest", name), out.Bytes())
	return name, int64(out.Len())
}

func (p *Paimon) entry(name string, size int, file PaimonFile) paimonEntry {
	if file.Recorded != nil {
		file.Rows = file.Recorded
	}
	meta := paimonFileMeta{
		Name: name, Size: int64(size), Rows: int64(len(file.Rows)), Level: int32(file.Level), MinSequence: math.MaxInt64,
		MinKey: p.binaryRow(p.Key, slices.MinFunc(file.Rows, p.CompareKeys)), MaxKey: p.binaryRow(p.Key, slices.MaxFunc(file.Rows, p.CompareKeys)),
		KeyStats: p.stats(p.Key, file.Rows), FirstRowID: file.FirstRowID,
	}
	if file.Columns != nil {
		meta.Written = &file.Columns
	}
	if file.Compacted {
		meta.Source = 1
	}
	for _, field := range p.Schema.Fields() {
		if id := field.Type.ID(); (id == arrow.INT64 || id == arrow.STRING) && (file.Columns == nil || slices.Contains(file.Columns, field.Name)) {
			meta.StatsColumns = append(meta.StatsColumns, field.Name)
		}
	}
	meta.ValueStats = p.stats(meta.StatsColumns, file.Rows)
	for _, row := range file.Rows {
		sequence := row[SequenceField].(int64)
		meta.MinSequence, meta.MaxSequence = min(meta.MinSequence, sequence), max(meta.MaxSequence, sequence)
		meta.Retractions += kindOf(row) & 1
	}
	buckets, _ := strconv.Atoi(p.Options["bucket"])
	return paimonEntry{Version: 2, Partition: p.binaryRow(nil, nil), Bucket: int32(file.Bucket), Buckets: int32(buckets), File: meta}
}

func (p *Paimon) stats(columns []string, all []rows.Row) paimonStats {
	least, greatest, nulls := rows.Row{}, rows.Row{}, make([]int64, len(columns))
	for i, name := range columns {
		for _, row := range all {
			if row[name] == nil {
				nulls[i]++
			} else if least[name] == nil || compareValues(row[name], least[name]) < 0 {
				least[name] = row[name]
			}
			if compareValues(row[name], greatest[name]) > 0 {
				greatest[name] = row[name]
			}
		}
	}
	return paimonStats{p.binaryRow(columns, least), p.binaryRow(columns, greatest), nulls}
}

// binaryRow serializes integers, doubles and strings.
func (p *Paimon) binaryRow(columns []string, row rows.Row) []byte {
	le, header := binary.LittleEndian, (len(columns)+71)/64*8
	data := make([]byte, header+8*len(columns))
	for i, name := range columns {
		slot := data[header+8*i:][:8]
		switch value := row[name].(type) {
		case nil:
			data[1+i/8] |= 1 << (i % 8)
		case int64:
			fields, _ := p.Schema.FieldsByName(name)
			copy(slot, le.AppendUint64(nil, uint64(value))[:fields[0].Type.(arrow.FixedWidthDataType).Bytes()])
		case float64:
			le.PutUint64(slot, math.Float64bits(value))
		case string:
			if len(value) < 8 {
				slot[7] = byte(0x80 + copy(slot, value))
			} else {
				le.PutUint64(slot, uint64(len(data))<<32|uint64(len(value)))
				data = append(append(data, value...), make([]byte, -len(value)&7)...)
			}
		}
	}
	return append(be.AppendUint32(nil, uint32(len(columns))), data...)
}

func (p *Paimon) writeDeletionVectors() []paimonIndexEntry {
	entry := paimonIndexEntry{Version: 1, Partition: p.binaryRow(nil, nil), Type: "DELETION_VECTORS", Name: fmt.Sprint("index-", p.snapshot)}
	data := []byte{1}
	for i, file := range p.files {
		if len(file.Deleted) == 0 {
			continue
		}
		bitmap, err := roaring.BitmapOf(file.Deleted...).ToBytes()
		check(p.t, err)
		vector := append([]byte{0x5e, 0x43, 0xf2, 0xd0}, bitmap...)
		entry.Ranges = append(entry.Ranges, paimonRange{p.entries[i].File.Name, int32(len(data)), int32(len(vector))})
		data = be.AppendUint32(append(be.AppendUint32(data, uint32(len(vector))), vector...), crc32.ChecksumIEEE(vector))
	}
	if entry.Ranges == nil {
		return nil
	}
	entry.Size, entry.Rows = int64(len(data)), int64(len(entry.Ranges))
	WriteFile(p.t, filepath.Join(p.Dir, "index", entry.Name), data)
	return []paimonIndexEntry{entry}
}
