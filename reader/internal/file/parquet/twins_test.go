package parquet

import (
	"bytes"
	"errors"
	"testing"

	pq "github.com/parquet-go/parquet-go"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/testkit/fake"
)

// twinFile has two equal columns, and a third in which a few neighbours have changed places.
func twinFile(t *testing.T) (*File, [][]any) {
	type record struct {
		A, B, C string `parquet:",plain,snappy"`
	}
	r, records, want := seeded(1), make([]record, 20_000), make([][]any, 3)
	for i := range records {
		text := make([]byte, 16)
		for j := range text {
			text[j] = byte(r.Uint32())
		}
		records[i] = record{string(text), string(text), string(text)}
		if i%3000 == 7 {
			records[i].C = records[i-1].C
			records[i-1].C = string(text)
		}
	}
	for _, record := range records {
		for j, value := range []string{record.A, record.B, record.C} {
			want[j] = append(want[j], value)
		}
	}
	var out bytes.Buffer
	w := pq.NewGenericWriter[record](&out, pq.PageBufferSize(16<<10), pq.MaxRowsPerRowGroup(10_000))
	if _, err := w.Write(records); errors.Join(err, w.Close()) != nil {
		t.Fatal(err)
	}
	return mustOpen(t, fake.Env(t, 8<<20), out.Bytes()), want
}

func TestColumnsThatLookAlikeKeepTheirOwnValues(t *testing.T) {
	f, want := twinFile(t)
	for _, group := range f.groups {
		// The checksums in page headers make the sizes differ by a few bytes.
		for i := range group.chunks {
			c := &group.chunks[i]
			c.end, c.decodedBytes = c.start+group.chunks[0].decodedBytes+1000, group.chunks[0].decodedBytes
		}
		if a, c := &group.chunks[0], &group.chunks[2]; !alike(a, c) {
			t.Fatalf("the footer tells the columns apart: %+v and %+v", a, c)
		}
	}
	checkReads(t, f, seeded(2), 10, want)
	if len(f.twins.open) > 0 || f.twins.bytes > 0 {
		t.Errorf("closed cursors leave %d decoders and %d bytes", len(f.twins.open), f.twins.bytes)
	}
}

func TestTwinTakesThePagesThatWaitForIt(t *testing.T) {
	f, want := twinFile(t)
	first, second := f.Cursor([]int{0}, false).(*Cursor), f.Cursor([]int{1}, false).(*Cursor)
	defer first.Close()
	defer second.Close()
	waitingAfter := func(c *Cursor, rows []uint32) int {
		v := column.New(f.Fields()[0].Type)
		if err := c.Read(t.Context(), rows, []*column.Vector{v}); err != nil {
			t.Fatal(err)
		}
		for i, row := range rows {
			if got := valueAt(v, i); got != want[0][row] {
				t.Fatalf("row %d is %q, want %q", row, got, want[0][row])
			}
		}
		return len(f.twins.waiting)
	}
	rows := upTo[uint32](9000)
	if n := waitingAfter(first, rows[:1]); n != 0 {
		t.Errorf("%d pages wait for no one", n)
	}
	before := waitingAfter(second, rows[:1])
	if ahead, level := waitingAfter(first, rows[1:]), waitingAfter(second, rows[1:]); ahead < before+5 || level != before {
		t.Errorf("%d pages wait at first, %d with one column ahead, and %d once the other has followed", before, ahead, level)
	}
}
