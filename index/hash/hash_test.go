package hash

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/index/segment"
	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/keyset"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/testkit/fake"
	"github.com/lakeflight/lakeflight/internal/work"
)

// buildSegment returns the bytes of a segment in which each part has a key in each row.
func buildSegment(t testing.TB, env *work.Env, parts [][]string) []byte {
	t.Helper()
	file := new(fake.File)
	var contents segment.Contents
	for i, keys := range parts {
		contents.Parts = append(contents.Parts, segment.Part{ID: strconv.Itoa(i), Rows: int64(len(keys))})
	}
	feed := func(_ context.Context, task int, add segment.Add) error {
		first := len(slices.Concat(parts[:task]...))
		for row, key := range parts[task] {
			if err := add([]byte(key), uint64(first+row), nil); err != nil {
				return err
			}
		}
		return nil
	}
	w := segment.NewWriter(file, "built", contents, 0)
	defer w.Close()
	if err := cmp.Or((Kind{}).Write(t.Context(), env, w, segment.Entries{Tasks: len(parts), Feed: feed, Advance: func(int) {}}), w.Commit(t.Context())); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

var probed atomic.Int64

// probeSegment opens a segment under a new name, as the cache expects, and returns the hits in order.
func probeSegment(ctx context.Context, env *work.Env, data []byte, keys ...string) ([]plan.Hit, error) {
	file := fake.FileOf(data)
	s, err := segment.Open(ctx, env, file, storage.Range{Path: fmt.Sprint(probed.Add(1), segment.Suffix), Length: int64(len(data))})
	if err != nil {
		return nil, err
	}
	use, asked := segment.Use{Segment: s}, column.New(arrow.BinaryTypes.Binary)
	for i := range s.Parts {
		use.Numbers = append(use.Numbers, int32(i))
	}
	for _, key := range keys {
		asked.AppendBytes([]byte(key))
	}
	batch := keyset.NewBatch(asked)
	hits, err := Kind{}.Probe(ctx, env, []segment.Use{use}, batch, 1<<20, nil)
	// The model numbers keys as they first appear.
	renumbered := map[uint32]uint32{}
	for _, number := range batch.Numbers {
		if _, seen := renumbered[number]; !seen {
			renumbered[number] = uint32(len(renumbered))
		}
	}
	for i := range hits {
		hits[i].Key = renumbered[hits[i].Key]
	}
	slices.SortFunc(hits, func(a, b plan.Hit) int {
		return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Part, b.Part), cmp.Compare(a.Row, b.Row))
	})
	return hits, err
}

// keyShapes draw keys, some of which a table of the given size lacks.
var keyShapes = map[string]struct {
	rows int
	draw func(r *rand.Rand) string
}{
	"no rows":      {0, func(*rand.Rand) string { return "" }},
	"one row":      {1, func(r *rand.Rand) string { return strconv.Itoa(r.IntN(3)) }},
	"empty keys":   {256, func(*rand.Rand) string { return "" }},
	"one width":    {40_000, func(r *rand.Rand) string { return strconv.Itoa(100_000 + r.IntN(200_000)) }},
	"mixed widths": {5000, func(r *rand.Rand) string { return strings.Repeat("k", r.IntN(40)) + strconv.Itoa(r.IntN(300)) }},
	"keys that span pages": {12_000, func(r *rand.Rand) string {
		return "a rather common key " + strconv.Itoa(r.IntN(1<<(r.IntN(3)*8)))
	}},
	"keys larger than a page": {60, func(r *rand.Rand) string {
		return strings.Repeat("k", r.IntN(3)*segment.GroupBytes) + strconv.Itoa(r.IntN(30))
	}},
}

func TestProbingFollowsAMap(t *testing.T) {
	for name, shape := range keyShapes {
		t.Run(name, func(t *testing.T) {
			r := rand.New(rand.NewPCG(1, 0))
			parts, places := make([][]string, 4), map[string][]plan.Hit{}
			for part, rows := range []int{shape.rows / 3, 0, shape.rows - shape.rows/3, 0} {
				for row := range rows {
					key := shape.draw(r)
					parts[part], places[key] = append(parts[part], key), append(places[key], plan.Hit{Part: uint32(part), Row: uint32(row)})
				}
			}
			env := fake.Env(t, 4<<20) // so little that large builds spill
			if name == "one width" {
				env = fake.Env(t, 1<<30) // enough for several workers
			}
			env.Workers = 3
			data := buildSegment(t, env, parts)
			for _, draws := range []int{1, 20, shape.rows / 4} {
				var keys []string
				for range draws {
					keys = append(keys, shape.draw(r))
				}
				slices.Sort(keys)
				keys = slices.Compact(keys)
				var want []plan.Hit
				for i, key := range keys {
					for _, place := range places[key] {
						want = append(want, plan.Hit{Key: uint32(i), Part: place.Part, Row: place.Row})
					}
				}
				if got, err := probeSegment(t.Context(), env, data, keys...); err != nil || !slices.Equal(got, want) {
					t.Fatalf("%d keys: %d hits, %v, want %d", len(keys), len(got), err, len(want))
				}
			}
		})
	}
}

func TestDamageNeverChangesAnAnswer(t *testing.T) {
	env := fake.Env(t, 1<<20)
	data := buildSegment(t, env, [][]string{{"a", "bb"}, {"a"}})
	want := []plan.Hit{{}, {Part: 1}, {Key: 1, Row: 1}}
	for at := range data {
		flipped := slices.Clone(data)
		flipped[at] ^= 1 << (at % 8)
		for _, damaged := range [][]byte{flipped, data[:at], data[at+1:]} {
			if got, err := probeSegment(t.Context(), env, damaged, "a", "bb", "c"); err == nil && !slices.Equal(got, want) {
				t.Fatalf("damage at %d: got %v", at, got)
			}
		}
	}
	data[len(data)-4]++
	if _, err := probeSegment(t.Context(), env, data); fault.KindOf(err) != fault.Unsupported {
		t.Errorf("a later format version: %v", err)
	}
}

// The expected bytes follow docs/index-format.md.
func TestPageBytes(t *testing.T) {
	for want, entries := range map[string][]entry{
		"02000000 01000000 0000 0500 61 0100 62 0302":                          {{10, 1, []byte("a"), nil}, {15, 0x203, []byte("b"), nil}},
		"02000000 ffffffff 0000 0080 02000000 06000000 0100 6263 0200":         {{1 << 40, 1, nil, nil}, {1 << 41, 2, []byte("bc"), nil}},
		"02000000 feffffff 0000 0100 04000000 0a000000 01610100 01620200 7879": {{4, 1, []byte("a"), nil}, {5, 2, []byte("b"), []byte("xy")}},
	} {
		got := appendPage(nil, entries, fingerprintsOf(entries[0].hash, entries[1].hash, 1), 2)
		if hex.EncodeToString(got) != strings.ReplaceAll(want, " ", "") {
			t.Errorf("got %x, want %s", got, want)
		}
	}
}

// FuzzSegment mends the directory's checksum, which would otherwise hide all that follows it. The sizes are those
// of docs/index-format.md.
func FuzzSegment(f *testing.F) {
	const trailerBytes = 20
	env := fake.Env(f, 1<<20)
	f.Add(buildSegment(f, env, [][]string{{"a", "bb"}, {"a"}}))
	f.Add(buildSegment(f, env, [][]string{{}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		data = slices.Clone(data)
		if end := len(data) - trailerBytes; end >= 0 {
			lineBytes := map[uint32]int{1: 24, 2: 34}[le.Uint32(data[end+16:])]
			if start := end - int(le.Uint32(data[end:]))*lineBytes - int(le.Uint32(data[end+4:])); start >= 0 {
				le.PutUint32(data[end+8:], crc32.Checksum(data[start:end+8], crc32.MakeTable(crc32.Castagnoli)))
			}
		}
		_, _ = probeSegment(t.Context(), env, data, "a", "bb", "c")
	})
}

func FuzzPage(f *testing.F) {
	for _, last := range []entry{{9, 2, []byte("b"), nil}, {9, 2, []byte("longer"), nil}, {9, 2, []byte("b"), []byte("value")}} {
		f.Add(appendPage(nil, []entry{{0, 1, []byte("a"), nil}, last}, fingerprintsOf(0, 9, 1), 1), uint8(0), uint16(9), uint16(9))
	}
	f.Fuzz(func(t *testing.T, data []byte, rowBytes uint8, wanted, density uint16) {
		var p page
		if p.parse(slices.Clip(data), 1+int(rowBytes%8)) != nil {
			return
		}
		from := p.seek(p.guess(0, 0, wanted, int(density)), wanted)
		p.touch(from)
		for i := range int(p.count) {
			key, _, _ := p.record(i)
			if p.find(i, p.fingerprint(i), key) != i {
				t.Fatalf("entry %d is not found", i)
			}
			p.find(from, wanted, key)
		}
	})
}

// The expected bytes follow docs/index-format.md.
func TestSegmentBytes(t *testing.T) {
	crc := func(from uint32, data []byte) uint32 {
		return crc32.Update(from, crc32.MakeTable(crc32.Castagnoli), data)
	}
	const hashOfA, hashOfB = 0xe6c632b61e964e1f, 0x575a0b1c44d8843f
	want := []byte("LFIX\x02\x00\x00\x00")
	for page, body := range []string{0: "\x01\x00\x00\x00\x01\x00\x00\x00\x00\x00b\x01", 7: "\x01\x00\x00\x00\x01\x00\x00\x00\x6c\x8fa\x00"} {
		if body != "" {
			want = le.AppendUint32(append(want, body...), crc(hashOfB&math.MaxUint32+uint32(page), []byte(body)))
		}
	}
	tail := le.AppendUint32(le.AppendUint64(le.AppendUint64(nil, hashOfB), hashOfA), 32)
	tail = append(tail, strings.Repeat("\x10\x00", 7)...)
	const contents = `{"parts":[{"id":"0","rows":2}],"completes":"","build_seconds":0}`
	tail = le.AppendUint32(le.AppendUint32(append(tail, contents...), 1), uint32(len(contents)))
	want = append(append(want, le.AppendUint32(tail, crc(0, tail))...), want[:8]...)
	if got := buildSegment(t, fake.Env(t, 1<<20), [][]string{{"a", "b"}}); !slices.Equal(got, want) {
		t.Errorf("got  %x\nwant %x", got, want)
	}
}
