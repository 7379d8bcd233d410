package catalog

import (
	"context"

	"github.com/lakeflight/lakeflight/internal/access"
	"github.com/lakeflight/lakeflight/internal/fault"
)

// Choose returns the first of some names that a table has, as the table spells it, and its position among
// them. Unlike trying each with Table, it lists the tables only if none of them is known.
func (c *Catalog) Choose(ctx context.Context, names []string) (name string, position int, err error) {
	for i, name := range names {
		if len(c.defaultSource().listing.Load().tables[name]) > 0 && access.UserOf(ctx).MayRead(name) {
			return name, i, nil
		}
	}
	if name, position, err = c.match(ctx, names); err != nil || position >= 0 {
		return name, position, err
	}
	table, err := c.Table(ctx, names[0])
	if err == nil {
		return table.Name, 0, nil
	}
	// That has listed again, and may have found a new table with one of the other names.
	if name, position, matchErr := c.match(ctx, names); matchErr == nil && position >= 0 {
		return name, position, nil
	}
	return "", 0, err
}

// match returns the position -1 if no table has any of the names, in any letter case.
func (c *Catalog) match(ctx context.Context, names []string) (name string, position int, err error) {
	l, err := c.defaultSource().list(ctx, c.listingAge())
	if err != nil {
		return "", -1, err
	}
	known := l.visible(access.UserOf(ctx))
	for i, name := range names {
		if at := fault.Match(name, known); at >= 0 {
			return known[at], i, nil
		} else if err := l.gapOver(name); err != nil && l.incomplete(access.UserOf(ctx)) != nil && access.UserOf(ctx).MayRead(name) {
			return "", -1, err // a later name would be another table
		}
	}
	return "", -1, nil
}
