package keyset

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
)

// Index segments are ordered by the hash. These are XXH3's published values.
func TestHashIsXXH3(t *testing.T) {
	for key, want := range map[string]uint64{"": 0x2d06800538d394c2, "abc": 0x78af5f94892f3950} {
		if got := Hash([]byte(key)); got != want {
			t.Errorf("%q: got %x, want %x", key, got, want)
		}
	}
}

func TestSetFollowsAMap(t *testing.T) {
	for name, hash := range map[string]func([]byte) uint64{
		"good":      Hash,
		"zero":      func([]byte) uint64 { return 0 },
		"last slot": func(key []byte) uint64 { return math.MaxUint64 - Hash(key)%3 },
	} {
		for _, room := range []int{0, 1, 500} {
			r, set, want := rand.New(rand.NewPCG(1, 0)), New(room), map[string]int{}
			for range 600 {
				key := []byte(strings.Repeat(string(rune('a'+r.IntN(4))), r.IntN(80)))
				number, known := want[string(key)]
				if found := set.Find(key, hash(key)); known && found != number || !known && found != -1 {
					t.Fatalf("%s: found %q as %d", name, key, found)
				}
				if !known {
					number, want[string(key)] = len(want), len(want)
				}
				if got, added := set.Add(key, hash(key)); got != number || added == known || set.Len() != len(want) {
					t.Fatalf("%s: added %q as %d, %t, want %d", name, key, got, added, number)
				}
			}
			for key, number := range want {
				if string(set.Key(number)) != key {
					t.Fatalf("%s: key %d is %q, want %q", name, number, set.Key(number), key)
				}
			}
		}
	}
}

func TestSorted(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for name, draw := range map[string]func() uint64{
		"even":     r.Uint64,
		"narrow":   func() uint64 { return 1<<63 + r.Uint64N(5000) },
		"skewed":   func() uint64 { return r.Uint64() >> r.IntN(64) },
		"extremes": func() uint64 { return -r.Uint64N(2) },
		"equal":    func() uint64 { return 7 },
	} {
		for _, n := range []int{0, 1, 2, 33, 64, 3000} {
			items := make([]Item, n)
			for i := range items {
				items[i] = Item{draw(), uint64(i)}
			}
			got := Sorted(items)
			if !slices.IsSortedFunc(got, func(a, b Item) int { return cmp.Compare(a[0], b[0]) }) {
				t.Errorf("%s: %d items are out of order", name, n)
			}
			if slices.SortFunc(got, func(a, b Item) int { return cmp.Compare(a[1], b[1]) }); !slices.Equal(got, items) {
				t.Errorf("%s: %d items changed", name, n)
			}
		}
	}
}

func TestMatchesFollowAMap(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 0))
	for _, held := range []int{0, 1, 300, 5000} {
		set, numbers, asked := New(0), map[string]int{}, column.New(arrow.BinaryTypes.Binary)
		for range held {
			key := strconv.Itoa(r.IntN(6000))
			numbers[key], _ = set.Add([]byte(key), Hash([]byte(key)))
		}
		var got, want [][2]int
		for row := range 2000 {
			key := strconv.Itoa(r.IntN(6000))
			asked.AppendBytes([]byte(key))
			if number, ok := numbers[key]; ok {
				want = append(want, [2]int{row, number})
			}
		}
		for row, number := range set.Matches(asked, nil) {
			got = append(got, [2]int{row, number})
		}
		if !slices.Equal(got, want) {
			t.Errorf("among %d keys: %d matches, want %d", held, len(got), len(want))
		}
	}
}
