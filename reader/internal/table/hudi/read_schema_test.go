package hudi_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

// checkFiltersAsJava selects each value that Java reads in some columns, which puts the statistics of
// old files to the test as well as their values.
func checkFiltersAsJava(t *testing.T, name string, columns ...string) {
	t.Helper()
	dir := sample.Testdata("hudi", name)
	schema, all := tables.ReadParquet(t, filepath.Join(dir, "snapshot.parquet"))
	p := enginetest.Start(t, "t="+filepath.Join(dir, "table"))
	for _, column := range columns {
		field, tried := schema.Field(schema.FieldIndices(column)[0]), map[any]bool{}
		for _, row := range all {
			if value := row[column]; !tried[value] {
				tried[value] = true
				filter := column + equalTo(field.Type, value)
				want := rows.Where(all, func(other rows.Row) bool { return other[column] == value })
				rows.Same(t, name+" where "+filter, p.Get(tableT.With("filter", filter)).Rows, want)
			}
		}
	}
}

func equalTo(t arrow.DataType, value any) string {
	switch {
	case value == nil:
		return " IS NULL"
	case t.ID() == arrow.STRING:
		return fmt.Sprintf(" = '%s'", value)
	case t.ID() == arrow.DATE32:
		return arrow.Date32(value.(int64)).ToTime().Format(" = '2006-01-02'")
	case t.ID() == arrow.TIMESTAMP:
		return time.UnixMicro(value.(int64)).UTC().Format(" = '2006-01-02 15:04:05.000000'")
	}
	return fmt.Sprint(" = ", value)
}

func TestColumnsAddedInTheMiddleMatchByName(t *testing.T) {
	checkFiltersAsJava(t, "v9_mor_avro_types", "color", "middle", "uuid", "to_text")
}

func TestDecimalsInLogsIgnoreTheNamesOfFixedTypes(t *testing.T) {
	checkFiltersAsJava(t, "v9_mor_avro_types", "renamed", "widened")
}

func TestMislabelledMillisecondsAreNotScaled(t *testing.T) {
	checkFiltersAsJava(t, "v9_mor_mislabelled_millis", "ts", "at", "local")
}

func TestStatisticsFollowSwappedAndReusedNames(t *testing.T) {
	checkFiltersAsJava(t, "v9_mor_moved_columns", "a", "b", "again")
	checkFiltersAsJava(t, "v8_mor_renamed_archived", "a", "b")
}

func TestStatisticsFollowAlteredTypes(t *testing.T) {
	checkFiltersAsJava(t, "v9_mor_altered_types", "c0", "c1", "c2", "c3", "c4", "c5", "c6", "c7", "c8")
}

func TestSwappingNamesUncoversOnlyTheirIndexes(t *testing.T) {
	dir := sample.Testdata("hudi/v9_mor_moved_columns")
	older, err := filepath.Glob(dir + "/version_*.parquet")
	expect.NoError(t, err)
	before := strings.TrimSuffix(strings.TrimPrefix(filepath.Base(older[0]), "version_"), ".parquet")
	schema, _ := tables.ReadParquet(t, dir+"/snapshot.parquet")
	p := enginetest.Start(t, "t="+dir+"/table")
	placed := p.Get(tableT.With("columns", []string{"*", "_file", "_position"})).Rows
	for _, on := range [][]string{{"a"}, {"id"}} {
		p.CreateIndex(tableT.With("on", on, "version", before, "include", "*"))
		p.CheckLookup(tableT, enginetest.EveryKey(schema, on, placed, false), placed)
	}
	for _, on := range []string{"a", "id"} {
		p.CreateIndex(tableT.With("on", on, "version", before, "include", []string{}))
	}
	indexes := p.Describe().Indexes
	expect.Equal(t, "files indexed by a and by id", []int{indexes[0].FilesIndexed, indexes[1].FilesIndexed}, []int{0, 3})
}

func TestUnusableSchemaHistoryFailsThePlan(t *testing.T) {
	for name, c := range map[string]struct {
		change   func(history string) string // "" removes the file
		code     fault.Kind
		mentions string
	}{
		"missing": {func(string) string { return "" }, fault.Corrupt, ".schema"},
		"cut":     {func(history string) string { return history[:100] }, fault.Corrupt, "schemacommit"},
		"younger than the files": {
			func(history string) string {
				var altered int64
				_, version, _ := strings.Cut(history, `"version_id":`)
				_, err := fmt.Sscanf(version, "%d", &altered)
				expect.NoError(t, err)
				return strings.Replace(history, `"version_id":0`, fmt.Sprint(`"version_id":`, altered-1), 1)
			},
			fault.Unsupported, "older than the history",
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			expect.NoError(t, os.CopyFS(dir, os.DirFS(sample.Testdata("hudi/v9_mor_schema_on_read/table"))))
			files, err := filepath.Glob(filepath.Join(dir, ".hoodie/.schema/*.schemacommit"))
			expect.NoError(t, err)
			for _, file := range files {
				history, err := os.ReadFile(file)
				expect.NoError(t, err)
				expect.NoError(t, os.Remove(file))
				if changed := c.change(string(history)); changed != "" {
					tables.WriteFile(t, file, []byte(changed))
				}
			}
			expect.Error(t, enginetest.Start(t, "t="+dir).TryPlan(tableT), c.code, c.mentions)
		})
	}
}
