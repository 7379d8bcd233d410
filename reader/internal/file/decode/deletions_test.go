package decode

import (
	"encoding/binary"
	"hash/crc32"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
)

func framedRows(t testing.TB, head string, rows ...uint32) []byte {
	bitmap, err := roaring.BitmapOf(rows...).ToBytes()
	if err != nil {
		t.Fatal(err)
	}
	return framed(append([]byte(head), bitmap...))
}

func framed(body []byte) []byte {
	be := binary.BigEndian
	return be.AppendUint32(append(be.AppendUint32(nil, uint32(len(body))), body...), crc32.ChecksumIEEE(body))
}

const oneBitmap = deletionsMagic64 + "\x01\x00\x00\x00\x00\x00\x00\x00"

func TestAnyDamageToADeletionVectorIsFound(t *testing.T) {
	want := []uint32{0, 7, 70_000}
	for _, head := range []string{deletionsMagic32, oneBitmap + "\x00\x00\x00\x00"} {
		data := framedRows(t, head, want...)
		if rows, err := framedDeletions(data, -1); err != nil || !slices.Equal(rows.ToArray(), want) {
			t.Fatalf("got %v, %v; want %v", rows, err, want)
		}
		if _, err := framedDeletions(data, 2); err == nil {
			t.Error("a wrong cardinality passes")
		}
		for at := range data {
			changed := slices.Clone(data)
			changed[at] ^= 1
			for _, damaged := range [][]byte{changed, data[:at]} {
				if _, err := framedDeletions(damaged, -1); err == nil {
					t.Errorf("%x passes for a deletion vector", damaged)
				}
			}
		}
	}
	if _, err := framedDeletions(framedRows(t, oneBitmap+"\x01\x00\x00\x00", 1), -1); err == nil {
		t.Error("a position past 32 bits passes")
	}
}

func FuzzDeletions(f *testing.F) {
	for _, head := range []string{deletionsMagic32, oneBitmap + "\x00\x00\x00\x00"} {
		data := framedRows(f, head, 1, 2, 3, 1<<20)
		f.Add(data[4 : len(data)-4])
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		_, _ = framedDeletions(body, -1)
		if rows, err := framedDeletions(framed(body), -1); err == nil && rows.GetCardinality() < 1<<20 && !slices.IsSorted(rows.ToArray()) {
			t.Errorf("the rows of %x do not ascend", body)
		}
	})
}
