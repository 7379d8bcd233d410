package folder

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/lakeflight/lakeflight/catalog"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/reader"
)

// crowd is what is remembered of a folder with too many entries to list for each question about it.
type crowd struct {
	// hasMetadata says that the folder was a table of some format, which a few names can show again.
	hasMetadata bool

	// The rest is set for any other folder on disk that holds mostly folders.
	// telling holds the entries that bear on whether it is a table, and byName the others, by their folded names.
	telling []storage.Entry
	byName  map[string][]storage.Entry
	// sameNames takes one stat as long as the folder is untouched. It is tested under checking.
	checking  chan struct{}
	sameNames *storage.Watch
}

// crowds holds a crowd by location. It is safe for concurrent use.
type crowds struct{ known sync.Map }

func (c *crowds) of(folder storage.Store) *crowd {
	if known, ok := c.known.Load(folder.Location(".")); ok {
		return known.(*crowd)
	}
	return new(crowd)
}

// note takes a whole listing of a folder.
func (c *crowds) note(folder storage.Store, entries []storage.Entry, hasMetadata bool) {
	location := folder.Location(".")
	c.known.Delete(location)
	switch {
	case len(entries) <= storage.SmallFolder:
	case hasMetadata:
		c.known.Store(location, &crowd{hasMetadata: true})
	case !storage.IsRemote(folder):
		found := &crowd{byName: map[string][]storage.Entry{}, checking: make(chan struct{}, 1), sameNames: new(storage.Watch)}
		for _, e := range entries {
			if !reader.BearsOnFormat(e) {
				name := catalog.Fold(childName(e))
				found.byName[name] = append(found.byName[name], e)
			} else if found.telling = append(found.telling, e); len(found.telling) > storage.SmallFolder {
				return
			}
		}
		found.sameNames.EntryNames(folder, ".", entries)
		c.known.Store(location, found)
	}
}

// leadingTo returns enough of the folder's entries to find a table, given the folded rest of its name. It returns false
// if the folder has to be listed.
func (c *crowd) leadingTo(ctx context.Context, rest string) ([]storage.Entry, bool) {
	if c.sameNames == nil {
		return nil, false
	}
	select {
	case c.checking <- struct{}{}:
		defer func() { <-c.checking }()
	case <-ctx.Done():
		return nil, false
	}
	if same, _ := storage.Unchanged(ctx, c.sameNames); !same {
		return nil, false
	}
	const longestFolderName = 1024
	entries := slices.Clone(c.telling)
	for end := range min(len(rest), longestFolderName) + 1 {
		if end == len(rest) || rest[end] == '.' { // a folder's own name may have dots too
			entries = append(entries, c.byName[rest[:end]]...)
		}
	}
	return entries, true
}

// childName returns what a folder adds to the names of the tables in it.
func childName(e storage.Entry) string { return strings.TrimSuffix(e.Name, ".db") }
