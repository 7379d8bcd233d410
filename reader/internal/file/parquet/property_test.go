package parquet

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"math"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/testkit/fake"
)

var seeds = flag.Int("seeds", 64, "how many random files each writer makes for a property test")

func TestRandomFilesReadAsWritten(t *testing.T) {
	env := fake.Env(t, 8<<20)
	for _, w := range writers {
		for seed := range *seeds {
			t.Run(fmt.Sprint(w.name, "/", seed), func(t *testing.T) {
				r := seeded(seed)
				types, depth := w.types, 1+r.IntN(4)
				if seed%2 == 0 { // each type gets a turn at the top level
					types, depth = types[seed/2%len(types):][:1], 0
				}
				table := newRandomTable(r, pick(r, 0, 40, 150, 300)/max(depth-1, 1)+1, depth, types)
				f := mustOpen(t, env, w.write(t, r, table))
				for i, s := range table.shapes {
					if got, want := f.Fields()[i], s.field(true); got.Name != want.Name || !arrow.TypeEqual(got.Type, want.Type) {
						t.Fatalf("field %s, want %s", got, want)
					}
				}
				checkReads(t, f, r, 8, table.wanted())
			})
		}
	}
}

// compareValues orders two scalars as SQL does. It reports false if either is NaN.
func compareValues(t arrow.DataType, a, b string) (int, bool) {
	v := column.New(t)
	v.AppendBytes([]byte(a))
	v.AppendBytes([]byte(b))
	floats := func(x, y float64) (int, bool) { return cmp.Compare(x, y), !math.IsNaN(x) && !math.IsNaN(y) }
	switch t.ID() {
	case arrow.STRING, arrow.BINARY:
		return bytes.Compare(v.Bytes(0), v.Bytes(1)), true
	case arrow.FLOAT32:
		return floats(float64(column.Values[float32](v)[0]), float64(column.Values[float32](v)[1]))
	case arrow.FLOAT64:
		return floats(column.Values[float64](v)[0], column.Values[float64](v)[1])
	case arrow.DECIMAL128:
		words := column.Values[uint64](v)
		return decimal128.New(int64(words[1]), words[0]).Cmp(decimal128.New(int64(words[3]), words[2])), true
	}
	return cmp.Compare(v.Int(0), v.Int(1)), true
}

// mayHold reports whether statistics allow a value, which is nil for a null.
func mayHold(s Stats, value any) bool {
	switch {
	case value == nil:
		return s.MayBeNull
	case s.MinMax == nil:
		return s.MayBeValue
	}
	lower, ordered := compareValues(s.MinMax.Type, value.(string), string(s.MinMax.Bytes(0)))
	upper, _ := compareValues(s.MinMax.Type, value.(string), string(s.MinMax.Bytes(1)))
	return s.MayBeValue && (!ordered || lower >= 0 && upper <= 0)
}

func TestPruningKeepsEveryMatchingRow(t *testing.T) {
	env := fake.Env(t, 8<<20)
	for _, w := range writers {
		groupsPruned, pagesPruned := 0, 0
		// With the last seed, a NaN makes parquet-go write wrong bounds.
		for _, seed := range append(upTo[int](*seeds), 258) {
			r := seeded(seed)
			table := newRandomTable(r, 150, 0, w.types[seed%len(w.types):][:1])
			f, want := mustOpen(t, env, w.write(t, r, table)), table.wanted()
			for range 10 {
				field := r.IntN(len(want))
				value := pick(r, want[field]...)
				prune := func(paged ...int) *roaring.Bitmap {
					rows := roaring.BitmapOf(upTo[uint32](f.Rows())...)
					if err := f.Prune(t.Context(), rows, paged, func(stats func(int) (Stats, bool)) bool {
						s, ok := stats(field)
						return !ok || mayHold(s, value)
					}); err != nil {
						t.Fatal(err)
					}
					return rows
				}
				byGroup, byPage := prune(), prune(upTo[int](len(want))...)
				groupsPruned += f.Rows() - int(byGroup.GetCardinality())
				pagesPruned += int(byGroup.GetCardinality() - byPage.GetCardinality())
				for row := range f.Rows() {
					if want[field][row] == value && !byPage.ContainsInt(row) {
						t.Fatalf("%s, seed %d: row %d of %s holds %q and was pruned", w.name, seed, row, f.Fields()[field], value)
					}
				}
			}
		}
		if groupsPruned == 0 || pagesPruned == 0 {
			t.Errorf("%s: groups pruned %d rows, and pages %d more", w.name, groupsPruned, pagesPruned)
		}
	}
}
