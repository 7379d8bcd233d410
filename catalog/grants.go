package catalog

import (
	"context"
	"slices"

	"github.com/lakeflight/lakeflight/internal/access"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
)

// Every call reaches its tables through Table and Tables, and those see only the names that the
// context's user may read. So no answer, hint or error depends on whether another table exists.

// visible returns, in order, the names that a user may know of.
func (l *listing) visible(user *access.User) []string {
	return slices.DeleteFunc(l.names(), func(name string) bool { return !user.MayRead(name) })
}

func denyRead(user *access.User, name string, visible []string) error {
	return fault.New(fault.Denied, "user %q has no read grant for the name %q%s", user.Name, name, fault.Hint(name, visible))
}

// UseToIndex is Use for a call that changes the table's indexes.
func (c *Catalog) UseToIndex(ctx context.Context, name string, use func(*Table) error) error {
	return c.Use(ctx, name, func(table *Table) error {
		if user := access.UserOf(ctx); !user.MayIndex(table.Name) {
			return fault.New(fault.Denied, "user %q has no index grant for table %q", user.Name, table.Name)
		}
		if c.guard != nil {
			// Other errors are left to the call, since a table that cannot be read still has its indexes.
			_, err := table.Open(ctx, plan.View{})
			if fault.KindOf(err) == fault.Denied {
				return err
			}
		}
		return use(table)
	})
}

// unsure returns why a search for tables failed. A REST catalog's error can name any namespace.
func (c *Catalog) unsure(user *access.User, task string, cause error) error {
	if c.roots[0].rest == nil || user.MayDoAnything() {
		return cause
	}
	return fault.New(fault.KindOf(cause), "cannot %s, as catalog %s cannot be listed; the server's log says why", task, c.roots[0].own)
}
