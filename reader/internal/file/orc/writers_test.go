package orc

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/testkit/fake"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/reader/internal/file/decode"
)

func TestFilesFromPyarrowReadAsWritten(t *testing.T) {
	python := os.Getenv("LAKEFLIGHT_PYTHON")
	if python == "" {
		t.Skip("LAKEFLIGHT_PYTHON names no Python with pyarrow; make test sets it")
	}
	const files = 12
	dir := t.TempDir()
	if output, err := exec.Command(python, "testdata/write.py", dir, strconv.Itoa(files)).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	env, pruned := fake.Env(t, 1<<28), 0
	for seed := range files {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			stem := filepath.Join(dir, strconv.Itoa(seed))
			f := must(open(env, must(os.ReadFile(stem+".orc"))))
			model := must(must(ipc.NewFileReader(bytes.NewReader(must(os.ReadFile(stem + ".arrow"))))).RecordBatch(0))
			if got, want := rows.Shape(f.Fields()...), rows.Shape(model.Schema().Fields()...); got != want {
				t.Fatalf("got %s, want %s", got, want)
			}
			var want [][]string
			for i, values := range model.Columns() {
				v := fromArray(values)
				want = append(want, spellAll(v))
				pruned += checkPruning(t, f, i, v)
			}
			checkReads(t, f, arrow.Nanosecond, want)
			for i, v := range must(decode.All(t.Context(), f.env, f.src, f)) {
				if strings.Join(spellAll(v), "|") != strings.Join(want[i], "|") {
					t.Errorf("ReadAll differs in field %d", i)
				}
			}
		})
	}
	if pruned == 0 {
		t.Error("statistics ruled out no row")
	}
}

// fromArray copies an array that is no slice of another.
func fromArray(a arrow.Array) *column.Vector {
	if len(a.Data().Children()) == 0 {
		return column.FromArray(a)
	}
	v := &column.Vector{Type: a.DataType(), Len: a.Len(), Valid: make([]byte, a.Len())}
	for row := range v.Valid {
		if a.IsValid(row) {
			v.Valid[row] = 1
		}
	}
	if list, ok := a.(interface{ Offsets() []int32 }); ok {
		v.Offsets = list.Offsets()
	}
	for _, child := range a.Data().Children() {
		v.Children = append(v.Children, fromArray(array.MakeFromData(child)))
	}
	return v
}

// compare orders two scalars. A NaN equals everything, since bounds say nothing of it.
func compare(a *column.Vector, i int, b *column.Vector, j int) int {
	switch a.Type.ID() {
	case arrow.STRING:
		return bytes.Compare(a.Bytes(i), b.Bytes(j))
	case arrow.DECIMAL128:
		x, y := column.Values[[2]uint64](a)[i], column.Values[[2]uint64](b)[j]
		return decimal128.New(int64(x[1]), x[0]).Cmp(decimal128.New(int64(y[1]), y[0]))
	case arrow.FLOAT32:
		return cmp.Compare(column.Values[float32](a)[i], column.Values[float32](b)[j])
	case arrow.FLOAT64:
		if x, y := column.Values[float64](a)[i], column.Values[float64](b)[j]; !math.IsNaN(y) {
			return cmp.Compare(x, y)
		}
		return 0
	}
	return cmp.Compare(a.Int(i), b.Int(j))
}

// checkPruning looks for the values of some rows, which must survive. It returns how many rows did not.
func checkPruning(t *testing.T, f *File, field int, values *column.Vector) (pruned int) {
	t.Helper()
	for row := 0; row < values.Len; row += 1 + values.Len/25 {
		left := roaring.New()
		left.AddRange(0, uint64(f.Rows()))
		err := f.Prune(t.Context(), left, []int{field}, func(stats func(int) (column.Stats, bool)) bool {
			switch s, ok := stats(field); {
			case !ok:
				return true
			case values.IsNull(row):
				return s.MayBeNull
			case s.MinMax == nil:
				return s.MayBeValue
			default:
				bounds := must(column.Convert(s.MinMax, column.Field("", values.Type)))
				return s.MayBeValue && compare(bounds, 0, values, row) <= 0 && compare(bounds, 1, values, row) >= 0
			}
		})
		if err != nil || !left.ContainsInt(row) {
			t.Fatalf("row %d of field %d, %s, was pruned: %v", row, field, spell(values, row), err)
		}
		pruned += f.Rows() - int(left.GetCardinality())
	}
	return pruned
}

func javaFiles(t testing.TB) []string {
	paths := must(filepath.Glob("../../../../testdata/orc/*.orc"))
	if len(paths) == 0 {
		t.Fatal("no files")
	}
	return paths
}

func TestFilesFromJavaReadAsInJava(t *testing.T) {
	env := fake.Env(t, 1<<28)
	for _, path := range javaFiles(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			f := must(open(env, must(os.ReadFile(path))))
			packed := must(os.ReadFile(strings.TrimSuffix(path, ".orc") + ".txt.gz"))
			want := make([][]string, len(f.Fields()))
			for line := range strings.Lines(string(must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(packed))))))) {
				for i, value := range strings.Split(line, "|")[:len(want)] {
					want[i] = append(want[i], value)
				}
			}
			checkReads(t, f, arrow.Microsecond, want)
			for i, field := range f.Fields() {
				v, c := column.New(column.WithUnit(field, func(arrow.TimeUnit) arrow.TimeUnit { return arrow.Microsecond }).Type), f.Cursor([]int{i}, false)
				if err := c.Read(t.Context(), everyRow(f.Rows()), []*column.Vector{v}); err != nil {
					t.Fatal(err)
				}
				c.Close()
				checkPruning(t, f, i, v)
			}
		})
	}
}
