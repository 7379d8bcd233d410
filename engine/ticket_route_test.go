package engine

import (
	"strings"
	"testing"

	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
)

// snapshotOfSplits takes the files of each split, separated by spaces. A base file is large, and any other small.
func snapshotOfSplits(splits ...string) *plan.Snapshot {
	s := new(plan.Snapshot)
	for _, names := range splits {
		split := plan.Split{First: len(s.Parts)}
		for name := range strings.FieldsSeq(names) {
			file := storage.Range{Path: name, Length: 1 << 10}
			if strings.HasPrefix(name, "base") {
				file.Length = endpointBytes
			}
			s.Parts, split.Bytes = append(s.Parts, plan.Part{Range: file}), split.Bytes+file.Length
		}
		split.End = len(s.Parts)
		s.Splits = append(s.Splits, split)
	}
	return s
}

func TestASplitKeepsItsRouteWhileItKeepsItsLargestFile(t *testing.T) {
	before, after := snapshotOfSplits("base1", "base2 log1"), snapshotOfSplits("base0", "base1", "newer base2 log1 log2")
	route := Ticket{First: 1, End: 2}.route("t", before)
	if later := (Ticket{First: 2, End: 3}).route("t", after); later != route {
		t.Errorf("the route went from %q to %q", route, later)
	}
	for _, other := range []Ticket{{First: 0, End: 1}, {First: 1, End: 2, Share: 1, Shares: 2}} {
		if other.route("t", before) == route {
			t.Errorf("%+v has the route of another endpoint", other)
		}
	}
	if got := (Ticket{End: 2}).route("t", snapshotOfSplits("a", "b c")); got != "t" {
		t.Errorf("a small table has the route %q", got)
	}
}
