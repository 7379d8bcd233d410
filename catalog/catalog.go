// Package catalog finds tables, names them and keeps their snapshots fresh.
package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lakeflight/lakeflight/internal/access"
	"github.com/lakeflight/lakeflight/internal/audit"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/work"
)

// Catalog is the tables under some roots. It is safe for concurrent use.
type Catalog struct {
	env       *work.Env
	roots     []Root
	staleness time.Duration
	// remotes holds a catalog of one root for each REST catalog, so that none holds up another's calls.
	remotes []*Catalog
	// guard is nil where everyone may read every table.
	guard *guard

	walking sync.Mutex
	listing atomic.Pointer[listing]
}

// listing is the result of one walk of the roots.
type listing struct {
	began  time.Time
	tables map[string][]*Table
	gaps   []gap
	// failing is since when each walk has had a gap that is not barred, or zero.
	failing time.Time

	findHomes sync.Once
	byHome    map[string][]string
}

// New returns a catalog whose answers are at most staleness old. It reads nothing yet.
func New(env *work.Env, roots []Root, staleness time.Duration) *Catalog {
	empty := func() *Catalog {
		c := &Catalog{env: env, staleness: staleness}
		c.listing.Store(new(listing))
		return c
	}
	c := empty()
	for _, root := range roots {
		owner := c
		if root.rest != nil {
			owner = empty()
			c.remotes = append(c.remotes, owner)
		}
		owner.roots = append(owner.roots, root)
	}
	return c
}

// Use calls use with the table of a name. If that finds the table gone from its folder, the name may
// have passed to another, so it searches the roots again and calls use once more.
func (c *Catalog) Use(ctx context.Context, name string, use func(*Table) error) error {
	attempt := func() error {
		table, err := c.Table(ctx, name)
		if err != nil {
			return err
		}
		return use(table)
	}
	if err := attempt(); !errors.Is(err, errGone) {
		return err
	}
	if _, err := c.owner(name).list(ctx, 0); err != nil {
		return err
	}
	return attempt()
}

// Table returns the table with a name, in any letter case if that is unambiguous, among those that the
// context's user may read.
func (c *Catalog) Table(ctx context.Context, name string) (*Table, error) {
	if name == "" {
		return nil, fault.New(fault.Invalid, "the field table is required")
	}
	audit.NoteTable(ctx, name)
	l, user := c.listing.Load(), access.UserOf(ctx)
	if remote := c.owner(name); remote != c {
		if found := l.tables[name]; found != nil && user.MayRead(name) {
			return nil, fault.New(fault.Invalid, "the name %q is ambiguous: it is both %s and a name in catalog %s", name, found[0].Location, remote.roots[0].own)
		}
		return remote.Table(ctx, name)
	}
	if l.tables[name] == nil && user.MayRead(name) {
		if table := c.ask(ctx, name); table != nil {
			return table, nil
		}
	}
	if granted := user.MayRead(name); !granted || len(l.tables[name]) != 1 {
		// A table that was made a moment ago is found at once; one spelled otherwise is not searched for each time.
		age := c.listingAge()
		if granted && fault.Match(name, l.visible(user)) < 0 {
			age = 0
		}
		var err error
		if l, err = c.list(ctx, age); err != nil {
			return nil, err
		}
		names := l.visible(user)
		at := fault.Match(name, names)
		if at < 0 && !granted {
			return nil, denyRead(user, name, names)
		} else if err := l.hiding(name); err != nil && granted && l.tables[name] == nil {
			return nil, c.unsure(user, fmt.Sprintf("look for table %q", name), err)
		} else if at < 0 {
			return nil, cmp.Or(c.insideTable(ctx, name), fault.New(fault.NotFound, "no table %q%s", name, fault.Hint(name, names)))
		}
		name = names[at]
		audit.NoteTable(ctx, name)
	}
	if found := l.tables[name]; len(found) > 1 {
		return nil, fault.New(fault.Invalid, "the name %q is ambiguous: it is both %s and %s", name, found[0].Location, found[1].Location)
	}
	return l.tables[name][0], nil
}

// listingAge is how old a walk of the roots may be for a name that is spelled otherwise, or not granted.
func (c *Catalog) listingAge() time.Duration { return max(c.staleness, time.Second) }

func (l *listing) names() []string { return slices.Sorted(maps.Keys(l.tables)) }

// Tables returns the tables that the context's user may read, by name, as a walk of the roots found
// them at most maxAge ago. If some place could not be searched, it returns the others' with an error.
func (c *Catalog) Tables(ctx context.Context, maxAge time.Duration) ([]*Table, error) {
	catalogs := append([]*Catalog{c}, c.remotes...)
	found, gaps := make([][]*Table, len(catalogs)), make([]error, len(catalogs))
	err := work.Each(ctx, len(catalogs), len(catalogs), func(ctx context.Context, i int) error {
		l, err := catalogs[i].list(ctx, maxAge)
		if err != nil {
			return err
		}
		if err := l.incomplete(access.UserOf(ctx)); err != nil {
			gaps[i] = catalogs[i].unsure(access.UserOf(ctx), "list the tables", err)
		}
		for _, name := range l.visible(access.UserOf(ctx)) {
			found[i] = append(found[i], l.tables[name]...)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	tables := slices.Concat(found...)
	slices.SortStableFunc(tables, func(a, b *Table) int { return strings.Compare(a.Name, b.Name) })
	return tables, cmp.Or(gaps...)
}

func (c *Catalog) list(ctx context.Context, maxAge time.Duration) (*listing, error) {
	asked := time.Now()
	c.walking.Lock()
	defer c.walking.Unlock()
	before := c.listing.Load()
	if before.began.After(asked.Add(-before.trusted(maxAge))) {
		return before, nil
	}
	w := walker{catalog: c, before: before, listing: &listing{began: time.Now(), tables: map[string][]*Table{}}}
	for i, root := range c.roots {
		switch w.root = &c.roots[i]; {
		case root.rest != nil:
			w.listCatalog(ctx)
		case root.file != "":
			w.add(root.own, root.store, root.file)
		default:
			w.walk(ctx, root.store, root.own, root.prefix)
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c.listing.Store(w.listing)
	return w.listing, nil
}

// keep lists a table, or the same one from the last walk.
func (w *walker) keep(table *Table) {
	name := table.Name
	sameLocation := func(t *Table) bool { return t.Location == table.Location }
	if slices.ContainsFunc(w.tables[name], sameLocation) {
		return
	}
	table.catalog, table.root, table.loading, table.checking = w.catalog, w.root, make(turn, 1), make(turn, 1)
	if at := slices.IndexFunc(w.before.tables[name], sameLocation); at >= 0 {
		table = w.before.tables[name][at]
	}
	w.tables[name] = append(w.tables[name], table)
}
