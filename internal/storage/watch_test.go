package storage

import (
	"context"
	"os"
	"testing"
	"time"
)

// countedLocal counts the listings of a disk.
type countedLocal struct {
	Local
	listings *int
}

func (c countedLocal) List(ctx context.Context, dir string) ([]Entry, error) {
	*c.listings++
	return c.Local.List(ctx, dir)
}

func (c countedLocal) Names(ctx context.Context, dir string) ([]string, error) {
	*c.listings++
	return c.Local.Names(ctx, dir)
}

func TestWatchListsNothingUntilSomethingChanges(t *testing.T) {
	write := func(name string) func(Local) error {
		return func(l Local) error { return os.WriteFile(l.Location(name), []byte("new"), 0o600) }
	}
	for name, c := range map[string]struct {
		change func(Local) error
		shows  bool
	}{
		"a new name":               {write("log/2"), true},
		"a lost name":              {func(l Local) error { return os.Remove(l.Location("log/1")) }, true},
		"a lost folder":            {func(l Local) error { return os.RemoveAll(l.Location("log")) }, true},
		"a rewritten entry":        {write("data/a"), true},
		"a new entry":              {write("data/b"), true},
		"a rewritten file":         {write("hint"), true},
		"a file that was missing":  {write("next"), true},
		"a folder that was absent": {func(l Local) error { return os.Mkdir(l.Location("other"), 0o700) }, true},
		"an unwatched file":        {write("stray"), false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			store, w := countedLocal{Local(t.TempDir()), new(int)}, new(Watch)
			for _, file := range []string{"log/1", "data/a", "hint"} {
				must(t, start(t, store, file, "old").Commit())
			}
			time.Sleep(20 * time.Millisecond) // for the disk's clock to move on
			ctx := WithWatch(t.Context(), w)
			w.Names(store, "log", []string{"1"})
			w.NoFile(store, "next")
			w.NoFolders(store, "other")
			entries, err := store.List(ctx, "data")
			WatchOf(ctx).Entries(store, "data", entries)
			must(t, err)
			_, err = ReadWatched(ctx, store, "hint")
			must(t, err)
			for round := range 3 {
				*store.listings = 0
				if unchanged, err := Unchanged(ctx, w); !unchanged || err != nil || round > 0 && *store.listings > 0 {
					t.Fatalf("round %d gave %v and %v, after %d listings", round, unchanged, err, *store.listings)
				}
			}
			must(t, c.change(store.Local))
			if unchanged, err := Unchanged(ctx, w); unchanged == c.shows || err != nil {
				t.Errorf("after the change: %v and %v", unchanged, err)
			}
		})
	}
}
