package paimon

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/testkit/fake"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

func TestSnapshotsShowTheirRelease(t *testing.T) {
	java, err := os.ReadFile("../../../../testdata/paimon/aggregation/table/snapshot/snapshot-1")
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]release{
		string(java): {major: 2},
		`{"version" : 3, "baseManifestListSize" : 9, "commitKind" : "APPEND"}`:                     {major: 1, minor: 4},
		`{"version" : 3, "baseManifestListSize" : 9, "commitKind" : "APPEND", "logOffsets" : { }}`: {major: 1, minor: 3},
		`{"version": 3, "baseManifestListSize": 9, "commitKind": "APPEND"}`:                        {},
		`{"version": 1, "logOffsets": {}, "nextRowId": null}`:                                      {},
	} {
		if got := releaseOf([]byte(text)); got != want {
			t.Errorf("%s: got %v, want %v", text, got, want)
		}
	}
}

// sourceOf returns a source of one column, p, that partitions it.
func sourceOf(t *testing.T, typ, options string) *source {
	s, err := parseSchema([]byte(`{"version": 3, "fields": [{"id": 0, "name": "p", "type": "` + typ + `"}], "partitionKeys": ["p"], "options": {` + options + `}}`))
	if err != nil {
		t.Fatal(err)
	}
	latest := &snapshot{ID: 1}
	return &source{current: s, moment: moment{branch: &branch{env: fake.Env(t, 16<<20), store: storage.Local(t.TempDir()), latest: latest}, snapshot: latest}}
}

func TestFoldersThatTheWriterSpelledItsOwnWay(t *testing.T) {
	noon := value{number: time.Date(2024, 5, 1, 12, 0, 0, 0, time.UTC).UnixMilli()}
	const instant, cast = "TIMESTAMP(3) WITH LOCAL TIME ZONE", `"partition.legacy-name": "false"`
	for _, c := range []struct {
		typ, options    string
		zone            plan.Zone
		x               value
		folder, refusal string
	}{
		{typ: instant, options: cast, zone: "Asia/Shanghai", x: noon, folder: "p=2024-05-01 20%3A00%3A00.000"},
		{typ: instant, options: cast, zone: "Asia/Shanghai", x: noon, folder: "p=2024-05-01 12%3A00%3A00.000"},
		{typ: instant, options: cast, x: noon, folder: "p=2024-05-01 12%3A07%3A00.000", refusal: plan.WriterZoneOption},
		{typ: "DATE", x: value{number: 19844}, folder: "p=2024-05-01"},
		{typ: "DATE", x: value{number: 19844}, folder: "p=19844"},
		{typ: "DATE", x: value{null: true}, folder: "p=None"},
		{typ: "TIMESTAMP(6)", x: noon, folder: "p=2024-05-01 12:00:00"},
		{typ: "BOOLEAN", x: value{number: 1}, folder: "p=True"},
		{typ: "DOUBLE", x: value{float: 1e7}, folder: "p=10000000.0"},
		{typ: "STRING", x: value{bytes: []byte("a/b:c")}, folder: "p=a/b:c"},
		{typ: "DECIMAL(18, 10)", x: value{decimal: decimal128.FromI64(-125)}, folder: "p=-1.25E-8"},
		{typ: "DECIMAL(18, 10)", folder: "p=0E-10"},
		{typ: "BYTES", x: value{bytes: []byte("a'\xff\n")}, folder: `p=b"a'\xff\n"`},
		{typ: "BYTES", x: value{bytes: []byte(`'"\`)}, folder: `p=b%27%5C%27%22%5C%5C%27`},
	} {
		s := sourceOf(t, c.typ, c.options)
		s.zone = c.zone
		p, err := newPartition(s.current, "\x00\x00\x00\x01"+string(encodeRow(nil, []value{c.x}, s.current.fields)), true)
		if c.x.null {
			p, err = newPartition(s.current, "\x00\x00\x00\x01\x00\x01"+strings.Repeat("\x00", 14), true)
		}
		if err != nil {
			t.Fatal(err)
		}
		want := c.folder + "/bucket-0/a.parquet"
		tables.WriteFile(t, filepath.FromSlash(s.store.Location(want)), nil)
		f := &liveFile{dataFile: &dataFile{fileID: fileID{name: "a.parquet"}, foreign: c.options == ""}, partition: p}
		f.part.Path = p.bucketFolder(0) + "/a.parquet"
		err = s.findFolders(t.Context(), [][]*liveFile{{f}})
		if c.refusal == "" && (err != nil || f.part.Path != want) || c.refusal != "" && (err == nil || !strings.Contains(err.Error(), c.refusal)) {
			t.Errorf("%s: got %s, %v", c.folder, f.part.Path, err)
		}
	}
}

func TestTimestampBoundsThatTheWriterCutOrMoved(t *testing.T) {
	s := sourceOf(t, "TIMESTAMP(6)", "")
	fields, cut := s.current.fields, []value{{number: 1000}}
	row := append([]byte{0, 0, 0, 1}, encodeRow(nil, cut, fields)...)
	f := &liveFile{dataFile: &dataFile{valueStats: stats{min: row, max: row}}, from: s, schema: &writtenSchema{schema: s.current}, partition: &partition{}}
	for _, key := range [][]field{nil, fields} {
		s.key, f.first, f.last = key, cut, cut
		f.foreign = false
		if got := f.bounds("p", false).MinMax; !strings.Contains(got.ValueStr(1), "00:00:01.001") {
			t.Errorf("with %d key columns, the bounds are %v", len(key), got)
		}
		if f.foreign = true; f.bounds("p", false).MinMax != nil {
			t.Errorf("with %d key columns, the bounds of another writer than Java's are used", len(key))
		}
	}
}
