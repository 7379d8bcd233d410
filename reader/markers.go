package reader

import (
	"context"
	"slices"

	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader/internal/table"
	"github.com/lakeflight/lakeflight/reader/internal/table/plain"
)

const sinkFolder = "_spark_metadata"

// metadataFolders returns the folders that hold the metadata of some formats.
func metadataFolders(wanted func(table.Format) bool) (names []string) {
	for _, f := range formats {
		if wanted(f) {
			names = append(names, f.Folder)
		}
	}
	return names
}

// markers are the folders that may make a table of their parent.
var markers = slices.Concat(inPlaceMarkers, metadataFolders(func(f table.Format) bool { return !f.InPlace }), []string{sinkFolder})

// inPlaceMarkers are those that can appear above plain files.
var inPlaceMarkers = metadataFolders(func(f table.Format) bool { return f.InPlace })

// findMarkers returns those that a folder has, in their order. It does not list the folder, which may be very large.
func findMarkers(ctx context.Context, folder storage.Store) ([]storage.Entry, error) {
	found := make([][]storage.Entry, len(markers))
	err := work.Each(ctx, storage.Parallel(folder, 1), len(markers), func(ctx context.Context, i int) (err error) {
		if storage.IsRemote(folder) {
			found[i], err = folder.ListSome(ctx, ".", storage.Selection{Prefix: markers[i]})
		} else {
			var entry storage.Entry
			if entry, err = folder.Stat(ctx, markers[i]); err == nil {
				found[i] = []storage.Entry{{Name: markers[i], Dir: entry.Dir}}
			}
		}
		found[i] = slices.DeleteFunc(found[i], func(e storage.Entry) bool { return !e.Dir || e.Name != markers[i] })
		return unlessAbsent(err)
	})
	return slices.Concat(found...), err
}

// DetectMetadata is Detect without a listing of the folder. It returns nil unless that has some format's metadata.
func DetectMetadata(ctx context.Context, store storage.Store, settings Settings) (plan.Loader, error) {
	entries, err := findMarkers(ctx, store)
	if err != nil {
		return nil, err
	}
	found, err := formatsIn(ctx, store, entries, settings)
	if len(found) == 0 {
		return nil, err
	}
	return settings.choose(found), nil
}

// BearsOnFormat reports whether one of a folder's entries can make a difference to whether the folder is a table.
func BearsOnFormat(e storage.Entry) bool {
	return !e.Dir || slices.Contains(markers, e.Name) || plain.IsPartition(e)
}

// HasMarker reports whether any of a folder's entries has the name of some format's metadata folder.
func HasMarker(entries []storage.Entry) bool {
	return slices.ContainsFunc(formats, func(f table.Format) bool { return table.HasFolder(entries, f.Folder) })
}
