package storage

import (
	"context"
	"slices"
	"time"

	"github.com/lakeflight/lakeflight/internal/work"
)

// relistAfter is how long a folder's names may be added to before all are listed again, which shows those
// that have gone.
const relistAfter = 10 * time.Minute

// FolderNames is the names of a folder's files. On an object store, where a long listing takes many requests
// in sequence, it can learn of new names without one. It never changes.
type FolderNames struct {
	// Sorted may still hold names that were removed after the last whole listing.
	Sorted []string

	store  Store
	dir    string
	listed time.Time
}

// ListNames lists all of a folder.
func ListNames(ctx context.Context, store Store, dir string) (*FolderNames, error) {
	f := &FolderNames{store: store, dir: dir, listed: time.Now()}
	var err error
	f.Sorted, err = store.Names(ctx, dir)
	return f, err
}

// WithNew lists some selections, and returns the names with any that are new. It returns nil if none is, or
// if the whole folder had better be listed. f may be nil.
func (f *FolderNames) WithNew(ctx context.Context, selections ...Selection) (*FolderNames, error) {
	if f == nil || !IsRemote(f.store) || len(f.Sorted) <= SmallFolder || time.Since(f.listed) > relistAfter {
		return nil, nil
	}
	found := make([][]Entry, len(selections))
	err := work.Each(ctx, Parallel(f.store, 1), len(selections), func(ctx context.Context, i int) (err error) {
		found[i], err = f.store.ListSome(ctx, f.dir, selections[i])
		return err
	})
	var added []string
	for _, e := range slices.Concat(found...) {
		if _, known := slices.BinarySearch(f.Sorted, e.Name); !known && !e.Dir {
			added = append(added, e.Name)
		}
	}
	if err != nil || added == nil {
		return nil, err
	}
	more := *f
	more.Sorted = slices.Concat(f.Sorted, added)
	slices.Sort(more.Sorted)
	more.Sorted = slices.Compact(more.Sorted)
	return &more, nil
}

// Watch notes the names in the context's Watch. The selections must hold those that a commit can add.
func (f *FolderNames) Watch(ctx context.Context, selections ...Selection) {
	WatchOf(ctx).Names(f.store, f.dir, f.Sorted, selections...)
}

// Bytes estimates the memory of the names. f may be nil.
func (f *FolderNames) Bytes() (bytes int64) {
	const overhead = 24
	if f != nil {
		for _, name := range f.Sorted {
			bytes += int64(overhead + len(name))
		}
	}
	return bytes
}
