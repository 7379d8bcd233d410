package tables

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/lakeflight/lakeflight/internal/testkit/rows"
)

// Checkpoint is the form of a Delta checkpoint. The zero Checkpoint is one Parquet file.
type Checkpoint struct {
	// Parts counts the parts or, if Top is set, the sidecars.
	Parts int
	// Top is the suffix of a V2 checkpoint's own file, such as .checkpoint.0-1.json.
	Top string
	// Parsed stores statistics as columns, and not as text.
	Parsed bool
}

// Checkpoint writes one for the latest version, and returns the files that hold its adds.
func (d *Delta) Checkpoint(form Checkpoint) (paths []string) {
	shares := make([][]Object, max(form.Parts, 1))
	for i, f := range d.files {
		add := maps.Clone(f.add)
		if form.Parsed {
			add["stats_parsed"], add["stats"] = json.RawMessage(add["stats"].(string)), nil
		}
		// A tombstone for a live path hides nothing.
		shares[i%len(shares)] = append(shares[i%len(shares)], Object{"add": add}, Object{"remove": Object{"path": add["path"]}})
	}
	own := d.definition()
	if form.Top == "" || form.Parts == 0 {
		shares[len(shares)-1] = append(shares[len(shares)-1], own...)
	}
	for i, share := range shares {
		path := d.LogFile(d.Version(), ".checkpoint.parquet")
		switch {
		case form.Top != "" && form.Parts == 0:
			path = d.LogFile(d.Version(), form.Top)
		case form.Top != "":
			name := fmt.Sprintf("%d-%d.parquet", d.Version(), i)
			path, own = filepath.Join(d.Dir, "_delta_log/_sidecars", name), append(own, Object{"sidecar": Object{"path": name}})
		case form.Parts > 0:
			path = d.LogFile(d.Version(), fmt.Sprintf(".checkpoint.%010d.%010d.parquet", i+1, form.Parts))
		}
		d.writeCheckpointFile(path, share)
		paths = append(paths, path)
	}
	if form.Top != "" && form.Parts > 0 {
		d.writeCheckpointFile(d.LogFile(d.Version(), form.Top), own)
	}
	return paths
}

// CleanLog deletes the commits before a version.
func (d *Delta) CleanLog(before int) {
	for version := range before {
		check(d.t, os.RemoveAll(d.LogFile(version, ".json")))
	}
}

func (d *Delta) checkpointSchema() *arrow.Schema {
	group := func(name string, fields ...arrow.Field) arrow.Field {
		return rows.Field(name, arrow.StructOf(fields...))
	}
	var values, counts []arrow.Field
	for _, c := range d.columns {
		values, counts = append(values, rows.Field(c.physical, c.Type)), append(counts, rows.Field(c.physical, long))
	}
	small, path := arrow.PrimitiveTypes.Int32, rows.Field("path", text)
	return rows.Schema(
		group("add", path, rows.Field("partitionValues", arrow.MapOf(text, text)), rows.Field("size", long), rows.Field("stats", text),
			group("deletionVector", rows.Field("storageType", text), rows.Field("pathOrInlineDv", text),
				rows.Field("offset", small), rows.Field("sizeInBytes", small), rows.Field("cardinality", long)),
			group("stats_parsed", rows.Field("numRecords", long), group("minValues", values...), group("maxValues", values...), group("nullCount", counts...))),
		group("remove", path), group("sidecar", path),
		group("protocol", rows.Field("minReaderVersion", small), rows.Field("readerFeatures", arrow.ListOf(text))),
		group("metaData", rows.Field("id", text), group("format", rows.Field("provider", text)), rows.Field("schemaString", text),
			rows.Field("partitionColumns", arrow.ListOf(text)), rows.Field("configuration", arrow.MapOf(text, text))),
	)
}

func (d *Delta) writeCheckpointFile(path string, actions []Object) {
	if strings.HasSuffix(path, ".json") {
		d.writeActions(path, actions)
		return
	}
	var decoded []map[string]Object
	check(d.t, json.Unmarshal([]byte(d.json(actions)), &decoded))
	for _, action := range decoded {
		for kind, name := range map[string]string{"add": "partitionValues", "metaData": "configuration"} {
			if members := action[kind]; members != nil {
				pairs := []Object{} // as Arrow spells a map
				for key, value := range members[name].(Object) {
					pairs = append(pairs, Object{"key": key, "value": value})
				}
				members[name] = pairs
			}
		}
	}
	schema := d.checkpointSchema()
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(d.json(append([]map[string]Object{}, decoded...))))
	check(d.t, err)
	var out bytes.Buffer
	check(d.t, pqarrow.WriteTable(array.NewTableFromRecords(schema, []arrow.RecordBatch{batch}), &out, 1<<20, nil, pqarrow.DefaultWriterProps()))
	WriteFile(d.t, path, out.Bytes())
}
