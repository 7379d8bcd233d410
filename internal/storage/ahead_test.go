package storage

import (
	"bytes"
	"context"
	"math/rand/v2"
	"sync/atomic"
	"testing"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/priority"
)

// distant makes a local file seem to be in an object store, and counts the requests.
type distant struct {
	Store
	object    Object
	allowance *Allowance
	requests  atomic.Int64
	panics    bool
}

func newDistant(t *testing.T, allowance int64) (*distant, []byte) {
	data, store := make([]byte, 6<<20), Local(t.TempDir())
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	must(t, start(t, store, "file", string(data)).Commit())
	object, err := store.Open(t.Context(), "file")
	must(t, err)
	d := &distant{Store: store, object: object, allowance: NewAllowance(allowance)}
	t.Cleanup(func() {
		if must(t, object.Close()); d.allowance.bytes.Used() != 0 {
			t.Error("the allowance was not given back")
		}
	})
	return d, data
}

func (d *distant) Remote(string) (Object, *Allowance) { return distantObject{d.object, d}, d.allowance }

type distantObject struct {
	Object
	store *distant
}

func (o distantObject) ReadAt(ctx context.Context, p []byte, offset int64) error {
	if o.store.requests.Add(1); o.store.panics {
		panic("in a request")
	}
	return o.Object.ReadAt(ctx, p, offset)
}

func TestExpectingChangesNoByte(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, allowance := range []int64{0, 2 << 20, 64 << 20} {
		store, data := newDistant(t, allowance)
		for range 20 {
			r := NewReader(store, Range{Path: "file", Offset: 7, Length: int64(len(data)-7) >> random.IntN(7)}, Data)
			span := func() Span {
				start := random.Int64N(r.Length)
				return Span{start, start + random.Int64N(r.Length-start+1)>>random.IntN(12)}
			}
			var ahead *Ahead
			for range 4 {
				if random.IntN(2) == 0 {
					ahead.Close()
				}
				spans := []Span{span(), span(), span()}
				ahead = r.Expect(t.Context(), Order(random.IntN(3)), spans...)
				for _, s := range append(spans, span(), spans[0]) {
					got := make([]byte, s.End-s.Start)
					if must(t, r.ReadAt(t.Context(), got, s.Start)); !bytes.Equal(got, data[7+s.Start:7+s.End]) {
						t.Fatalf("%v has other bytes", s)
					}
				}
			}
			r.Close()
		}
	}
}

func TestExpectedReadsShareRequests(t *testing.T) {
	store, data := newDistant(t, 64<<20)
	var spans []Span
	for at := int64(0); at < 3_000_000; at += 10_000 {
		spans = append(spans, Span{at, at + 1000})
	}
	for _, order := range []Order{InTurn, SideBySide, Repeatedly} {
		r := NewReader(store, Range{Path: "file", Length: int64(len(data))}, Data)
		r.Expect(t.Context(), order, spans...)
		for _, s := range spans {
			must(t, r.ReadAt(t.Context(), make([]byte, 1000), s.Start))
		}
		r.Close()
		if n := store.requests.Swap(0); n != 3 {
			t.Errorf("order %d: %d requests for 3 MB", order, n)
		}
	}
}

func TestPanicInAPrefetchFailsItsReadAlone(t *testing.T) {
	store, _ := newDistant(t, 1<<20)
	store.panics = true
	r := NewReader(store, Range{Path: "file", Length: 1 << 20}, Data)
	defer r.Close()
	r.Expect(t.Context(), InTurn, Span{0, 100})
	if err := r.ReadAt(t.Context(), make([]byte, 1), 0); err == nil || fault.KindOf(err) != fault.Internal {
		t.Errorf("got %v", err)
	}
}

func TestScansLeaveLookupsRoomToReadAheadAndBorrowTheirs(t *testing.T) {
	const size = 16 << 20
	store, data := newDistant(t, size)
	var borrowed int64
	store.allowance.Borrow = func(bytes int64) { borrowed += bytes }
	whole := Range{Path: "file", Length: int64(len(data))}
	var readers []*Reader
	for range 20 {
		readers = append(readers, NewReader(store, whole, Data))
		readers[len(readers)-1].Expect(priority.Bulk(t.Context()), InTurn, Span{0, whole.Length})
	}
	if borrowed != size*3/4 {
		t.Errorf("the scans borrowed %d bytes", borrowed)
	}
	lookup, before := NewReader(store, whole, Data), store.allowance.bytes.Used()
	lookup.Expect(t.Context(), Repeatedly, Span{0, 500_000}, Span{2e6, 2_500_000}, Span{4e6, 4_500_000})
	if started := store.allowance.bytes.Used() - before; started != 1_500_000 {
		t.Errorf("the lookup's requests for %d bytes were started", started)
	}
	for _, r := range append(readers, lookup) {
		r.Close()
	}
	if borrowed != 0 {
		t.Errorf("%d bytes were not given back", borrowed)
	}
}
