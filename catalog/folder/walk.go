package folder

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/lakeflight/lakeflight/catalog"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader"
)

// List reports each folder that fails as a gap, so that it hides no other.
func (s source) List(ctx context.Context, found *catalog.Lister) error {
	for _, r := range s {
		if r.file != "" {
			found.Add(r.entry(r.name, r.store, catalog.File{Folder: catalog.Folder{Store: r.store, Detection: r.detection}, Path: r.file}))
		} else {
			r.walk(ctx, found, r.store, r.name, r.prefix)
		}
	}
	return nil
}

func (r *root) entry(name string, folder storage.Store, descriptor catalog.Descriptor) catalog.Entry {
	return catalog.Entry{
		Name: name, Location: folder.Location(path.Join(".", r.file)),
		Locate: func(context.Context) (catalog.Descriptor, error) { return descriptor, nil },
		Folder: folder, Root: r.store.Location("."), SharesFolder: r.file != "" && !reader.IsDocumentInTable(r.file),
	}
}

// walk searches a folder. A table there is called name, and those beneath it start with prefix.
func (r *root) walk(ctx context.Context, found *catalog.Lister, folder storage.Store, name, prefix string) {
	entry := r.entry(name, folder, catalog.Folder{Store: folder, Detection: r.detection})
	isTable, children, err := r.search(ctx, folder)
	if isTable {
		found.Add(entry)
	}
	// Each fails only on a panic or a cancellation. The latter drops the whole listing.
	err = errors.Join(err, work.Each(ctx, storage.Parallel(folder, 1), len(children), func(ctx context.Context, i int) error {
		childName, childPrefix := name, prefix
		if children[i].Name != storage.EmptySegment { // the // in a key adds nothing to a name
			childName = prefix + strings.TrimSuffix(children[i].Name, ".db")
			childPrefix = childName + "."
		}
		r.walk(ctx, found, storage.Sub(folder, children[i].Name), childName, childPrefix)
		return nil
	}))
	if err != nil && ctx.Err() == nil {
		// What a server may not open on its own disk, such as lost+found, is not among what it serves.
		excluded := fault.KindOf(err) == fault.Unsupported || errors.Is(err, fs.ErrPermission) && !storage.IsRemote(folder)
		found.AddGap(catalog.Gap{Entry: entry, Prefix: prefix, Err: err, Excluded: excluded && folder != r.store})
	}
}

// search reports whether a folder is a table, and returns its folders under which others may lie.
func (r *root) search(ctx context.Context, folder storage.Store) (isTable bool, others []storage.Entry, err error) {
	const attempts = 3
	for range attempts {
		entries, listErr := folder.List(ctx, ".")
		if errors.Is(listErr, fs.ErrNotExist) {
			return false, nil, nil
		} else if listErr != nil {
			return false, nil, listErr
		}
		var loader plan.Loader
		switch loader, others, err = reader.Detect(ctx, folder, entries, r.detection); {
		case errors.Is(err, fs.ErrNotExist) || fault.IsExpired(err): // a writer has removed what was listed
		case fault.IsPassing(err):
			return false, others, err
		default: // a table that is refused is listed, and its calls say why
			return loader != nil || err != nil, others, nil
		}
	}
	return false, others, fault.New(fault.Unavailable, "%s changed during each of %d listings: %s", folder.Location("."), attempts, err.Error())
}
