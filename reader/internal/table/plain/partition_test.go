package plain

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
)

// describePartitions lists the partition columns of some folders, with "file" for a value that is left to the
// file. Each folder's file has the stored fields, unless a | and a writer that omits them follow its name.
func describePartitions(folders string) (string, error) {
	stored := []arrow.Field{
		column.Field("stored", arrow.PrimitiveTypes.Int8), column.Field("text", arrow.BinaryTypes.String),
		column.Field("at", column.Timestamp(arrow.Microsecond, true)), column.Field("id", arrow.BinaryTypes.Binary, column.MarkUUID),
	}
	writers := map[string]string{
		"duck1.0": "DuckDB", "duck1.4": "DuckDB version v1.4.4 (build 6ddac802ff)", "duck2": "DuckDB version v2.0.1 (build 8d78114e90)",
		"fast": "fastparquet-python version 2024.5.0 (build 0)",
	}
	snapshot := &plan.Snapshot{Store: storage.Local("table"), Fields: slices.Clone(stored)}
	var runs []run
	for folder := range strings.FieldsSeq(folders) {
		folder, by, _ := strings.Cut(folder, "|")
		r := run{first: storage.Range{Path: folder + "/x=y.parquet"}, summary: summary{fields: stored}}
		if writer, ok := writers[by]; ok {
			r.summary = summary{dialect: dialectOf(writer, "part.0.parquet")}
		}
		runs = append(runs, r)
	}
	if err := addPartitions(snapshot, runs); err != nil {
		return "", err
	} else if err := snapshot.Unreadable.Refusal("*"); err != nil {
		return "", err
	}
	var columns []string
	for _, field := range snapshot.Fields {
		var values []string
		for _, r := range runs {
			if v := r.constants[field.Name]; v != nil {
				values = append(values, v.Array().ValueStr(0))
			} else if strings.HasPrefix(r.first.Path, field.Name+"=") {
				values = append(values, "file")
			}
		}
		if values != nil {
			columns = append(columns, fmt.Sprintf("%s %s%s", field.Name, field.Type, values))
		}
	}
	return strings.Join(columns, ", "), nil
}

// partitionings has "" for those that are refused.
var partitionings = map[string]string{
	"k=1 k=-2 k=__HIVE_DEFAULT_PARTITION__":     "k int64[1 -2 (null)]",
	"k=1 k=007":                                 "k utf8[1 007]",
	"k=+1":                                      "k utf8[+1]",
	"k=__HIVE_DEFAULT_PARTITION__":              "k utf8[(null)]",
	"d=2024-02-29/a%20b=x%2Fy=z/deeper":         "d date32[2024-02-29], a b utf8[x/y=z]",
	"d=2024-02-29 d=1":                          "d utf8[2024-02-29 1]",
	"STORED=007":                                "stored int8[7]",
	"stored=300 stored=NULL stored=1":           "stored int8[file file 1]",
	"k=a/b/j=1|fast":                            "k utf8[a/b], j int64[1]",
	"k=%FF k=a":                                 "k binary[/w== YQ==]",
	"stored=300|duck2":                          "",
	"k=1|duck1.0 k=NULL|duck1.0 k=NULL|duck1.4": "k int64[1 (null) (null)]",
	"k=NULL k=NULL|duck2 k=%5F_HIVE_DEFAULT_PARTITION__|duck2":   "k utf8[NULL NULL __HIVE_DEFAULT_PARTITION__]",
	"k=1 k=__DEFAULT_PARTITION__":                                "k int64[1 (null)]",
	"k=5%41|fast k=5%41|duck2":                                   "k utf8[5%41 5A]",
	"text=a text=NULL text=None text=__HIVE_DEFAULT_PARTITION__": "text utf8[a file file file]",
	"at=2024-01-02%2003 at=2024-01-02%2003%3A04%3A05%2B01|duck2": "at timestamp[us, tz=UTC][file 2024-01-02T02:04:05Z]",
	"at=2024-01-02%2003%3A04%3A05|duck2":                         "",
	"id=00000000-0000-0000-0000-000000000001 id=x":               "id binary[AAAAAAAAAAAAAAAAAAAAAQ== file]",
	"a=1 b=1":         "",
	"a=1/b=1 b=1/a=1": "",
	"a=1 .":           "",
	"a=1/a=2":         "",
	"a=1/A=2":         "",
}

func TestPartitionColumns(t *testing.T) {
	for folders, want := range partitionings {
		if got, err := describePartitions(folders); got != want || (want == "") != (fault.KindOf(err) == fault.Unsupported) {
			t.Errorf("%s: got %q, %v, want %q", folders, got, err, want)
		}
	}
}

func FuzzPartitions(f *testing.F) {
	for folders := range partitionings {
		f.Add(folders)
	}
	f.Fuzz(func(t *testing.T, folders string) {
		if _, err := describePartitions(folders); err != nil && fault.KindOf(err) != fault.Unsupported {
			t.Fatal(err)
		}
	})
}
