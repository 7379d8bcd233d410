package iceberg

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/testkit/fake"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
	"github.com/lakeflight/lakeflight/reader/internal/table/manifest"
)

func valueOf(t *testing.T, kind, text string) *column.Vector {
	t.Helper()
	f := &field{scalar: scalarType(kind)}
	value, err := f.parseValue(json.RawMessage(text))
	if err != nil {
		t.Fatalf("%s %s: %v", kind, text, err)
	}
	v := column.New(f.scalar)
	v.AppendBytes(value)
	return v
}

// These are from appendix B of the specification.
func TestBucketHashes(t *testing.T) {
	for _, c := range []struct {
		kind, value string
		hash        int32
	}{
		{"int", `34`, 2017239379},
		{"long", `34`, 2017239379},
		{"decimal(9, 2)", `"14.20"`, -500754589},
		{"date", `"2017-11-16"`, -653330422},
		{"time", `"22:31:08"`, -662762989},
		{"timestamp", `"2017-11-16T22:31:08"`, -2047944441},
		{"timestamptz", `"2017-11-16T14:31:08.000001-08:00"`, -1207196810},
		{"timestamp_ns", `"2017-11-16T22:31:08.000001001"`, -1207196810},
		{"string", `"iceberg"`, 1210000089},
		{"uuid", `"f79c3e09-677c-4bbd-a479-3f349cb785e7"`, 1488055340},
		{"fixed[4]", `"00010203"`, -188683207},
	} {
		if got, ok := bucketHash(valueOf(t, c.kind, c.value), 0); !ok || got != int64(c.hash&math.MaxInt32) {
			t.Errorf("%s %s: got %d, want %d", c.kind, c.value, got, c.hash&math.MaxInt32)
		}
	}
}

func TestAValueLiesInTheRangeOfItsPeriod(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		// Many are on the edge of a day, and some near 1970.
		at := time.UnixMicro((random.Int64N(1<<random.IntN(17))*int64(1-2*random.IntN(2)))*86400e6 + random.Int64N(3) - 1).UTC()
		days := int64(math.Floor(float64(at.Unix()) / 86400))
		for kind, period := range map[string]int64{
			"year": int64(at.Year() - 1970), "month": int64(12*(at.Year()-1970) + int(at.Month()) - 1), "day": days, "hour": 24*days + int64(at.Hour()),
		} {
			for name, value := range map[string]int64{"timestamp": at.UnixMicro(), "timestamptz_ns": at.UnixNano(), "date": days} {
				if r := periodRange(kind, period, scalarType(name)); value < r.Int(0) || value > r.Int(1) {
					t.Fatalf("%s is in %s %d, and as a %s outside %d to %d", at, kind, period, name, r.Int(0), r.Int(1))
				}
				if r := periodRange(kind, period-1, scalarType(name)); value <= r.Int(1) && (name != "date" || kind != "hour") {
					t.Fatalf("%s is in %s %d, and as a %s within the one before", at, kind, period, name)
				}
			}
		}
	}
}

func TestTruncatedRanges(t *testing.T) {
	for _, c := range []struct {
		stored, kind, value string
		width               int64
		want                string
	}{
		{"int", "long", `-10`, 10, `[-10 -1]`},
		{"decimal(4,2)", "decimal(9,2)", `"10.50"`, 50, `[10.5 10.99]`},
		{"string", "string", `"ice"`, 3, `["ice" "icf"]`},
		{"string", "string", `"ic"`, 3, `["ic" "ic"]`},
		{"binary", "binary", `"01ff"`, 2, `["\x01\xff" "\x02"]`},
		{"binary", "binary", `"ffff"`, 2, `["\xff\xff" (null)]`},
		// The least int wraps around to this, also if the column is a long by now.
		{"int", "int", `2147483646`, 10, ""},
		{"long", "long", `2147483646`, 10, ""},
		{"long", "long", `9223372036854775806`, 10, ""},
	} {
		got := ""
		if r := truncatedRange(valueOf(t, c.stored, c.value), 0, c.width, scalarType(c.kind)); r != nil {
			got = r.Array().String()
		}
		if got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestDefaultsThatDoNotSuitTheirTypeAreRefused(t *testing.T) {
	for kind, text := range map[string]string{
		"int": `2147483648`, "long": `1.5`, "decimal(9,2)": `"1.234"`, "decimal(38,0)": `"1e999999999"`, "date": `17486`,
		"timestamp_ns": `"9999-01-01T00:00:00"`, "binary": `"xy"`, "boolean": `{}`,
	} {
		if _, err := (&field{kind: kind, scalar: scalarType(kind), initial: json.RawMessage(text)}).arrow(); fault.KindOf(err) != fault.Unsupported {
			t.Errorf("%s %s: got %v", kind, text, err)
		}
	}
}

func TestBoundsFromBeforeAPromotion(t *testing.T) {
	for kind, c := range map[string][2]string{
		"long": {"\xfe\xff\xff\xff", "[-2]"}, "double": {"\x00\x00\xc0\x3f", "[1.5]"}, "decimal(20,1)": {"\xf1", "[-1.5]"}, "timestamp": {"\x01\x00\x00\x00", ""},
	} {
		got := ""
		if v := column.New(scalarType(kind)); appendBound(v, []byte(c[0])) {
			got = v.Array().String()
		}
		if got != c[1] {
			t.Errorf("%s: got %s, want %s", kind, got, c[1])
		}
	}
}

func TestDatesArePromotedToTimestamps(t *testing.T) {
	served, _ := (&field{scalar: scalarType("timestamp_ns")}).arrow()
	if v, err := column.Convert(valueOf(t, "date", `"1969-12-30"`), served); err != nil || v.Int(0) != int64(-48*time.Hour) {
		t.Errorf("got %v, %v", v, err)
	}
	if _, err := column.Convert(valueOf(t, "date", `"9999-12-30"`), served); fault.KindOf(err) != fault.Unsupported {
		t.Errorf("a date past the range of nanoseconds gives %v", err)
	}
}

func TestPathsUnderARecordedLocation(t *testing.T) {
	for _, c := range [][3]string{
		{"s3://b/t/", "s3a://b/t/data/a%20b", "data/a%20b"},
		{"s3://b/t", "s3://other/t/data/x", ""},
		{"s3://b/t", "s3://b/t2/x", ""},
		{"s3://b/t", "s3://b/t/../u/x", storage.EmptySegment + "../u/x"}, // a key like any other
		{"/w/t", "hdfs://host:20500/w/t/x", "x"},
		{"hdfs://a/w/t", "hdfs://b/w/t/x", ""},
		{"./t", "t/data/x", "data/x"},
		{"file:/w/t", "file:///w/t/x", "x"},
	} {
		if got, ok := under(c[0], c[1]); ok != (c[2] != "") || ok && got != c[2] {
			t.Errorf("%q: got %q, %t", c, got, ok)
		}
	}
}

func TestEqualityKeysInsideStructs(t *testing.T) {
	long := arrow.PrimitiveTypes.Int64
	s := &schema{fields: []*field{{id: 1, name: "s", kind: kindStruct, members: []*field{
		{id: 2, name: "a", scalar: long}, {id: 3, name: "other", scalar: long}, {id: 4, name: "b", scalar: long},
	}}}}
	k, err := (&planner{state: &state{metadata: &metadata{}}, at: moment{schema: s}}).newEqualityKey([]int{2, 4})
	if err != nil {
		t.Fatal(err)
	}
	fields, _ := arrowFields(k.fields)
	// Each row differs from the others in where its nulls are, and comes twice.
	valid := [][3]byte{{0, 0, 0}, {1, 0, 0}, {1, 1, 0}, {1, 0, 1}}
	v := column.Nulls(fields[0].Type, 2*len(valid))
	for row := range v.Len {
		flags := valid[row%len(valid)]
		v.Valid[row], v.Children[0].Valid[row], v.Children[1].Valid[row] = flags[0], flags[1], flags[2]
	}
	keys := column.New(arrow.BinaryTypes.Binary)
	k.encode(keys, []*column.Vector{v})
	for i := range v.Len {
		for j := range v.Len {
			if same := string(keys.Bytes(i)) == string(keys.Bytes(j)); same != (i%len(valid) == j%len(valid)) {
				t.Errorf("rows %d and %d: same is %t", i, j, same)
			}
		}
	}
}

// sample writes a table with each kind of file.
func sample(t testing.TB) *tables.Iceberg {
	w := tables.NewIceberg(t, t.TempDir(), tables.IcebergColumn{ID: 1, Name: "id", Type: "long", Initial: 3})
	w.Transform, w.Source, w.Location = "identity", 1, "/t"
	data := tables.IcebergFile{Rows: []rows.Row{{"id": int64(1)}, {"id": int64(1)}}, Partition: 1}
	w.Commit(data)
	data.Equality = []string{"id"}
	w.Commit(tables.IcebergFile{Positions: w.Live()[:1]}, tables.IcebergFile{Vectors: w.Live()[1:]}, data)
	return w
}

func seed(f *testing.F, pattern string) {
	paths, _ := filepath.Glob(pattern)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
}

func FuzzMetadata(f *testing.F) {
	w, env := sample(f), fake.Env(f, 16<<20)
	seed(f, w.File)
	f.Add([]byte(`{"format-version": 1, "partition-spec": [{"source-id": 1, "transform": "day"}], "properties": {"schema.name-mapping.default": "[]"},
		"schema": {"fields": [{"id": 1, "name": "a", "type": "decimal(9,2)", "initial-default": "1.5"},
		{"id": 2, "name": "m", "type": {"type": "map", "key-id": 3, "key": "uuid", "value-id": 4, "value": {"type": "list", "element-id": 5, "element": "time"}}}]}}`))
	f.Add([]byte(`{"format-version": 2, "schema": {"fields": [{"id": 1, "name": "a", "type": ` +
		strings.Repeat(`{"type": "list", "element": `, 100) + `"int"` + strings.Repeat("}", 100) + `}]}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := parseMetadata(env, data)
		if err != nil {
			return
		}
		store := storage.Local(w.Dir)
		s := &state{metadata: m, env: env, store: store, find: inFolder(env, store, false, nil)}
		for _, view := range []plan.View{{}, {Version: fmt.Sprint(w.Snapshot() - 1)}, {AsOf: time.Unix(1, 0)}} {
			if _, err := s.Plan(t.Context(), view); err != nil && fault.KindOf(err) == fault.Internal {
				t.Error(err)
			}
		}
		s.Versions()
	})
}

func FuzzManifest(f *testing.F) {
	seed(f, sample(f).Dir+"/metadata/*.avro")
	env, runs := fake.Env(f, 16<<20), 0
	id := &field{id: 1, name: "id", scalar: scalarType("long")}
	f.Fuzz(func(t *testing.T, data []byte) {
		runs++ // what is cached under a name is never read again
		r, err := manifest.Read(t.Context(), env, fake.FileOf(data), fmt.Sprint(runs), "")
		if err != nil {
			if fault.KindOf(err) == fault.Internal {
				t.Error(err)
			}
			return
		}
		decodeManifestList(r)
		for _, e := range decodeManifest(r).entries {
			file := liveFile{entry: &e, spec: spec{{SourceID: 1, Transform: "identity"}}.numbered()}
			_, _ = file.constants([]*field{id})
			file.statistics(id)
			file.target()
		}
	})
}
