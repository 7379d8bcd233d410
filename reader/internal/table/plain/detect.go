package plain

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"syscall"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
)

// Detect reports whether a folder with these entries holds Parquet files, itself or in partitions.
// It also returns its other folders, which are no part of the table.
func Detect(ctx context.Context, store storage.Store, entries []storage.Entry) (isTable bool, others []storage.Entry, err error) {
	d := detector{store: store, sniffed: map[string]int{}}
	if isTable, err = d.holdsParquet(ctx, ".", entries); err != nil {
		return false, nil, err
	}
	for _, e := range entries {
		if e.Dir && !hidden(e.Name) && (!isTable || !isMember(".", e)) {
			others = append(others, e)
		}
	}
	if isTable {
		return true, others, nil
	}
	return false, others, d.unread
}

// IsNamedAsData reports whether an entry's name alone shows it to be a Parquet file.
func IsNamedAsData(e storage.Entry) bool { return kindByName(e) == parquetFile }

// sniffsPerExtension keeps a large folder of some other kind of file from costing a read of each.
const sniffsPerExtension = 16

type detector struct {
	store storage.Store
	// sniffed counts, by extension, the files that proved not to be Parquet.
	sniffed map[string]int
	// unread is why a file could not be judged.
	unread error
}

func (d *detector) holdsParquet(ctx context.Context, dir string, entries []storage.Entry) (bool, error) {
	if slices.ContainsFunc(entries, IsNamedAsData) ||
		slices.ContainsFunc(entries, func(e storage.Entry) bool { return d.startsAsParquet(ctx, dir, e) }) {
		return true, nil
	}
	for _, e := range entries {
		if !isMember(dir, e) {
			continue
		}
		name := path.Join(dir, e.Name)
		inner, err := listMember(ctx, d.store, name)
		if err != nil {
			return false, err
		}
		if holds, err := d.holdsParquet(ctx, name, inner); holds || err != nil {
			return holds, err
		}
	}
	return false, nil
}

func (d *detector) startsAsParquet(ctx context.Context, dir string, e storage.Entry) bool {
	extension := path.Ext(e.Name)
	if kindByName(e) != unsniffed || extension == ".json" || extension == ".txt" || extension != "" && d.sniffed[extension] == sniffsPerExtension {
		return false
	}
	d.sniffed[extension]++
	k, err := sniff(ctx, d.store, e.Range(path.Join(dir, e.Name)))
	// On disk, a file that may not be read is a stray one of another user, and links can go round in a circle.
	if stray := errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ELOOP); fault.IsPassing(err) && (storage.IsRemote(d.store) || !stray) {
		d.unread = err
	}
	return k == parquetFile
}
