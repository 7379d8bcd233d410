package plan

import (
	"testing"

	"github.com/lakeflight/lakeflight/internal/testkit/expect"
)

func composedResolution() *Resolution {
	r := NewResolution(3)
	r.Live[0].AddRange(5, 70000)
	r.Live[2].AddMany([]uint32{1, 9})
	r.Composed.Add(Place(2, 0), Place(0, 4))
	r.Composed.Add(Place(1, 3))
	r.Composed.Kinds, r.ByPosition = []byte{1, 2, 3}, true
	return r
}

func TestResolutionComesBackFromItsBytes(t *testing.T) {
	for _, want := range []*Resolution{NewResolution(1), composedResolution()} {
		data, err := want.MarshalBinary()
		expect.NoError(t, err)
		got := new(Resolution)
		expect.NoError(t, got.UnmarshalBinary(data))
		clear(data)
		expect.Equal(t, "the same rows", got.Equal(want), true)
		expect.Equal(t, "kinds", got.Composed.Kinds, want.Composed.Kinds)
		expect.Equal(t, "by position", got.ByPosition, want.ByPosition)
	}
}

func FuzzResolutionBytes(f *testing.F) {
	data, err := composedResolution().MarshalBinary()
	expect.NoError(f, err)
	f.Add(data)
	f.Fuzz(func(t *testing.T, data []byte) {
		if r := new(Resolution); r.UnmarshalBinary(data) == nil && len(r.Composed.Places) > len(data) {
			t.Fatalf("%d places from %d bytes", len(r.Composed.Places), len(data))
		}
	})
}
