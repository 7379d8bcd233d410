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
		} else if found.Wants(r.prefix) || catalog.Fold(r.name) == found.Focus() {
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
	var rest string // of the focus
	if found.Focus() != "" && found.Focus() != catalog.Fold(name) {
		rest = strings.TrimPrefix(found.Focus(), catalog.Fold(prefix))
	}
	isTable, children, err := r.search(ctx, folder, rest)
	entry := r.entry(name, folder, catalog.Folder{Store: folder, Detection: r.detection, Crowded: r.crowds.of(folder).hasMetadata})
	if isTable {
		found.Add(entry)
	}
	// Each fails only on a panic or a cancellation. The latter drops the whole listing.
	err = errors.Join(err, work.Each(ctx, storage.Parallel(folder, 1), len(children), func(ctx context.Context, i int) error {
		inner, innerPrefix := name, prefix
		if children[i].Name != storage.EmptySegment { // the // in a key adds nothing to a name
			inner = prefix + childName(children[i])
			innerPrefix = inner + "."
		}
		if found.Wants(innerPrefix) || catalog.Fold(inner) == found.Focus() {
			r.walk(ctx, found, storage.Sub(folder, children[i].Name), inner, innerPrefix)
		}
		return nil
	}))
	if err != nil && ctx.Err() == nil {
		// What a server may not open on its own disk, such as lost+found, is not among what it serves.
		excluded := fault.KindOf(err) == fault.Unsupported || errors.Is(err, fs.ErrPermission) && !storage.IsRemote(folder)
		found.AddGap(catalog.Gap{Entry: entry, Prefix: prefix, Err: err, Excluded: excluded && folder != r.store})
	}
}

// search reports whether a folder is a table, and returns its folders under which others may lie. Given the folded rest
// of a name that is wanted, it may leave out those that cannot lead there.
func (r *root) search(ctx context.Context, folder storage.Store, rest string) (isTable bool, others []storage.Entry, err error) {
	// After any trouble here, the whole listing says what it means.
	if crowd := r.crowds.of(folder); crowd.hasMetadata {
		if loader, _ := reader.DetectMetadata(ctx, folder, r.detection); loader != nil {
			return true, nil, nil
		}
	} else if entries, ok := crowd.leadingTo(ctx, rest); ok {
		if loader, others, err := reader.Detect(ctx, folder, entries, r.detection); err == nil {
			return loader != nil, others, nil
		}
	}
	const attempts = 3
	for range attempts {
		stamp := storage.StampFolder(ctx, folder)
		entries, listErr := folder.List(ctx, ".")
		if errors.Is(listErr, fs.ErrNotExist) {
			r.crowds.note(folder, stamp, nil, false)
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
			r.crowds.note(folder, stamp, entries, loader != nil && others == nil && reader.HasMarker(entries))
			return loader != nil || err != nil, others, nil
		}
	}
	return false, others, fault.New(fault.Unavailable, "%s changed during each of %d listings: %s", folder.Location("."), attempts, err.Error())
}
