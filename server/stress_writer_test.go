//go:build stress

package server

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

const soakGroups, groupRows = 4, 500

// liveTable is a table under a writer, and the rows of each of its versions.
type liveTable struct {
	*tables.Hudi
	random  *rand.Rand
	commits int
	// slices holds the files of each group's slices.
	slices [soakGroups][][]string

	mu       sync.Mutex
	versions []recorded
}

type recorded struct {
	instant string
	at      time.Time
	byID    map[any]rows.Row
}

func groupName(group int) string { return fmt.Sprintf("%c/g%d", 'a'+group%2, group) }

func newLiveTable(t *testing.T) *liveTable {
	h := &liveTable{Hudi: sample.NewHudi(t, 9), random: rand.New(rand.NewPCG(1, 2))}
	for group := range soakGroups {
		h.beginSlice(group, h.Begin().Base(groupName(group), sample.Items(group*groupRows, (group+1)*groupRows, 0)))
	}
	return h
}

// commit holds the lock, so that whoever has seen a version finds its rows.
func (h *liveTable) commit(w *tables.Write) {
	h.mu.Lock()
	defer h.mu.Unlock()
	version := recorded{w.Commit().Instant, time.Now(), map[any]rows.Row{}}
	for _, row := range h.Snapshot(tables.Latest) {
		version.byID[row["id"]] = rows.Pick(row, enginetest.PlaceColumns...)
	}
	h.versions, h.commits = append(h.versions[max(len(h.versions)-200, 0):], version), h.commits+1
}

func (h *liveTable) beginSlice(group int, w *tables.Write) {
	h.commit(w)
	h.slices[group] = append(h.slices[group], w.Files())
}

// step updates and deletes in one group. Now and then it compacts that, and cleans its older slices.
func (h *liveTable) step(t *testing.T) {
	group := h.random.IntN(soakGroups)
	some := func(n int) []rows.Row {
		first := group*groupRows + h.random.IntN(groupRows-n)
		return sample.Items(first, first+n, int64(h.commits+h.random.IntN(20)))
	}
	w := h.Begin().Log(groupName(group), tables.Block{Kind: tables.Avro, Rows: some(50)}, tables.Block{Kind: tables.Deletes, Rows: some(10)})
	h.commit(w)
	last := &h.slices[group][len(h.slices[group])-1]
	if *last = append(*last, w.Files()...); len(*last) < 5 {
		return
	}
	h.beginSlice(group, h.Compact(groupName(group)))
	for keep := 1 + h.random.IntN(2); len(h.slices[group]) > keep; {
		for _, file := range h.slices[group][0] {
			expect.NoError(t, os.Remove(file))
		}
		h.slices[group] = h.slices[group][1:]
	}
}

// check compares rows with those of the version that came with them, which must not be stale.
func (h *liveTable) check(a enginetest.Answer, asked time.Time, staleness time.Duration, first, end int) error {
	h.mu.Lock()
	versions := h.versions
	h.mu.Unlock()
	at := slices.IndexFunc(versions, func(v recorded) bool { return strings.HasPrefix(a.Stats.Version, v.instant) })
	switch {
	case at < 0:
		return fmt.Errorf("version %s is unknown", a.Stats.Version)
	case at+1 < len(versions) && versions[at+1].at.Before(asked.Add(-staleness)):
		return fmt.Errorf("version %s is stale", a.Stats.Version)
	}
	var want []rows.Row
	for i := first; i < end; i++ {
		if row := versions[at].byID[sample.ID(i)]; row != nil {
			want = append(want, row)
		}
	}
	if wrong := rows.Subtract(a.Rows, want); len(wrong) > 0 || len(a.Rows) != len(want) {
		return fmt.Errorf("version %s has %d rows and not %d, and these are wrong: %v", a.Stats.Version, len(a.Rows), len(want), wrong)
	}
	return nil
}
