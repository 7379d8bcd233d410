// Package orc decodes chosen rows of an ORC file's streams straight into column vectors. Its values
// are those of ORC's Java reader in a JVM whose zone is the writer's.
package orc

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/cache"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
)

// File is an open ORC file. It is safe for concurrent use.
type File struct {
	*footer
	// Proleptic asks for days before 15 October 1582 to be counted in the Gregorian calendar, and not in
	// the Julian one. Where the file counts otherwise, a date keeps its year, month and day.
	Proleptic bool
	// Instants asks for every timestamp as an instant, and not as the writer's wall clock.
	Instants bool

	zoning zoning

	env *work.Env
	src *storage.Reader
	id  string
}

var cachedFooters = cache.NewKind[*footer]("orc footer")

// Open reads a file's footer, or finds it in the cache.
func Open(ctx context.Context, env *work.Env, src *storage.Reader) (*File, error) {
	f := &File{env: env, src: src, id: src.ID()}
	var err error
	f.footer, err = cachedFooters.Load(ctx, env.Cache, f.id, func() (*footer, int, error) { return readFooter(ctx, env, src) })
	return f, err
}

// zoning is what a table knows of its files' time zones. By default a stripe that names none is in UTC.
type zoning struct {
	assumed plan.Zone
	// strict says that UTC is no default.
	strict, shiftedInstants bool
}

// SetZones gives the time zone of stripes that name none, and says whether instants were stored as if
// they were times on the writer's clock. It is for before any cursor is made.
func (f *File) SetZones(assumed plan.Zone, shiftedInstants bool) {
	f.zoning = zoning{assumed, true, shiftedInstants}
}

// Fields returns the file's top-level columns, in the types that it stores. Timestamps have nanoseconds,
// but a cursor gives them in the unit of the vector that it is handed, since ORC's range is wider.
func (f *File) Fields() []arrow.Field { return f.fields }

// Rows returns the number of rows.
func (f *File) Rows() int { return f.rows }

// Metadata returns the value that the writer stored under a key.
func (f *File) Metadata(key string) ([]byte, bool) {
	value, ok := f.metadata[key]
	return value, ok
}

// Footprint estimates the memory that a cursor on these fields holds.
func (f *File) Footprint(fields []int) (size int64) {
	// A column has about two long streams. Each holds a chunk in its stored and its inflated form.
	const buffers, usualRatio = 6, 4
	each := buffers * min(int64(max(f.blockSize, scanReadAhead)), usualRatio*f.src.Length)
	for _, field := range fields {
		n := f.root.children[field]
		size += each * int64(n.end-n.id)
	}
	return size
}

// FetchFootprint implements plan.Frugal. Where there are row groups, a sparse cursor has one field open at a time.
func (f *File) FetchFootprint(fields []int) (size int64) {
	if f.stride <= 0 {
		return f.Footprint(fields)
	}
	for i := range fields {
		size = max(size, f.Footprint(fields[i:i+1]))
	}
	return size
}
