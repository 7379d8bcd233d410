package hudi

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/expr"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/testkit/fake"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

const javaCases = "../../../../testdata/hudi"

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// indexedCase is a Java-written case, and the rows that Java's reader gives for it.
type indexedCase struct {
	*state
	dir    string
	schema *arrow.Schema
	rows   []rows.Row
}

func loadCase(t testing.TB, dir string) indexedCase {
	t.Helper()
	loaded := must(Load(t.Context(), fake.Env(t, 64<<20), storage.Local(filepath.Join(dir, "table")), nil))(t)
	c := indexedCase{state: loaded.(*state), dir: dir}
	c.schema, c.rows = tables.ReadParquet(t, filepath.Join(dir, "snapshot.parquet"))
	return c
}

func eachCase(t *testing.T, names string, test func(*testing.T, indexedCase, *metadataTable)) {
	for name := range strings.FieldsSeq(names) {
		t.Run(name, func(t *testing.T) {
			c := loadCase(t, filepath.Join(javaCases, name))
			test(t, c, must(c.metadata(t.Context()))(t))
		})
	}
}

func same(t testing.TB, what string, got, want []string) {
	t.Helper()
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("%s:\n got %q\nwant %q", what, got, want)
	}
}

const (
	mixedCases     = "v6_mor_metadata_mixed v8_mor_metadata_mixed v9_mor_metadata_mixed "
	secondaryCases = "v8_mor_metadata_mixed v9_mor_metadata_mixed v9_cow_metadata_base_only v8_mor_metadata_log_only v9_mor_metadata_log_only "
	indexCases     = secondaryCases + "v6_mor_metadata_mixed v9_mor_metadata_partitioned_index v6_cow_metadata_log_compaction "
)

// places returns each row's key with its file group. A row from a log has the bare file id for a file name.
func (c indexedCase) places() (places []string) {
	for _, row := range c.rows {
		fileID, _, _ := strings.Cut(strings.TrimPrefix(row["_hoodie_file_name"].(string), "."), "_")
		places = append(places, fmt.Sprint(row[recordKeyField], groupID{row["_hoodie_partition_path"].(string), fileID}))
	}
	return places
}

func (c indexedCase) checkRecordIndex(t *testing.T, m *metadataTable) {
	t.Helper()
	// Some of these were deleted, or written by a commit that failed.
	keys := []string{"", "k", "k0", "k1", "k2", "k3", "k8", "new22", "new24", "\uff5e", "\U00010000", "\U0010ffff"}
	for _, row := range c.rows {
		keys = append(keys, row[recordKeyField].(string))
	}
	keys = slices.Compact(slices.Sorted(slices.Values(keys)))
	slices.Reverse(keys)
	var got []string
	if err := m.locate(t.Context(), keys, nil, func(i int, group groupID) { got = append(got, fmt.Sprint(keys[i], group)) }); err != nil {
		t.Fatal(err)
	}
	same(t, "located", got, c.places())
}

// The keys include U+E000, U+FF5E, U+10000 and U+1F600, whose order in UTF-16 is not that of their bytes.
func TestRecordIndexLocatesEveryKeyAboveAndBelowTheSurrogates(t *testing.T) {
	eachCase(t, indexCases, func(t *testing.T, c indexedCase, m *metadataTable) { c.checkRecordIndex(t, m) })
}

func TestPartitionedRecordIndexProbesOnlyTheWantedPartitions(t *testing.T) {
	eachCase(t, "v9_mor_metadata_partitioned_index", func(t *testing.T, _ indexedCase, m *metadataTable) {
		var got []string
		err := m.locate(t.Context(), []string{"k9"}, func(p string) bool { return p == "part=a-1_b" }, func(_ int, g groupID) { got = append(got, g.partition) })
		if err != nil {
			t.Fatal(err)
		}
		same(t, "partitions", got, []string{"part=a-1_b"})
	})
}

func (c indexedCase) checkSecondaryIndex(t *testing.T, m *metadataTable, name string) {
	t.Helper()
	byValue := map[string][]string{"Osl": nil, "a": nil, "$": nil, `back\`: nil}
	for _, row := range c.rows {
		if row[name] != nil {
			value := fmt.Sprint(row[name])
			byValue[value] = append(byValue[value], row[recordKeyField].(string))
		}
	}
	var values, all []string
	for value, want := range byValue {
		values, all = append(values, value), append(all, want...)
		same(t, name+" = "+value, must(m.recordKeys(t.Context(), m.secondaryIndex(name), []string{value}, 100))(t), want)
	}
	same(t, "all values", must(m.recordKeys(t.Context(), m.secondaryIndex(name), values, 100))(t), all)
	if _, err := m.recordKeys(t.Context(), m.secondaryIndex(name), values, len(all)-1); err == nil {
		t.Error("more keys than the limit")
	}
}

func TestSecondaryIndexOfEitherVersionInBaseFilesLogsOrBoth(t *testing.T) {
	eachCase(t, secondaryCases, func(t *testing.T, c indexedCase, m *metadataTable) {
		if got, want := m.definitions[m.secondaryIndex("city")].Version == "V2", c.config.version == 9; got != want {
			t.Errorf("V2 is %t", got)
		}
		c.checkSecondaryIndex(t, m, "city")
		if m.secondaryIndex("n") != "" {
			c.checkSecondaryIndex(t, m, "n")
		}
	})
}

func walkIndex(t *testing.T, m *metadataTable, partition string, spell func(indexEntry) string) (entries []string) {
	for _, shard := range must(m.shards(t.Context(), partition))(t) {
		err := shard.walkBase(t.Context(), func(e indexEntry) error { entries = append(entries, spell(e)); return nil })
		if err == nil {
			err = shard.walkChanges(t.Context(), func(before, after *indexEntry) error {
				if before != nil {
					at := slices.Index(entries, spell(*before))
					entries = slices.Delete(entries, at, at+1)
				}
				if after != nil {
					entries = append(entries, spell(*after))
				}
				return nil
			})
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return entries
}

func TestWalkingAnIndexGivesItsLiveEntries(t *testing.T) {
	eachCase(t, indexCases, func(t *testing.T, c indexedCase, m *metadataTable) {
		same(t, "record index", walkIndex(t, m, recordIndexPartition, func(e indexEntry) string { return fmt.Sprint(string(e.key), e.group) }), c.places())
		if m.secondaryIndex("city") == "" {
			return
		}
		var want []string
		for _, row := range rows.Where(c.rows, func(row rows.Row) bool { return row["city"] != nil }) {
			want = append(want, fmt.Sprintf("%q %q", row["city"], row["id"]))
		}
		got := walkIndex(t, m, m.secondaryIndex("city"), func(e indexEntry) string {
			if value, key, null := splitSecondaryKey(e.key); !null {
				return fmt.Sprintf("%q %q", value, key)
			}
			return ""
		})
		same(t, "secondary index", slices.DeleteFunc(got, func(e string) bool { return e == "" }), want)
	})
}

func (c indexedCase) checkListing(t *testing.T) {
	t.Helper()
	var got, want []string
	for partition, sizes := range must(c.listing(t.Context()))(t) {
		for name, size := range sizes {
			if _, file := parseFileName(name); file != nil { // a version 6 rollback also lists the table's own name
				got = append(got, fmt.Sprint(filepath.Join(partition, name), " ", size))
			}
		}
	}
	for _, group := range c.groups {
		for _, file := range group {
			// The listing may have the files of a failed write, or not.
			if file.written == nil {
				got = slices.DeleteFunc(got, func(e string) bool { return strings.HasPrefix(e, file.path+" ") })
			} else if file.size >= 0 {
				want = append(want, fmt.Sprint(file.path, " ", file.size))
			}
		}
	}
	same(t, "files", got, want)
}

func TestFilesPartitionListsWhatStorageHas(t *testing.T) {
	eachCase(t, indexCases+"v9_mor_metadata_table", func(t *testing.T, c indexedCase, _ *metadataTable) { c.checkListing(t) })
}

// checkBounds demands that bounds hold for some rows, and reports whether there were any.
func checkBounds(t *testing.T, what string, field arrow.Field, b expr.Bounds, all []rows.Row) bool {
	t.Helper()
	schema := rows.Schema(column.Unmarked(field))
	values := column.FromArray(rows.ToBatch(schema, rows.Project(all, field.Name)).Column(0))
	for i := range values.Len {
		if values.IsNull(i) {
			if !b.MayBeNull {
				t.Errorf("%s of %s: a null is ruled out", field.Name, what)
			}
		} else if b.MinMax != nil {
			ends, value := column.FromArray(b.MinMax), string(values.AppendOrder(nil, i))
			if value < string(ends.AppendOrder(nil, 0)) || value > string(ends.AppendOrder(nil, 1)) || !b.MayBeValue {
				t.Errorf("%s of %s: %v is outside %v", field.Name, what, all[i][field.Name], b.MinMax)
			}
		}
	}
	return b.MinMax != nil
}

// checkStats compares the statistics with the live rows, and returns the columns that have bounds.
func (c indexedCase) checkStats(t *testing.T, m *metadataTable) (bounded []string) {
	var files []*dataFile
	var partitions []string
	for id, group := range c.groups {
		partitions = append(partitions, id.partition)
		for _, file := range group {
			files = append(files, file)
		}
	}
	for _, field := range c.schema.Fields() {
		if arrow.IsNested(field.Type.ID()) {
			continue
		}
		var paths []string
		for _, file := range files {
			paths = append(paths, file.path)
		}
		byFile := must(m.bounds(t.Context(), columnStatsPartition, field, paths))(t)
		for id, group := range c.groups {
			for _, file := range group {
				// The rows that the file's commit wrote to the group and that are still live.
				written := rows.Where(c.rows, func(row rows.Row) bool {
					_, wrote := file.written[row["_hoodie_commit_time"].(string)]
					return wrote && strings.Contains(row["_hoodie_file_name"].(string), id.fileID)
				})
				if b, known := byFile[file.path]; known && checkBounds(t, file.path, field, b, written) {
					bounded = append(bounded, field.Name)
				}
			}
		}
		if m.partitions[partitionStatsPartition] == nil {
			continue
		}
		for partition, b := range must(m.bounds(t.Context(), partitionStatsPartition, field, partitions))(t) {
			if checkBounds(t, partition, field, b, rows.Where(c.rows, func(row rows.Row) bool { return row["_hoodie_partition_path"] == partition })) {
				bounded = append(bounded, "partition "+field.Name)
			}
		}
	}
	return bounded
}

func TestStatisticsBoundTheRowsOrAreUnknown(t *testing.T) {
	eachCase(t, mixedCases+"v9_cow_metadata_base_only", func(t *testing.T, c indexedCase, m *metadataTable) {
		bounded := c.checkStats(t, m)
		v2 := c.config.version == 9
		for name, want := range map[string]bool{
			"ts": true, "n": true, "price": true, "day": true, "flag": true, "part": true, "seen": v2, "ratio": false, "score": false, "raw": false,
		} {
			if slices.Contains(bounded, name) != want || slices.Contains(bounded, "partition "+name) != (want && c.config.version >= 8) {
				t.Errorf("%s: bounded are %q", name, slices.Compact(bounded))
			}
		}
	})
}

func TestStatisticsOfABaseFileAreTight(t *testing.T) {
	eachCase(t, "v9_cow_metadata_base_only", func(t *testing.T, _ indexedCase, m *metadataTable) {
		// The generator gives key k the value 10k-40, or null for every fifth.
		b := must(m.bounds(t.Context(), partitionStatsPartition, column.Field("n", arrow.PrimitiveTypes.Int64), []string{"a", "b", "c"}))(t)
		got := fmt.Sprint(b["a"].MinMax.(*array.Int64), b["b"].MinMax.(*array.Int64), len(b))
		if want := "[-20 140] [-30 130] 2"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}

func TestMetadataReadsAreNotDataReads(t *testing.T) {
	eachCase(t, "v9_mor_metadata_mixed", func(t *testing.T, _ indexedCase, m *metadataTable) {
		ctx := storage.WithMeter(t.Context())
		if err := m.locate(ctx, []string{"k0", "k1", "k2", "k3"}, nil, func(int, groupID) {}); err != nil {
			t.Fatal(err)
		}
		if bytes, files := storage.MeterOf(ctx).Take(); files > 0 || bytes[storage.Data] > 0 || bytes[storage.Index] == 0 {
			t.Errorf("read %v from %d data files", bytes, files)
		}
	})
}

func copyCase(t testing.TB, name string) string {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(filepath.Join(javaCases, name))); err != nil {
		t.Fatal(err)
	}
	return dir
}
