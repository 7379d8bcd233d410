package catalog

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/lakeflight/lakeflight/internal/storage"
)

// Gone reports whether it is certain that no table is at a location, as Table.Location spells one. An error means
// that its source could not be asked.
func (c *Catalog) Gone(ctx context.Context, stores *storage.Connector, location string) (bool, error) {
	return c.sources[max(c.sourceAt(location), 0)].Gone(ctx, stores, location)
}

// Covers reports whether a table at a location would be one of the catalog's.
func (c *Catalog) Covers(location string) bool { return c.sourceAt(location) >= 0 }

// sourceAt returns the position of the source that serves a location, or -1.
func (c *Catalog) sourceAt(location string) int {
	return slices.IndexFunc(c.sources, func(s *cachedSource) bool { return s.Root(location) != "" })
}

// Detached reports whether a local table is missing along with its root, or with the folder above it where it has
// no other root. The volume may then just not be mounted.
func (c *Catalog) Detached(location string) bool {
	if !filepath.IsAbs(location) {
		return false
	}
	above := c.defaultSource().Root(location)
	if above == "" || above == location {
		above = filepath.Dir(location)
	}
	_, err := os.Stat(above)
	return err != nil
}
