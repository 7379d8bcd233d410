package avro

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/cache"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
)

const (
	fileMagic = "Obj\x01"
	syncSize  = 16
)

// File is an open object container file. It is safe for concurrent use.
type File struct {
	*directory
	env *work.Env
	src *storage.Reader
}

// directory is what we keep of a file's header and of the headers of its blocks.
type directory struct {
	schema        *Schema
	metadata      map[string]string
	inflate       inflater
	blocks        []blockPlace
	rows, largest int
}

type blockPlace struct {
	first, end int // rows
	offset     int64
	size       int
}

var cachedDirectories = cache.NewKind[*directory]("avro container")

// OpenFile lists a file's blocks, or finds the list in the cache.
func OpenFile(ctx context.Context, env *work.Env, src *storage.Reader) (*File, error) {
	f := &File{env: env, src: src}
	var err error
	f.directory, err = cachedDirectories.Load(ctx, env.Cache, src.ID(), func() (*directory, int, error) {
		// A small file takes one read. Of a large one, only the headers are read.
		ahead := 0
		if src.Length <= readAhead {
			ahead = readAhead
		}
		// From an object store, all bytes cost less than a request for each header.
		src.Expect(ctx, storage.Repeatedly, storage.Span{End: src.Length})
		window := src.Window(0, src.Length, ahead)
		defer window.Close()
		d := new(directory)
		marker, err := d.readHeader(ctx, f, window)
		size := int(window.Position())
		for err == nil && window.Left() > 0 {
			err = d.addBlock(ctx, f, window, marker)
		}
		return d, size + 32*len(d.blocks), err
	})
	return f, err
}

// Fields returns the records' fields.
func (f *File) Fields() []arrow.Field { return f.schema.fields }

// Metadata returns the value that the header holds under a key.
func (f *File) Metadata(key string) string { return f.metadata[key] }

// Rows returns the number of records.
func (f *File) Rows() int { return f.rows }

// Footprint estimates the memory that a cursor holds.
func (f *File) Footprint([]int) int64 {
	const usualRatio = 8
	return 2*readAhead + usualRatio*int64(f.largest)
}

var cachedNullableSchemas = cache.NewKind[*Schema]("avro nullable schema")

// readHeader returns the marker that ends each block.
func (d *directory) readHeader(ctx context.Context, f *File, window *storage.Window) ([]byte, error) {
	for size := min(4<<10, f.src.Length); ; size = min(4*size, f.src.Length) {
		if err := f.env.CheckBlock("a header", size); err != nil {
			return nil, f.src.Damaged(0, err)
		}
		data, err := window.Peek(ctx, int(size))
		if err != nil {
			return nil, err
		}
		in := NewInput(data)
		if string(in.Fixed(int64(len(fileMagic)))) != fileMagic {
			return nil, f.src.Damaged(0, errors.New("not an Avro container"))
		}
		metadata := map[string]string{}
		for n := in.Items(); n > 0; n = in.Items() {
			for ; n > 0 && in.err == nil; n-- {
				key := string(in.Bytes())
				metadata[key] = string(in.Bytes())
			}
		}
		marker := bytes.Clone(in.Fixed(syncSize))
		if in.err != nil && size < f.src.Length {
			continue
		}
		d.metadata = metadata
		name := cmp.Or(metadata["avro.codec"], "null")
		if d.inflate, err = codecs[name], in.err; err == nil && d.inflate == nil {
			err = fault.New(fault.Unsupported, "Avro codec %q is not supported", name)
		}
		if err == nil {
			text := metadata["avro.schema"]
			d.schema, err = cachedNullableSchemas.Load(ctx, f.env.Cache, text, func() (*Schema, int, error) {
				schema, err := compileNullable(text, true)
				return schema, 8 * len(text), err
			})
		}
		window.Skip(int64(in.at))
		return marker, f.src.Damaged(0, err)
	}
}

// addBlock passes a block: a count of records, a size, that many bytes and the marker.
func (d *directory) addBlock(ctx context.Context, f *File, window *storage.Window, marker []byte) error {
	const twoLongs = 20
	start := window.Position()
	data, err := window.Peek(ctx, int(min(twoLongs, window.Left())))
	if err != nil {
		return err
	}
	in := NewInput(data)
	records, size := in.Long(), in.Long()
	switch window.Skip(int64(in.at)); {
	case in.err != nil || records < 0 || size < 0 || size > window.Left()-syncSize:
		err = io.ErrUnexpectedEOF
	case records > int64(math.MaxInt32-d.rows):
		err = fault.New(fault.Unsupported, "files of more than %d rows are not supported", math.MaxInt32)
	default:
		err = f.env.CheckBlock("a block", size)
	}
	if err != nil {
		return f.src.Damaged(start, err)
	}
	d.blocks = append(d.blocks, blockPlace{d.rows, d.rows + int(records), window.Position(), int(size)})
	d.rows, d.largest = d.rows+int(records), max(d.largest, int(size))
	window.Skip(size)
	if data, err = window.Peek(ctx, syncSize); err == nil && !bytes.HasPrefix(data, marker) {
		err = f.src.Damaged(window.Position(), errors.New("a block does not end in the file's marker"))
	}
	window.Skip(syncSize)
	return err
}
