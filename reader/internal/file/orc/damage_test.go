package orc

import (
	"context"
	"errors"
	"os"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/testkit/fake"
	"github.com/lakeflight/lakeflight/internal/work"
)

type badFile struct {
	handmade
	kind    fault.Kind
	mention string
}

func badFiles() []badFile {
	ints := scalar(kindInt, 2, data(literals(true, 1, 2)))
	footer := func(pairs ...any) handmade { return ints.with(func(h *handmade) { h.footer = message(pairs...) }) }
	postscript := func(pairs ...any) handmade { return ints.with(func(h *handmade) { h.postscript = message(pairs...) }) }
	stripeFooter := func(pairs ...any) handmade {
		return ints.with(func(h *handmade) { h.stripeFooter = message(pairs...) })
	}
	typed := func(h handmade, types ...[]byte) handmade { return h.with(func(h *handmade) { h.types = types }) }
	encoded := func(h handmade, pairs ...any) handmade {
		return h.with(func(h *handmade) { h.encoding = message(pairs...) })
	}
	version2 := func(stored string) handmade { return encoded(scalar(kindLong, 1, data(unhex(stored))), 1, 2) }
	words := scalar(kindString, 1, data(literals(false, 1)), lengths(1), rawStream{1, streamDictionary, []byte("a")})
	var deep [][]byte
	for id := 1; id < 100; id++ {
		deep = append(deep, message(1, kindList, 2, id+1))
	}
	return []badFile{
		{footer(10, ""), fault.Unsupported, "encryption"},
		{postscript(2, 9), fault.Unsupported, "codec 9"},
		{postscript(4, "\x01\x8f\x4e"), fault.Unsupported, "version 1.9999"},
		{typed(ints, message(1, kindUnion, 2, 2), message(1, kindInt)), fault.Unsupported, `"c" has the ORC type uniontype`},
		{typed(ints, message(1, 19)), fault.Unsupported, "numbered 19"},
		{typed(ints, message(1, kindStruct)), fault.Unsupported, "struct<>"},
		{typed(ints, message(1, kindDecimal, 5, 39)), fault.Unsupported, "decimal(39,10)"},
		{typed(ints, deep...), fault.Exhausted, "--max-type-depth"},
		{timestamps("Mars/Olympus", []int64{0}, []int64{0}), fault.Unsupported, "Mars/Olympus"},
		{footer(3, message(5, 1<<31)), fault.Unsupported, "more than"},
		{
			typed(scalar(kindMap, 1, lengths(1), rawStream{2, streamPresent, unhex("ff 00")}, rawStream{3, streamData, literals(true, 1)}),
				message(1, kindMap, 2, 2, 2, 3), message(1, kindInt), message(1, kindInt)),
			fault.Unsupported, "null key",
		},
		{typed(ints, message(1, kindList, 2, 1)), fault.Corrupt, "tree"},
		{typed(ints, message(1, kindList)), fault.Corrupt, "tree"},
		{postscript(1, 1<<40), fault.Corrupt, "footer lies outside"},
		{postscript(2, 1, 3, 1<<40), fault.Corrupt, "block size"},
		{footer(6, 3), fault.Corrupt, "counts 3 rows"},
		{footer(3, message(1, 3, 3, -1)), fault.Corrupt, "stripe lies outside"},
		{stripeFooter(1, message(3, 1000)), fault.Corrupt, "stream lies outside"},
		{stripeFooter(1, message(2, 2)), fault.Corrupt, "stream lies outside"},
		{stripeFooter(2, ""), fault.Corrupt, "does not match the schema"},
		{encoded(ints, 1, 4), fault.Corrupt, "encoding 4"},
		{encoded(ints, 1, 1), fault.Corrupt, "cannot have a dictionary"},
		{encoded(words, 1, 1, 2, 1), fault.Corrupt, "past the end of its dictionary"},
		{encoded(words, 1, 1, 2, 1<<30), fault.Corrupt, "ends before"},
		{scalar(kindInt, 3, data(literals(true, 1, 2))), fault.Corrupt, "ends before"},
		{scalar(kindDouble, 1), fault.Corrupt, "ends before"},
		{scalar(kindString, 1, data([]byte("a")), lengths(1<<29)), fault.Corrupt, "ends before"},
		{scalar(kindString, 2, data([]byte("a")), lengths(2, -1)), fault.Corrupt, "impossible length"},
		{scalar(kindString, 2, data([]byte("a")), lengths(1<<31-1, 1<<31-1)), fault.Exhausted, "limit"},
		{typed(scalar(kindList, 1, lengths(1<<30)), message(1, kindList, 2, 2), message(1, kindLong)), fault.Corrupt, "ends before"},
		{version2("c2 00 02 02"), fault.Corrupt, "malformed run"},
		{version2("8e 00 00 e1 00 00 ff 80"), fault.Corrupt, "malformed run"},
		{decimals(slices.Repeat([]byte{0xff}, 30), 2), fault.Corrupt, "decimal"},
		{decimals(literals(true, 100)[1:], -35), fault.Corrupt, "decimal"},
		{timestamps("", []int64{0}, []int64{1e9 << 3}), fault.Corrupt, "nanoseconds"},
		{scalar(kindDouble, 20, data(make([]byte, 160))).with(withBrotli), fault.Corrupt, "block size"},
	}
}

func TestBadFilesAreRefused(t *testing.T) {
	env := fake.Env(t, 1<<26)
	fake.LimitAllocation(t, 64<<20)
	for _, bad := range badFiles() {
		_, err := bad.read(t, env, arrow.Nanosecond)
		wantError(t, err, bad.kind, bad.mention)
	}
}

func TestTruncatedFilesAreCorrupt(t *testing.T) {
	env, whole := fake.Env(t, 1<<26), must(os.ReadFile("../../../../testdata/orc/plain_offset.orc"))
	for size := range whole {
		_, err := open(env, whole[:size])
		wantError(t, err, fault.Corrupt, "damaged at offset")
	}
}

// exercise prunes and reads a file in every way. Damage may go unnoticed, as ORC has no checksums.
func exercise(t *testing.T, env *work.Env, stored []byte) {
	f, err := open(env, stored)
	if err == nil && f.Rows() < 1<<14 {
		rows := roaring.New()
		rows.AddRange(0, uint64(f.Rows()))
		for field := range f.Fields() {
			err = errors.Join(err, f.Prune(t.Context(), rows, []int{field}, func(stats func(int) (column.Stats, bool)) bool {
				stats(field)
				return true
			}))
		}
		r := seeded(len(stored))
		for i, chosen := range [][]uint32{everyRow(f.Rows()), choose(r, f.Rows(), 50), everyRow(f.Rows())[max(f.Rows()-1, 0):]} {
			if _, failure := read(t.Context(), f, r, chosen, arrow.Microsecond, i == 1); failure != nil && (err == nil || fault.KindOf(failure) == fault.Internal) {
				err = failure
			}
		}
	}
	if err != nil && fault.KindOf(err) == fault.Internal {
		t.Fatal(err)
	}
}

func TestChangedBytesNeverPanic(t *testing.T) {
	env, r := fake.Env(t, 1<<26), seeded(1)
	for _, path := range javaFiles(t) {
		whole := must(os.ReadFile(path))
		for range 2_000_000 / len(whole) {
			stored := slices.Clone(whole)
			stored[r.IntN(len(stored))] = byte(r.Uint32())
			exercise(t, env, stored)
		}
	}
}

func FuzzFile(f *testing.F) {
	for _, bad := range badFiles() {
		f.Add(bad.bytes())
	}
	f.Add(must(os.ReadFile("../../../../testdata/orc/plain_offset.orc")))
	env := fake.Env(f, 1<<26)
	f.Fuzz(func(t *testing.T, stored []byte) { exercise(t, env, stored) })
}

// FuzzRuns checks that skipping and reading agree.
func FuzzRuns(f *testing.F) {
	f.Add(unhex("0a 27 10 5e 03 5c a1 ab 1e de ad be ef c6 09 02 02 22 42 42 46"), uint16(7), true)
	f.Add(unhex("8e 13 2b 21 07 d0 1e 00 14 70 28 32 3c 46 50 5a 64 6e 78 82 8c 96 a0 aa b4 be fc e8"), uint16(3), true)
	f.Add(unhex("61 00 07 fb 02 03 06 07 0b"), uint16(101), false)
	f.Fuzz(func(t *testing.T, stored []byte, n uint16, version2 bool) {
		all, last := make([]int64, int(n)+1), make([]int64, 1)
		reader, skipper := integerRuns(streamOf(t, stored), version2, true), integerRuns(streamOf(t, stored), version2, true)
		reader.read(all)
		skipper.skip(int(n))
		skipper.read(last)
		if (reader.err == nil) != (skipper.err == nil) || reader.err == nil && all[n] != last[0] {
			t.Fatalf("read %d, %v; after skipping %d, %v", all[n], reader.err, last[0], skipper.err)
		}
	})
}

// failing is a store of whose reads one fails.
type failing struct {
	storage.Store
	left int
}

var errStorage = fault.New(fault.Unavailable, "storage failed")

func (f *failing) Open(ctx context.Context, path string) (storage.Object, error) {
	object, err := f.Store.Open(ctx, path)
	return failingObject{object, &f.left}, err
}

type failingObject struct {
	storage.Object
	left *int
}

func (o failingObject) ReadAt(ctx context.Context, p []byte, offset int64) error {
	if *o.left--; *o.left == 0 {
		return errStorage
	}
	return o.Object.ReadAt(ctx, p, offset)
}

func TestEachFailedReadReachesTheCaller(t *testing.T) {
	stored := must(os.ReadFile("../../../../testdata/orc/lzo_shanghai.orc"))
	for _, sparse := range []bool{false, true} {
		for n := 1; ; n++ {
			env, store := fake.Env(t, 1<<22), &failing{Store: fake.FileOf(stored), left: n}
			f, err := Open(t.Context(), env, storage.NewReader(store, storage.Range{Length: int64(len(stored))}, storage.Data))
			if err == nil {
				_, err = read(t.Context(), f, seeded(1), []uint32{5, 2050}, arrow.Microsecond, sparse)
			}
			if store.left > 0 && err == nil {
				break
			}
			if !errors.Is(err, errStorage) {
				t.Fatalf("read %d failed, and the caller got %v", n, err)
			}
		}
	}
}

func TestAFetchReadsOnlyItsRowGroup(t *testing.T) {
	env := fake.Env(t, 1<<26)
	f := must(open(env, must(os.ReadFile("../../../../testdata/orc/lzo_shanghai.orc"))))
	ctx := storage.WithMeter(t.Context())
	for _, sparse := range []bool{false, true} {
		must(read(ctx, f, seeded(1), []uint32{2050}, arrow.Microsecond, sparse))
		if sizes, _ := storage.MeterOf(ctx).Take(); sizes[storage.Data] > f.src.Length/3 {
			t.Errorf("a row of the last and smallest group took %d of %d bytes", sizes[storage.Data], f.src.Length)
		}
	}
}
