package catalog

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"
	"sync"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader"
)

type walker struct {
	*listing
	catalog *Catalog
	before  *listing
	// root is the one that is being searched.
	root *Root
	// mu guards the listing while the folders of an object store are searched at once.
	mu sync.Mutex
}

// walk searches a folder. A table there is called name, and those beneath it start with prefix.
func (w *walker) walk(ctx context.Context, folder storage.Store, name, prefix string) {
	isTable, entries, err := w.search(ctx, folder)
	if isTable {
		w.mu.Lock()
		w.add(name, folder, "")
		w.mu.Unlock()
	}
	// A failure of this is a panic, or else a cancellation, which drops the whole listing.
	err = errors.Join(err, work.Each(ctx, storage.Parallel(folder, 1), len(entries), func(ctx context.Context, i int) error {
		if entries[i].Name == storage.EmptySegment { // of a key with // in it, which adds nothing to a name
			w.walk(ctx, storage.Sub(folder, entries[i].Name), name, prefix)
			return nil
		}
		child := prefix + strings.TrimSuffix(entries[i].Name, ".db")
		w.walk(ctx, storage.Sub(folder, entries[i].Name), child, child+".")
		return nil
	}))
	if err != nil && ctx.Err() == nil {
		// What a server may not open on its own disk, such as lost+found, is not among what it serves.
		barred := fault.KindOf(err) == fault.Unsupported || errors.Is(err, fs.ErrPermission) && !storage.IsRemote(folder)
		w.mu.Lock()
		defer w.mu.Unlock()
		w.leaveGap(gap{name: name, prefix: prefix, root: w.root, folder: folder, location: folder.Location("."), err: err, barred: barred && folder != w.root.store})
	}
}

// search reports whether a folder is a table, and returns its folders under which others may lie.
func (w *walker) search(ctx context.Context, folder storage.Store) (isTable bool, others []storage.Entry, err error) {
	const attempts = 3
	for range attempts {
		entries, listErr := folder.List(ctx, ".")
		if errors.Is(listErr, fs.ErrNotExist) {
			return false, nil, nil
		} else if listErr != nil {
			return false, nil, listErr
		}
		var loader plan.Loader
		switch loader, others, err = reader.Detect(ctx, folder, entries, w.root.options); {
		case errors.Is(err, fs.ErrNotExist) || fault.IsExpired(err): // a writer has removed what was listed
		case fault.IsPassing(err):
			return false, others, err
		default: // a table that is refused is listed, and its calls say why
			return loader != nil || err != nil, others, nil
		}
	}
	return false, others, fault.New(fault.Unavailable, "%s changed during each of %d listings: %s", folder.Location("."), attempts, err.Error())
}

func (w *walker) add(name string, folder storage.Store, file string) {
	table := &Table{Name: name, Location: folder.Location(path.Join(".", file)), file: file}
	table.store = table.fenced(folder, w.catalog)
	w.keep(table)
}
