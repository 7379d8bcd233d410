package hudi

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/testkit/fake"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

// folderLog notes the folders that are listed, of those whose names have a prefix.
type folderLog struct {
	storage.Store
	prefix string
	mu     sync.Mutex
	listed []string
}

func (l *folderLog) List(ctx context.Context, dir string) ([]storage.Entry, error) {
	if strings.HasPrefix(dir, l.prefix) {
		l.mu.Lock()
		l.listed = append(l.listed, dir)
		l.mu.Unlock()
	}
	return l.Store.List(ctx, dir)
}

func TestRefreshListsOnlyWhatNewCommitsWrote(t *testing.T) {
	for _, version := range []int{6, 9} {
		h, env := tables.NewHudi(t, t.TempDir(), version, true), fake.Env(t, 64<<20)
		one := []rows.Row{{"id": "k", "ts": int64(1)}}
		block := tables.Block{Kind: tables.Avro, Rows: one}
		load := func(previous plan.State, want string) *state {
			t.Helper()
			store := &folderLog{Store: storage.Local(h.Dir), prefix: "part="}
			s, err := Load(t.Context(), env, store, previous)
			if err != nil {
				t.Fatal(err)
			}
			if got := strings.Join(slices.Sorted(slices.Values(store.listed)), " "); got != want {
				t.Errorf("version %d: listed %q, want %q", version, got, want)
			}
			return s.(*state)
		}
		h.Begin().Base("a/g", one).Base("b/g", one).Log("a/g", block).Commit()
		first, untouched := load(nil, "part=a part=b"), load(nil, "part=a part=b")
		w := h.Begin().Log("a/g", block).Base("c/g", one)
		second := load(first, "")
		w.Commit()
		third := load(second, "part=a part=c")
		if !reflect.DeepEqual(third.groups, load(nil, "part=a part=b part=c").groups) || !reflect.DeepEqual(first.groups, untouched.groups) {
			t.Errorf("version %d: a refresh differs from a full listing, or changed an earlier state", version)
		}
		h.Begin().Log("b/g", block).Rollback()
		fourth := load(third, "part=a part=b part=c")
		h.Archive(w)
		load(fourth, "part=a part=b part=c")
	}
}
