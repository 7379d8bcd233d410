package iceberg_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

func TestIcebergFindsItsCurrentMetadata(t *testing.T) {
	hint := func(text string) func(*testing.T, *tables.Iceberg) {
		return func(t *testing.T, w *tables.Iceberg) {
			tables.WriteFile(t, filepath.Join(w.Dir, "metadata/version-hint.text"), []byte(text))
		}
	}
	compress := func(name string) func(*testing.T, *tables.Iceberg) {
		return func(t *testing.T, w *tables.Iceberg) {
			text, err := os.ReadFile(w.File)
			expect.NoError(t, err)
			var packed bytes.Buffer
			out := gzip.NewWriter(&packed)
			_, err = out.Write(append([]byte("\ufeff"), text...))
			expect.NoError(t, err)
			expect.NoError(t, out.Close())
			expect.NoError(t, os.Remove(w.File))
			tables.WriteFile(t, filepath.Join(w.Dir, "metadata", name), packed.Bytes())
			hint("1")(t, w)
		}
	}
	for name, change := range map[string]func(*testing.T, *tables.Iceberg){
		"lagging": hint("1"), "empty": hint(""), "ahead": hint("99"), "edited": hint("\ufeff2\r\n"), "file name": hint("v2.metadata.json"),
		"nonsense": hint("../\x00"), "gzip": compress("v3.gz.metadata.json"), "old gzip": compress("v3.metadata.json.gz"),
		"missing": func(t *testing.T, w *tables.Iceberg) {
			expect.NoError(t, os.Remove(filepath.Join(w.Dir, "metadata/version-hint.text")))
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := sample.NewIceberg(t)
			for i := range 3 {
				w.Commit(sample.IcebergRows(i, i+1))
			}
			change(t, w)
			enginetest.Start(t, w.Dir).WantIceberg(tableT, w.Live())
		})
	}
}

func TestIcebergOfACatalogIsNotGuessedAt(t *testing.T) {
	w := sample.NewIceberg(t)
	w.Cataloged = true
	w.Commit(sample.IcebergRows(0, 3))
	first, firstRows := w.File, w.Live()
	w.Commit(sample.IcebergRows(3, 6))
	expect.Error(t, enginetest.Start(t, w.Dir).TryPlan(tableT), fault.Unsupported, "--catalog", "metadata file as its location", "--guess-iceberg-version")
	enginetest.Start(t, first).WantIceberg(tableT, firstRows)
	guessing := enginetest.StartConfig(t, enginetest.Config{Tables: []string{w.Dir}, GuessIcebergVersion: true, NoBackgroundSync: true})
	guessing.WantIceberg(tableT, w.Live())

	tables.WriteFile(t, filepath.Join(w.Dir, "metadata/00002-lost.metadata.json"), []byte("{}"))
	expect.Error(t, guessing.TryPlan(tableT), fault.Unsupported, "00002-lost", "same number")
	tables.WriteFile(t, filepath.Join(w.Dir, "metadata/version-hint.text"), []byte("00002-5f0c"))
	guessing.WantIceberg(tableT, w.Live())
}

func TestMovedIcebergTableIsReadWhereItLies(t *testing.T) {
	for _, location := range []string{"s3a://bucket/db/t", "hdfs://namenode:8020/t", "file:/gone/t", "./relative/t"} {
		w := sample.NewIceberg(t)
		w.Location = location
		w.Commit(sample.IcebergRows(0, 5), sample.IcebergRows(5, 9))
		w.Commit(tables.IcebergFile{Positions: w.Live()[3:7]})
		enginetest.Start(t, w.Dir).WantIceberg(tableT, w.Live())
		enginetest.Start(t, w.File).WantIceberg(tableT, w.Live())
	}
}

func TestIcebergVersions(t *testing.T) {
	w := sample.NewIceberg(t)
	w.Publish()
	p := enginetest.Start(t, w.Dir)
	empty := enginetest.VersionOf(p.WantIceberg(tableT, nil).Schema)
	first := w.Commit(sample.IcebergRows(0, 3))
	firstID, firstRows := w.Snapshot(), w.Live()
	second := w.Commit(sample.IcebergRows(3, 6))
	secondRows := w.Live()
	w.Columns[1].Name = "label"
	w.Metadata["refs"] = map[string]any{
		"v1": map[string]any{"snapshot-id": firstID, "type": "tag"}, "dev": map[string]any{"snapshot-id": firstID, "type": "branch"},
	}
	w.Publish()
	renamed, renamedRows := enginetest.VersionOf(p.WantIceberg(tableT, w.Live()).Schema), w.Live()
	expect.Equal(t, "the version after a change of schema alone", renamed, second+"-s1")
	w.Columns = w.Columns[:1]
	third := w.Commit(sample.IcebergRows(6, 7))
	expect.Equal(t, "versions", p.Describe().Versions, []string{first, second, third})

	for version, want := range map[string][]rows.Row{
		empty: nil, first: firstRows, "v1": firstRows, second: secondRows, renamed: renamedRows, "main": w.Live(), "dev": w.Live()[:3],
	} {
		p.WantIceberg(tableT.With("version", version), want)
	}
	p.WantIceberg(tableT.With("as_of", "1970-01-01T00:00:01.999Z"), firstRows)
	p.WantIceberg(tableT.With("as_of", "1970-01-01T00:00:02Z"), secondRows)
	expect.Error(t, p.TryPlan(tableT.With("as_of", "1970-01-01T00:00:00.5Z")), fault.NotFound, "first snapshot is later")
	for _, version := range []string{"7", "9999999999999999999", "deb", first + "-s9"} {
		expect.Error(t, p.TryPlan(tableT.With("version", version)), fault.NotFound, "no version")
	}

	w.Expire(1)
	w.Publish()
	p = enginetest.Start(t, w.Dir)
	expect.Precondition(t, p.TryPlan(tableT.With("version", first)), "snapshot expired")
	expect.Precondition(t, p.TryPlan(tableT.With("as_of", "1970-01-01T00:00:01Z")), "snapshot expired")
}

func TestIcebergRefusals(t *testing.T) {
	for mention, change := range map[string]func(*tables.Iceberg, *tables.IcebergFile){
		"format-version=4": func(w *tables.Iceberg, _ *tables.IcebergFile) { w.Metadata["format-version"] = 4 },
		"encryption.key-id=k": func(w *tables.Iceberg, _ *tables.IcebergFile) {
			w.Metadata["properties"] = map[string]string{"encryption.key-id": "k"}
		},
		"key_metadata":      func(_ *tables.Iceberg, f *tables.IcebergFile) { f.Entry = map[string]any{"key_metadata": []byte{1}} },
		"file_format=LANCE": func(_ *tables.Iceberg, f *tables.IcebergFile) { f.Entry = map[string]any{"file_format": "lance"} },
		"outside the served root": func(w *tables.Iceberg, f *tables.IcebergFile) {
			f.Entry = map[string]any{"file_path": w.Location + "/../other.parquet"}
		},
		`initial-default="x"`: func(w *tables.Iceberg, _ *tables.IcebergFile) { w.Columns[0].Initial = "x" },
	} {
		w, file := sample.NewIceberg(t), sample.IcebergRows(0, 3)
		change(w, &file)
		w.Commit(file)
		expect.Error(t, enginetest.Start(t, w.Dir).TryPlan(tableT), fault.Unsupported, mention)
	}
}

func TestIcebergColumnOfAnUnknownTypeFailsOnlyItsOwnRequests(t *testing.T) {
	w := sample.NewIceberg(t)
	w.Columns = append(w.Columns, tables.IcebergColumn{ID: 3, Name: "place", Type: "geometry(srid:4326)"})
	w.Commit(sample.IcebergRows(0, 3))
	p := enginetest.Start(t, w.Dir)
	for _, r := range []enginetest.Request{tableT, tableT.With("columns", []string{"id", "Place"})} {
		expect.Error(t, p.TryPlan(r), fault.Unsupported, `"place"`, "geometry")
	}
	rows.Same(t, "the others", p.Read(tableT.With("columns", []string{"id", "tag"})).Rows, rows.Project(w.Live(), "id", "tag"))
	p.WantFound(tableT, "id", w.Live(), int64(1))
}

func TestDamagedIcebergFileIsNamed(t *testing.T) {
	for _, pattern := range []string{"metadata/v3.*", "metadata/snap-*", "metadata/manifest-*", "data/0001*", "data/*.puffin", "data/0007*"} {
		for name, damage := range map[string]func(string) error{"cut": func(path string) error { return os.Truncate(path, 20) }, "lost": os.Remove} {
			if name == "lost" && strings.Contains(pattern, "v3") {
				continue // which is the table as it was before
			}
			w := sample.NewIceberg(t)
			w.Commit(sample.IcebergRows(0, 9))
			w.Commit(tables.IcebergFile{Vectors: w.Live()[:2]})
			w.Commit(tables.IcebergFile{Rows: w.Live()[:2], Equality: []string{"id"}})
			found, _ := filepath.Glob(filepath.Join(w.Dir, pattern))
			expect.NoError(t, damage(found[len(found)-1]))
			_, err := enginetest.Start(t, w.Dir).TryGet(tableT.String())
			expect.Error(t, err, fault.Corrupt, found[len(found)-1])
		}
	}
}

func TestIcebergFileSizeInTheManifestMayBeWrong(t *testing.T) {
	w := sample.NewIceberg(t)
	for i, size := range []int64{-1, 0, 100, 1 << 22} {
		file := sample.IcebergRows(10*i, 10*i+10)
		file.Entry = map[string]any{"size": size}
		w.Commit(file)
	}
	enginetest.Start(t, w.Dir).WantIceberg(tableT, w.Live())
}

func TestIcebergRefreshReadsOnlyNewManifests(t *testing.T) {
	w := sample.NewIceberg(t)
	w.Commit(sample.IcebergRows(0, 5), sample.IcebergRows(5, 10))
	p := enginetest.Start(t, w.Dir, enginetest.WithoutCache(t))
	p.WantIceberg(tableT, w.Live())
	old, _ := filepath.Glob(filepath.Join(w.Dir, "metadata/*.avro"))
	expect.Equal(t, "manifests and their list", len(old), 3)
	for _, path := range old {
		expect.NoError(t, os.Remove(path))
	}
	w.Commit(sample.IcebergRows(10, 15))
	p.WantIceberg(tableT, w.Live())
}

func TestIcebergColumnsGoByID(t *testing.T) {
	w := sample.NewIceberg(t)
	migrated := sample.IcebergRows(0, 6)
	migrated.NoIDs = true
	w.Metadata["properties"] = map[string]string{
		"schema.name-mapping.default": `[{"field-id": 1, "names": ["id", "n"]}, {"field-id": 2, "names": ["tag"]}]`,
	}
	w.Columns[0], w.Columns[1] = w.Columns[1], w.Columns[0] // so that no position is an id
	w.Commit(migrated, sample.IcebergRows(6, 12))
	// One column takes another's name, and a new one takes the name of the first.
	w.Columns = []tables.IcebergColumn{{ID: 3, Name: "id", Type: "long", Initial: int64(7)}, {ID: 1, Name: "tag", Type: "long"}, {ID: 4, Name: "n", Type: "string"}}
	w.Commit(tables.IcebergFile{Rows: []rows.Row{{"id": nil, "tag": int64(12), "n": "x"}, {"id": int64(8)}}})
	p := enginetest.Start(t, w.Dir)
	p.WantIceberg(tableT, w.Live())
	p.WantIceberg(tableT.With("filter", "id = 7 AND tag > 3"), w.Live()[4:12])
	p.WantIceberg(tableT.With("filter", "id IS NULL"), w.Live()[12:13])
}

func TestIcebergIdentifierFieldsAreTheDefaultKey(t *testing.T) {
	w := sample.NewIceberg(t)
	w.Metadata["schemas"] = []any{map[string]any{"schema-id": 0, "fields": w.Columns, "identifier-field-ids": []int{1}}}
	w.Commit(sample.IcebergRows(0, 5))
	got := enginetest.Start(t, w.Dir).Lookup(tableT, sample.Keys(rows.Long, int64(3)))
	rows.Same(t, "lookup", rows.Project(got.Rows, "key", "position"), []rows.Row{{"key": int64(3), "position": int64(3)}})
}

func TestIcebergPartitionsAndStatisticsSpareFiles(t *testing.T) {
	// The specification gives the hash of 34 as 2017239379, which leaves 3 of 16.
	for _, c := range []struct {
		transform string
		value     any
		key       int64
	}{{"bucket[16]", 3, 34}, {"truncate[10]", 30, 34}, {"truncate[10]", -40, -34}, {"identity", 34, 34}, {"", nil, 34}} {
		w := sample.NewIceberg(t)
		w.Transform, w.Source = c.transform, 1
		file := func(key, partition any) tables.IcebergFile {
			return tables.IcebergFile{Rows: []rows.Row{{"id": key}}, Partition: partition, NoStatistics: c.transform != ""}
		}
		// The other files would fail a call that opened them.
		w.Commit(file(c.key, c.value), file(int64(10), 10), file(nil, nil))
		for _, row := range w.Live()[1:] {
			expect.NoError(t, os.Truncate(row["_file"].(string), 0))
		}
		p := enginetest.Start(t, w.Dir)
		p.WantFound(tableT, "id", w.Live(), c.key)
		p.WantIceberg(tableT.With("filter", fmt.Sprint("id = ", c.key)), w.Live()[:1])
	}
}

func TestIcebergUnknownTransformPrunesNothing(t *testing.T) {
	w := sample.NewIceberg(t)
	for i, transform := range []string{"zorder[4]", "void", "bucket[0]"} {
		w.Transform, w.Source = transform, 1
		w.Commit(tables.IcebergFile{Rows: sample.IcebergRows(i, i+1).Rows, Partition: []any{99, nil, 99}[i], NoStatistics: true})
	}
	enginetest.Start(t, w.Dir).WantFound(tableT, "id", w.Live(), int64(0), int64(1), int64(2))
}
