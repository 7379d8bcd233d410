package hash

import (
	"math/rand/v2"
	"slices"
	"sort"
	"strconv"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/index/segment"
	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/keyset"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/fake"
)

func TestColdProbeReadsAPageAndCachesOnlyWhatFits(t *testing.T) {
	keys := make([]string, 100_000)
	for i := range keys {
		keys[i] = "a key that is some forty bytes long: " + strconv.Itoa(1e6+i)
	}
	data := buildSegment(t, fake.Env(t, 64<<20), [][]string{keys})
	for name, memory := range map[string]int64{"fits": 64 << 20, "does not fit": 4 << 20} {
		t.Run(name, func(t *testing.T) {
			env, r := fake.Env(t, memory), rand.New(rand.NewPCG(3, 0))
			s, err := segment.Open(t.Context(), env, fake.FileOf(data), storage.Range{Path: name, Length: int64(len(data))})
			expect.NoError(t, err)
			probe := func(count int) (bytesRead int) {
				asked, ctx := column.New(arrow.BinaryTypes.Binary), storage.WithMeter(t.Context())
				for i, start := 0, r.IntN(len(keys)-count); i < count; i++ {
					asked.AppendBytes([]byte(keys[start+i]))
				}
				hits, err := Kind{}.Probe(ctx, env, []segment.Use{{Segment: s, Numbers: []int32{0}}}, keyset.NewBatch(asked), count, nil)
				expect.NoError(t, err)
				expect.Equal(t, "hits", len(hits), count)
				bytes, _ := storage.MeterOf(ctx).Take()
				return int(bytes[storage.Index])
			}
			if name == "fits" {
				for range 150 {
					probe(70) // of which a batch caches about half
				}
				expect.Equal(t, "bytes read once it is warm", probe(70), 0)
				return
			}
			for range 40 {
				if bytes := probe(1); bytes > 6<<10 {
					t.Errorf("one key read %d bytes", bytes)
				}
			}
			probe(50)
			expect.Equal(t, "bytes in the cache", env.Cache.Used(), 0)
		})
	}
}

func TestSeekGroupAgreesWithABinarySearch(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 0))
	for range 2000 {
		skew, lasts := r.IntN(3)*30, make([]uint64, 1+r.IntN(300))
		for i := range lasts {
			lasts[i] = r.Uint64() >> skew << (skew * r.IntN(2))
		}
		slices.Sort(lasts)
		groups := make([]segment.Group, len(lasts))
		for i, last := range lasts {
			groups[i].Last = last
		}
		from, hash := r.IntN(len(groups)), lasts[r.IntN(len(lasts))]+r.Uint64N(2)
		if lasts[from] < hash {
			expect.Equal(t, "group", seekGroup(groups, from, hash), sort.Search(len(lasts), func(i int) bool { return lasts[i] >= hash }))
		}
	}
}
