package delta

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"sync/atomic"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader/internal/file/parquet"
	"github.com/lakeflight/lakeflight/reader/internal/table"
	"github.com/lakeflight/lakeflight/reader/internal/table/hive"
)

// readCheckpoint reads every part of a checkpoint, and every sidecar that they name.
func (t *history) readCheckpoint(ctx context.Context, c checkpoint) (*version, error) {
	pieces, err := t.readCheckpointFiles(ctx, c.files)
	if err != nil {
		return nil, err
	}
	v := &version{number: c.number, checkpoint: &c}
	var sidecars []string
	for _, piece := range pieces {
		v.protocol, v.metadata = cmp.Or(v.protocol, piece.protocol), cmp.Or(v.metadata, piece.metadata)
		for _, uri := range piece.sidecars {
			// A sidecar may be named by its whole location, but always lies in the table's own log.
			sidecars = append(sidecars, path.Join(logFolder, "_sidecars", path.Base(hive.Unescape(uri))))
		}
	}
	if v.protocol == nil || v.metadata == nil {
		return nil, fault.At(t.store.Location(c.files[0]), 0, errors.New("the checkpoint lacks a protocol or a metaData action"))
	}
	more, err := t.readCheckpointFiles(ctx, sidecars)
	if err != nil {
		return nil, err
	}
	pieces = append(pieces, more...)
	lists := make([][]*file, len(pieces))
	err = work.Each(ctx, t.env.Workers, len(pieces), func(_ context.Context, i int) error {
		// A checkpoint's removes are only there for vacuuming.
		lists[i] = slices.DeleteFunc(pieces[i].files, func(f *file) bool { return f.removed })
		slices.SortFunc(lists[i], compareFiles)
		return nil
	})
	v.files = slices.CompactFunc(mergeSorted(lists), func(a, b *file) bool { return compareFiles(a, b) == 0 })
	return v, err
}

// readCheckpointFiles cuts files into pieces if they are fewer than the cores.
func (t *history) readCheckpointFiles(ctx context.Context, names []string) ([]*changes, error) {
	var total atomic.Int64
	count := func(files int) error { return t.env.CheckFiles(int(total.Add(int64(files)))) }
	pieces := make([][]*changes, len(names))
	err := work.Each(ctx, storage.Parallel(t.store, t.env.Workers), len(names), func(ctx context.Context, i int) error {
		if path.Ext(names[i]) == ".json" {
			c, err := t.readJSON(ctx, names[i])
			pieces[i] = []*changes{c}
			return err
		}
		entry, err := table.Stat(ctx, t.store, names[i])
		if errors.Is(err, fs.ErrNotExist) {
			return fault.New(fault.Corrupt, "%s is missing, though it is part of a checkpoint", t.store.Location(names[i]))
		} else if err != nil {
			return err
		}
		source := &statsSource{checkpoint: entry.Range(names[i])}
		return t.withParquet(ctx, source.checkpoint, func(file *parquet.File) error {
			pieces[i] = make([]*changes, max(min(t.env.Workers/len(names), file.Rows()/batchRows), 1))
			return work.Each(ctx, t.env.Workers, len(pieces[i]), func(ctx context.Context, j int) (err error) {
				pieces[i][j], err = readRows(ctx, file, source, work.Share{Index: j, Of: len(pieces[i])}, count)
				return err
			})
		})
	})
	return slices.Concat(pieces...), err
}

// withParquet opens a checkpoint file for use. An unclassified error from use is reported as damage to the file.
func (t *history) withParquet(ctx context.Context, stored storage.Range, use func(*parquet.File) error) error {
	src := storage.NewReader(t.store, stored, storage.Metadata)
	defer src.Close()
	file, err := parquet.Open(ctx, t.env, src)
	if err != nil {
		return err
	}
	return src.Damaged(0, use(file))
}
