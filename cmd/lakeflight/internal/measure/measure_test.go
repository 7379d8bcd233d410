package measure

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lakeflight/lakeflight/internal/column"
)

func TestPercentilesGoByNearestRank(t *testing.T) {
	for _, c := range []struct{ count, percent, want int }{{1, 50, 1}, {1, 99, 1}, {2, 50, 1}, {5, 50, 3}, {100, 99, 99}, {101, 99, 100}, {20, 95, 19}} {
		sorted := make([]time.Duration, c.count)
		for i := range sorted {
			sorted[i] = time.Duration(i + 1)
		}
		if got := percentile(sorted, c.percent); int(got) != c.want {
			t.Errorf("p%d of %d is number %d, want %d", c.percent, c.count, got, c.want)
		}
	}
}

func batchOf(t *testing.T, json string) []*column.Vector {
	t.Helper()
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "a", Type: arrow.BinaryTypes.String, Nullable: true}, {Name: "b", Type: arrow.PrimitiveTypes.Float64, Nullable: true},
	}, nil)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(json))
	if err != nil {
		t.Fatal(err)
	}
	return column.FromArrays(batch.Columns())
}

func TestRepeatedKeysAndNullsAreNotPicked(t *testing.T) {
	batch := batchOf(t, `[{"a":"1","b":11},{"a":"11","b":1},{"a":"1","b":11},{"a":"x"},{"a":"x","b":0},{"a":"x","b":-0.0}]`)
	p := picker{random: rand.New(rand.NewPCG(1, 0)), wanted: 100, left: 6, seen: map[string]bool{}}
	if got := p.pick(batch); !slices.Equal(got, []uint32{0, 1, 4}) {
		t.Errorf("picked %v", got)
	}
}

func TestEachRowHasTheSameChance(t *testing.T) {
	batch := batchOf(t, `[{"a":"","b":0},{"a":"","b":1},{"a":"","b":2},{"a":"","b":3}]`)
	random, times := rand.New(rand.NewPCG(1, 0)), make([]int, 4)
	for range 2000 {
		p := picker{random: random, wanted: 2, left: 4, seen: map[string]bool{}}
		for _, row := range p.pick(batch) {
			times[row]++
		}
	}
	if slices.Min(times) < 900 || slices.Max(times) > 1100 || times[0]+times[1]+times[2]+times[3] != 4000 {
		t.Errorf("the rows were picked %v times", times)
	}
}
