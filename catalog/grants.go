package catalog

import (
	"context"

	"github.com/lakeflight/lakeflight/internal/access"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
)

// Every call reaches its tables through Table and Tables, and those see only the names that the
// context's user may read. So no answer, hint or error depends on whether another table exists.

// visible returns the names that a user may know of.
func (l *listing) visible(user *access.User) (names []string) {
	for _, s := range l.spellings() {
		if user.MayRead(s.name) {
			names = append(names, s.name)
		}
	}
	return names
}

// UseToIndex is Use for a call that changes the table's indexes.
func (c *Catalog) UseToIndex(ctx context.Context, name string, use func(*Table) error) error {
	return c.Use(ctx, name, func(table *Table) error {
		if user := access.UserOf(ctx); !user.MayIndex(table.Name) {
			return fault.New(fault.Denied, "user %q has no index grant for table %q", user.Name, table.Name)
		}
		if c.config.Guarded {
			// Other errors are left to the call, since a table that cannot be read still has its indexes.
			_, err := table.Open(ctx, plan.View{})
			if fault.KindOf(err) == fault.Denied {
				return err
			}
		}
		return use(table)
	})
}

// redact returns the error of a listing, which may be nil, as a user may see it. That of a named source can quote
// any namespace, so only a user with every grant sees it.
func (s *cachedSource) redact(user *access.User, task string, cause error) error {
	if cause == nil || s.Name() == "" || user.MayDoAnything() {
		return cause
	}
	return fault.New(fault.KindOf(cause), "cannot %s, as catalog %s cannot be listed; the server's log says why", task, s.Name())
}
