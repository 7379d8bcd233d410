package catalog

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lakeflight/lakeflight/internal/access"
)

// cachedSource is a source with its latest listing. Each has its own lock, so that one which hangs holds up no other.
type cachedSource struct {
	Source
	catalog *Catalog
	// mu is held while the listing is being replaced.
	mu      sync.Mutex
	listing atomic.Pointer[listing]
}

// listing is the tables that a source had at one time. It is replaced, never changed.
type listing struct {
	began time.Time
	// tables has several under a name that is ambiguous.
	tables map[string][]*Table
	gaps   []Gap
	// failingSince is since when every listing has been incomplete, or zero if this one is complete.
	failingSince time.Time

	findHomes sync.Once
	byHome    map[string][]string
}

// list returns a listing that began at most maxAge ago.
func (s *cachedSource) list(ctx context.Context, maxAge time.Duration) (*listing, error) {
	asked := time.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.listing.Load()
	if !before.failingSince.IsZero() {
		// Backing off: a brief failure is forgotten at once, and a lasting one costs ever fewer listings.
		maxAge = min(maxAge, before.began.Sub(before.failingSince))
	}
	if before.began.After(asked.Add(-maxAge)) {
		return before, nil
	}
	found := Lister{source: s, before: before, listing: &listing{began: time.Now(), tables: map[string][]*Table{}}}
	err := s.List(ctx, &found)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		if before.gaps == nil || before.gaps[0].Err.Error() != err.Error() {
			s.catalog.config.Log.Warn("cannot list the tables of a catalog", "error", err)
		}
		found.AddGap(Gap{Entry: Entry{Name: s.Name()}, Prefix: strings.TrimPrefix(s.Name()+".", "."), Err: err})
	}
	s.listing.Store(found.listing)
	return found.listing, nil
}

// find adds a table to the latest listing by its exact name, and returns nil if the source does not find it.
func (s *cachedSource) find(ctx context.Context, name string) *Table {
	entry, ok := s.Find(ctx, name)
	if !ok {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	l := s.listing.Load()
	if l.tables[name] == nil {
		l = &listing{began: l.began, tables: maps.Clone(l.tables), gaps: l.gaps, failingSince: l.failingSince}
		l.tables[name] = []*Table{newTable(s.catalog, entry)}
		s.listing.Store(l)
	}
	return l.tables[name][0]
}

// Lister collects what Source.List finds. It is safe for concurrent use.
type Lister struct {
	source *cachedSource
	before *listing

	mu sync.Mutex
	*listing
}

// Add lists a table. One that the last listing had keeps its loaded metadata.
func (l *Lister) Add(entry Entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	name, sameLocation := entry.Name, func(t *Table) bool { return t.Location == entry.Location }
	if slices.ContainsFunc(l.tables[name], sameLocation) {
		return
	}
	if at := slices.IndexFunc(l.before.tables[name], sameLocation); at >= 0 {
		l.tables[name] = append(l.tables[name], l.before.tables[name][at])
	} else {
		l.tables[name] = append(l.tables[name], newTable(l.source.catalog, entry))
	}
}

// AddGap notes a part that could not be listed. The tables that were known there stay listed, and their own
// calls say what is wrong.
func (l *Lister) AddGap(g Gap) {
	l.mu.Lock()
	if l.gaps = append(l.gaps, g); !g.Excluded {
		l.failingSince = cmp.Or(l.before.failingSince, l.began)
	}
	l.mu.Unlock()
	if g.Excluded {
		if !slices.ContainsFunc(l.before.gaps, func(known Gap) bool { return known.Location == g.Location }) {
			l.source.catalog.config.Log.Warn("a folder is not searched for tables", "error", g.Err)
		}
		return
	}
	for _, tables := range l.before.tables {
		for _, t := range tables {
			if g.Location == "" || t.entry.Root == g.Root && strings.HasPrefix(t.Location+"/", strings.TrimSuffix(g.Location, "/")+"/") {
				l.Add(t.entry)
			}
		}
	}
}

// gapOver returns the error of a gap in which a table with some name may lie, or nil.
func (l *listing) gapOver(name string) error {
	name = strings.ToLower(name)
	for _, g := range l.gaps {
		if name == strings.ToLower(g.Name) || strings.HasPrefix(name, strings.ToLower(g.Prefix)) {
			return g.Err
		}
	}
	return nil
}

// incomplete returns why the listing may lack a table that a user may read, or nil.
func (l *listing) incomplete(user *access.User) error {
	for _, g := range l.gaps {
		if !g.Excluded && (user.MayRead(g.Name) || user.MayReadSome(g.Prefix)) {
			return g.Err
		}
	}
	return nil
}
