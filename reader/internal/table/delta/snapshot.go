package delta

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/reader/internal/file/parquet"
	"github.com/lakeflight/lakeflight/reader/internal/resolve/deletion"
	"github.com/lakeflight/lakeflight/reader/internal/table"
)

// snapshot makes a split of each of a version's files.
func (t *history) snapshot(v *version, zone plan.Zone) (*plan.Snapshot, error) {
	if err := v.checkSupport(); err != nil {
		return nil, err
	}
	if err := t.env.CheckFiles(len(v.files)); err != nil {
		return nil, err
	}
	s, err := parseSchema(v.metadata, v.protocol.mapsColumns())
	if fault.KindOf(err) == fault.Internal && err != nil {
		err = fault.New(fault.Corrupt, "%s is damaged at version %d: %w", t.store.Location(logFolder), v.number, err)
	}
	if err != nil {
		return nil, err
	}
	store := table.SnapshotStore{Store: t.store, NeededBy: func(ctx context.Context) string {
		if log, err := list(ctx, t.store); err != nil || log.latest() != v.number {
			return "" // VACUUM spares only the files of the latest version
		}
		return "the latest version"
	}}
	snapshot := &plan.Snapshot{
		Store: store, Version: strconv.FormatInt(v.number, 10), Fields: arrowFields(s.columns), Unreadable: s.unreadable, ColumnIDs: map[string]string{},
		Splits: make([]plan.Split, 0, len(v.files)), Parts: make([]plan.Part, 0, len(v.files)),
		Native: &nativeIndex{history: t, schema: s, files: v.files},
	}
	for _, f := range s.columns {
		snapshot.ColumnIDs[f.Name] = f.physical
	}
	writerZone := sync.OnceValues(func() (*time.Location, error) { return zone.Location("a timestamp partition value") })
	constants := map[string]map[string]*column.Vector{}
	for i, f := range v.files {
		if i > 0 && f.path == v.files[i-1].path {
			return nil, fault.New(fault.Corrupt, "%s is damaged: version %d has %s twice, with different deletion vectors",
				store.Location(logFolder), v.number, f.path)
		}
		part := plan.Part{Range: storage.Range{Length: f.size, Generation: storage.Generation(v.metadata.ID, f.modified)}, Layout: s.layout, File: parquet.AsSpark}
		var deleted *deletion.Vector
		if part.Path, err = locate(t.store, f.path, f.absolute); err == nil && f.vector != nil {
			deleted, err = f.vector.deletions(store, snapshot)
		}
		if err != nil {
			return nil, err
		}
		values, known := constants[f.partition.key]
		if !known {
			if values, err = f.partition.constants(s.partitionedBy, writerZone); err != nil {
				return nil, fmt.Errorf("%s: %w", store.Location(part.Path), err)
			}
			constants[f.partition.key] = values
		}
		deletion.AddSplit(snapshot, part, values, deleted)
	}
	return snapshot, nil
}

// locate takes a decoded path, which may look absolute although its URI did not.
func locate(store storage.Store, name string, absolute bool) (string, error) {
	if !absolute && storage.IsAbsolute(name) {
		name = "./" + name
	}
	return storage.Locate(store, name)
}
