package catalog

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lakeflight/lakeflight/catalog/icebergrest"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/reader"
)

// Gone reports whether storage, or a REST catalog, says that no table is at a location, as Table.Location
// spells one. An error means that it could not be asked.
func (c *Catalog) Gone(ctx context.Context, stores *storage.Connector, location string) (bool, error) {
	if entry := c.entryAt(location); entry != nil {
		_, err := entry.Load(ctx)
		if icebergrest.IsNotFound(err) {
			return true, nil
		}
		return false, err
	}
	if strings.HasPrefix(location, "http") {
		return false, fault.New(fault.Unavailable, "no --catalog names the catalog of %s", location)
	}
	store, file, err := stores.Find(ctx, location)
	var entries []storage.Entry
	if err == nil && file == "" {
		entries, err = store.List(ctx, ".")
	}
	if err != nil || file != "" {
		if errors.Is(err, fs.ErrNotExist) {
			return true, nil
		}
		return false, err
	}
	loader, _, err := reader.Detect(ctx, store, entries, reader.Settings{})
	return loader == nil && err == nil, err
}

// entryAt returns nil unless the location is in one of the REST catalogs.
func (c *Catalog) entryAt(location string) *icebergrest.Table {
	for _, remote := range c.remotes {
		client := remote.roots[0].rest
		within, found := strings.CutPrefix(location, client.Table(nil).Location()+"/")
		path := strings.Split(within, "/")
		for i := range path {
			path[i], _ = url.PathUnescape(path[i])
		}
		if found && len(path) >= 2 && !slices.Contains(path, "") {
			return client.Table(path)
		}
	}
	return nil
}

// Covers reports whether a table at a location would be one of the catalog's.
func (c *Catalog) Covers(location string) bool {
	return c.entryAt(location) != nil || c.rootOver(location) != ""
}

// rootOver returns the location of the outermost root at or above a location, or "".
func (c *Catalog) rootOver(location string) (found string) {
	for _, root := range c.roots {
		own := root.store.Location(root.file)
		if _, under := storage.Relative(own, location); under && (found == "" || len(own) < len(found)) {
			found = own
		}
	}
	return found
}

// Detached reports whether a local table is missing along with its root, or with the folder above it where it has
// no other root. The volume may then just not be mounted.
func (c *Catalog) Detached(location string) bool {
	if !filepath.IsAbs(location) {
		return false
	}
	above := c.rootOver(location)
	if above == "" || above == location {
		above = filepath.Dir(location)
	}
	_, err := os.Stat(above)
	return err != nil
}
