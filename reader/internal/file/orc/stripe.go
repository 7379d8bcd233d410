package orc

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/lakeflight/lakeflight/internal/cache"
	"github.com/lakeflight/lakeflight/reader/internal/file/decode"
)

// The kinds of stream that are read, as ORC numbers them.
const (
	streamPresent    = 0
	streamData       = 1
	streamLength     = 2
	streamDictionary = 3
	streamSecondary  = 5
	streamRowIndex   = 6
)

// stripeFooter says where a stripe's streams lie, and how they are encoded.
type stripeFooter struct {
	columns []storedColumn
	// zone names the writer's time zone.
	zone string
}

type storedColumn struct {
	// streams are empty where the stripe has none.
	streams              [streamRowIndex + 1]span
	dictionary, version2 bool
	dictionarySize       uint64
}

func (c *storedColumn) has(stream int) bool { return c.streams[stream].end > c.streams[stream].start }

// key names something of a stripe in the cache.
func (f *File) key(numbers ...int) string {
	key := append(make([]byte, 0, len(f.id)+32), f.id...)
	for _, n := range numbers {
		key = strconv.AppendInt(append(key, ' '), int64(n), 10)
	}
	return string(key)
}

// loadMessage reads and parses the message at a place, or finds the result in the cache.
func loadMessage[T any](ctx context.Context, f *File, kind cache.Kind[T], key string, place span, parse func(data []byte) (T, int, error)) (T, error) {
	return kind.Load(ctx, f.env.Cache, key, func() (value T, size int, err error) {
		data, err := f.readMessage(ctx, f.env, f.src, place)
		if err != nil {
			return value, 0, err
		}
		value, size, err = parse(data)
		return value, size, f.src.Damaged(place.start, err)
	})
}

var cachedStripeFooters = cache.NewKind[*stripeFooter]("orc stripe footer")

func (f *File) stripeFooter(ctx context.Context, at int) (*stripeFooter, error) {
	return loadMessage(ctx, f, cachedStripeFooters, f.key(at), f.stripes[at].footer, func(data []byte) (*stripeFooter, int, error) {
		const perColumn = 128
		footer, err := parseStripeFooter(data, f.stripes[at].streams, f.root.end)
		return footer, perColumn * f.root.end, err
	})
}

// parseStripeFooter places the streams, which follow each other in the order in which they are listed.
func parseStripeFooter(data []byte, left span, columns int) (*stripeFooter, error) {
	s := &stripeFooter{columns: make([]storedColumn, columns)}
	var p decode.Proto
	encodings := 0
	for m := range p.Members(data) {
		switch m.ID {
		case 1:
			fields := p.Record(m.Bytes)
			kind, id, size := fields[1].Number, fields[2].Number, fields[3].Number
			if size > uint64(left.end-left.start) || id >= uint64(columns) {
				return nil, errors.New("a stream lies outside its stripe")
			}
			if kind <= streamRowIndex {
				s.columns[id].streams[kind] = span{left.start, left.start + int64(size)}
			}
			left.start += int64(size)
		case 2:
			fields := p.Record(m.Bytes)
			kind := fields[1].Number
			if kind > 3 {
				return nil, fmt.Errorf("unknown encoding %d", kind)
			}
			if encodings < columns {
				c := &s.columns[encodings]
				c.dictionary, c.version2, c.dictionarySize = kind&1 != 0, kind&2 != 0, fields[2].Number
			}
			encodings++
		case 3:
			s.zone = string(m.Bytes)
		}
	}
	if p.Err == nil && encodings != columns {
		return nil, errors.New("a stripe does not match the schema")
	}
	return s, p.Err
}

// indexEntry describes one column in one row group.
type indexEntry struct {
	// place says where each of the column's streams stands at the group's first row.
	place      []uint64
	statistics []byte
}

var cachedRowIndexes = cache.NewKind[[]indexEntry]("orc row index")

// rowIndex returns an entry for each row group of a stripe, or none if the column has no such index.
func (f *File) rowIndex(ctx context.Context, at int, footer *stripeFooter, id int) ([]indexEntry, error) {
	c := &footer.columns[id]
	if f.stride == 0 || !c.has(streamRowIndex) {
		return nil, nil
	}
	return loadMessage(ctx, f, cachedRowIndexes, f.key(at, id), c.streams[streamRowIndex], func(data []byte) ([]indexEntry, int, error) {
		var p decode.Proto
		messages := p.Repeated(data)
		if rows := f.stripes[at].end - f.stripes[at].first; len(messages) != (rows+f.stride-1)/f.stride {
			return nil, 0, p.Err
		}
		entries := make([]indexEntry, len(messages))
		for i, message := range messages {
			for m := range p.Members(message) {
				switch m.ID {
				case 1:
					entries[i].place = p.Numbers(entries[i].place, m)
				case 2:
					entries[i].statistics = m.Bytes
				}
			}
		}
		const perEntry = 160
		return entries, len(data) + perEntry*len(entries), p.Err
	})
}
