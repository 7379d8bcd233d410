package storage

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/lakeflight/lakeflight/internal/fault"
)

func TestFileChangedDuringAReadGivesOneVersionOrExpires(t *testing.T) {
	overwrite := func(t *testing.T, location string) {
		file, err := os.OpenFile(location, os.O_WRONLY, 0)
		must(t, err)
		_, err = file.WriteString("new, new")
		must(t, err)
		must(t, file.Close())
	}
	for name, c := range map[string]struct {
		change  func(t *testing.T, location string, modified time.Time)
		expires bool
	}{
		"overwritten": {func(t *testing.T, location string, _ time.Time) { overwrite(t, location) }, true},
		"overwritten, with its time put back": {func(t *testing.T, location string, modified time.Time) {
			overwrite(t, location)
			must(t, os.Chtimes(location, modified, modified))
		}, true},
		"cut":     {func(t *testing.T, location string, _ time.Time) { must(t, os.Truncate(location, 0)) }, true},
		"removed": {func(t *testing.T, location string, _ time.Time) { must(t, os.Remove(location)) }, false},
		"replaced": {func(t *testing.T, location string, _ time.Time) {
			must(t, os.WriteFile(location+".new", []byte("new, new"), 0o600))
			must(t, os.Rename(location+".new", location))
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			store := Local(t.TempDir())
			must(t, os.WriteFile(store.Location("file"), []byte("old, old"), 0o600))
			entries, err := store.List(t.Context(), ".")
			must(t, err)
			r, half := NewReader(store, entries[0].Range("file"), Data), make([]byte, 3)
			defer r.Close()
			must(t, r.ReadAt(t.Context(), half, 0))
			c.change(t, store.Location("file"), entries[0].Modified)
			switch err = r.ReadAt(t.Context(), half, 5); {
			case c.expires && (err == nil || !strings.HasPrefix(err.Error(), fault.ExpiredPrefix)):
				t.Errorf("got %q and the error %v", half, err)
			case !c.expires && (err != nil || string(half) != "old"):
				t.Errorf("got %q and the error %v", half, err)
			}
		})
	}
}
