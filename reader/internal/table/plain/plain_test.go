package plain

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/testkit/fake"
)

func folderOf(t *testing.T, names string) storage.Local {
	t.Helper()
	store := storage.Local(t.TempDir())
	for name := range strings.FieldsSeq(names) {
		if err := os.MkdirAll(filepath.Dir(store.Location(name)), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(store.Location(name), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return store
}

func TestWhichFilesBelong(t *testing.T) {
	for _, c := range []struct{ names, files, others string }{
		{"a.parquet b.PARQ _SUCCESS .a.parquet _b.parquet notes.txt", "a.parquet b.PARQ", ""},
		{"a.parquet other/b.parquet _temporary/0/c.parquet", "a.parquet", "other"},
		{"k=1/a.parquet k=2/deeper/b.parquet k=2/_temporary/c.parquet .k=3/d.parquet", "k=1/a.parquet k=2/deeper/b.parquet", ""},
		{"_k=1/a.parquet", "_k=1/a.parquet", ""},
		{"k=1/notes.txt other/a.parquet", "", "k=1 other"},
	} {
		store := folderOf(t, c.names)
		entries, err := store.List(t.Context(), ".")
		if err != nil {
			t.Fatal(err)
		}
		isTable, folders, err := Detect(t.Context(), store, entries)
		if err != nil {
			t.Fatal(err)
		}
		loaded, err := Load(t.Context(), fake.Env(t, 64<<20), store, nil)
		if err != nil {
			t.Fatal(err)
		}
		var files, others []string
		for _, file := range loaded.(*state).files {
			files = append(files, file.Path)
		}
		for _, folder := range folders {
			others = append(others, folder.Name)
		}
		if isTable != (c.files != "") || strings.Join(files, " ") != c.files || strings.Join(others, " ") != c.others {
			t.Errorf("%s: table=%t, files %s, others %s", c.names, isTable, files, others)
		}
	}
}

func TestTableInsideAPartitionIsRefused(t *testing.T) {
	for _, marker := range []string{".hoodie", "_delta_log"} {
		if _, err := Load(t.Context(), fake.Env(t, 64<<20), folderOf(t, "k=1/a.parquet k=1/"+marker+"/x"), nil); fault.KindOf(err) != fault.Unsupported {
			t.Errorf("%s: %v", marker, err)
		}
	}
}

func TestVersionFollowsTheFiles(t *testing.T) {
	store := folderOf(t, "a.parquet")
	first, err := Load(t.Context(), fake.Env(t, 64<<20), store, nil)
	if err != nil {
		t.Fatal(err)
	}
	if again, err := Load(t.Context(), fake.Env(t, 64<<20), store, first); again != first {
		t.Errorf("an unchanged folder got a new state: %v", err)
	}
	if err := os.WriteFile(store.Location("a.parquet"), []byte("more"), 0o600); err != nil {
		t.Fatal(err)
	}
	second, err := Load(t.Context(), fake.Env(t, 64<<20), store, first)
	if err != nil {
		t.Fatal(err)
	}
	for version, kind := range map[string]fault.Kind{first.Versions()[0]: fault.Precondition, "3": fault.NotFound} {
		if _, err := second.Plan(t.Context(), plan.View{Version: version}); fault.KindOf(err) != kind {
			t.Errorf("version %s: %v", version, err)
		}
	}
}

func TestFilesWithoutAnExtensionGoByTheirFirstBytes(t *testing.T) {
	store := folderOf(t, "k=1/empty")
	for name, content := range map[string]string{"k=1/000000_0": "PAR1....PAR1", "k=1/LICENSE": "Apache License"} {
		if err := os.WriteFile(store.Location(name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	loaded, err := Load(t.Context(), fake.Env(t, 64<<20), store, nil)
	if err != nil {
		t.Fatal(err)
	}
	if files := loaded.(*state).files; len(files) != 1 || files[0].Path != "k=1/000000_0" {
		t.Errorf("got %v", files)
	}
}
