package plan

import (
	"fmt"
	"testing"

	"github.com/lakeflight/lakeflight/internal/storage"
)

func snapshotOf(files string) *Snapshot {
	s := &Snapshot{Parts: make([]Part, 0, 8)}
	for _, name := range files {
		s.AddSplit([]Part{{Range: storage.Range{Path: string(name)}}}, nil, nil)
	}
	return s
}

func TestSnapshotsShareListsAndKeepTheirOwnFiles(t *testing.T) {
	planned := map[string]*Snapshot{"ab": snapshotOf("ab")}
	for _, c := range []struct {
		files, earlier string
		shares         bool
	}{
		{"b", "ab", false},
		{"axb", "ab", false},
		{"abc", "ab", true},
		{"abd", "ab", false}, // the place after b is taken
		{"abce", "abc", true},
		{"abcefghij", "abce", false}, // past the capacity
	} {
		planned[c.files] = snapshotOf(c.files)
		if got := planned[c.files].Extend(planned[c.earlier]); got != c.shares {
			t.Errorf("%s shares with %s: %v", c.files, c.earlier, got)
		}
	}
	for files, s := range planned {
		if fresh := snapshotOf(files); fmt.Sprint(s.Parts, s.Splits) != fmt.Sprint(fresh.Parts, fresh.Splits) {
			t.Errorf("%s now has %v", files, s.Parts)
		}
	}
}
