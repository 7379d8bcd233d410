package catalog

import (
	"context"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader"
)

// layoutFolder matches the names that writers give to the many folders within a table: partitions, dates, buckets
// and random prefixes. It is not worth asking storage whether each is a table.
var layoutFolder = regexp.MustCompile(`=|^bucket-|^[0-9-]+$|^..?$`)

// homes returns the names of the tables by the canonical locations of their own folders.
func (l *listing) homes() map[string][]string {
	l.findHomes.Do(func() {
		l.byHome = map[string][]string{}
		roots := map[*Root]string{}
		add := func(root *Root, folder storage.Store, name string) {
			if roots[root] == "" {
				roots[root] = storage.Canonical(root.store.Location("."))
			}
			home := root.home(roots[root], folder)
			l.byHome[home] = append(l.byHome[home], name)
		}
		for name, tables := range l.tables {
			for _, t := range tables {
				if t.file == "" || reader.IsDocumentInTable(t.file) { // a single file has no folder of its own
					add(t.root, t.store, name)
				}
			}
		}
		for _, g := range l.gaps { // or the table above would be taken for the owner of all that is there
			add(g.root, g.folder, g.name)
		}
	})
	return l.byHome
}

// settle returns the claim of each place, or nil for one that needs no other grant.
func (s *survey) settle(ctx context.Context, places []place) ([]*claim, error) {
	catalog := s.table.catalog.guard.folders
	l := catalog.listing.Load()
	claims, err := s.claims(ctx, l, places)
	if err != nil {
		return nil, err
	}
	var unsought []string
	for i, p := range places {
		if claims[i] != nil || !p.direct {
			s.listing = l
			if _, sought := s.table.fence.sought.Load(p.folder); !sought {
				unsought = append(unsought, p.folder)
			}
		}
	}
	if unsought == nil {
		return claims, nil
	}
	// The folder may be that of a table which is newer than the listing.
	if s.listing, err = catalog.list(ctx, 0); err != nil {
		return nil, err
	}
	for _, folder := range unsought {
		s.table.fence.sought.Store(folder, true)
	}
	return s.claims(ctx, s.listing, places)
}

func (s *survey) claims(ctx context.Context, l *listing, places []place) ([]*claim, error) {
	type key struct {
		folder string
		direct bool
	}
	first, claims := map[key]int{}, make([]*claim, len(places))
	for i, p := range slices.Backward(places) {
		first[key{p.folder, p.direct}] = i
	}
	workers := 1
	if s.store != nil {
		workers = storage.Parallel(s.store, 1)
	}
	err := work.Each(ctx, workers, len(places), func(ctx context.Context, i int) (err error) {
		if p := places[i]; first[key{p.folder, p.direct}] == i {
			claims[i], err = s.claim(ctx, l.homes(), p)
		}
		return err
	})
	for i, p := range places {
		claims[i] = claims[first[key{p.folder, p.direct}]]
	}
	return claims, err
}

// claim finds the innermost table that a place lies in.
func (s *survey) claim(ctx context.Context, homes map[string][]string, p place) (*claim, error) {
	t := s.table
	if p.folder == s.home || t.catalog.guard.stores.Allows(p.folder) {
		return nil, nil
	}
	// A partition may be served by itself too, and is no less a part of its table.
	isServed := func(folder string) bool {
		return homes[folder] != nil && (!p.direct || t.entry != nil || path.Base(folder) != "data" && !layoutFolder.MatchString(path.Base(folder)))
	}
	var between []string
	owner := p.folder
	for ; owner != s.home && !isServed(owner); owner = storage.Parent(owner) {
		if owner == "" {
			return &claim{file: p.file}, nil
		}
		between = append(between, owner)
	}
	for _, folder := range between {
		if homes[folder] == nil && layoutFolder.MatchString(path.Base(folder)) {
			continue
		}
		if isTable, err := s.isTable(ctx, folder); err != nil {
			return nil, err
		} else if isTable {
			return &claim{p.file, nestedNames(homes, owner, folder)}, nil
		}
	}
	if owner == s.home {
		return nil, nil
	}
	return &claim{p.file, homes[owner]}, nil
}

// nestedNames returns the names of a table in another's folder. Unless it is served, they are those that its path gives it.
func nestedNames(homes map[string][]string, outer, folder string) (names []string) {
	if homes[folder] != nil {
		return homes[folder]
	}
	within, _ := storage.Relative(outer, folder)
	for _, name := range homes[outer] {
		names = append(names, name+"."+strings.ReplaceAll(strings.ReplaceAll(within, ".db/", "/"), "/", "."))
	}
	return names
}

// isTable reports whether a folder has a table's metadata. A disk is asked by each survey, and an object store once.
func (s *survey) isTable(ctx context.Context, location string) (bool, error) {
	kinds := &s.table.fence.kinds
	if filepath.IsAbs(location) {
		kinds = &s.kinds
	}
	if kind, known := kinds.Load(location); known {
		return kind != "", nil
	}
	folder, err := s.table.catalog.guard.stores.Open(location)
	if err != nil {
		return false, err
	}
	kind, err := reader.KindOfTable(ctx, folder)
	if err == nil {
		kinds.Store(location, kind)
	}
	return kind != "", err
}
