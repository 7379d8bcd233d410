package server

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

// newIceberg makes the table "t" in a new root.
func newIceberg(t testing.TB) *tables.Iceberg { return icebergAt(t, filepath.Join(t.TempDir(), "t")) }

func icebergAt(t testing.TB, dir string) *tables.Iceberg {
	return tables.NewIceberg(t, dir, tables.IcebergColumn{ID: 1, Name: "id", Type: "long"}, tables.IcebergColumn{ID: 2, Name: "tag", Type: "string"})
}

// icebergRows returns a file of the ids from first up to end. Every fifth tag is null.
func icebergRows(first, end int) (file tables.IcebergFile) {
	for i := first; i < end; i++ {
		row := rows.Row{"id": int64(i), "tag": nil}
		if i%5 != 0 {
			row["tag"] = fmt.Sprint("t", i%5)
		}
		file.Rows = append(file.Rows, row)
	}
	return file
}

func (p *peer) wantIceberg(r request, want []rows.Row) answer {
	p.t.Helper()
	got := p.read(r.with("columns", []string{"*", "_file", "_position"}))
	rows.Same(p.t, r.String(), got.rows, want)
	return got
}

// wantFound looks up ids, and returns what that cost.
func (p *peer) wantFound(r request, on string, live []rows.Row, keys ...any) stats {
	p.t.Helper()
	var want []rows.Row
	for _, row := range live {
		if slices.Contains(keys, row[on]) {
			want = append(want, rows.Row{"key": row[on], "file": row["_file"], "position": row["_position"]})
		}
	}
	got := p.lookup(r.with("on", on), keysOf(longType, keys...))
	rows.Same(p.t, "lookup", got.rows, want)
	return got.stats
}

func TestIcebergFindsItsCurrentMetadata(t *testing.T) {
	hint := func(text string) func(*testing.T, *tables.Iceberg) {
		return func(t *testing.T, w *tables.Iceberg) {
			tables.WriteFile(t, filepath.Join(w.Dir, "metadata/version-hint.text"), []byte(text))
		}
	}
	compress := func(name string) func(*testing.T, *tables.Iceberg) {
		return func(t *testing.T, w *tables.Iceberg) {
			text, err := os.ReadFile(w.File)
			check(t, err)
			var packed bytes.Buffer
			out := gzip.NewWriter(&packed)
			_, err = out.Write(append([]byte("\ufeff"), text...))
			check(t, err)
			check(t, out.Close())
			check(t, os.Remove(w.File))
			tables.WriteFile(t, filepath.Join(w.Dir, "metadata", name), packed.Bytes())
			hint("1")(t, w)
		}
	}
	for name, change := range map[string]func(*testing.T, *tables.Iceberg){
		"lagging": hint("1"), "empty": hint(""), "ahead": hint("99"), "edited": hint("\ufeff2\r\n"), "file name": hint("v2.metadata.json"),
		"nonsense": hint("../\x00"), "gzip": compress("v3.gz.metadata.json"), "old gzip": compress("v3.metadata.json.gz"),
		"missing": func(t *testing.T, w *tables.Iceberg) {
			check(t, os.Remove(filepath.Join(w.Dir, "metadata/version-hint.text")))
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newIceberg(t)
			for i := range 3 {
				w.Commit(icebergRows(i, i+1))
			}
			change(t, w)
			serve(t, w.Dir).wantIceberg(tableT, w.Live())
		})
	}
}

func TestIcebergOfACatalogIsNotGuessedAt(t *testing.T) {
	w := newIceberg(t)
	w.Cataloged = true
	w.Commit(icebergRows(0, 3))
	first, firstRows := w.File, w.Live()
	w.Commit(icebergRows(3, 6))
	wantError(t, serve(t, w.Dir).tryPlan(tableT), codes.Unimplemented, "--catalog", "metadata file as its location", "--guess-iceberg-version")
	serve(t, first).wantIceberg(tableT, firstRows)
	guessing := serveConfig(t, Config{Tables: []string{w.Dir}, GuessIcebergVersion: true, NoBackgroundSync: true})
	guessing.wantIceberg(tableT, w.Live())

	tables.WriteFile(t, filepath.Join(w.Dir, "metadata/00002-lost.metadata.json"), []byte("{}"))
	wantError(t, guessing.tryPlan(tableT), codes.Unimplemented, "00002-lost", "same number")
	tables.WriteFile(t, filepath.Join(w.Dir, "metadata/version-hint.text"), []byte("00002-5f0c"))
	guessing.wantIceberg(tableT, w.Live())
}

func TestMovedIcebergTableIsReadWhereItLies(t *testing.T) {
	for _, location := range []string{"s3a://bucket/db/t", "hdfs://namenode:8020/t", "file:/gone/t", "./relative/t"} {
		w := newIceberg(t)
		w.Location = location
		w.Commit(icebergRows(0, 5), icebergRows(5, 9))
		w.Commit(tables.IcebergFile{Positions: w.Live()[3:7]})
		serve(t, w.Dir).wantIceberg(tableT, w.Live())
		serve(t, w.File).wantIceberg(tableT, w.Live())
	}
}

func TestIcebergVersions(t *testing.T) {
	w := newIceberg(t)
	w.Publish()
	p := serve(t, w.Dir)
	empty := versionOf(p.wantIceberg(tableT, nil).schema)
	first := w.Commit(icebergRows(0, 3))
	firstID, firstRows := w.Snapshot(), w.Live()
	second := w.Commit(icebergRows(3, 6))
	secondRows := w.Live()
	w.Columns[1].Name = "label"
	w.Metadata["refs"] = map[string]any{
		"v1": map[string]any{"snapshot-id": firstID, "type": "tag"}, "dev": map[string]any{"snapshot-id": firstID, "type": "branch"},
	}
	w.Publish()
	renamed, renamedRows := versionOf(p.wantIceberg(tableT, w.Live()).schema), w.Live()
	equal(t, "the version after a change of schema alone", renamed, second+"-s1")
	w.Columns = w.Columns[:1]
	third := w.Commit(icebergRows(6, 7))
	equal(t, "versions", p.describe().Versions, []string{first, second, third})

	for version, want := range map[string][]rows.Row{
		empty: nil, first: firstRows, "v1": firstRows, second: secondRows, renamed: renamedRows, "main": w.Live(), "dev": w.Live()[:3],
	} {
		p.wantIceberg(tableT.with("version", version), want)
	}
	p.wantIceberg(tableT.with("as_of", "1970-01-01T00:00:01.999Z"), firstRows)
	p.wantIceberg(tableT.with("as_of", "1970-01-01T00:00:02Z"), secondRows)
	wantError(t, p.tryPlan(tableT.with("as_of", "1970-01-01T00:00:00.5Z")), codes.NotFound, "first snapshot is later")
	for _, version := range []string{"7", "9999999999999999999", "deb", first + "-s9"} {
		wantError(t, p.tryPlan(tableT.with("version", version)), codes.NotFound, "no version")
	}

	w.Expire(1)
	w.Publish()
	p = serve(t, w.Dir)
	wantPrecondition(t, p.tryPlan(tableT.with("version", first)), "snapshot expired")
	wantPrecondition(t, p.tryPlan(tableT.with("as_of", "1970-01-01T00:00:01Z")), "snapshot expired")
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
		w, file := newIceberg(t), icebergRows(0, 3)
		change(w, &file)
		w.Commit(file)
		wantError(t, serve(t, w.Dir).tryPlan(tableT), codes.Unimplemented, mention)
	}
}

func TestIcebergColumnOfAnUnknownTypeFailsOnlyItsOwnRequests(t *testing.T) {
	w := newIceberg(t)
	w.Columns = append(w.Columns, tables.IcebergColumn{ID: 3, Name: "place", Type: "geometry(srid:4326)"})
	w.Commit(icebergRows(0, 3))
	p := serve(t, w.Dir)
	for _, r := range []request{tableT, tableT.with("columns", []string{"id", "Place"})} {
		wantError(t, p.tryPlan(r), codes.Unimplemented, `"place"`, "geometry")
	}
	rows.Same(t, "the others", p.read(tableT.with("columns", []string{"id", "tag"})).rows, rows.Project(w.Live(), "id", "tag"))
	p.wantFound(tableT, "id", w.Live(), int64(1))
}

func TestDamagedIcebergFileIsNamed(t *testing.T) {
	for _, pattern := range []string{"metadata/v3.*", "metadata/snap-*", "metadata/manifest-*", "data/0001*", "data/*.puffin", "data/0007*"} {
		for name, damage := range map[string]func(string) error{"cut": func(path string) error { return os.Truncate(path, 20) }, "lost": os.Remove} {
			if name == "lost" && strings.Contains(pattern, "v3") {
				continue // which is the table as it was before
			}
			w := newIceberg(t)
			w.Commit(icebergRows(0, 9))
			w.Commit(tables.IcebergFile{Vectors: w.Live()[:2]})
			w.Commit(tables.IcebergFile{Rows: w.Live()[:2], Equality: []string{"id"}})
			found, _ := filepath.Glob(filepath.Join(w.Dir, pattern))
			check(t, damage(found[len(found)-1]))
			_, err := serve(t, w.Dir).tryGet(tableT.String())
			wantError(t, err, codes.DataLoss, found[len(found)-1])
		}
	}
}

func TestIcebergFileSizeInTheManifestMayBeWrong(t *testing.T) {
	w := newIceberg(t)
	for i, size := range []int64{-1, 0, 100, 1 << 22} {
		file := icebergRows(10*i, 10*i+10)
		file.Entry = map[string]any{"size": size}
		w.Commit(file)
	}
	serve(t, w.Dir).wantIceberg(tableT, w.Live())
}

func TestIcebergRefreshReadsOnlyNewManifests(t *testing.T) {
	w := newIceberg(t)
	w.Commit(icebergRows(0, 5), icebergRows(5, 10))
	p := serve(t, w.Dir, withoutCache(t))
	p.wantIceberg(tableT, w.Live())
	old, _ := filepath.Glob(filepath.Join(w.Dir, "metadata/*.avro"))
	equal(t, "manifests and their list", len(old), 3)
	for _, path := range old {
		check(t, os.Remove(path))
	}
	w.Commit(icebergRows(10, 15))
	p.wantIceberg(tableT, w.Live())
}

func TestIcebergColumnsGoByID(t *testing.T) {
	w := newIceberg(t)
	migrated := icebergRows(0, 6)
	migrated.NoIDs = true
	w.Metadata["properties"] = map[string]string{
		"schema.name-mapping.default": `[{"field-id": 1, "names": ["id", "n"]}, {"field-id": 2, "names": ["tag"]}]`,
	}
	w.Columns[0], w.Columns[1] = w.Columns[1], w.Columns[0] // so that no position is an id
	w.Commit(migrated, icebergRows(6, 12))
	// One column takes another's name, and a new one takes the name of the first.
	w.Columns = []tables.IcebergColumn{{ID: 3, Name: "id", Type: "long", Initial: int64(7)}, {ID: 1, Name: "tag", Type: "long"}, {ID: 4, Name: "n", Type: "string"}}
	w.Commit(tables.IcebergFile{Rows: []rows.Row{{"id": nil, "tag": int64(12), "n": "x"}, {"id": int64(8)}}})
	p := serve(t, w.Dir)
	p.wantIceberg(tableT, w.Live())
	p.wantIceberg(tableT.with("filter", "id = 7 AND tag > 3"), w.Live()[4:12])
	p.wantIceberg(tableT.with("filter", "id IS NULL"), w.Live()[12:13])
}

func TestIcebergIdentifierFieldsAreTheDefaultKey(t *testing.T) {
	w := newIceberg(t)
	w.Metadata["schemas"] = []any{map[string]any{"schema-id": 0, "fields": w.Columns, "identifier-field-ids": []int{1}}}
	w.Commit(icebergRows(0, 5))
	got := serve(t, w.Dir).lookup(tableT, keysOf(longType, int64(3)))
	rows.Same(t, "lookup", rows.Project(got.rows, "key", "position"), []rows.Row{{"key": int64(3), "position": int64(3)}})
}

func TestIcebergPartitionsAndStatisticsSpareFiles(t *testing.T) {
	// The specification gives the hash of 34 as 2017239379, which leaves 3 of 16.
	for _, c := range []struct {
		transform string
		value     any
		key       int64
	}{{"bucket[16]", 3, 34}, {"truncate[10]", 30, 34}, {"truncate[10]", -40, -34}, {"identity", 34, 34}, {"", nil, 34}} {
		w := newIceberg(t)
		w.Transform, w.Source = c.transform, 1
		file := func(key, partition any) tables.IcebergFile {
			return tables.IcebergFile{Rows: []rows.Row{{"id": key}}, Partition: partition, NoStatistics: c.transform != ""}
		}
		// The other files would fail a call that opened them.
		w.Commit(file(c.key, c.value), file(int64(10), 10), file(nil, nil))
		for _, row := range w.Live()[1:] {
			check(t, os.Truncate(row["_file"].(string), 0))
		}
		p := serve(t, w.Dir)
		p.wantFound(tableT, "id", w.Live(), c.key)
		p.wantIceberg(tableT.with("filter", fmt.Sprint("id = ", c.key)), w.Live()[:1])
	}
}

func TestIcebergUnknownTransformPrunesNothing(t *testing.T) {
	w := newIceberg(t)
	for i, transform := range []string{"zorder[4]", "void", "bucket[0]"} {
		w.Transform, w.Source = transform, 1
		w.Commit(tables.IcebergFile{Rows: icebergRows(i, i+1).Rows, Partition: []any{99, nil, 99}[i], NoStatistics: true})
	}
	serve(t, w.Dir).wantFound(tableT, "id", w.Live(), int64(0), int64(1), int64(2))
}
