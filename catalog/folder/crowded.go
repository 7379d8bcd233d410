package folder

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/lakeflight/lakeflight/catalog"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/reader"
)

// crowd is what is remembered of a folder with too many entries to list for each question about it. It never changes.
type crowd struct {
	// hasMetadata says that the folder was a table of some format, which a few names can show again.
	hasMetadata bool

	// The rest is set for any other folder on disk of whose entries only a few bear on whether it is a table.
	// telling holds those, and byName the other folders, by their folded names.
	telling []storage.Entry
	byName  map[string][]storage.Entry
	// byNames says that the names of those entries show it to be one, whatever the files hold.
	byNames bool
	stamp   storage.FolderStamp
}

// crowds holds a crowd by location. It is safe for concurrent use.
type crowds struct{ known sync.Map }

func (c *crowds) of(folder storage.Store) *crowd {
	if known, ok := c.known.Load(folder.Location(".")); ok {
		return known.(*crowd)
	}
	return new(crowd)
}

// note takes a whole listing of a folder, and its stamp from before that.
func (c *crowds) note(folder storage.Store, stamp storage.FolderStamp, entries []storage.Entry, hasMetadata bool) {
	location := folder.Location(".")
	c.known.Delete(location)
	switch {
	case len(entries) <= storage.SmallFolder:
	case hasMetadata:
		c.known.Store(location, &crowd{hasMetadata: true})
	case !storage.IsRemote(folder):
		found := &crowd{byName: map[string][]storage.Entry{}, stamp: stamp}
		var others []storage.Entry
		if found.telling, others, found.byNames = reader.Telling(entries); len(found.telling) > storage.SmallFolder {
			return
		}
		for _, e := range others {
			name := catalog.Fold(childName(e))
			found.byName[name] = append(found.byName[name], e)
		}
		c.known.Store(location, found)
	}
}

// leadingTo returns enough of the folder's entries to find a table, given the folded rest of its name, or with "" to
// find all. It returns false if the folder has to be listed.
func (c *crowd) leadingTo(ctx context.Context, rest string) ([]storage.Entry, bool) {
	if rest == "" && !c.byNames || !c.stamp.Holds(ctx) {
		return nil, false
	}
	if rest == "" {
		return slices.Concat(append(slices.Collect(maps.Values(c.byName)), c.telling)...), true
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
