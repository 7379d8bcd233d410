package orc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader/internal/file/decode"
)

const magic = "ORC"

// footer is what we keep of a file's postscript and footer.
type footer struct {
	compression
	root    *node
	fields  []arrow.Field
	stripes []stripe
	rows    int
	// stride is the number of rows in a row group, or 0 if the file has no row index.
	stride int
	// statistics holds each column's encoded statistics, and stripeStatistics is where the stripes' lie.
	statistics       [][]byte
	stripeStatistics span
	metadata         map[string][]byte
	// writer says which library wrote the file, and writerVersion which of its bugs were fixed by then.
	writer, writerVersion uint64
	prolepticFile         bool
}

type stripe struct {
	first, end int // rows
	streams    span
	footer     span
}

var errNoPostscript = errors.New("no ORC postscript")

// readFooter also returns the footer's size in memory.
func readFooter(ctx context.Context, env *work.Env, src *storage.Reader) (*footer, int, error) {
	src.ExpectTail(ctx)
	tail := make([]byte, min(max(src.Length, 0), 1+math.MaxUint8))
	if err := src.ReadAt(ctx, tail, src.Length-int64(len(tail))); err != nil {
		return nil, 0, err
	}
	if len(tail) == 0 || int(tail[len(tail)-1]) >= len(tail) {
		return nil, 0, src.Damaged(0, errNoPostscript)
	}
	postscript := tail[len(tail)-1-int(tail[len(tail)-1]) : len(tail)-1]
	end := src.Length - 1 - int64(len(postscript))
	f := new(footer)
	place, err := f.parsePostscript(postscript, end)
	if err != nil {
		return nil, 0, src.Damaged(end, err)
	}
	data, err := f.readMessage(ctx, env, src, place)
	if err != nil {
		return nil, 0, err
	}
	if err := f.parse(data); err != nil {
		return nil, 0, src.Damaged(place.start, err)
	}
	const perColumn, perStripe = 400, 48
	return f, len(data) + perColumn*f.root.end + perStripe*len(f.stripes), nil
}

// parsePostscript returns the place of the footer, which stops at end.
func (f *footer) parsePostscript(data []byte, end int64) (span, error) {
	var p decode.Proto
	fields := p.Record(data)
	footerSize, codec, blockSize, statisticsSize := fields[1].Number, fields[2].Number, fields[3].Number, fields[5].Number
	if fields[3].ID == 0 {
		blockSize = 256 << 10
	}
	const maxBlockSize = 1 << 23 // what a chunk's header can count
	switch version := p.Numbers(nil, fields[4]); {
	case p.Err != nil || !bytes.HasSuffix(data, []byte(magic)):
		return span{}, errNoPostscript
	case footerSize > uint64(end) || statisticsSize > uint64(end)-footerSize:
		return span{}, errors.New("the footer lies outside the file")
	case fields[4].Packed() && len(version) == 2 && (version[0] > 0 || version[1] > 12):
		return span{}, fault.New(fault.Unsupported, "ORC version %d.%d is not supported", version[0], version[1])
	case codec >= uint64(len(codecs)):
		return span{}, fault.New(fault.Unsupported, "ORC codec %d is not supported", codec)
	case codec > 0 && (blockSize == 0 || blockSize > maxBlockSize):
		return span{}, fmt.Errorf("impossible block size %d", blockSize)
	case codec > 0:
		f.compression = compression{codecs[codec], int(blockSize)}
	}
	start := end - int64(footerSize)
	f.writerVersion, f.stripeStatistics = fields[6].Number, span{start - int64(statisticsSize), start}
	return span{start, end}, nil
}

// readMessage returns the inflated bytes of a footer, an index or statistics.
func (c compression) readMessage(ctx context.Context, env *work.Env, src *storage.Reader, place span) ([]byte, error) {
	// A few bytes of a message can decode to a struct many times their size.
	const growth = 8
	s := (&source{compression: c, ctx: ctx, src: src, readAhead: scanReadAhead}).stream(place)
	defer s.close()
	var data []byte
	for s.fill(1) {
		if err := env.CheckBlock("decoded metadata", growth*int64(len(data)+len(s.unread))); err != nil {
			return nil, src.Damaged(place.start, err)
		}
		data, s.unread = append(data, s.unread...), nil
	}
	return data, s.err
}

// parse decodes the footer, and keeps parts of data.
func (f *footer) parse(data []byte) (err error) {
	const prolepticCalendar = 2
	var p decode.Proto
	var types [][]byte
	var declaredRows uint64
	f.metadata = map[string][]byte{}
	for m := range p.Members(data) {
		switch m.ID {
		case 3:
			if err := f.addStripe(p.Record(m.Bytes)); err != nil {
				return err
			}
		case 4:
			types = append(types, m.Bytes)
		case 5:
			pair := p.Record(m.Bytes)
			f.metadata[string(pair[1].Bytes)] = pair[2].Bytes
		case 6:
			declaredRows = m.Number
		case 7:
			f.statistics = append(f.statistics, m.Bytes)
		case 8:
			f.stride = int(min(m.Number, math.MaxInt32))
		case 9:
			f.writer = m.Number
		case 10:
			return fault.New(fault.Unsupported, "ORC encryption is not supported")
		case 11:
			f.prolepticFile = m.Number == prolepticCalendar
		}
	}
	if p.Err != nil {
		return p.Err
	}
	if declaredRows != uint64(f.rows) {
		return fmt.Errorf("the footer counts %d rows, and the stripes %d", declaredRows, f.rows)
	}
	if f.root, err = parseSchema(types); err != nil {
		return err
	}
	f.fields = f.root.field.Type.(*arrow.StructType).Fields()
	return nil
}

func (f *footer) addStripe(fields [12]decode.ProtoField) error {
	// The offset, and the sizes of the index, the data and the stripe's footer.
	var ends [4]int64
	var at int64
	for i := range ends {
		if fields[1+i].Number > uint64(f.stripeStatistics.start-at) {
			return errors.New("a stripe lies outside the file")
		}
		at += int64(fields[1+i].Number)
		ends[i] = at
	}
	if fields[5].Number > uint64(math.MaxInt32-f.rows) {
		return fault.New(fault.Unsupported, "files of more than %d rows are not supported", math.MaxInt32)
	}
	s := stripe{first: f.rows, end: f.rows + int(fields[5].Number), streams: span{ends[0], ends[2]}, footer: span{ends[2], ends[3]}}
	f.stripes, f.rows = append(f.stripes, s), s.end
	return nil
}
