package catalog

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/reader"
)

// Root is a table, or a folder with tables somewhere beneath it.
type Root struct {
	// TableOptions is for the tables under the root. It may be nil.
	TableOptions TableOptions

	store storage.Store
	// own is the name of the root if it is a table, and prefix starts the names of those beneath it.
	own, prefix string
	// file is set where the root is one Parquet file of the store, or one of Iceberg's metadata files.
	file string
	// rest takes the place of the store where the root is an Iceberg REST catalog.
	rest    *rest
	options reader.Settings
}

// ParseRoot reads LOCATION or NAME=LOCATION.
func ParseRoot(stores *storage.Connector, spec string, options reader.Settings) (Root, error) {
	name, location, named := strings.Cut(spec, "=")
	if _, err := os.Stat(spec); err == nil || !named || name == "" || strings.ContainsAny(name, `/\`) {
		name, location = "", spec // folders of Hive partitions have = in their names
	}
	store, file, err := stores.Find(context.Background(), location)
	if err != nil {
		return Root{}, err
	}
	options.Above = stores.Above
	root := Root{store: store, own: filepath.Base(store.Location(".")), file: file, options: options}
	if reader.IsDocumentInTable(filepath.ToSlash(store.Location(file))) { // whose other files lie above
		folder := store.Location(".")
		metadata := filepath.Base(folder)
		if root.store, err = stores.Open(strings.TrimSuffix(folder, metadata)); err != nil {
			return Root{}, err
		}
		root.own, root.file = filepath.Base(root.store.Location(".")), metadata+"/"+file
	} else if file != "" {
		root.own = strings.TrimSuffix(filepath.Base(location), filepath.Ext(location))
	}
	if name != "" {
		root.own, root.prefix = name, name+"."
	}
	return root, nil
}

// insideTable says why a name is no table's, if it is that of a root which lies inside one.
func (c *Catalog) insideTable(ctx context.Context, name string) error {
	for _, root := range c.roots {
		if root.rest == nil && root.own == name {
			if err := root.options.RefuseInside(ctx, root.store, "."); fault.KindOf(err) == fault.Unsupported {
				return err
			}
		}
	}
	return nil
}
