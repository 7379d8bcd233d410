package column

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakeflight/lakeflight/internal/fault"
)

func TestGatheringFollowsTheModel(t *testing.T) {
	for seed := range uint64(150) {
		r := rand.New(rand.NewPCG(seed, 0))
		typ := randomType(r, r.IntN(4))
		v := New(typ)
		var want []any
		for range 6 {
			src, values := randomVector(r, typ, 1+r.IntN(30))
			switch n := r.IntN(20); r.IntN(4) {
			case 0:
				start := r.IntN(src.Len + 1)
				end := min(start+n, src.Len)
				v.AppendRange(src, start, end)
				want = append(want, values[start:end]...)
			case 1:
				rows := make([]uint32, n)
				changes := r.IntN(3) * r.IntN(n+1) // often none, or only in the first rows
				row := r.Uint32N(uint32(src.Len))
				for i := range rows {
					if rows[i] = row; i < changes {
						rows[i] = r.Uint32N(uint32(src.Len))
					}
					want = append(want, values[rows[i]])
				}
				v.Take(src, rows)
			case 2:
				v.AppendNulls(n)
				want = append(want, make([]any, n)...)
			default:
				checkValues(t, "Repeated", src.Repeated(src.Len-1, n), slices.Repeat(values[src.Len-1:], n))
			}
			Free(src)
			checkValues(t, "gathering", v, want)
		}
	}
}

func TestSpreadFollowsTheModel(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 0))
		v, nulls := New(randomType(r, 0)), []float64{0, 0.1, 0.5, 1}[r.IntN(4)]
		valid := make([]byte, r.IntN(100))
		want := make([]any, len(valid))
		for i := range valid {
			if r.Float64() >= nulls {
				valid[i], want[i] = 1, appendRandom(r, v, 0)
			}
		}
		v.Spread(valid)
		checkValues(t, "Spread", v, want)
		checkValues(t, "Exact", v.Exact(), want)
		start := r.IntN(len(want) + 1)
		checkValues(t, "FromArray", FromArray(array.NewSlice(v.Array(), int64(start), int64(len(want)))), want[start:])
		for i := range valid {
			if valid[i] == 0 && slices.ContainsFunc(v.Bytes(i), func(b byte) bool { return b != 0 }) {
				t.Fatalf("%x lies under a null of %s", v.Bytes(i), v.Type)
			}
		}
	}
}

func TestGrowingPastTheLimitIsExhausted(t *testing.T) {
	grow := func() (err error) {
		defer fault.Recover(&err)
		New(stringType).Grow(1 << 31)
		return nil
	}
	if err := grow(); fault.KindOf(err) != fault.Exhausted {
		t.Error(err)
	}
}
