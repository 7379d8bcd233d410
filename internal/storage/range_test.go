package storage

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/lakeflight/lakeflight/internal/fault"
)

func TestReaderFailures(t *testing.T) {
	store := Local(t.TempDir())
	must(t, start(t, store, "file", "0123456789").Commit())
	entries, err := store.List(t.Context(), ".")
	must(t, err)
	modified := entries[0].Modified
	for name, c := range map[string]struct {
		Range
		offset int64
		kind   fault.Kind
	}{
		"past the range":   {Range{Path: "file", Offset: 2, Length: 4}, 3, fault.Corrupt},
		"before the range": {Range{Path: "file", Offset: 2, Length: 4}, -1, fault.Corrupt},
		"huge offset":      {Range{Path: "file", Length: 10}, math.MaxInt64, fault.Corrupt},
		"cut":              {Range{Path: "file", Length: 20}, 9, fault.Corrupt},
		"gone":             {Range{Path: "missing", Length: 10}, 0, fault.Precondition},
		"another time":     {Range{Path: "file", Length: 10, Modified: modified.Add(-time.Second)}, 0, fault.Precondition},
		"another size":     {Range{Path: "file", Length: 9, Modified: modified}, 0, fault.Precondition},
	} {
		r := NewReader(store, c.Range, Data)
		if err := r.ReadAt(t.Context(), make([]byte, 2), c.offset); fault.KindOf(err) != c.kind {
			t.Errorf("%s: %v", name, err)
		}
		r.Close()
	}
}

// Index segments hold digests of this text.
func TestRangeText(t *testing.T) {
	if got := (Range{"a/b", 1, 2, time.Unix(3, 4), "", 0, ""}).String() + (Range{Path: "c", Generation: 35}).String(); got != "a/b\x001+2@3000000004c\x000+0@0~z" {
		t.Errorf("got %q", got)
	}
}

func TestWindowShowsTheFilesBytes(t *testing.T) {
	data := make([]byte, 20_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	store := Local(t.TempDir())
	must(t, start(t, store, "file", "before"+string(data)+"after").Commit())
	reader := NewReader(store, Range{Path: "file", Offset: 6, Length: int64(len(data))}, Data)
	defer reader.Close()
	for seed := range uint64(50) {
		r, ctx := rand.New(rand.NewPCG(seed, 0)), WithMeter(t.Context())
		first, end := r.IntN(100), len(data)-r.IntN(100)
		w := reader.Window(int64(first), int64(end), r.IntN(3000))
		for at := first; at < end; {
			n := min(r.IntN(1<<r.IntN(12)), end-at)
			got, err := w.Peek(ctx, n)
			if err != nil || len(got) < n || !bytes.HasPrefix(data[at:end], got) {
				t.Fatalf("seed %d: asked for %d bytes at %d, and got %d, %v", seed, n, at, len(got), err)
			}
			skip := r.IntN(2*n + 2)
			w.Skip(int64(skip))
			at += skip
		}
		if _, err := w.Peek(ctx, 1); fault.KindOf(err) != fault.Corrupt {
			t.Fatalf("past the end: %v", err)
		}
		w.Close()
		if read, files := MeterOf(ctx).Take(); read[Data] == 0 || read[Data] > int64(end-first) || files != 1 {
			t.Fatalf("seed %d: read %v bytes of %d files", seed, read, files)
		}
	}
}
