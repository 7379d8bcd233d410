package hudi_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

// No released Hudi indexes external files. So this takes a Java-written secondary index whose record
// keys are {path}_{position}, and registers the table's files under those paths as XTable would.
func TestSecondaryIndexOfExternalFilesGivesPositions(t *testing.T) {
	const name = "v9_cow_indexed_stats_added"
	const schema = `{"type": "record", "name": "row", "fields": [{"name": "id", "type": "string"}, {"name": "city", "type": "string"}]}`
	dir := copyJava(t, name)
	commits, err := filepath.Glob(filepath.Join(dir, ".hoodie/timeline/*_*.commit"))
	expect.NoError(t, err)
	for n, commit := range commits {
		instant, _, _ := strings.Cut(filepath.Base(commit), "_")
		own, err := filepath.Glob(filepath.Join(dir, "a", "*_"+instant+".parquet"))
		expect.NoError(t, err)
		file := fmt.Sprintf("file_%d.parquet", n)
		expect.NoError(t, os.Rename(own[0], filepath.Join(dir, "a", file)))
		metadata, err := json.Marshal(enginetest.Request{
			"partitionToWriteStats": enginetest.Request{"a": []enginetest.Request{{"fileId": file, "path": "a/" + file + "_" + instant + "_hudiext"}}},
			"extraMetadata":         enginetest.Request{"schema": schema},
		})
		expect.NoError(t, err)
		tables.WriteFile(t, commit, metadata)
	}
	tables.Rewrite(t, filepath.Join(dir, ".hoodie/hoodie.properties"), func(text []byte) []byte {
		return append(text, "hoodie.populate.meta.fields=false\nhoodie.table.recordkey.fields=\nhoodie.table.partition.fields=\n"+
			"hoodie.table.metadata.partitions=secondary_index_city\n"...)
	})

	for _, r := range []enginetest.Request{trusting, tableT} {
		j := enginetest.OpenJavaAt(t, name, dir)
		j.Schema, j.Rows = rows.Schema(j.Field("id"), j.Field("city")), rows.Project(j.Rows, "id", "city")
		for _, key := range j.Keys("city") {
			expect.Equal(t, "splits from the native index", j.CheckKey(r, key).Access.NativeIndex, 2)
			expect.Equal(t, "splits from the native index", j.CheckFilter(r, key).Access.NativeIndex, 2)
		}
		var ranges []string
		for _, split := range j.Explain(r.With("filter", "city = 'a'")).Splits {
			ranges = append(ranges, fmt.Sprint(filepath.Base(split.Files[0]), split.Ranges[split.Files[0]]))
		}
		expect.Equal(t, "ranges", ranges, []string{"file_0.parquet[[3 3]]", "file_1.parquet[[2 2]]"})
	}
	expect.Equal(t, "files read", enginetest.OpenJavaAt(t, name, dir).Get(trusting.With("filter", "city = 'paris'")).Stats.DataFilesRead, 1)
}
