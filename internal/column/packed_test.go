package column

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakeflight/lakeflight/internal/memory"
)

func TestPackedRowHasTheDocumentedBytes(t *testing.T) {
	text := arrow.BinaryTypes.String
	schema := arrow.NewSchema([]arrow.Field{
		Field("flag", arrow.FixedWidthTypes.Boolean), Field("n", arrow.PrimitiveTypes.Int16),
		Field("null", text), Field("text", text), Field("list", arrow.ListOf(text)),
	}, nil)
	got := Pack(nil, FromRows(schema, [][]any{{true, 258, nil, "ab", []string{"c", ""}}}), 0)
	if want := []byte{2, 1, 3, 2, 1, 0, 3, 'a', 'b', 4, 2, 'c', 1}; !bytes.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func packedSample(seed uint64) (source *Vector, data []byte) {
	r := rand.New(rand.NewPCG(seed, 0))
	source, _ = randomVector(r, randomType(r, r.IntN(4)), 1+r.IntN(30))
	for row := range source.Len {
		data = Pack(data, []*Vector{source, source}, row)
	}
	return source, data
}

func TestPackedRowsComeBackAsTheyWere(t *testing.T) {
	for seed := range uint64(300) {
		want, data := packedSample(seed)
		got := New(want.Type)
		for len(data) > 0 {
			var err error
			if data, err = Unpack(data, []*Vector{nil, got}); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
		}
		if !array.ApproxEqual(got.Array(), want.Array(), array.WithNaNsEqual(true), array.WithAbsTolerance(0)) {
			t.Fatalf("seed %d: got %v, want %v", seed, got.Array(), want.Array())
		}
	}
}

func FuzzUnpack(f *testing.F) {
	for seed := range uint64(8) {
		_, data := packedSample(seed)
		f.Add(seed, data)
	}
	f.Fuzz(func(t *testing.T, seed uint64, data []byte) {
		sample, _ := packedSample(seed)
		first, second := []*Vector{New(sample.Type)}, []*Vector{New(sample.Type)}
		if _, err := Unpack(data, first); err != nil {
			return
		}
		packed := Pack(nil, first, 0)
		if rest, err := Unpack(packed, second); err != nil || len(rest) > 0 || !bytes.Equal(Pack(nil, second, 0), packed) {
			t.Fatalf("%v does not survive a second packing: %v", packed, err)
		}
	})
}

func TestImageIsViewedAsItsVector(t *testing.T) {
	for seed := range uint64(300) {
		want, _ := packedSample(seed)
		got := View(want.Type, memory.Exact(want.AppendImage(nil)))
		if got == nil || !array.ApproxEqual(got.Array(), want.Array(), array.WithNaNsEqual(true), array.WithAbsTolerance(0)) {
			t.Fatalf("seed %d: got %v, want %v", seed, got, want.Array())
		}
	}
}

func FuzzView(f *testing.F) {
	for seed := range uint64(8) {
		sample, _ := packedSample(seed)
		f.Add(seed, sample.AppendImage(nil))
	}
	f.Fuzz(func(t *testing.T, seed uint64, image []byte) {
		sample, _ := packedSample(seed)
		if v := View(sample.Type, memory.Exact(image)); v != nil && v.Len > 0 {
			if last := v.Taken([]uint32{uint32(v.Len - 1)}); last.Len != 1 {
				t.Fatalf("took %d rows", last.Len)
			}
		}
	})
}
