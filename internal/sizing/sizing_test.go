package sizing

import (
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/work"
)

const testTarget, testLimit = 4 << 10, 64 << 10

// cut makes batches of rows of the given widths. It returns how many it made, and how many it began again.
func cut(t *testing.T, widths []int) (batches, retries int) {
	t.Helper()
	sizes := New(&work.Env{BatchRows: 64 << 10, BatchBytes: testLimit}, testTarget, 256)
	for ; len(widths) > 0; batches++ {
		retries--
		n, err := sizes.Next(len(widths), func(n int, room *column.Allowance) (int, error) {
			v := column.New(arrow.BinaryTypes.Binary)
			defer column.Free(v)
			err := room.Fill([]*column.Vector{v}, func() error {
				for _, width := range widths[:n] {
					v.Grow(width)
				}
				return nil
			})
			if retries++; n > 1 && len(v.Data) > testLimit {
				t.Fatalf("%d rows took %d bytes", n, len(v.Data))
			}
			return len(v.Data), err
		})
		if err != nil {
			t.Fatal(err)
		}
		widths = widths[n:]
	}
	return batches, retries
}

func TestBatchesStayWithinTheLimitAndAreSeldomBegunAgain(t *testing.T) {
	run := func(n, width int) []int { return slices.Repeat([]int{width}, n) }
	for name, c := range map[string]struct {
		widths           []int
		batches, retries int
	}{
		"narrow rows":           {run(100_000, 1), 30, 0},
		"rows past the limit":   {run(300, 2*testLimit), 300, 2},
		"wide rows after nulls": {slices.Concat(run(100_000, 0), run(1000, testTarget/4)), 400, 3},
		"one huge row":          {slices.Concat(run(50_000, 1), run(1, 2*testLimit), run(50_000, 1)), 150, 4},
	} {
		if batches, retries := cut(t, c.widths); batches > c.batches || retries > c.retries {
			t.Errorf("%s: %d batches and %d retries, want at most %d and %d", name, batches, retries, c.batches, c.retries)
		}
	}
}

func TestBatchesBeingMadeCountInTheBacklog(t *testing.T) {
	const size, row = 8 << 20, 1 << 20
	env := &work.Env{BatchRows: 64 << 10, BatchBytes: 32 << 20, Backlog: memory.NewBacklog(size)}
	// Each call is in the middle of its batch when the next begins.
	var held, most int
	var call func(others int)
	call = func(others int) {
		_, err := NewForClient(env, 8<<20, 2048).Next(6, func(n int, room *column.Allowance) (int, error) {
			v := column.New(arrow.BinaryTypes.Binary)
			defer column.Free(v)
			err := room.Fill([]*column.Vector{v}, func() error {
				for range n {
					v.Grow(row)
				}
				return nil
			})
			held += len(v.Data)
			if most = max(most, held); err == nil && others > 0 {
				call(others - 1)
			}
			held -= len(v.Data)
			return len(v.Data), err
		})
		if err != nil {
			t.Error(err)
		}
	}
	const calls = 5
	if call(calls - 1); most > size+calls*row || env.Backlog.Used() != 0 {
		t.Errorf("the calls held %d bytes at once, and left %d in the backlog", most, env.Backlog.Used())
	}
}
