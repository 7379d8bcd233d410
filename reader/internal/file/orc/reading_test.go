package orc

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/testkit/fake"
	"github.com/lakeflight/lakeflight/internal/work"
)

var opened atomic.Int64

// open gives each file a name of its own, as the cache expects.
func open(env *work.Env, data []byte) (*File, error) {
	name := strconv.FormatInt(opened.Add(1), 10) + ".orc"
	return Open(context.Background(), env, storage.NewReader(fake.FileOf(data), storage.Range{Path: name, Length: int64(len(data))}, storage.Data))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// spell writes integers, dates, times and unscaled decimals as numbers, and floats as their bits.
func spell(v *column.Vector, row int) string {
	var parts []string
	switch id := v.Type.ID(); {
	case v.IsNull(row):
		return "null"
	case id == arrow.DECIMAL128:
		words := column.Values[[2]uint64](v)[row]
		return decimal128.New(int64(words[1]), words[0]).BigInt().String()
	case v.Width > 0:
		return strconv.FormatInt(v.Int(row), 10)
	case v.Children == nil:
		return string(v.Bytes(row))
	case id == arrow.STRUCT:
		for _, child := range v.Children {
			parts = append(parts, spell(child, row)+" ")
		}
	default:
		for at := v.Offsets[row]; at < v.Offsets[row+1]; at++ {
			parts = append(parts, spell(v.Children[0], int(at))+" ")
		}
	}
	return "[" + strings.Join(parts, "") + "]"
}

func spellAll(v *column.Vector) []string {
	values := make([]string, v.Len)
	for row := range values {
		values[row] = spell(v, row)
	}
	return values
}

// read spells some rows of every field, which it asks for in batches of random sizes.
func read(ctx context.Context, f *File, r *rand.Rand, rows []uint32, unit arrow.TimeUnit, sparse bool) (columns [][]string, err error) {
	defer fault.Recover(&err)
	var fields []int
	var values []*column.Vector
	for i, field := range f.Fields() {
		fields = append(fields, i)
		values = append(values, column.New(column.WithUnit(field, func(arrow.TimeUnit) arrow.TimeUnit { return unit }).Type))
	}
	defer column.Free(values...)
	c := f.Cursor(fields, sparse)
	defer c.Close()
	for len(rows) > 0 {
		n := min(len(rows), 1+r.IntN(1<<r.IntN(15)))
		if err := c.Read(ctx, rows[:n], values); err != nil {
			return nil, err
		}
		rows = rows[n:]
	}
	for _, v := range values {
		columns = append(columns, spellAll(v))
	}
	return columns, nil
}

// choose returns stretches of rows, of which it keeps one in so many, between gaps of many lengths.
func choose(r *rand.Rand, total, oneIn int) (rows []uint32) {
	for row := r.IntN(1 << r.IntN(12)); row < total; row += r.IntN(1 << r.IntN(12)) {
		for end := min(row+1+r.IntN(1<<r.IntN(10)), total); row < end; row++ {
			if r.IntN(oneIn) == 0 {
				rows = append(rows, uint32(row))
			}
		}
	}
	return rows
}

func everyRow(n int) []uint32 {
	rows := make([]uint32, n)
	column.Count(rows, 0)
	return rows
}

// checkReads reads all rows, and then choices of them, both with and without the cache.
func checkReads(t *testing.T, f *File, unit arrow.TimeUnit, want [][]string) {
	t.Helper()
	if len(f.Fields()) != len(want) || f.Rows() != len(want[0]) {
		t.Fatalf("got %d rows of %d fields, want %d of %d", f.Rows(), len(f.Fields()), len(want[0]), len(want))
	}
	r := seeded(f.Rows())
	for round := range 10 {
		rows := everyRow(f.Rows())
		if round >= 2 {
			rows = choose(r, f.Rows(), []int{1, 2, 20, 300}[round/2-1])
		}
		got, err := read(t.Context(), f, r, rows, unit, round%2 == 1)
		if err != nil {
			t.Fatalf("round %d: %v", round, err)
		}
		for i, field := range f.Fields() {
			if len(got[i]) != len(rows) {
				t.Fatalf("round %d: got %d rows of %s, want %d", round, len(got[i]), field.Name, len(rows))
			}
			for j, row := range rows {
				if got[i][j] != want[i][row] {
					t.Fatalf("round %d, row %d of %s %s: got %q, want %q", round, row, field.Name, field.Type, got[i][j], want[i][row])
				}
			}
		}
	}
}

func seeded(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 0)) }

func wantValues(t *testing.T, got []string, want ...any) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(a string, b any) bool { return a == fmt.Sprint(b) }) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func wantError(t *testing.T, err error, kind fault.Kind, mention string) {
	t.Helper()
	if err == nil || fault.KindOf(err) != kind || !strings.Contains(err.Error(), mention) || !strings.Contains(err.Error(), ".orc") {
		t.Errorf("got %v, want an error of kind %d that names the file and says %q", err, kind, mention)
	}
}
