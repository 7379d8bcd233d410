// Package manifest reads the files in which table formats list their data files, a column at a time.
package manifest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/cache"
	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader/internal/file/avro"
	"github.com/lakeflight/lakeflight/reader/internal/file/decode"
	"github.com/lakeflight/lakeflight/reader/internal/file/orc"
)

// Records is a manifest of any kind, or one struct in it, by columns. It keeps its first error, after
// which columns are null, so that decoding reads straight down.
type Records struct {
	*column.Vector
	*origin
}

type origin struct {
	err    error
	name   string
	header func(key string) string
}

// Read tells Avro from ORC by the first bytes, since Paimon's manifests have no extension. The identity is that of
// storage.OpenReader.
func Read(ctx context.Context, env *work.Env, store storage.Store, name, identity string) (Records, error) {
	src, err := storage.OpenReader(ctx, store, name, identity, storage.Metadata)
	if errors.Is(err, fs.ErrNotExist) {
		return Records{}, fault.Expired("%s is gone", store.Location(name))
	} else if err != nil {
		return Records{}, err
	}
	defer src.Close()
	const usualSize = 1 << 20
	if err := src.KeepHead(ctx, usualSize); err != nil {
		return Records{}, err
	}
	magic := make([]byte, 3)
	if err := src.ReadAt(ctx, magic, 0); err != nil {
		return Records{}, err
	}
	var file plan.File
	from := &origin{name: name, header: func(string) string { return "" }}
	switch string(magic) {
	case "ORC":
		file, err = orc.Open(ctx, env, src)
	case "PAR":
		err = fault.New(fault.Unsupported, "%s: manifest.format=parquet is not supported", store.Location(name))
	default:
		var container *avro.File
		container, err = avro.OpenFile(ctx, env, src)
		file, from.header = container, container.Metadata
	}
	if err != nil {
		return Records{}, err
	}
	vectors, err := decode.All(ctx, env, src, file)
	return Records{&column.Vector{Type: arrow.StructOf(file.Fields()...), Len: file.Rows(), Children: vectors}, from}, err
}

// Load reads and decodes a manifest of any kind. Such files never change, so the result is cached under key.
func Load[T any](ctx context.Context, env *work.Env, kind cache.Kind[T], key string, store storage.Store, name string, decode func(Records) T) (T, error) {
	return kind.Load(ctx, env.Cache, key, func() (decoded T, _ int, _ error) {
		r, err := Read(ctx, env, store, name, key)
		if err != nil {
			return decoded, 0, err
		}
		const bytesPerRecord = 400
		decoded = decode(r)
		r.header = nil // which holds the open file, and all that was read of it
		return decoded, 2*r.Size() + bytesPerRecord*r.Len, fault.At(store.Location(name), 0, r.Err())
	})
}

// Path returns the manifest's path in its store.
func (r Records) Path() string { return r.name }

// The shapes that a field may have. Each is the type that stands in if it is missing.
var (
	Numbers = arrow.PrimitiveTypes.Int64
	Blobs   = arrow.BinaryTypes.Binary
	Structs = arrow.StructOf()
)

// ListOf returns the shape of a list.
func ListOf(shape arrow.DataType) arrow.DataType { return arrow.ListOf(shape) }

func hasShape(t, shape arrow.DataType) bool {
	switch shape.ID() {
	case arrow.INT64:
		return arrow.IsSignedInteger(t.ID())
	case arrow.BINARY:
		return t.ID() == arrow.BINARY || t.ID() == arrow.STRING
	case arrow.LIST:
		return t.ID() == arrow.LIST && hasShape(t.(*arrow.ListType).Elem(), shape.(*arrow.ListType).Elem())
	}
	return t.ID() == shape.ID()
}

// Header returns what an Avro file holds under a key of its metadata. It is only for the decode function of Load.
func (r Records) Header(key string) string { return r.header(key) }

// Err returns the first error of decoding any part of the manifest.
func (r Records) Err() error { return r.err }

// Fail notes an error, unless there was one before.
func (r Records) Fail(err error) {
	r.err = cmp.Or(r.err, err)
}

// Fields returns the fields of a struct.
func (r Records) Fields() []arrow.Field { return r.Type.(*arrow.StructType).Fields() }

// NameOf returns the name of the field that has an id, or else the usual one.
func (r Records) NameOf(id int, usual string) string {
	for _, field := range r.Fields() {
		if own, ok := column.ID(field); ok && own == id {
			return field.Name
		}
	}
	return usual
}

// Optional returns a field that old writers left out, and that is null then.
func (r Records) Optional(name string, shape arrow.DataType) Records {
	at := slices.Index(column.Names(r.Fields()), name)
	if at >= 0 && hasShape(r.Children[at].Type, shape) {
		return Records{r.Children[at], r.origin}
	}
	if at >= 0 {
		r.Fail(fmt.Errorf("the field %s is of type %s", name, r.Children[at].Type))
	}
	return Records{column.Nulls(shape, r.Len), r.origin}
}

// Required returns a field that is null only where r itself is.
func (r Records) Required(name string, shape arrow.DataType) Records {
	f := r.Optional(name, shape)
	for i := range f.Valid {
		if f.IsNull(i) && !r.IsNull(i) {
			r.Fail(fmt.Errorf("the field %s is missing", name))
			break
		}
	}
	return f
}

// Text returns the string in row i.
func (r Records) Text(i int) string { return string(r.Bytes(i)) }

// NumberOr returns the number in row i, or another in the place of null.
func (r Records) NumberOr(i int, null int64) int64 {
	if r.IsNull(i) {
		return null
	}
	return r.Int(i)
}

// Elements returns what all lists hold.
func (r Records) Elements() Records { return Records{r.Children[0], r.origin} }

// ListAt returns the list in row i, or nil for null, given how to read one of the elements.
func ListAt[T any](r Records, i int, element func(int) T) []T {
	if r.IsNull(i) {
		return nil
	}
	list := make([]T, r.Offsets[i+1]-r.Offsets[i])
	for j := range list {
		list[j] = element(int(r.Offsets[i]) + j)
	}
	return list
}
