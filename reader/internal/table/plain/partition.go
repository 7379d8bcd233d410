package plain

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/expr"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/reader/internal/table/hive"
)

// dialect is how a writer's folder names differ from Hive's.
type dialect struct {
	// null says that NULL is the folder of nulls, and unescaped that % and / stand for themselves.
	null, unescaped bool
}

var (
	duckDBBefore15 = regexp.MustCompile(`^DuckDB( version v(0|1\.[0-4])\.|$)`)
	// The names of files show that their writer, and not its user, chose their folder.
	duckDBName, fastparquetName = regexp.MustCompile(`^data_\d+\.parquet$`), regexp.MustCompile(`^part\.\d+\.parquet$`)
)

func dialectOf(writer, file string) dialect {
	return dialect{
		null:      duckDBBefore15.MatchString(writer),
		unescaped: writer == "DuckDB" && duckDBName.MatchString(file) || strings.HasPrefix(writer, "fastparquet") && fastparquetName.MatchString(file),
	}
}

// folders splits a path into the names of its folders. An unescaped / in a value made two of them.
func (d dialect) folders(dir string) (names []string) {
	for name := range strings.SplitSeq(dir, "/") {
		if last := len(names) - 1; d.unescaped && last >= 0 && !strings.Contains(name, "=") && strings.Contains(names[last], "=") {
			names[last] += "/" + name
		} else {
			names = append(names, name)
		}
	}
	return names
}

// flinkNull is what Flink calls the folder of nulls.
const flinkNull = "__DEFAULT_PARTITION__"

// folderValue is what follows the = in a folder's name.
type folderValue struct {
	text string
	null bool
}

// value looks for a null before it unescapes, since DuckDB escapes a text that would pass for one.
func (d dialect) value(text string) folderValue {
	if text == hive.Null || text == flinkNull || d.null && text == "NULL" {
		return folderValue{null: true}
	} else if d.unescaped {
		return folderValue{text: text}
	}
	return folderValue{text: hive.Unescape(text)}
}

// addPartitions adds the columns that the folders name to the snapshot, and their values to the runs.
func addPartitions(snapshot *plan.Snapshot, runs []run) error {
	var names []string
	values := map[string][]folderValue{}
	for i, r := range runs {
		var own []string
		for _, folder := range r.dialect.folders(path.Dir(r.first.Path)) {
			if name, text, ok := strings.Cut(folder, "="); ok {
				name = hive.Unescape(name)
				own, values[name] = append(own, name), append(values[name], r.dialect.value(text))
			}
		}
		if i == 0 {
			names = own
		}
		if !slices.Equal(own, names) || len(values) != len(names) {
			return fault.New(fault.Unsupported, "%s is partitioned by %q, which repeats a name or differs from %q of %s",
				snapshot.Store.Location(r.first.Path), own, names, runs[0].first.Path)
		}
	}
	taken := map[string]bool{}
	for _, name := range names {
		at := fault.Match(name, column.Names(snapshot.Fields))
		if at < 0 && snapshot.Unreadable.Refusal(name) != nil {
			continue
		} else if at < 0 {
			at, snapshot.Fields = len(snapshot.Fields), append(snapshot.Fields, column.Field(name, infer(values[name])))
		}
		field := snapshot.Fields[at]
		if taken[field.Name] {
			return fault.New(fault.Unsupported, "%s is partitioned by %q, which repeats a name in another letter case",
				snapshot.Store.Location(runs[0].first.Path), names)
		}
		taken[field.Name] = true
		if err := setPartition(snapshot, runs, field, values[name]); err != nil {
			snapshot.Fields = slices.Delete(snapshot.Fields, at, at+1)
			snapshot.Unreadable = append(snapshot.Unreadable, plan.Unreadable{Name: field.Name, Err: err})
		}
	}
	return nil
}

// setPartition gives each run its folder's value. Where the files have the column too, the folder wins,
// as in Spark, unless its name leaves the value in doubt.
func setPartition(snapshot *plan.Snapshot, runs []run, field arrow.Field, values []folderValue) error {
	places := storedAt(runs, field.Name, arrow.StructOf(snapshot.Fields...))
	for i, v := range values {
		r, stored := &runs[i], places[i] >= 0
		if stored && !v.isCertain(field) {
			continue
		}
		if value, ok := v.as(field); ok {
			r.set(field.Name, value)
		} else if !stored {
			return fault.New(fault.Unsupported, "%s: the partition value %q cannot be read as %s, the type of column %q",
				snapshot.Store.Location(r.first.Path), v.text, column.TypeName(field), field.Name)
		}
	}
	return nil
}

// nullTexts are what writers and scripts make of a null when they name a folder.
var nullTexts = []string{"", "null", "none", "nan", "nat", "<na>", `\n`}

// isCertain is false where a folder can hold rows with other values than its name says: a null and the text that looks
// like one, times that the name rounds or gives in some zone, and bytes.
func (v folderValue) isCertain(field arrow.Field) bool {
	switch field.Type.ID() {
	case arrow.STRING:
		return !slices.Contains(nullTexts, strings.ToLower(v.text)) && !strings.Contains(v.text, "%")
	case arrow.BINARY:
		return column.Marked(field, column.MarkUUID)
	case arrow.TIMESTAMP, arrow.TIME64:
		return false
	case arrow.FLOAT32, arrow.FLOAT64:
		return !v.null && !strings.EqualFold(v.text, "nan")
	}
	return true
}

// as returns a vector of the one value, or false if the text does not say which value of a field it is.
func (v folderValue) as(field arrow.Field) (*column.Vector, bool) {
	value := column.New(field.Type)
	_, isDuration := column.DurationUnit(field)
	switch id := field.Type.ID(); {
	case arrow.IsNested(id) || isDuration && !v.null:
		return nil, false
	case v.null:
		value.AppendNulls(1)
	case column.Marked(field, column.MarkUUID):
		uuid, ok := column.ParseUUID([]byte(v.text))
		value.AppendBytes(uuid[:])
		return value, ok
	case arrow.IsBaseBinary(id):
		value.AppendBytes([]byte(v.text))
	case id == arrow.TIMESTAMP || id == arrow.TIME64:
		return parseTime(v.text, field.Type)
	default:
		return hive.Value(v.text, field.Type)
	}
	return value, true
}

// parseTime refuses an instant without an offset, which is in a zone that only the writer knew.
func parseTime(text string, t arrow.DataType) (*column.Vector, bool) {
	if instant, ok := t.(*arrow.TimestampType); ok && instant.TimeZone != "" {
		if _, isLocal := parseTime(text, column.Timestamp(instant.Unit, false)); isLocal {
			return nil, false
		}
	}
	m := expr.NewMatcher(column.Field("", t))
	if m.Text(text) != nil {
		return nil, false
	}
	value := column.FromArray(m.Values())
	return value, !value.IsNull(0)
}

// infer returns int64 or date32 if that type prints every value just as the folders have it. So "007" stays text, and
// what is not UTF-8 is binary.
func infer(values []folderValue) arrow.DataType {
	present := slices.DeleteFunc(slices.Clone(values), func(v folderValue) bool { return v.null })
	for _, t := range []arrow.DataType{arrow.PrimitiveTypes.Int64, arrow.FixedWidthTypes.Date32} {
		if len(present) > 0 && !slices.ContainsFunc(present, func(v folderValue) bool {
			value, ok := hive.Value(v.text, t)
			return !ok || value.Array().ValueStr(0) != v.text
		}) {
			return t
		}
	}
	if slices.ContainsFunc(present, func(v folderValue) bool { return !utf8.ValidString(v.text) }) {
		return arrow.BinaryTypes.Binary
	}
	return arrow.BinaryTypes.String
}
