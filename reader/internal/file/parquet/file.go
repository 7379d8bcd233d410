// Package parquet decodes chosen rows of a Parquet file's pages straight into column vectors.
package parquet

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/format"

	"github.com/lakeflight/lakeflight/internal/cache"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
)

// File is an open Parquet file. It is safe for concurrent use.
type File struct {
	*footer
	env   *work.Env
	src   *storage.Reader
	id    string
	twins *twins
}

// footer is what we keep of a file's metadata.
type footer struct {
	fields []arrow.Field
	roots  []*node
	leaves []*leaf
	groups []rowGroup
	rows   int
	// metadata holds where each key's value lies, since some are large and seldom wanted.
	metadata map[string]span
	calendar hybridCalendar
	writer   string
}

type rowGroup struct {
	first, end int // rows
	chunks     []chunk
}

// chunk is one leaf's pages in one row group.
type chunk struct {
	start, end   int64
	dataStart    int64 // after the dictionary
	codec        format.CompressionCodec
	values       int64
	decodedBytes int64
	allNull      bool
	min, max     []byte // nil where unknown
	// The places of the page index, with length 0 where there is none.
	columnIndex, offsetIndex span
	// bloomOffset is 0 where there is no bloom filter.
	bloomOffset int64
}

type span struct {
	offset int64
	length int32
}

// Open reads a file's footer, or finds it in the cache.
func Open(ctx context.Context, env *work.Env, src *storage.Reader) (*File, error) {
	return openFile(ctx, env, src, AsStored)
}

var cachedFooters = cache.NewKind[*footer]("parquet footer")

func openFile(ctx context.Context, env *work.Env, src *storage.Reader, times Opener) (_ *File, err error) {
	f := &File{env: env, src: src, id: [...]string{WithNanos: "nanos", AsSpark: "spark"}[times] + src.ID(), twins: new(twins)}
	f.footer, err = cachedFooters.Load(ctx, env.Cache, f.id, func() (*footer, int, error) {
		footer, err := readFooter(ctx, env, src, times == WithNanos)
		if err != nil {
			return nil, 0, err
		}
		for _, l := range footer.leaves {
			if times == AsSpark && footer.calendar.covers(l) {
				l.convert = footer.calendar.after(l.convert)
			}
		}
		const perChunk, perLeaf, perKey = 200, 500, 100
		return footer, len(footer.leaves)*(perLeaf+perChunk*len(footer.groups)) + perKey*len(footer.metadata), nil
	})
	return f, err
}

// Fields returns the file's top-level columns, in the types that it stores.
func (f *File) Fields() []arrow.Field { return f.fields }

// Rows returns the number of rows.
func (f *File) Rows() int { return f.rows }

// Writer returns the footer's created_by.
func (f *File) Writer() string { return f.writer }

// AllNull reports whether statistics show that no row has a value in a top-level field.
func (f *File) AllNull(field int) bool {
	l := f.roots[field].leaf
	return !slices.ContainsFunc(f.groups, func(g rowGroup) bool { return l == nil || l.maxDef == 0 || !g.chunks[l.index].allNull })
}

// Metadata returns the bytes that hold the value of one of the footer's keys.
func (f *File) Metadata(key string) (storage.Range, bool) {
	value, ok := f.metadata[key]
	r := f.src.Range
	r.Offset, r.Length = r.Offset+value.offset, int64(value.length)
	return r, ok
}

// Footprint estimates the memory that a cursor on these fields holds.
func (f *File) Footprint(fields []int) (size int64) {
	for _, field := range fields {
		f.roots[field].eachLeaf(func(l *leaf) {
			var largest, widest int64
			for _, group := range f.groups {
				c := &group.chunks[l.index]
				largest, widest = max(largest, c.decodedBytes), max(widest, c.decodedBytes/max(c.values/valuesPerCheck, 1))
			}
			if size += pageBuffers * min(largest, usualPage); widest > f.env.MaxBlock {
				size += widest // which may be one page, so that no two are decoded at once
			}
		})
	}
	return size
}

func readFooter(ctx context.Context, env *work.Env, src *storage.Reader, nanos bool) (*footer, error) {
	const trailer, guess = 8, 16 << 10
	if src.Length < trailer+4 {
		return nil, src.Damaged(0, errors.New("too short for a Parquet file"))
	}
	src.ExpectTail(ctx)
	tail := memory.Resize([]byte(nil), int(min(src.Length, guess)))
	defer func() { memory.Free(tail) }()
	if err := src.ReadAt(ctx, tail, src.Length-int64(len(tail))); err != nil {
		return nil, err
	}
	length := int64(binary.LittleEndian.Uint32(tail[len(tail)-trailer:]))
	start := src.Length - trailer - length
	switch magic := string(tail[len(tail)-4:]); {
	case magic == "PARE":
		return nil, src.Damaged(0, errEncrypted)
	case magic != "PAR1" || start < 4:
		return nil, src.Damaged(src.Length-trailer, errors.New("no Parquet footer"))
	}
	if err := env.CheckBlock("a footer", length); err != nil {
		return nil, src.Damaged(start, err)
	}
	if int(length+trailer) > len(tail) {
		tail = memory.Resize(tail[:0], int(length+trailer))
		if err := src.ReadAt(ctx, tail, start); err != nil {
			return nil, err
		}
	}
	data := tail[len(tail)-trailer-int(length) : len(tail)-trailer]
	if err := env.CheckBlock("a decoded footer", decodedSize(data)); err != nil {
		return nil, src.Damaged(start, err)
	}
	footer, err := parseFooter(data, start, nanos)
	return footer, src.Damaged(start, err)
}

var errEncrypted = fault.New(fault.Unsupported, "Parquet encryption is not supported")

// parseFooter decodes the metadata of a file whose pages stop at dataEnd. It keeps nothing of data.
func parseFooter(data []byte, dataEnd int64, nanos bool) (*footer, error) {
	meta, err := unmarshalFooter(data)
	if err != nil {
		return nil, fmt.Errorf("footer: %w", err)
	}
	f := &footer{
		metadata: locateMetadata(meta.KeyValueMetadata, data, dataEnd), calendar: calendarOf(meta.KeyValueMetadata), writer: strings.Clone(meta.CreatedBy),
	}
	if f.roots, f.leaves, err = parseSchema(meta.Schema, nanos); err != nil {
		return nil, err
	}
	for _, root := range f.roots {
		f.fields = append(f.fields, root.field)
	}
	// Some writers leave the file's own row count 0, so the groups' counts decide.
	for _, stored := range meta.RowGroups {
		switch {
		case stored.NumRows == 0:
			continue
		case stored.NumRows < 0 || len(stored.Columns) != len(f.leaves):
			return nil, errors.New("a row group does not match the schema")
		case stored.NumRows > int64(math.MaxInt32-f.rows):
			return nil, fault.New(fault.Unsupported, "files of more than %d rows are not supported", math.MaxInt32)
		}
		group := rowGroup{first: f.rows, end: f.rows + int(stored.NumRows), chunks: make([]chunk, len(f.leaves))}
		for i, l := range f.leaves {
			typeOrder := i < len(meta.ColumnOrders) && meta.ColumnOrders[i].Value != nil
			if group.chunks[i], err = parseChunk(&stored.Columns[i], l, typeOrder, dataEnd); err != nil {
				return nil, err
			}
			if c := &group.chunks[i]; wrongBounds(meta.CreatedBy, l) {
				c.min, c.max, c.columnIndex = nil, nil, span{}
			}
			if values := group.chunks[i].values; values < stored.NumRows || l.maxRep == 0 && values != stored.NumRows {
				return nil, fmt.Errorf("a column has %d values for %d rows", values, stored.NumRows)
			}
		}
		f.groups, f.rows = append(f.groups, group), group.end
	}
	if meta.NumRows != 0 && meta.NumRows != int64(f.rows) {
		return nil, fmt.Errorf("the footer counts %d rows, and the row groups %d", meta.NumRows, f.rows)
	}
	return f, nil
}

// locateMetadata finds the values in the footer that they were decoded from, which lies at offset.
func locateMetadata(pairs []format.KeyValue, footer []byte, offset int64) map[string]span {
	places := make(map[string]span, len(pairs))
	for _, pair := range pairs {
		at := bytes.Index(footer, []byte(pair.Value))
		if at < 0 {
			break
		}
		places[strings.Clone(pair.Key)] = span{offset + int64(at), int32(len(pair.Value))}
		footer, offset = footer[at+len(pair.Value):], offset+int64(at+len(pair.Value))
	}
	return places
}

// wrongBounds reports whether a writer is known to leave values outside a leaf's bounds. In
// parquet-go, a NaN in a dictionary can hide the least or the greatest value of a page.
func wrongBounds(writer string, l *leaf) bool {
	return (l.physical == format.Float || l.physical == format.Double) && strings.Contains(writer, "/parquet-go")
}

func parseChunk(stored *format.ColumnChunk, l *leaf, typeOrder bool, dataEnd int64) (chunk, error) {
	meta := &stored.MetaData
	switch {
	case stored.CryptoMetadata.Value != nil:
		return chunk{}, errEncrypted
	case stored.FilePath != "":
		return chunk{}, fault.New(fault.Unsupported, "a column stored in another file (%s) is not supported", stored.FilePath)
	case codecs[meta.Codec] == nil && meta.Codec != format.Uncompressed:
		return chunk{}, fault.New(fault.Unsupported, "Parquet codec %s is not supported", meta.Codec)
	}
	c := chunk{
		start: meta.DataPageOffset, dataStart: meta.DataPageOffset, codec: meta.Codec, values: meta.NumValues,
		decodedBytes: max(meta.TotalUncompressedSize, 0),
		allNull:      meta.Statistics.NullCount == meta.NumValues,
		bloomOffset:  meta.BloomFilterOffset,
	}
	if at := meta.DictionaryPageOffset; at > 0 && at < c.start {
		c.start = at
	}
	if c.start < 0 || c.start > dataEnd || meta.TotalCompressedSize < 0 || meta.TotalCompressedSize > dataEnd-c.start {
		return chunk{}, errors.New("a column lies outside the file")
	}
	// Old writers left the dictionary page's header out of the size. Counts stop the reading anyway.
	const forgotten = 100
	c.end = min(c.start+meta.TotalCompressedSize+forgotten, dataEnd)

	switch stats := &meta.Statistics; {
	case l.physical == format.Int96:
	case typeOrder:
		c.min, c.max = bytes.Clone(stats.MinValue), bytes.Clone(stats.MaxValue)
		c.columnIndex = span{stored.ColumnIndexOffset, stored.ColumnIndexLength}
		c.offsetIndex = span{stored.OffsetIndexOffset, stored.OffsetIndexLength}
	case l.signedOrder:
		c.min, c.max = bytes.Clone(stats.Min), bytes.Clone(stats.Max)
	}
	return c, nil
}
