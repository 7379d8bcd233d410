package hudi

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/testkit/fake"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

func TestExternalFileIDsKeepTheirUnderscoresAndSubfolders(t *testing.T) {
	for registered, want := range map[string]string{
		"file_1.parquet_20_hudiext":                         "{ file_1.parquet} file_1.parquet 20",
		"p=1/q/a_1-2-3_10.parquet_20_hudiext":               "{p=1/q a_1-2-3_10.parquet} p=1/q/a_1-2-3_10.parquet 20",
		"p/b_0/x=1/f_1.parquet_20_fg%3Db_0%2Fx%3D1_hudiext": "{p b_0/x=1/f_1.parquet} p/b_0/x=1/f_1.parquet 20",
		"b_0/f_20_fg%3Db_0_hudiext":                         "{ b_0/f} b_0/f 20",
		"p/ab_0/f_20_fg%3Db_0_hudiext":                      "",
		"f.parquet_hudiext":                                 "",
		"f_1.parquet_hudiext":                               "",
		"f_1.parquet_20":                                    "",
	} {
		var got string
		if id, file := parseExternalName(registered); file != nil {
			got = fmt.Sprint(id, " ", file.path, " ", file.time)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", registered, got, want)
		}
	}
}

func TestExternalKeysSplitAtTheLastUnderscore(t *testing.T) {
	for key, want := range map[string]string{"a_b/file_1.parquet_12": "a_b/file_1.parquet 12", "file_1.parquet": "", "f_-1": "", "_1": "", "1": ""} {
		var got string
		if file, position, ok := parseExternalKey(key); ok {
			got = fmt.Sprint(file, " ", position)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", key, got, want)
		}
	}
}

func FuzzExternalName(f *testing.F) {
	f.Add("p/b_0/f_20_fg%3Db_0_hudiext")
	f.Fuzz(func(t *testing.T, name string) {
		if id, file := parseExternalName(name); file != nil && !strings.HasSuffix(file.path, id.fileID) {
			t.Errorf("%q is not the end of %q", id.fileID, file.path)
		}
	})
}

// plannedFiles returns the files of the latest snapshot.
func plannedFiles(t *testing.T, store storage.Store) (files []string, err error) {
	loaded, err := Load(t.Context(), fake.Env(t, 64<<20), store, nil)
	if err != nil {
		return nil, err
	}
	snapshot, err := loaded.Plan(t.Context(), plan.View{})
	if err != nil {
		return nil, err
	}
	for _, part := range snapshot.Parts {
		files = append(files, fmt.Sprint(part.Path, " ", part.Length))
	}
	return files, nil
}

func tableOf(dir string) storage.Store { return storage.Local(filepath.Join(dir, "table")) }

func TestExternalFilesOfArchivedCommitsComeFromTheMetadataTable(t *testing.T) {
	for name, archive := range map[string]string{
		"v9_cow_external":       ".hoodie/timeline/history/_version_",
		"v6_cow_external_keyed": ".hoodie/archived/.commits_.archive.1_1-0-1",
	} {
		dir := copyCase(t, name)
		want := must(plannedFiles(t, tableOf(dir)))(t)
		c := loadCase(t, dir)
		remove(t, filesOf(t, dir, filepath.Join(c.config.timelineDir, c.timeline.times[0]+"*"))...)
		tables.WriteFile(t, filepath.Join(dir, "table", archive), nil)
		same(t, name, must(plannedFiles(t, tableOf(dir)))(t), want)

		remove(t, filesOf(t, dir, ".hoodie/metadata/files/.*.log.*")[1])
		_, err := plannedFiles(t, tableOf(dir))
		wantRefusal(t, err, "only the files partition of its metadata table can list its external files")
	}
}

func TestExternalFilesOfAWholeTimelineNeedNoMetadataTable(t *testing.T) {
	dir := copyCase(t, "v9_cow_external")
	want := must(plannedFiles(t, tableOf(dir)))(t)
	remove(t, filesOf(t, dir, ".hoodie/metadata")...)
	same(t, "files", must(plannedFiles(t, tableOf(dir)))(t), want)
}

func TestALostOrCutExternalFileIsRefusedWhenPlanning(t *testing.T) {
	dir := copyCase(t, "v9_cow_external")
	remove(t, filesOf(t, dir, "part=a/file_2.parquet")...) // replaced, so not needed
	must(plannedFiles(t, tableOf(dir)))(t)
	tables.WriteFile(t, filesOf(t, dir, "part=b/file_1.parquet")[0], []byte("PAR1"))
	_, err := plannedFiles(t, tableOf(dir))
	wantRefusal(t, err, "is cut at offset 4")
	remove(t, filesOf(t, dir, "part=b/bucket_0")...)
	_, err = plannedFiles(t, tableOf(dir))
	wantRefusal(t, err, "is missing")
}

func TestManyFoldersAreListedByTheMetadataTableUnlessItIsDamaged(t *testing.T) {
	dir := copyCase(t, "v9_mor_metadata_table")
	want := must(plannedFiles(t, tableOf(dir)))(t)
	for n := range manyFolders {
		if err := os.Mkdir(filepath.Join(dir, "table", fmt.Sprint(n)), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for _, damaged := range []bool{false, true} {
		if damaged {
			remove(t, filesOf(t, dir, ".hoodie/metadata/files/.*_2*")[0])
		}
		store := &folderLog{Store: tableOf(dir)}
		same(t, "files", must(plannedFiles(t, store))(t), want)
		if listed := slices.Contains(store.listed, "a"); listed != damaged {
			t.Errorf("damaged is %t, and the partition was listed: %t", damaged, listed)
		}
	}
}

func TestAListedFileThatIsLostOrCutIsAnError(t *testing.T) {
	dir := copyCase(t, "v9_mor_metadata_table")
	for n := range manyFolders {
		tables.WriteFile(t, filepath.Join(dir, "table", fmt.Sprint(n), "other"), nil)
	}
	log := filesOf(t, dir, "a/.*.log.*")[0]
	tables.WriteFile(t, log, nil)
	_, err := plannedFiles(t, tableOf(dir))
	wantRefusal(t, err, filepath.Base(log))
	remove(t, log)
	_, err = plannedFiles(t, tableOf(dir))
	wantRefusal(t, err, filepath.Base(log))
}
