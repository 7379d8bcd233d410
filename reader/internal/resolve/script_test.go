package resolve_test

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/testkit/fake"
	"github.com/lakeflight/lakeflight/merge/changelog"
	"github.com/lakeflight/lakeflight/merge/runs"
	"github.com/lakeflight/lakeflight/reader/internal/resolve/deletion"
	"github.com/lakeflight/lakeflight/reader/internal/resolve/logmerge"
	"github.com/lakeflight/lakeflight/reader/internal/resolve/runmerge"
)

// record holds a script's row. A column that it lacks is null, and a word without a value is 1.
type record map[string]int64

var tableColumns = []string{"id", "ts", "a", "b"}

func (r record) String() (text string) {
	for _, name := range tableColumns {
		if value, ok := r[name]; ok {
			text += fmt.Sprintf("%s=%d ", name, value)
		}
	}
	return text
}

// scriptFile is a plan.Opener and a plan.File over the records of a script.
type scriptFile struct {
	role    string
	records []record
}

type script struct {
	name, merger string
	options      []string
	files        []*scriptFile
	result       []record
}

func readScripts(t *testing.T) (scripts []script) {
	t.Helper()
	names, _ := filepath.Glob("testdata/*.txt")
	for _, name := range names {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		for lines := range strings.SplitSeq(strings.TrimSpace(string(text)), "\n\n") {
			scripts = append(scripts, parseScript(t, strings.Split(lines, "\n")))
		}
	}
	if len(scripts) == 0 {
		t.Fatal("no scripts")
	}
	return scripts
}

func parseScript(t *testing.T, lines []string) script {
	t.Helper()
	words := strings.Fields(lines[1])
	s := script{name: strings.TrimPrefix(lines[0], "case "), merger: words[0], options: words[1:]}
	for _, line := range lines[2:] {
		if !strings.HasPrefix(line, " ") {
			s.files = append(s.files, &scriptFile{role: line})
			continue
		}
		r, file := record{}, s.files[len(s.files)-1]
		for word := range strings.FieldsSeq(line) {
			name, text, _ := strings.Cut(word, "=")
			value, err := strconv.ParseInt(cmp.Or(text, "1"), 10, 64)
			if err != nil {
				t.Fatalf("%s: %v", s.name, err)
			}
			r[name] = value
		}
		r["kind"] = r["-U"]*int64(runs.UpdateBefore) + r["-D"]*int64(runs.Delete)
		file.records = append(file.records, r)
	}
	last := len(s.files) - 1
	if s.files[last].role != "result" {
		t.Fatalf("%s has no result", s.name)
	}
	s.files, s.result = s.files[:last], s.files[last].records
	return s
}

func integerFields(names ...string) (fields []arrow.Field) {
	for _, name := range names {
		fields = append(fields, column.Field(name, arrow.PrimitiveTypes.Int64))
	}
	return fields
}

func (f *scriptFile) Open(context.Context, *plan.Input) (plan.File, error) { return f, nil }
func (f *scriptFile) Zoning(*arrow.TimestampType) string                   { return "" }
func (f *scriptFile) Rows() int                                            { return len(f.records) }
func (f *scriptFile) Footprint([]int) int64                                { return 1 << 10 }

func (f *scriptFile) Fields() []arrow.Field {
	if f.role == "partial" {
		return integerFields(slices.Sorted(maps.Keys(f.records[0]))...)
	}
	return integerFields(slices.Concat(tableColumns, []string{"marked", "seq", "kind"})...)
}

func (f *scriptFile) Cursor(fields []int, _ bool) plan.Cursor { return scriptCursor{f, fields} }

type scriptCursor struct {
	*scriptFile
	fields []int
}

func (scriptCursor) Close() {}

func (c scriptCursor) Read(_ context.Context, rows []uint32, dst []*column.Vector) error {
	for i, field := range c.fields {
		for _, row := range rows {
			if value, ok := c.records[row][c.Fields()[field].Name]; ok {
				dst[i].AppendInt(value)
			} else {
				dst[i].AppendNulls(1)
			}
		}
	}
	return nil
}

// plan returns a snapshot with one split, of the script's first files. It has none if they hold no rows.
func (s script) plan(files int) *plan.Snapshot {
	snapshot := &plan.Snapshot{Store: new(fake.File), Fields: integerFields(append(slices.Clone(tableColumns), "marked")...)}
	parts := make([]plan.Part, files)
	for i, f := range s.files[:files] {
		parts[i] = plan.Part{Range: storage.Range{Path: fmt.Sprint(s.name, i), Length: 1}, File: f, Records: len(f.records)}
	}
	map[string]func(script, *plan.Snapshot, []plan.Part){
		"deletion": script.addDeletion, "logmerge": script.addLogs, "runmerge": script.addRuns,
	}[s.merger](s, snapshot, parts)
	return snapshot
}

func (s script) has(option string) bool { return slices.Contains(s.options, option) }

func (s script) ordering() []string {
	if s.has("ordered") {
		return []string{"ts"}
	}
	return nil
}

func (f *scriptFile) deletionVector() *deletion.Vector {
	rows := roaring.New()
	for i, r := range f.records {
		if r["deleted"] != 0 {
			rows.AddInt(i)
		}
	}
	return &deletion.Vector{ID: rows.String(), Load: func(context.Context) (*roaring.Bitmap, error) { return rows, nil }}
}

func (s script) addDeletion(snapshot *plan.Snapshot, parts []plan.Part) {
	deletion.AddSplit(snapshot, parts[0], nil, s.files[0].deletionVector())
}

func (s script) addLogs(snapshot *plan.Snapshot, parts []plan.Part) {
	blocks, deletes := make([]logmerge.Block, len(parts)), map[string]*scriptFile{}
	for i, f := range s.files[:len(parts)] {
		blocks[i] = logmerge.Block{Part: parts[i], Change: f.role != "base", Partial: f.role == "partial"}
		if f.role == "deletes" {
			blocks[i].File, blocks[i].DeleteEncoding, deletes[parts[i].Path] = nil, 1, f
		}
		if _, ok := f.records[0]["at"]; ok {
			blocks[i].Targets = func(context.Context) (rows []uint32, _ error) {
				for _, r := range f.records {
					rows = append(rows, uint32(r["at"]))
				}
				return rows, nil
			}
		}
	}
	logmerge.AddSplit(snapshot, blocks, nil, &logmerge.Rules{
		Name: fmt.Sprint(s.options), Policy: changelog.Policy{Fill: s.has("fill")}, BaseFirst: s.has("base-first"),
		Key: []string{"id"}, Ordering: s.ordering(), Marks: []string{"marked"}, Unset: (*column.Vector).IsNull,
		JoinKey: func(columns []*column.Vector) (*column.Vector, error) {
			keys := column.New(arrow.BinaryTypes.Binary)
			for row := range columns[0].Len {
				keys.AppendBytes(plan.AppendRecordKey(nil, columns[0], row))
			}
			return keys, nil
		},
		AppendOrder: func(dst []byte, columns []*column.Vector, row int, _ bool) ([]byte, error) {
			for _, v := range columns {
				dst = append(dst, byte(v.Int(row)))
			}
			return dst, nil
		},
		IsDelete: func(columns []*column.Vector, row int) (bool, error) { return !columns[0].IsNull(row), nil },
		ReadDeletes: func(_ context.Context, block *logmerge.Block) (keys, orders *column.Vector, _ error) {
			keys, orders = column.New(arrow.BinaryTypes.Binary), column.New(arrow.BinaryTypes.Binary)
			for _, r := range deletes[block.Path].records {
				var order []byte
				if ts, ok := r["ts"]; ok {
					order = []byte{byte(ts)}
				}
				keys.AppendBytes(strconv.AppendInt(nil, r["id"], 10))
				orders.AppendBytes(order)
			}
			return keys, orders, nil
		},
	})
}

func (s script) addRuns(snapshot *plan.Snapshot, parts []plan.Part) {
	files, run := make([]runmerge.File, len(parts)), -1
	for i, f := range s.files[:len(parts)] {
		if f.role == "run" {
			run++
		}
		files[i] = runmerge.File{Run: run, Deleted: f.deletionVector()}
	}
	engine := runs.Engine{IgnoreDelete: s.has("ignore-delete")}
	switch {
	case s.has("first-row"):
		engine.Mode = runs.FirstRow
	case s.has("partial-update"):
		engine.Mode, engine.Columns = runs.PartialUpdate, map[string]runs.Column{"a": {Function: runs.LastNonNull}, "b": {Function: runs.LastNonNull}}
	case s.has("aggregation"):
		engine.Mode, engine.Columns = runs.Aggregation, map[string]runs.Column{"a": {Function: runs.Sum}}
	}
	rules := &runmerge.Rules{Key: []string{"id"}, Ordering: s.ordering(), SequenceField: "seq", KindField: "kind", Engine: engine}
	runmerge.AddSplit(snapshot, parts, files, nil, rules)
}
