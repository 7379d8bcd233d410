package catalog

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lakeflight/lakeflight/catalog/icebergrest"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
)

// rest is an Iceberg REST catalog, and the way to its tables' files.
type rest struct {
	*icebergrest.Client
	stores *storage.Connector
	// warn reports that the tables could not be listed.
	warn func(error)
}

// ParseCatalogs reads each NAME=URI of an Iceberg REST catalog. The roots must be closed.
func ParseCatalogs(stores *storage.Connector, specs []string, timeout time.Duration, warn func(error)) (roots []Root, _ error) {
	for _, spec := range specs {
		client, err := icebergrest.New(spec, timeout)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(roots, func(r Root) bool { return strings.EqualFold(r.own, client.Name) }) {
			return nil, fault.New(fault.Invalid, "--catalog has the name %s twice", client.Name)
		}
		roots = append(roots, Root{own: client.Name, prefix: client.Name + ".", rest: &rest{client, stores, warn}})
	}
	return roots, nil
}

// Close drops a catalog's idle connections.
func (r Root) Close() {
	if r.rest != nil {
		r.rest.Close()
	}
}

// owner returns the catalog in which a name is to be sought: c, or one of its remotes.
func (c *Catalog) owner(name string) *Catalog {
	first, _, qualified := strings.Cut(name, ".")
	for _, remote := range c.remotes {
		if qualified && strings.EqualFold(first, remote.roots[0].own) {
			return remote
		}
	}
	return c
}

// ask finds a table of a REST catalog by its exact name, without the many requests of a listing. It
// returns nil if that fails, since the listing will say why.
func (c *Catalog) ask(ctx context.Context, name string) *Table {
	if len(c.roots) != 1 || c.roots[0].rest == nil {
		return nil
	}
	root := &c.roots[0]
	within, exact := strings.CutPrefix(name, root.prefix)
	path := strings.Split(within, ".")
	if !exact || len(path) < 2 || slices.Contains(path, "") {
		return nil
	}
	entry := root.rest.Table(path)
	if _, err := entry.Load(ctx); err != nil {
		return nil
	}
	c.walking.Lock()
	defer c.walking.Unlock()
	before := c.listing.Load()
	w := walker{catalog: c, before: before, root: root, listing: &listing{began: before.began, tables: map[string][]*Table{}, gaps: before.gaps, failing: before.failing}}
	maps.Copy(w.tables, before.tables)
	if len(w.tables[name]) == 0 {
		w.keep(&Table{Name: name, Location: entry.Location(), entry: entry})
	}
	c.listing.Store(w.listing)
	return w.tables[name][0]
}

// listCatalog keeps the tables that were known if the listing fails. Their own calls then say why.
func (w *walker) listCatalog(ctx context.Context) {
	paths, err := w.root.rest.List(ctx)
	if err != nil {
		if known := w.before.gaps; ctx.Err() == nil && (known == nil || known[0].err.Error() != err.Error()) {
			w.root.rest.warn(err)
		}
		w.leaveGap(gap{name: w.root.own, prefix: w.root.prefix, err: err})
	}
	for _, path := range paths {
		entry := w.root.rest.Table(path)
		w.keep(&Table{Name: w.root.prefix + strings.Join(path, "."), Location: entry.Location(), entry: entry})
	}
}

// fromCatalog asks the table's catalog for its current metadata.
func (t *Table) fromCatalog(ctx context.Context) (plan.Document, error) {
	loaded, err := t.entry.Load(ctx)
	if icebergrest.IsNotFound(err) {
		err = fault.New(fault.NotFound, "no table %q: the catalog %w", t.Name, errGone)
	}
	if err != nil {
		return plan.Document{}, err
	}
	store, err := t.root.rest.stores.OpenNamed(loaded.Folder, t.root.rest.Loopback)
	document := plan.Document{
		Store: t.fenced(store, t.catalog), Location: cmp.Or(storage.Redact(loaded.File), t.Location), Detached: true,
		Read: func(context.Context) ([]byte, error) { return loaded.Metadata, nil },
	}
	if loaded.File == "" {
		document.Stamp = plan.Digest(loaded.Metadata)
	}
	return document, err
}
