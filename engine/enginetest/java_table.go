package enginetest

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
	"github.com/lakeflight/lakeflight/internal/work"
)

// JavaTable is a Java-written table, served as t, with the rows that Java reads from it.
type JavaTable struct {
	*Harness
	Dir    string
	Schema *arrow.Schema
	Rows   []rows.Row
	Files  Explanation
}

// CaseDir returns the folder of a Hudi case.
func CaseDir(name string) string { return sample.Testdata("hudi", name) }

// OpenJava starts a server that has only planned the table, which reads the headers of all logs.
func OpenJava(t *testing.T, name string, tune ...func(*work.Env)) *JavaTable {
	t.Helper()
	return OpenJavaAt(t, name, filepath.Join(CaseDir(name), "table"), tune...)
}

// OpenJavaAt is OpenJava for a copy of the case's table.
func OpenJavaAt(t *testing.T, name, dir string, tune ...func(*work.Env)) *JavaTable {
	t.Helper()
	j := &JavaTable{Harness: Start(t, "t="+dir, tune...), Dir: dir}
	j.Schema, j.Rows = tables.ReadParquet(t, filepath.Join(CaseDir(name), "snapshot.parquet"))
	j.Files = j.Explain(tableT)
	return j
}

// Field returns one of the table's columns.
func (j *JavaTable) Field(name string) arrow.Field {
	return j.Schema.Field(j.Schema.FieldIndices(name)[0])
}

// Having returns Java's rows with a key's values.
func (j *JavaTable) Having(key rows.Row) []rows.Row {
	return rows.Where(j.Rows, func(row rows.Row) bool {
		for name, value := range key {
			if value == nil || rows.Format(row[name]) != rows.Format(value) {
				return false
			}
		}
		return true
	})
}

// Find looks up one key, and returns the rows and the stats.
func (j *JavaTable) Find(r Request, key rows.Row) ([]rows.Row, Stats) {
	j.T.Helper()
	var on []arrow.Field
	for name := range key {
		on = append(on, j.Field(name))
	}
	schema := rows.Schema(on...)
	a := j.Lookup(r.With("on", rows.Names(schema), "columns", rows.Names(j.Schema)), rows.ToBatch(schema, []rows.Row{key}))
	var found []rows.Row
	for _, row := range a.Rows {
		found = append(found, row["row"].(rows.Row))
	}
	return found, a.Stats
}

// CheckKey compares a one-key lookup with Java's rows.
func (j *JavaTable) CheckKey(r Request, key rows.Row) Stats {
	j.T.Helper()
	found, stats := j.Find(r, key)
	rows.Same(j.T, fmt.Sprint(r, " for ", rows.Format(key)), found, j.Having(key))
	return stats
}

// CheckFilter does the same through a read.
func (j *JavaTable) CheckFilter(r Request, key rows.Row) Stats {
	j.T.Helper()
	r = r.With("filter", j.Filter(key), "columns", rows.Names(j.Schema))
	a := j.Get(r)
	rows.Same(j.T, r.String(), a.Rows, j.Having(key))
	return a.Stats
}

// Filter spells a key's values as a filter.
func (j *JavaTable) Filter(key rows.Row) string {
	var terms []string
	for name, value := range key {
		text := fmt.Sprint(value)
		switch id := j.Field(name).Type.ID(); {
		case value == nil:
			text = "NULL"
		case id == arrow.STRING:
			text = "'" + strings.ReplaceAll(text, "'", "''") + "'"
		case id == arrow.BINARY:
			text = fmt.Sprintf("X'%x'", text)
		case id == arrow.DATE32:
			text = arrow.Date32(value.(int64)).ToTime().Format("'2006-01-02'")
		case id == arrow.TIMESTAMP:
			text = time.UnixMicro(value.(int64)).UTC().Format("'2006-01-02 15:04:05.999999'")
		}
		terms = append(terms, fmt.Sprintf("`%s` = %s", name, text))
	}
	return strings.Join(terms, " AND ")
}

// Keys returns the distinct values of some columns in Java's rows.
func (j *JavaTable) Keys(on ...string) (keys []rows.Row) {
	seen := map[string]bool{}
	for _, key := range rows.Project(j.Rows, on...) {
		if text := rows.Format(key); !seen[text] {
			seen[text], keys = true, append(keys, key)
		}
	}
	return keys
}

// GroupFiles counts the files of the groups that hold a key, by the file names that Java's rows give.
func (j *JavaTable) GroupFiles(key rows.Row) (count int) {
	j.T.Helper()
	holders := j.Having(key)
	for _, split := range j.Files.Splits {
		if slices.ContainsFunc(holders, func(row rows.Row) bool {
			fileID, _, _ := strings.Cut(row["_hoodie_file_name"].(string), "_")
			return strings.Contains(split.Files[0], fileID) && strings.HasSuffix(filepath.Dir(split.Files[0]), row["_hoodie_partition_path"].(string))
		}) {
			count += len(split.Files)
		}
	}
	return count
}

// CheckNarrow demands that the table's own index served a call, which opened only the groups that hold the key.
func (j *JavaTable) CheckNarrow(s Stats, key rows.Row) {
	j.T.Helper()
	if files := j.GroupFiles(key); s.Access.NativeIndex == 0 || s.Access.Scan+s.Access.Index > 0 || s.DataFilesRead > files {
		j.T.Errorf("%s is in groups of %d files, but the stats are %+v", rows.Format(key), files, s)
	}
}

// CheckEveryKey takes each value of some columns through the table's own index, trusted and proven.
func (j *JavaTable) CheckEveryKey(on ...string) {
	j.T.Helper()
	j.CheckKey(tableT, slices.MaxFunc(j.Keys(on...), func(a, b rows.Row) int { return len(j.Having(a)) - len(j.Having(b)) })) // pays for the proof
	for _, key := range j.Keys(on...) {
		for _, r := range []Request{tableT, trusting} {
			if len(j.Having(key)) > 0 {
				j.CheckNarrow(j.CheckKey(r, key), key)
				j.CheckNarrow(j.CheckFilter(r, key), key)
			}
		}
	}
}
