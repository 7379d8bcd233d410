package icebergrest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/lakeflight/lakeflight/internal/work"
)

// These bound the listing of a catalog that never comes to an end.
const (
	maxDepth   = 32
	maxEntries = 1 << 20
)

// Table is a table that a catalog may have. It is safe for concurrent use.
type Table struct {
	// Path is the levels of the namespace, and then the table's own name.
	Path []string

	client *Client
	last   atomic.Pointer[Loaded]
}

// Loaded is a table's current metadata.
type Loaded struct {
	// File is where the metadata lies, and may be empty. Folder is the table's location.
	File, Folder string
	Metadata     []byte

	etag string
}

// Table makes no request. The path has at least two elements.
func (c *Client) Table(path []string) *Table { return &Table{Path: path, client: c} }

// Location tells the table from all others, in any catalog.
func (t *Table) Location() string {
	parts := []string{t.client.base, escape(t.client.warehouse)}
	for _, name := range t.Path {
		parts = append(parts, escape(name))
	}
	return strings.Join(parts, "/")
}

// Load asks the catalog for the table as it is now.
func (t *Table) Load(ctx context.Context) (*Loaded, error) {
	c, own := t.client, len(t.Path)-1
	routes, err := c.configured(ctx)
	if err != nil {
		return nil, err
	}
	var etag string
	last := t.last.Load()
	if last != nil {
		etag = last.etag
	}
	var answer struct {
		File         string          `json:"metadata-location"`
		Metadata     json.RawMessage `json:"metadata"`
		Config       map[string]any  `json:"config"`
		Restrictions any             `json:"read-restrictions"`
	}
	r, err := c.get(ctx, fmt.Sprintf("%s/namespaces/%s/tables/%s", routes.root, routes.namespace(t.Path[:own]), escape(t.Path[own])), etag, &answer)
	switch {
	case err != nil:
		return nil, err
	case r.status == http.StatusNotModified:
		return last, nil
	}
	var metadata struct {
		Location   string
		Properties map[string]any
	}
	if json.Unmarshal(answer.Metadata, &metadata) != nil || metadata.Location == "" {
		return nil, c.unavailable("its answer for %s has no metadata with a location", strings.Join(t.Path, "."))
	}
	settings := []map[string]any{answer.Config, metadata.Properties, routes.overrides}
	if answer.Config[planningSetting] == nil && routes.overrides[planningSetting] == nil {
		settings = append(settings, routes.defaults)
	}
	if err := cmp.Or(c.checkRestrictions(strings.Join(t.Path, "."), answer.Restrictions), c.checkPlanning(settings...)); err != nil {
		return nil, err
	}
	loaded := &Loaded{answer.File, metadata.Location, answer.Metadata, r.etag}
	if loaded.etag != "" {
		t.last.Store(loaded)
	}
	return loaded, nil
}

type page struct {
	Next        string     `json:"next-page-token"`
	Namespaces  [][]string `json:"namespaces"`
	Identifiers []struct {
		Name string `json:"name"`
	} `json:"identifiers"`
}

// lister walks a catalog's namespaces.
type lister struct {
	*Client
	routes  *routes
	entries atomic.Int64
}

// pages joins all pages of a listing. The target ends where a parameter can follow.
func (l *lister) pages(ctx context.Context, target string) (all page, _ error) {
	seen := map[string]bool{}
	for token := ""; !seen[token]; {
		seen[token] = true
		var p page
		if _, err := l.get(ctx, target+"pageToken="+escape(token), "", &p); err != nil {
			return page{}, err
		}
		if l.entries.Add(int64(1+len(p.Namespaces)+len(p.Identifiers))) > maxEntries {
			return page{}, l.unavailable("its listings are past the limit of %d entries", maxEntries)
		}
		all.Namespaces, all.Identifiers = append(all.Namespaces, p.Namespaces...), append(all.Identifiers, p.Identifiers...)
		if token = p.Next; token == "" {
			return all, nil
		}
	}
	return page{}, l.unavailable("the pages of %s repeat", strings.TrimRight(target, "?&"))
}

// children returns the namespaces that lie directly in one, which is empty for the top.
func (l *lister) children(ctx context.Context, parent []string) ([][]string, error) {
	target := l.routes.root + "/namespaces?"
	if len(parent) > 0 {
		target += "parent=" + l.routes.namespace(parent) + "&"
	}
	found, err := l.pages(ctx, target)
	// A catalog without nested namespaces refuses the parent, or ignores it.
	if status := statusOf(err); len(parent) > 0 && slices.Contains([]int{http.StatusBadRequest, http.StatusNotAcceptable, http.StatusNotImplemented}, status) {
		return nil, nil
	}
	return slices.DeleteFunc(found.Namespaces, func(levels []string) bool {
		return len(levels) <= len(parent) || len(levels) > maxDepth || !slices.Equal(levels[:len(parent)], parent)
	}), err
}

// List returns the paths of all tables, in order. A namespace that is gone by now, or that we may not
// list, has none.
func (c *Client) List(ctx context.Context) (tables [][]string, _ error) {
	routes, err := c.configured(ctx)
	if err != nil {
		return nil, err
	}
	l := &lister{Client: c, routes: routes}
	tolerant := func(err error) error {
		if status := statusOf(err); status == http.StatusNotFound || status == http.StatusForbidden {
			return nil
		}
		return err
	}
	level, err := l.children(ctx, nil)
	for err == nil && len(level) > 0 {
		var mu sync.Mutex
		var next [][]string
		err = work.Each(ctx, concurrency, len(level), func(ctx context.Context, i int) error {
			own, err := l.pages(ctx, routes.root+"/namespaces/"+routes.namespace(level[i])+"/tables?")
			if tolerant(err) != nil {
				return err
			}
			children, err := l.children(ctx, level[i])
			mu.Lock()
			defer mu.Unlock()
			for _, table := range own.Identifiers {
				tables = append(tables, append(slices.Clone(level[i]), table.Name))
			}
			next = append(next, children...)
			return tolerant(err)
		})
		level = next
	}
	if err != nil {
		return nil, err
	}
	slices.SortFunc(tables, slices.Compare)
	return slices.CompactFunc(tables, slices.Equal), nil
}
