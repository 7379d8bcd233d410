package iceberg

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/lakeflight/lakeflight/internal/cache"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/reader/internal/file/avro"
	"github.com/lakeflight/lakeflight/reader/internal/file/orc"
	"github.com/lakeflight/lakeflight/reader/internal/file/parquet"
	"github.com/lakeflight/lakeflight/reader/internal/table"
)

// The values of a manifest's file_format.
const (
	formatParquet = "PARQUET"
	formatORC     = "ORC"
	formatAvro    = "AVRO"
	formatPuffin  = "PUFFIN"
)

func openers(zone plan.Zone) map[string]plan.Opener {
	return map[string]plan.Opener{
		formatParquet: looseLength{parquet.AsStored},
		formatORC:     looseLength{orc.Opener{Zone: zone}},
		formatAvro:    looseLength{avro.Opener{}},
	}
}

// looseLength opens a file whose real size may not be the one in its manifest.
type looseLength struct{ plan.Opener }

var cachedLengths = cache.NewKind[int64]("file length")

// Open tries the manifest's length first, as asking for the real one costs a request.
func (o looseLength) Open(ctx context.Context, in *plan.Input) (file plan.File, err error) {
	store, stored, key := in.Snapshot.Store, in.Part.Range, in.Source.ID()
	if !cachedLengths.Has(in.Env.Cache, key) {
		file, err = o.Opener.Open(ctx, in)
		if kind := fault.KindOf(err); err == nil && file.Rows() == in.Part.Records || kind == fault.Precondition || kind == fault.Unavailable {
			return file, err
		}
	}
	stored.Length, err = cachedLengths.Load(ctx, in.Env.Cache, key, func() (int64, int, error) {
		entry, err := table.Stat(storage.WithWatch(ctx, nil), store, stored.Path)
		if errors.Is(err, fs.ErrNotExist) {
			err = fault.Expired("%s is gone", store.Location(stored.Path))
		}
		return entry.Size, len(key), err
	})
	if err != nil {
		return nil, err
	}
	in.OpenSource(stored)
	// An Avro file that is cut between two blocks shows no other sign of it.
	if file, err = o.Opener.Open(ctx, in); err == nil && file.Rows() < in.Part.Records {
		err = in.Source.Damaged(stored.Length, fmt.Errorf("it has %d rows, and its manifest says %d", file.Rows(), in.Part.Records))
	}
	return file, err
}
