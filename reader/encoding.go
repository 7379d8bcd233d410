package reader

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/cache"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/reader/internal/file/avro"
	"github.com/lakeflight/lakeflight/reader/internal/file/decode"
	"github.com/lakeflight/lakeflight/reader/internal/file/orc"
	"github.com/lakeflight/lakeflight/reader/internal/file/parquet"
	"github.com/lakeflight/lakeflight/reader/internal/table/manifest"
)

// decodable is a part in any encoding.
type decodable interface {
	Fields() []arrow.Field
	Rows() int
	Footprint(fields []int) int64
}

var cachedLengths = cache.NewKind[int64]("file length")

// openSource opens the part's bytes. A loose length is tried first, as asking for the real one costs a request.
func (p *openPart) openSource(ctx context.Context) error {
	store, values, stored := p.reader.snapshot.Store, p.reader.env.Cache, p.part.Range
	p.src = storage.NewReader(store, stored, storage.Data)
	p.src.ListedAt(p.reader.planned)
	if !p.part.LooseLength {
		return p.openEncoding(ctx)
	}
	key := p.src.ID()
	if !cachedLengths.Has(values, key) {
		err := p.openEncoding(ctx)
		if kind := fault.KindOf(err); err == nil && p.Rows() == p.part.Records || kind == fault.Precondition || kind == fault.Unavailable {
			return err
		}
	}
	var err error
	stored.Length, err = cachedLengths.Load(ctx, values, key, func() (int64, int, error) {
		size, err := manifest.FileSize(ctx, store, stored.Path)
		if errors.Is(err, fs.ErrNotExist) {
			err = fault.Expired("%s is gone", p.location())
		}
		return size, len(key), err
	})
	if err != nil {
		return err
	}
	p.src.Close()
	p.src = storage.NewReader(store, stored, storage.Data)
	p.src.ListedAt(p.reader.planned)
	// An Avro file that is cut between two blocks shows no other sign of it.
	if err = p.openEncoding(ctx); err == nil && p.Rows() < p.part.Records {
		err = p.src.Damaged(stored.Length, fmt.Errorf("it has %d rows, and its manifest says %d", p.Rows(), p.part.Records))
	}
	return err
}

func (p *openPart) openEncoding(ctx context.Context) error {
	env := p.reader.env
	switch p.part.Encoding {
	case plan.Parquet:
		open := parquet.Open
		if p.part.Nanos {
			open = parquet.OpenWithNanos
		} else if p.part.SparkCalendar {
			open = parquet.OpenAsSpark
		}
		file, err := open(ctx, env, p.src)
		p.decodable, p.newCursor = file, func(fields []int, sparse bool) decode.Cursor { return file.Cursor(fields, sparse) }
		return err
	case plan.ORC:
		file, err := orc.Open(ctx, env, p.src)
		if err != nil {
			return err
		}
		file.Proleptic, file.Instants = p.part.SparkTimes, p.part.SparkTimes
		file.SetZones(p.reader.snapshot.WriterZone, p.part.ShiftedInstants)
		p.decodable, p.newCursor = p.retype(file), func(fields []int, sparse bool) decode.Cursor { return file.Cursor(fields, sparse) }
		return nil
	case plan.AvroFile:
		file, err := avro.OpenFile(ctx, env, p.src)
		if err != nil {
			return err
		}
		p.decodable, p.newCursor = p.retype(file), func(fields []int, sparse bool) decode.Cursor { return file.Cursor(fields, sparse) }
		return nil
	}
	return p.openLogBlock(ctx)
}

func (p *openPart) openLogBlock(ctx context.Context) error {
	env := p.reader.env
	schema, err := avro.Load(ctx, env.Cache, p.part.Schema)
	block := &avro.Block{Env: env, Source: p.src, Schema: schema, Records: p.part.Records, Landmarks: p.landmarks}
	if p.part.Encoding == plan.HFile {
		cells := &avro.HFileBlock{Block: *block}
		p.decodable, p.newCursor = cells, func(fields []int, sparse bool) decode.Cursor { return cells.Cursor(fields, sparse) }
	} else {
		p.decodable, p.newCursor = block, func(fields []int, sparse bool) decode.Cursor { return block.Cursor(fields, sparse) }
	}
	return p.src.Damaged(0, err)
}
