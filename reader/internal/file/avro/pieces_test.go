package avro

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
)

func offsetsAfter(t *testing.T, block *Block, row int) []byte {
	t.Helper()
	cursor := block.Cursor([]int{0}, false)
	defer cursor.Close()
	if err := cursor.Read(t.Context(), []uint32{uint32(row)}, vectorsFor(block.Schema, []int{0})); err != nil {
		t.Fatal(err)
	}
	return cursor.(plan.OffsetRecorder).RecordOffsets()
}

func TestRecordOffsetsLeadToEachRecord(t *testing.T) {
	m := (&generator{Rand: rand.New(rand.NewPCG(1, 2))}).record(2, 4)
	data, want := m.encode(t, 50)
	times := 2*readAhead/len(data) + 1
	data, want = bytes.Repeat(data, times), slices.Repeat(want, times)
	surveyed := newBlock(t, m.schema, len(want), data)
	if early := offsetsAfter(t, surveyed, len(want)-2); early != nil {
		t.Fatalf("a cursor short of the end gave offsets %v", early)
	}
	whole := offsetsAfter(t, surveyed, len(want)-1)
	for name, offsets := range map[string][]byte{"whole": whole, "cut": whole[:len(whole)-1], "too long": slices.Concat(whole, []byte{1, 4})} {
		// Listing the pieces would fail on this length.
		stored := slices.Clone(data)
		if name == "whole" {
			binary.BigEndian.PutUint32(stored, 1<<30)
		}
		block := newBlock(t, m.schema, len(want), stored)
		block.RecordOffsets = offsets
		cursor, vectors := block.Cursor([]int{3}, true), vectorsFor(block.Schema, []int{3})
		for row := len(want) / 2; row < len(want); row += 7 {
			if err := cursor.Read(t.Context(), []uint32{uint32(row)}, vectors); err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			if got := valueAt(vectors[0], vectors[0].Len-1); !reflect.DeepEqual(got, want[row][3]) {
				t.Fatalf("%s: row %d is %q, want %q", name, row, got, want[row][3])
			}
		}
		cursor.Close()
	}
}

func FuzzRecordOffsets(f *testing.F) {
	f.Add([]byte{2, 40, 1, 60}, uint16(3), uint32(100))
	f.Add([]byte{3, 0x80}, uint16(3), uint32(100))
	f.Fuzz(func(t *testing.T, offsets []byte, records uint16, length uint32) {
		source := &storage.Reader{Range: storage.Range{Length: int64(length)}}
		pieces := (&Block{Source: source, Records: int(records), RecordOffsets: offsets}).recordedPieces()
		for i := 1; i < len(pieces); i++ {
			if pieces[i].row <= pieces[i-1].row || pieces[i].offset <= pieces[i-1].offset || pieces[i].offset > source.Length {
				t.Fatalf("pieces %v in %d bytes", pieces, length)
			}
		}
		if pieces != nil && pieces[len(pieces)-1].row != int(records) {
			t.Fatalf("pieces %v of %d records", pieces, records)
		}
	})
}
