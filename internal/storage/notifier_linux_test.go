package storage

import (
	"context"
	"errors"
	"os"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// statCounter counts the stats of a disk.
type statCounter struct {
	Local
	stats *atomic.Int64
}

func (c statCounter) Stat(ctx context.Context, name string) (Entry, error) {
	c.stats.Add(1)
	return c.Local.Stat(ctx, name)
}

func TestCheckOfManyFilesTakesFewStatsAndMissesNoWrite(t *testing.T) {
	write := func(l Local, name string) error { return os.WriteFile(l.Location(name), []byte("new"), 0o600) }
	fill := func(l Local, dir string) error {
		err := os.Mkdir(l.Location(dir), 0o700)
		for i := range manyFiles {
			err = errors.Join(err, write(l, dir+"/"+strconv.Itoa(i)))
		}
		return errors.Join(err, os.Symlink("../hop", l.Location(dir+"/link")))
	}
	for name, c := range map[string]struct {
		change func(Local) error
		shows  bool
	}{
		"a write in place": {func(l Local) error { return write(l, "data/7") }, true},
		"a new file":       {func(l Local) error { return write(l, "data/new") }, true},
		"a file renamed over another": {func(l Local) error {
			return errors.Join(write(l, "other"), os.Rename(l.Location("other"), l.Location("data/7")))
		}, true},
		"a write through a new hard link": {func(l Local) error {
			return errors.Join(os.Link(l.Location("data/7"), l.Location("other")), write(l, "other"))
		}, true},
		"a write to a link's target": {func(l Local) error { return write(l, "target") }, true},
		"a link that leads elsewhere": {func(l Local) error {
			return errors.Join(write(l, "other"), os.Remove(l.Location("hop")), os.Symlink("other", l.Location("hop")))
		}, true},
		"another folder with the same names": {func(l Local) error {
			return errors.Join(os.Rename(l.Location("data"), l.Location("other")), fill(l, "data"))
		}, true},
		"an open for writing that writes nothing": {func(l Local) error {
			file, err := os.OpenFile(l.Location("data/7"), os.O_WRONLY, 0)
			return errors.Join(err, file.Close())
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			store, w := statCounter{Local(t.TempDir()), new(atomic.Int64)}, new(Watch)
			must(t, errors.Join(fill(store.Local, "data"), write(store.Local, "target"), os.Symlink("target", store.Location("hop"))))
			time.Sleep(20 * time.Millisecond) // for the disk's clock to move on
			entries, err := store.List(t.Context(), "data")
			must(t, err)
			w.Entries(store, "data", entries)
			for range checksBeforeNotifier + 2 {
				store.stats.Store(0)
				if unchanged, err := Unchanged(t.Context(), w); !unchanged || err != nil {
					t.Fatalf("before the change: %v and %v", unchanged, err)
				}
			}
			if stats := store.stats.Load(); stats != 2 && notifiesOfEveryWrite(store.Location(".")) {
				t.Errorf("a check took %d stats, where the folder and the link need one each", stats)
			}
			must(t, c.change(store.Local))
			if unchanged, err := Unchanged(t.Context(), w); unchanged == c.shows || err != nil || w.onDisk.notifier != nil {
				t.Errorf("after the change: %v and %v, with the notifier %v", unchanged, err, w.onDisk.notifier)
			}
		})
	}
}

func TestASmallFolderGetsANotifierUnderLoad(t *testing.T) {
	const files = 100
	store, w := statCounter{Local(t.TempDir()), new(atomic.Int64)}, new(Watch)
	for i := range files {
		must(t, os.WriteFile(store.Location(strconv.Itoa(i)), nil, 0o600))
	}
	time.Sleep(20 * time.Millisecond) // for the disk's clock to move on
	entries, err := store.List(t.Context(), ".")
	must(t, err)
	w.Entries(store, ".", entries)
	synctest.Test(t, func(t *testing.T) {
		statsAfter := func(pause time.Duration) int64 {
			for range manyStats/files + 2 {
				time.Sleep(pause)
				store.stats.Store(0)
				if unchanged, err := Unchanged(t.Context(), w); !unchanged || err != nil {
					t.Fatalf("before the change: %v and %v", unchanged, err)
				}
			}
			return store.stats.Load()
		}
		if calm, busy := statsAfter(time.Second), statsAfter(0); calm < files || busy >= files {
			t.Errorf("a check takes %d stats when there is one a second, and %d under load", calm, busy)
		}
	})
	must(t, os.WriteFile(store.Location("7"), []byte("new"), 0o600))
	if unchanged, _ := Unchanged(t.Context(), w); unchanged {
		t.Error("a write went unseen")
	}
}
