package parquet

import (
	"context"
	"math/rand/v2"
	"reflect"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/testkit/fake"
	"github.com/lakeflight/lakeflight/internal/work"
)

var opened atomic.Int64

// open gives each file a name of its own, as the cache expects.
func open(env *work.Env, data []byte) (*File, error) {
	name := strconv.FormatInt(opened.Add(1), 10) + ".parquet"
	return Open(context.Background(), env, storage.NewReader(fake.FileOf(data), storage.Range{Path: name, Length: int64(len(data))}, storage.Data))
}

func mustOpen(t testing.TB, env *work.Env, data []byte) *File {
	t.Helper()
	f, err := open(env, data)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// valueAt returns nil for a null, a scalar's bytes as a string, and a []any for anything nested.
func valueAt(v *column.Vector, row int) any {
	if v.IsNull(row) {
		return nil
	}
	items := []any{}
	switch {
	case !arrow.IsNested(v.Type.ID()):
		return string(v.Bytes(row))
	case v.Offsets == nil:
		for _, child := range v.Children {
			items = append(items, valueAt(child, row))
		}
	default:
		for i := v.Offsets[row]; i < v.Offsets[row+1]; i++ {
			items = append(items, valueAt(v.Children[0], int(i)))
		}
	}
	return items
}

func upTo[T int | uint32](n int) []T {
	all := make([]T, n)
	for i := range all {
		all[i] = T(i)
	}
	return all
}

// read returns the values of each field. Some batches go to new vectors, and some extend the last.
func read(f *File, r *rand.Rand, fields []int, rows []uint32, sparse bool) (_ [][]any, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			if err, _ = cause.(error); fault.KindOf(err) != fault.Exhausted {
				panic(cause)
			}
		}
	}()
	cursor := f.Cursor(fields, sparse)
	defer cursor.Close()
	values, vectors := make([][]any, len(fields)), make([]*column.Vector, len(fields))
	for largest := 1 + r.IntN(len(rows)+1); len(rows) > 0; {
		if vectors[0] == nil || r.IntN(2) == 0 {
			column.Free(vectors...)
			for i, field := range fields {
				vectors[i] = column.New(f.Fields()[field].Type)
			}
		}
		n := min(1+r.IntN(largest), len(rows))
		if err := cursor.Read(context.Background(), rows[:n], vectors); err != nil {
			return nil, err
		}
		for i, v := range vectors {
			for row := v.Len - n; row < v.Len; row++ {
				values[i] = append(values[i], valueAt(v, row))
			}
		}
		rows = rows[n:]
	}
	return values, nil
}

// checkReads compares a file with its columns, in full and in random selections of rows and fields.
func checkReads(t *testing.T, f *File, r *rand.Rand, rounds int, want [][]any) {
	t.Helper()
	if f.Rows() != len(want[0]) {
		t.Fatalf("%d rows, want %d", f.Rows(), len(want[0]))
	}
	for round := range rounds {
		fields, rows := upTo[int](len(want)), upTo[uint32](f.Rows())
		if round >= 2 {
			fields, rows = r.Perm(len(want))[:1+r.IntN(len(want))], nil
			keep, flip := r.IntN(2) == 0, []float64{0.02, 0.2, 0.5}[r.IntN(3)]
			for row := range f.Rows() {
				if keep = keep != (r.Float64() < flip); keep && (round%3 > 0 || r.IntN(8) == 0) {
					rows = append(rows, uint32(row))
				}
			}
		}
		sparse := round%2 == 1
		got, err := read(f, r, fields, rows, sparse)
		if err != nil {
			t.Fatalf("sparse=%t: %v", sparse, err)
		}
		for i, field := range fields {
			for k, row := range rows {
				if !reflect.DeepEqual(got[i][k], want[field][row]) {
					t.Fatalf("sparse=%t: row %d of %s is %q, want %q", sparse, row, f.Fields()[field], got[i][k], want[field][row])
				}
			}
		}
	}
}

func seeded(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 0)) }

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }
