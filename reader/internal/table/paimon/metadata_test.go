package paimon

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader/internal/table/manifest"
)

// addSamples seeds a fuzz target with files of the Java-written tables.
func addSamples(f *testing.F, patterns ...string) {
	for _, pattern := range patterns {
		files, err := filepath.Glob("../../../../testdata/paimon/" + pattern)
		if err != nil || len(files) == 0 {
			f.Fatalf("no files match %s: %v", pattern, err)
		}
		for _, file := range files {
			data, err := os.ReadFile(file)
			if err != nil {
				f.Fatal(err)
			}
			f.Add(data)
		}
	}
}

func schemaWith(fields, rest string) []byte {
	return fmt.Appendf(nil, `{"version": 3, "id": 0, "fields": [%s] %s}`, fields, rest)
}

func TestMalformedSchemasAreErrors(t *testing.T) {
	const a = `{"id": 0, "name": "a", "type": "INT"}`
	if _, err := parseSchema(schemaWith(a, "")); err != nil {
		t.Fatal(err)
	}
	deep := strings.Repeat(`{"type": "ARRAY", "element": `, 100) + `"INT"` + strings.Repeat("}", 100)
	for _, data := range [][]byte{
		nil, []byte("{}"), schemaWith(a+","+a, ""), schemaWith(`{"name": "a", "type": "INT"}`, ""), schemaWith(a, `, "version": 4`),
		schemaWith(`{"id": 0, "name": "a", "type": "DECIMAL(39, 0)"}`, ""), schemaWith(`{"id": 0, "name": "a", "type": "TIMESTAMP(10)"}`, ""),
		schemaWith(`{"id": 0, "name": "a", "type": {"type": "MAP", "key": "INT"}}`, ""), schemaWith(`{"id": 0, "name": "a", "type": `+deep+`}`, ""),
		schemaWith(a, `, "primaryKeys": ["b"]`), schemaWith(a, `, "primaryKeys": ["a"], "partitionKeys": ["a"]`),
	} {
		if _, err := parseSchema(data); err == nil {
			t.Errorf("%.200s passes for a schema", data)
		}
	}
}

func FuzzSchema(f *testing.F) {
	addSamples(f, "types_orc/table/schema/*", "evolve_nested_orc/table/schema/*", "partition_cast_names/table/schema/*")
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := parseSchema(data)
		if err != nil || checkReadable(s, mainBranch) != nil {
			return
		}
		later := *s
		later.id++
		if layout, err := layoutOf(s, &later); layout != nil || err != nil || len(arrowFields(s.fields)) != len(s.fields) {
			t.Errorf("a schema differs from itself: %s, %v", layout, err)
		}
	})
}

func FuzzSnapshot(f *testing.F) {
	addSamples(f, "travel/table/tag/*")
	f.Fuzz(func(t *testing.T, data []byte) {
		if s, err := parseSnapshot(data); err == nil && s.ID < 1 {
			t.Errorf("%s passes for the empty table", data)
		}
	})
}

func FuzzManifest(f *testing.F) {
	addSamples(f, "orc_manifests/table/manifest/manifest-*-0", "btree_parquet/table/manifest/index-*", "append_dv/table/manifest/*")
	env, err := work.NewEnv(64 << 20)
	if err != nil {
		f.Fatal(err)
	}
	defer env.Cache.Close()
	dir, runs := f.TempDir(), 0
	f.Fuzz(func(t *testing.T, data []byte) {
		runs++
		name := fmt.Sprint(runs) // what is cached under a name is never read again
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
			t.Fatal(err)
		}
		defer os.Remove(filepath.Join(dir, name))
		r, err := manifest.Read(context.Background(), env, storage.Local(dir), name, "")
		if err == nil {
			decodeManifestList(r)
			decodeManifest(r)
			decodeIndexManifest(r)
		} else if fault.KindOf(err) == fault.Internal {
			t.Error(err)
		}
	})
}

func TestFilesMustLieInsideTheTable(t *testing.T) {
	stores, err := storage.NewConnector(storage.Config{Allow: []string{"/cold"}})
	if err != nil {
		t.Fatal(err)
	}
	store, err := stores.Open("/lake/db/t")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ folder, name, external, want string }{
		{"p=1/bucket-0", "a.orc", "", "p=1/bucket-0/a.orc"},
		{"bucket-0", "a.orc", "file:/lake/db/t/cold/a.orc", "cold/a.orc"},
		{"bucket-0", "a.orc", "file:///lake/db/t/cold/a.orc", "cold/a.orc"},
		{"bucket-0", "a.orc", "/lake/db/t/cold/a.orc", "cold/a.orc"},
		{"bucket-0", "a.orc", "file:/cold/a.orc", "/file/cold/a.orc"},
		{"bucket-0", "a.orc", "file:/lake/db/t2/a.orc", ""},
		{"bucket-0", "a.orc", "file:/lake/db/t/../u/a.orc", ""},
		{"bucket-0", "a.orc", "/lake/db/t/../u/a.orc", ""},
		{"bucket-0", "a.orc", "s3://lake/db/t/a.orc", ""},
		{"bucket-0", "../../u/a.orc", "", ""},
		{"/lake/db/u/bucket-0", "a.orc", "", ""},
	} {
		got, err := locate(store, c.folder, c.name, c.external)
		if got != c.want || (fault.KindOf(err) == fault.Unsupported) != (c.want == "") {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}
