package tables

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/lakeflight/lakeflight/internal/testkit/rows"
)

const icebergListSchema = `{"type": "record", "name": "manifest_file", "fields": [
	{"name": "manifest_path", "type": "string", "field-id": 500},
	{"name": "partition_spec_id", "type": "int", "field-id": 502},
	{"name": "sequence_number", "type": "long", "field-id": 515}]}`

// icebergManifestSchema spells file_size_in_bytes otherwise, as only its id counts.
func icebergManifestSchema(partitioned bool, partitionType string) string {
	metric := func(name string, id int, t string) string {
		return fmt.Sprintf(`{"name": %q, "field-id": %d, "default": [], "type": {"type": "array", "logicalType": "map", "items":
			{"type": "record", "name": "m%[2]d", "fields": [{"name": "key", "type": "int"}, {"name": "value", "type": %q}]}}}`, name, id, t)
	}
	optional := func(name string, id int, t string) string {
		return fmt.Sprintf(`{"name": %q, "field-id": %d, "default": null, "type": ["null", %s]}`, name, id, t)
	}
	partition := ""
	if partitioned {
		partition = optional("p", 1000, `"`+partitionType+`"`)
	}
	return `{"type": "record", "name": "manifest_entry", "fields": [{"name": "status", "type": "int", "field-id": 0},` +
		optional("sequence_number", 3, `"long"`) + `, {"name": "data_file", "field-id": 2, "type": {"type": "record", "name": "r2", "fields": [` +
		strings.Join([]string{
			optional("content", 134, `"int"`), optional("file_path", 100, `"string"`), optional("file_format", 101, `"string"`),
			`{"name": "partition", "field-id": 102, "type": {"type": "record", "name": "r102", "fields": [` + partition + `]}}`,
			optional("record_count", 103, `"long"`), optional("size", 104, `"long"`), optional("key_metadata", 131, `"bytes"`),
			metric("value_counts", 109, "long"), metric("null_value_counts", 110, "long"), metric("lower_bounds", 125, "bytes"), metric("upper_bounds", 128, "bytes"),
			optional("equality_ids", 135, `{"type": "array", "items": "int"}`), optional("referenced_data_file", 143, `"string"`),
			optional("content_offset", 144, `"long"`), optional("content_size_in_bytes", 145, `"long"`),
		}, ",") + `]}}]}`
}

func (w *Iceberg) writeAvro(prefix, schema string, records []map[string]any) (recorded string) {
	parsed, err := avro.Parse(schema)
	check(w.t, err)
	var out bytes.Buffer
	container, err := ocf.NewWriter(&out, parsed, ocf.WithSchema(schema))
	check(w.t, err)
	for _, record := range records {
		check(w.t, container.Encode(record))
	}
	check(w.t, container.Close())
	recorded, _ = w.write("metadata/"+prefix+"-%d.avro", out.Bytes())
	return recorded
}

func (w *Iceberg) entry(f IcebergFile, recorded, format string, size, records int) map[string]any {
	partition := map[string]any{}
	if w.Transform != "" {
		partition["p"] = f.Partition
	}
	return map[string]any{"content": 0, "file_path": recorded, "file_format": format, "partition": partition, "record_count": records, "size": size}
}

// addManifest lists a file, which inherits its sequence number.
func (w *Iceberg) addManifest(file map[string]any) {
	path := w.writeAvro("manifest", icebergManifestSchema(w.Transform != "", cmp.Or(w.PartitionType, "int")), []map[string]any{{"status": 1, "data_file": file}})
	w.manifests = append(w.manifests, map[string]any{
		"manifest_path": path, "partition_spec_id": w.specID(), "sequence_number": len(w.snapshots) + 1,
	})
}

func addIcebergStatistics(entry map[string]any, columns []IcebergColumn, all []rows.Row) {
	add := func(metric string, id int, value any) {
		list, _ := entry[metric].([]any)
		entry[metric] = append(list, map[string]any{"key": id, "value": value})
	}
	for _, c := range columns {
		var values []any
		for _, row := range all {
			if row[c.Name] != nil {
				values = append(values, row[c.Name])
			}
		}
		add("value_counts", c.ID, len(all))
		add("null_value_counts", c.ID, len(all)-len(values))
		if len(values) == 0 {
			continue
		}
		for metric, bound := range map[string]any{"lower_bounds": slices.MinFunc(values, compareValues), "upper_bounds": slices.MaxFunc(values, compareValues)} {
			if text, ok := bound.(string); ok {
				add(metric, c.ID, []byte(text))
			} else {
				add(metric, c.ID, binary.LittleEndian.AppendUint64(nil, uint64(bound.(int64)))[:map[string]int{"long": 8, "date": 4}[c.Type]])
			}
		}
	}
}

func (w *Iceberg) equalityEntry(f IcebergFile) map[string]any {
	key := w.named(f.Equality)
	entry, _ := w.writeRows(f, key)
	var ids []int
	for _, c := range key {
		ids = append(ids, c.ID)
	}
	entry["content"], entry["equality_ids"] = 2, ids
	return entry
}

// addPositionDeletes writes a position delete file, or vectors, each of which takes the place of its data file's last.
func (w *Iceberg) addPositionDeletes(f IcebergFile) {
	touched := map[string]bool{}
	f.Rows = nil
	for _, row := range slices.Concat(f.Positions, f.Vectors) {
		path := w.Location + strings.TrimPrefix(row["_file"].(string), w.Dir)
		touched[path], w.vectors[path] = true, append(w.vectors[path], uint32(row["_position"].(int64)))
		f.Rows = append(f.Rows, rows.Row{"file_path": path, "pos": row["_position"]})
	}
	if f.Positions != nil {
		entry, _ := w.writeRows(f, []IcebergColumn{{ID: 2147483546, Name: "file_path", Type: "string"}, {ID: 2147483545, Name: "pos", Type: "long"}})
		entry["content"] = 1
		w.addManifest(entry)
		return
	}
	data, offsets := []byte("PFA1"), []int{4}
	paths := slices.Sorted(maps.Keys(touched))
	for _, path := range paths {
		bitmap := roaring64.New()
		for _, row := range w.vectors[path] {
			bitmap.Add(uint64(row))
		}
		serialized, err := bitmap.ToBytes()
		check(w.t, err)
		vector := append([]byte{0xd1, 0xd3, 0x39, 0x64}, serialized...)
		data = be.AppendUint32(append(be.AppendUint32(data, uint32(len(vector))), vector...), crc32.ChecksumIEEE(vector))
		offsets = append(offsets, len(data))
	}
	recorded, _ := w.write("data/%04d.puffin", data)
	for i, path := range paths {
		entry := w.entry(f, recorded, "PUFFIN", len(data), len(w.vectors[path]))
		maps.Copy(entry, map[string]any{"content": 1, "referenced_data_file": path, "content_offset": offsets[i], "content_size_in_bytes": offsets[i+1] - offsets[i]})
		w.manifests = slices.DeleteFunc(w.manifests, func(m map[string]any) bool { return m["vector of"] == path })
		w.addManifest(entry)
		w.manifests[len(w.manifests)-1]["vector of"] = path
	}
}
