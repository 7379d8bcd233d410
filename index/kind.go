package index

import (
	"context"

	"github.com/lakeflight/lakeflight/index/hash"
	"github.com/lakeflight/lakeflight/index/segment"
	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/keyset"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/work"
)

// Kind is a way to arrange entries in a segment's pages, and to search them. This package does the rest: it
// defines indexes, covers new files, merges segments and drops what has left the table.
//
// An error in reading a segment must be a segment.ReadError, so that the index can do without that one.
type Kind interface {
	// Keys returns a new vector with the key of each row, or null for a row that gets no entry.
	Keys(values []*column.Vector) *column.Vector
	// Write writes the pages of some entries. It reserves the memory that it needs.
	Write(ctx context.Context, env *work.Env, w *segment.Writer, entries segment.Entries) error
	// Read gives all entries of a segment, for merging it with others.
	Read(ctx context.Context, s *segment.Segment, add segment.Add) error
	// Probe returns the rows that hold the keys, in no order, or plan.ErrTooManyHits if they are more than limit.
	// It adds their values to values, unless that is nil. The uses are in order of falling size.
	Probe(ctx context.Context, env *work.Env, uses []segment.Use, keys *keyset.Batch, limit int, values *segment.Values) ([]plan.Hit, error)
	// Warm loads what probing would, for as long as the cache has room.
	Warm(ctx context.Context, env *work.Env, s *segment.Segment) error
}

// kinds goes by the name in a definition. That of a hash index has none.
var kinds = map[string]Kind{"": hash.Kind{}}
