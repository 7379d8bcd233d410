package tables

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/testkit/rows"
)

// IcebergColumn is a column of the type long, string or date, or of one that no file stores.
type IcebergColumn struct {
	ID      int    `json:"id"`
	Name    string `json:"name"`
	Type    string `json:"type"`
	Initial any    `json:"initial-default,omitempty"`
}

// Iceberg writes a table. Its exported fields may be changed between commits. Its model applies each
// delete to the rows as it is committed, and so knows nothing of sequence numbers.
type Iceberg struct {
	// Dir is where the files are written, and Location is where the metadata says that they are.
	Dir, Location string
	Columns       []IcebergColumn
	// Transform and Source give the only partition field, whose values are of the Avro PartitionType,
	// or else integers. "" is for none.
	Transform, PartitionType string
	Source                   int
	// Metadata holds fields that are added to the metadata file, or that replace ours.
	Metadata map[string]any
	// Cataloged names metadata files as a catalog does, and writes no version hint.
	Cataloged bool
	// File is the path of the latest metadata file.
	File string

	t                              testing.TB
	files, versions                int
	schemas, specs, snapshots, log []map[string]any
	manifests                      []map[string]any
	vectors                        map[string][]uint32
	live                           []icebergRow
}

// icebergRow holds values by field id.
type icebergRow struct {
	values          map[int]any
	file, partition string
	position        int64
}

// IcebergFile is a data file, unless it has Equality, Positions or Vectors.
type IcebergFile struct {
	Rows      []rows.Row
	Partition any
	Layout    Layout
	// Equality names the columns by which Rows delete earlier ones.
	Equality []string
	// Positions holds rows, as Live gives them, that a position delete file names. Vectors is the same
	// for a Puffin file.
	Positions, Vectors []rows.Row
	// NoStatistics leaves bounds and counts out of the manifest, and NoIDs leaves field ids out of the file.
	NoStatistics, NoIDs bool
	// Entry holds fields that replace those of the manifest's data_file.
	Entry map[string]any
}

// NewIceberg returns a table of which nothing is written yet.
func NewIceberg(t testing.TB, dir string, columns ...IcebergColumn) *Iceberg {
	return &Iceberg{t: t, Dir: dir, Location: dir, Columns: columns, Metadata: map[string]any{}, vectors: map[string][]uint32{}}
}

// Snapshot returns the id of the latest snapshot. Ids need more bits than a float has.
func (w *Iceberg) Snapshot() int64 { return 1<<62 + int64(len(w.snapshots)) }

// Live returns the table's rows, with _file and _position.
func (w *Iceberg) Live() []rows.Row {
	all := make([]rows.Row, len(w.live))
	for i, row := range w.live {
		all[i] = rows.Row{"_file": row.file, "_position": row.position}
		for _, c := range w.Columns {
			all[i][c.Name] = row.value(c)
		}
	}
	return all
}

func (r icebergRow) value(c IcebergColumn) any {
	if value, stored := r.values[c.ID]; stored {
		return value
	}
	return c.Initial
}

// intern returns the id under which a list has some fields.
func intern(list *[]map[string]any, idName string, fields any) int {
	text, _ := json.Marshal(fields)
	at := slices.IndexFunc(*list, func(m map[string]any) bool { return string(m["fields"].(json.RawMessage)) == string(text) })
	if at < 0 {
		at = len(*list)
		*list = append(*list, map[string]any{idName: at, "fields": json.RawMessage(text)})
	}
	return at
}

func (w *Iceberg) schemaID() int { return intern(&w.schemas, "schema-id", w.Columns) }

func (w *Iceberg) specID() int {
	fields := []map[string]any{}
	if w.Transform != "" {
		fields = append(fields, map[string]any{"name": "p", "field-id": 1000, "source-id": w.Source, "transform": w.Transform})
	}
	return intern(&w.specs, "spec-id", fields)
}

func (w *Iceberg) named(names []string) []IcebergColumn {
	return slices.DeleteFunc(slices.Clone(w.Columns), func(c IcebergColumn) bool { return !slices.Contains(names, c.Name) })
}

// Commit adds a snapshot with more files, at as many seconds after 1970 as there are snapshots. It returns its id.
func (w *Iceberg) Commit(files ...IcebergFile) string {
	var added []icebergRow
	for _, f := range files {
		partition := fmt.Sprint(w.specID(), " ", f.Partition)
		switch {
		case f.Equality != nil:
			w.addManifest(w.equalityEntry(f))
			key := w.named(f.Equality)
			w.live = slices.DeleteFunc(w.live, func(row icebergRow) bool {
				return (w.Transform == "" || row.partition == partition) && slices.ContainsFunc(f.Rows, func(gone rows.Row) bool {
					return !slices.ContainsFunc(key, func(c IcebergColumn) bool { return row.value(c) != gone[c.Name] })
				})
			})
		case f.Positions != nil || f.Vectors != nil:
			w.addPositionDeletes(f)
			for _, gone := range slices.Concat(f.Positions, f.Vectors) {
				w.live = slices.DeleteFunc(w.live, func(row icebergRow) bool { return row.file == gone["_file"] && row.position == gone["_position"] })
			}
		default:
			entry, path := w.writeRows(f, w.Columns)
			w.addManifest(entry)
			for i, row := range f.Rows {
				values := map[int]any{}
				for _, c := range w.Columns {
					values[c.ID] = row[c.Name]
				}
				added = append(added, icebergRow{values, path, partition, int64(i)})
			}
		}
	}
	w.live = append(w.live, added...)
	snapshot := map[string]any{"snapshot-id": w.Snapshot() + 1, "schema-id": w.schemaID(), "manifest-list": w.writeAvro("snap", icebergListSchema, w.manifests)}
	if len(w.snapshots) > 0 {
		snapshot["parent-snapshot-id"] = w.Snapshot()
	}
	w.snapshots = append(w.snapshots, snapshot)
	w.log = append(w.log, map[string]any{"snapshot-id": w.Snapshot(), "timestamp-ms": 1000 * len(w.snapshots)})
	w.Publish()
	return strconv.FormatInt(w.Snapshot(), 10)
}

// Expire forgets the first n snapshots. Publish makes that known.
func (w *Iceberg) Expire(n int) {
	clear(w.snapshots[:n])
	w.log = w.log[len(w.log)-len(w.snapshots)+n:]
}

// Publish writes the next metadata file.
func (w *Iceberg) Publish() {
	metadata := map[string]any{
		"format-version": 3, "table-uuid": "00000000-0000-0000-0000-000000000001", "location": w.Location,
		"current-schema-id": w.schemaID(), "default-spec-id": w.specID(), "snapshot-log": w.log,
		"snapshots": slices.DeleteFunc(slices.Clone(w.snapshots), func(s map[string]any) bool { return s == nil }),
	}
	metadata["schemas"], metadata["partition-specs"] = w.schemas, w.specs
	if len(w.snapshots) > 0 {
		metadata["current-snapshot-id"] = w.Snapshot()
	}
	maps.Copy(metadata, w.Metadata)
	text, err := json.Marshal(metadata)
	check(w.t, err)
	w.versions++
	if w.File = filepath.Join(w.Dir, "metadata", fmt.Sprintf("v%d.metadata.json", w.versions)); w.Cataloged {
		w.File = filepath.Join(w.Dir, "metadata", fmt.Sprintf("%05d-5f0c.metadata.json", w.versions))
	}
	if WriteFile(w.t, w.File, text); !w.Cataloged {
		WriteFile(w.t, filepath.Join(w.Dir, "metadata", "version-hint.text"), fmt.Append(nil, w.versions))
	}
}

// write adds a file, and returns its recorded location and its real one.
func (w *Iceberg) write(pattern string, data []byte) (recorded, path string) {
	w.files++
	name := fmt.Sprintf(pattern, w.files)
	path = filepath.Join(w.Dir, name)
	WriteFile(w.t, path, data)
	return w.Location + "/" + name, path
}

var icebergTypes = map[string]arrow.DataType{"long": arrow.PrimitiveTypes.Int64, "string": arrow.BinaryTypes.String, "date": arrow.FixedWidthTypes.Date32}

// writeRows returns the data_file of a new Parquet file, and its path.
func (w *Iceberg) writeRows(f IcebergFile, columns []IcebergColumn) (map[string]any, string) {
	columns = slices.DeleteFunc(slices.Clone(columns), func(c IcebergColumn) bool { return icebergTypes[c.Type] == nil })
	var fields []arrow.Field
	for _, c := range columns {
		field := rows.Field(c.Name, icebergTypes[c.Type])
		if !f.NoIDs {
			field.Metadata = arrow.NewMetadata([]string{"PARQUET:field_id"}, []string{strconv.Itoa(c.ID)})
		}
		fields = append(fields, field)
	}
	data := encodeParquet(w.t, rows.Schema(fields...), f.Rows, f.Layout)
	recorded, path := w.write("data/%04d%%20.parquet", data)
	entry := w.entry(f, recorded, "PARQUET", len(data), len(f.Rows))
	if !f.NoStatistics {
		addIcebergStatistics(entry, columns, f.Rows)
	}
	maps.Copy(entry, f.Entry)
	return entry, path
}
