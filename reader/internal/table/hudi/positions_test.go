package hudi

import (
	"encoding/base64"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/testkit/fake"
)

func bitmapOf(t testing.TB, rows ...uint64) []byte {
	t.Helper()
	bitmap := roaring64.BitmapOf(rows...)
	bitmap.RunOptimize()
	data, err := bitmap.ToBytes()
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func positionsOf(bitmap []byte, records int) ([]uint32, error) {
	return decodePositions(base64.StdEncoding.AppendEncode(nil, bitmap), records)
}

// spaced returns rows that Roaring stores as a run, a bitmap or an array, as the step grows.
func spaced(n int, step uint64) (rows []uint64) {
	for i := range uint64(n) {
		rows = append(rows, 3+i*step)
	}
	return rows
}

func TestPositions(t *testing.T) {
	for _, step := range []uint64{1, 2, 1000} {
		want := spaced(5000, step)
		got, err := positionsOf(bitmapOf(t, want...), len(want))
		if err != nil || !slices.EqualFunc(got, want, func(a uint32, b uint64) bool { return uint64(a) == b }) {
			t.Errorf("step %d: %d rows, %v", step, len(got), err)
		}
	}
	for _, rows := range [][]uint64{{}, {1}, {1, 2, 3}, {1, 1 << 32}, {1 << 32, 1<<32 + 1}} {
		if got, err := positionsOf(bitmapOf(t, rows...), 2); got != nil || err != nil {
			t.Errorf("%v for two records: got %v, %v", rows, got, err)
		}
	}
}

func TestDamagedPositions(t *testing.T) {
	good := bitmapOf(t, 5, 9)
	end := len(good)
	for name, data := range map[string][]byte{
		"cut":          good[:end-1],
		"no count":     good[:4],
		"out of order": slices.Concat(good[:end-4], good[end-2:], good[end-4:end-2]),
		"repeated":     slices.Concat(good[:end-2], good[end-4:end-2]),
	} {
		if got, err := positionsOf(data, 2); err == nil {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestPositionsNeedTheirOwnBase(t *testing.T) {
	b := &block{kind: parquetBlock, positions: storage.Range{Length: 1}, positionsBase: "10"}
	log, err := scanLog(fake.Env(t, 1<<20), dataBlock("20", 1))
	if err != nil {
		t.Fatal(err)
	}
	b.schema = log.blocks[0].schema
	for base, want := range map[*dataFile]bool{nil: false, {time: "10"}: true, {time: "30"}: false} {
		if part, err := new(state).planBlock(b, base); err != nil || (part.Targets != nil) != want {
			t.Errorf("base %+v: got %+v, %v", base, part, err)
		}
	}
}

func positionList(count int, rows ...uint64) []byte {
	data := int32s(count)
	for _, row := range rows {
		data = binary.AppendUvarint(data, row)
	}
	return data
}

func TestNativePositionsKeepTheOrderOfTheRecords(t *testing.T) {
	decode := func(data []byte) ([]uint32, error) {
		return decodePositionList(base64.StdEncoding.AppendEncode(nil, data), 3)
	}
	if got, err := decode([]byte("\x00\x00\x00\x03\xac\x02\x00\xac\x02")); err != nil || !slices.Equal(got, []uint32{300, 0, 300}) {
		t.Errorf("got %v, %v", got, err)
	}
	for _, unusable := range [][]byte{positionList(0), positionList(2, 1, 2), positionList(3, 1, 2, 1<<32)} {
		if got, err := decode(unusable); got != nil || err != nil {
			t.Errorf("%x: got %v, %v", unusable, got, err)
		}
	}
	for _, damaged := range [][]byte{{0, 0}, positionList(-1), positionList(3, 1, 300), positionList(3, 1, 2, 3, 4)} {
		if got, err := decode(damaged); err == nil {
			t.Errorf("%x: got %v", damaged, got)
		}
	}
}

func FuzzPositionList(f *testing.F) {
	f.Add(positionList(3, 300, 0, 1<<31), uint16(3))
	f.Fuzz(func(t *testing.T, data []byte, records uint16) {
		fake.LimitAllocation(t, 128<<20)
		if rows, _ := decodePositionList(base64.StdEncoding.AppendEncode(nil, data), int(records)); rows != nil && len(rows) != int(records) {
			t.Fatalf("%v for %d records", rows, records)
		}
	})
}

func FuzzPositions(f *testing.F) {
	for _, step := range []uint64{1, 7, 40_000} {
		f.Add(bitmapOf(f, spaced(20, step)...), uint16(20))
	}
	f.Fuzz(func(t *testing.T, data []byte, records uint16) {
		fake.LimitAllocation(t, 128<<20)
		_, _ = decodePositions(data, int(records))
		rows, _ := positionsOf(data, int(records))
		if rows != nil && (!slices.IsSorted(rows) || len(slices.Compact(rows)) != int(records)) {
			t.Fatalf("%v for %d records", rows, records)
		}
	})
}
