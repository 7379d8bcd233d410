package catalog

import (
	"cmp"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/lakeflight/lakeflight/internal/access"
	"github.com/lakeflight/lakeflight/internal/storage"
)

// gap is a folder, or a REST catalog, that could not be searched.
type gap struct {
	// name is that which a table there would have, and prefix starts the names of those beneath it.
	name, prefix string
	// These are zero for a REST catalog.
	root     *Root
	folder   storage.Store
	location string
	err      error
	// barred says that the server may not look there, so that a listing is whole without it.
	barred bool
}

// leaveGap keeps the tables that were known there. Their own calls say what is wrong.
func (w *walker) leaveGap(g gap) {
	w.gaps = append(w.gaps, g)
	if g.barred {
		if !slices.ContainsFunc(w.before.gaps, func(known gap) bool { return known.location == g.location }) {
			cmp.Or(w.root.options.Log, slog.Default()).Warn("a folder is not searched for tables", "error", g.err)
		}
		return
	}
	w.failing = cmp.Or(w.before.failing, w.began)
	for _, tables := range w.before.tables {
		for _, t := range tables {
			if t.root == w.root && (g.location == "" || strings.HasPrefix(t.Location+"/", strings.TrimSuffix(g.location, "/")+"/")) {
				w.keep(&Table{Name: t.Name, Location: t.Location})
			}
		}
	}
}

// trusted returns for how long of maxAge a listing stands. One with gaps stands no longer than the failures have
// lasted, so a passing one is forgotten at once and a lasting one costs ever fewer walks.
func (l *listing) trusted(maxAge time.Duration) time.Duration {
	if l.failing.IsZero() {
		return maxAge
	}
	return min(maxAge, l.began.Sub(l.failing))
}

// hiding returns why it is not known whether a table has a name, or nil.
func (l *listing) hiding(name string) error {
	name = strings.ToLower(name)
	for _, g := range l.gaps {
		if name == strings.ToLower(g.name) || strings.HasPrefix(name, strings.ToLower(g.prefix)) {
			return g.err
		}
	}
	return nil
}

// incomplete returns why the listing may lack a table that a user may read, or nil.
func (l *listing) incomplete(user *access.User) error {
	for _, g := range l.gaps {
		if !g.barred && (user.MayRead(g.name) || user.MayReadSome(g.prefix)) {
			return g.err
		}
	}
	return nil
}
