package plain

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/testkit/fake"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

const parquetBytes = "PAR1....PAR1"

// folderWith writes files given as name or name:content. The default content starts as Parquet does.
func folderWith(t *testing.T, files string) storage.Local {
	t.Helper()
	store := storage.Local(t.TempDir())
	for file := range strings.SplitSeq(files, " ") {
		name, content, given := strings.Cut(file, ":")
		if !given {
			content = parquetBytes
		}
		tables.WriteFile(t, store.Location(name), []byte(content))
	}
	return store
}

func TestEveryDataFileIsReadOrNamed(t *testing.T) {
	const notes = " README.md:# LICENSE:Apache _SUCCESS: .a.crc:crc a.parquet.crc:crc notes.txt:hello schema.json:[{}] info.json:{} manifest:{} job.log:x a.parquet.tmp empty.csv:"
	for _, c := range []struct{ files, read, named string }{
		{files: "x.parquet.gzip y.pq part-0.c000 export_2024.01.05" + notes, read: "export_2024.01.05 part-0.c000 x.parquet.gzip y.pq"},
		{files: "HIVE_UNION_SUBDIR_1/000000_0 HIVE_UNION_SUBDIR_2/000000_0 other/a", read: "HIVE_UNION_SUBDIR_1/000000_0 HIVE_UNION_SUBDIR_2/000000_0"},
		{files: "k=1/HIVE_UNION_SUBDIR_1/000000_0 k=1/info.txt:hello k=2/README.txt:gone", read: "k=1/HIVE_UNION_SUBDIR_1/000000_0"},
		{files: "k=1/a.parquet k=2/a.orc:ORC", named: "k=2/a.orc"},
		{files: "k=1/a.parquet k=1/rows:ORC", named: "k=1/rows"},
		{files: "k=0/a.csv:1,2 k=1/a.parquet", named: "k=0/a.csv"},
		{files: "k=1/a.parquet k=2/rows.txt:1,2", named: "k=2/rows.txt"},
		{files: "a.parquet 000000_0:1,2", named: "000000_0"},
		{files: "a.parquet b.csv.gz:\x1f\x8b", named: "b.csv.gz"},
		{files: "a.parquet b.parquet.gz:\x1f\x8b", named: "b.parquet.gz"},
		{files: "a.parquet b.json:{\"n\":1}\n{\"n\":2}", named: "b.json"},
		{files: "a.parquet a.parquet.bak", named: "a.parquet.bak"},
		{files: "k=1/base_0000002/000000_0 k=1/delta_0000001_0000001_0000/000000_0", named: "k=1/base_0000002"},

		{files: "old.parquet _started_1: p-tid-1-a.parquet", read: "old.parquet"},
		{files: "old.parquet _started_1: _committed_1: p-tid-1-a.parquet", read: "old.parquet"},
		{files: `_started_1: _committed_1:{"added":["p-tid-1-a.parquet"],"removed":[]} p-tid-1-a.parquet p-tid-1-retried.parquet`, read: "p-tid-1-a.parquet"},
		{files: `k=1/_committed_2:{"added":["p-tid-2-a.parquet"],"removed":["p-tid-1-a.parquet"]} k=1/p-tid-1-a.parquet k=1/p-tid-2-a.parquet`, read: "k=1/p-tid-2-a.parquet"},
		{files: `_committed_vacuum9:{"added":[],"removed":["a.parquet"]} a.parquet p-tid-3-a.parquet`, read: "p-tid-3-a.parquet"},
		{files: "_started_1: p-tid-1-a.parquet", named: "."},
	} {
		store := folderWith(t, c.files)
		entries, err := store.List(t.Context(), ".")
		if err != nil {
			t.Fatal(err)
		}
		if isTable, _, err := Detect(t.Context(), store, entries); !isTable || err != nil {
			t.Errorf("%s is no table: %v", c.files, err)
		}
		loaded, err := Load(t.Context(), fake.Env(t, 64<<20), store, nil)
		if c.named != "" {
			if fault.KindOf(err) != fault.Unsupported || !strings.Contains(err.Error(), store.Location(c.named)) {
				t.Errorf("%s: got %v, want a refusal of %s", c.files, err, c.named)
			}
			continue
		} else if err != nil {
			t.Fatalf("%s: %v", c.files, err)
		}
		var read []string
		for _, file := range loaded.(*state).files {
			read = append(read, file.Path)
		}
		if got := strings.Join(read, " "); got != c.read {
			t.Errorf("%s: got %s, want %s", c.files, got, c.read)
		}
	}
}

func TestFoldersOfOtherFilesAreNoTables(t *testing.T) {
	store := folderWith(t, "k=1/a.csv:1,2 k=2/000000_0:ORC a.json:{}")
	entries, err := store.List(t.Context(), ".")
	if err != nil {
		t.Fatal(err)
	}
	if isTable, others, err := Detect(t.Context(), store, entries); isTable || len(others) != 2 || err != nil {
		t.Errorf("got %t, %v, %v", isTable, others, err)
	}
}

type openCounter struct {
	storage.Store
	opened atomic.Int64
}

func (s *openCounter) Open(ctx context.Context, name string) (storage.Object, error) {
	s.opened.Add(1)
	return s.Store.Open(ctx, name)
}

func TestAFileIsSniffedOnce(t *testing.T) {
	store, env := &openCounter{Store: folderWith(t, `000000_0 notes.txt:hello _committed_1:{"added":[]}`)}, fake.Env(t, 64<<20)
	first, err := Load(t.Context(), env, store, nil)
	if err != nil {
		t.Fatal(err)
	}
	store.opened.Store(0)
	tables.WriteFile(t, store.Location("000001_0"), []byte(parquetBytes))
	second, err := Load(t.Context(), env, store, first)
	if err != nil || len(second.(*state).files) != 2 || store.opened.Load() != 1 {
		t.Errorf("%d files were opened to find one more: %v", store.opened.Load(), err)
	}
}
