package parquet

import (
	"reflect"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/encoding/rle"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/testkit/fake"
)

func FuzzFile(f *testing.F) {
	for _, l := range layouts() {
		f.Add(l.file())
	}
	for _, w := range writers {
		for seed := range 12 {
			r := seeded(seed)
			f.Add(w.write(f, r, newRandomTable(r, 6, seed%2, w.types)))
		}
	}
	env := fake.Env(f, 8<<20)
	env.MaxBlock, env.MaxBytesPage = 1<<20, 1<<20
	f.Fuzz(func(t *testing.T, data []byte) {
		fake.LimitAllocation(t, 256<<20)
		dense, denseErr := readAll(env, data, false)
		sparse, sparseErr := readAll(env, data, true)
		for _, err := range []error{denseErr, sparseErr} {
			if err != nil && fault.KindOf(err) == fault.Internal {
				t.Fatal(err)
			}
		}
		if denseErr == nil && sparseErr == nil && !reflect.DeepEqual(dense, sparse) {
			t.Fatalf("dense %q, sparse %q", dense, sparse)
		}
	})
}

// FuzzRuns takes its input as runs, and then as values for another encoder to make runs of.
func FuzzRuns(f *testing.F) {
	f.Add([]byte{3, 0x88, 0xc6, 0xfa}, uint8(3), uint16(8))
	f.Add([]byte{20, 1, 3, 0x55}, uint8(1), uint16(18))
	f.Add(slices.Repeat([]byte{7}, 100), uint8(32), uint16(1))
	f.Fuzz(func(t *testing.T, data []byte, width uint8, n uint16) {
		codes, levels := make([]uint32, n), make([]byte, n)
		if decodeRuns(codes, data, int(width), 1000) == nil && n > 0 && slices.Max(codes) >= 1000 {
			t.Fatal("a code is out of range")
		}
		greatest := max(width, 1)
		if decodeLevels(levels, data, greatest) == nil && n > 0 && slices.Max(levels) > greatest {
			t.Fatal("a level is out of range")
		}
		if _, err := decodePackedLevels(levels, data, greatest); err == nil && n > 0 && slices.Max(levels) > greatest {
			t.Fatal("a packed level is out of range")
		}

		bits := 1 + int(width)%31
		values, want := make([]int32, len(data)), make([]uint32, len(data))
		for i, b := range data {
			want[i] = uint32(b) * 0x01010101 >> (32 - bits)
			values[i] = int32(want[i])
		}
		encoded, err := (&rle.Encoding{BitWidth: bits}).EncodeInt32(nil, values)
		if err != nil {
			t.Fatal(err)
		}
		got := make([]uint32, len(want))
		if err := decodeRuns(got, slices.Clip(encoded), bits, 1<<bits); err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %v, %v, want %v", got, err, want)
		}
	})
}

// FuzzDeltas takes its input as deltas, and then as values for another encoder to make deltas of.
func FuzzDeltas(f *testing.F) {
	ints, _ := new(delta.BinaryPackedEncoding).EncodeInt64(nil, []int64{7, -5, 1 << 62, 0})
	prefixed, _ := new(delta.ByteArrayEncoding).EncodeByteArray(nil, []byte("abcabdx"), []uint32{0, 3, 6, 7})
	f.Add(ints, uint8(3))
	f.Add(prefixed, uint8(2))
	f.Fuzz(func(t *testing.T, data []byte, more uint8) {
		n := 1 + int(more)
		_, _ = decodeDeltas(make([]int32, n), data)
		_, _ = decodeDeltas(make([]int64, n), data)
		for _, prefixed := range []bool{false, true} {
			for _, v := range []*column.Vector{column.New(binaries.Binary), {Width: 3}} {
				if decodeDeltaBytes(v, data, n, prefixed) == nil {
					v.Bytes(n - 1)
				}
			}
		}

		want := []int64{0}
		for i, b := range data {
			want = append(want, want[i]+int64(int8(b))<<(more%64))
		}
		encoded, err := new(delta.BinaryPackedEncoding).EncodeInt64(nil, want)
		if err != nil {
			t.Fatal(err)
		}
		got := make([]int64, len(want))
		if rest, err := decodeDeltas(got, slices.Clip(encoded)); err != nil || len(rest) > 0 || !slices.Equal(got, want) {
			t.Fatalf("got %v, %v, want %v", got, err, want)
		}
	})
}
