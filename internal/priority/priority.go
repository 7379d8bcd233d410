// Package priority tells bulk work, such as scans and builds, from the lookups that it gives way to.
package priority

import "context"

type bulkKey struct{}

// Bulk marks work that gives way to lookups for memory, cores and storage requests.
func Bulk(ctx context.Context) context.Context {
	if IsBulk(ctx) {
		return ctx
	}
	return context.WithValue(ctx, bulkKey{}, true)
}

// IsBulk reports whether work is marked by Bulk.
func IsBulk(ctx context.Context) bool { return ctx.Value(bulkKey{}) != nil }
