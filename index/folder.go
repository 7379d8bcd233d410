// Package index maps key values to the rows that store them.
//
// An entry says that a value is at a position of a file. Files do not change, so an entry can be
// missing but never stale, and a lookup that searches directly whatever the entries do not cover is
// exact with any index. There is no lock: any number of processes may build in one folder.
//
// It serves the server. Its signatures hold internal types, so other programs use client or server.
package index

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lakeflight/lakeflight/index/segment"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
)

const definitionFile = "definition.json"

type definition struct {
	Version int      `json:"version"`
	Table   string   `json:"table"`
	On      []string `json:"on"`
	// Kind names one of kinds.
	Kind string `json:"kind,omitempty"`
	// IDs goes with On where the table's columns have ids other than their names.
	IDs []string `json:"ids,omitempty"`
	// Generation starts the names of the index's segments, so that those of a dropped index, which
	// a late sync may still add, belong to nothing.
	Generation string `json:"generation"`
	inclusion
}

// readable reports whether this release knows the definition's version.
func (d definition) readable() bool { return d.Version >= 1 && d.Version <= segment.FormatVersion }

// Folder is the indexes of one table. It is safe for concurrent use.
type Folder struct {
	directory
	env   *work.Env
	log   *slog.Logger
	table string

	mu      sync.Mutex
	indexes []*Index
	listed  time.Time
	// known is the last listing that succeeded, which can be read while another is under way.
	known atomic.Pointer[listing]
}

type listing struct {
	indexes []*Index
	began   time.Time
}

// FolderName returns the name, within the index directory, of the folder for a table's location.
func FolderName(table string) string { return plan.Digest([]byte(table)) }

// NewFolder returns the indexes, in store, of the table at a location.
func NewFolder(env *work.Env, store storage.Store, table string, log *slog.Logger) *Folder {
	return &Folder{directory: directory{store}, env: env, table: table, log: log}
}

// dir does not depend on the order of the columns, since one index serves them in any.
func (f *Folder) dir(ids []string) string {
	return path.Join(FolderName(f.table), plan.Digest(fmt.Appendf(nil, "%q", slices.Sorted(slices.Values(ids))))[:16])
}

// List returns the indexes, as storage held them at most maxAge ago. After an error it returns those
// that it knew before, and the next call lists again.
func (f *Folder) List(ctx context.Context, maxAge time.Duration) ([]*Index, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Since(f.listed) < maxAge {
		return f.indexes, nil
	}
	began := time.Now()
	entries, err := storage.ListIfExists(ctx, f.store, FolderName(f.table))
	if err != nil {
		return f.indexes, err
	}
	indexes := make([]*Index, len(entries))
	err = work.Each(ctx, storage.Parallel(f.store, 1), len(entries), func(ctx context.Context, i int) (err error) {
		if entries[i].Dir {
			indexes[i], err = f.load(ctx, path.Join(FolderName(f.table), entries[i].Name))
		}
		return err
	})
	if err != nil {
		return f.indexes, err
	}
	f.indexes = slices.DeleteFunc(indexes, func(ix *Index) bool { return ix == nil })
	f.listed = began
	f.known.Store(&listing{f.indexes, began})
	return f.indexes, nil
}

// Known returns the indexes without waiting for storage, if it was listed at most maxAge ago.
func (f *Folder) Known(maxAge time.Duration) ([]*Index, bool) {
	if known := f.known.Load(); known != nil && time.Since(known.began) < maxAge {
		return known.indexes, true
	}
	return nil, false
}

// FoundNone tells Known that a listing, which began at some time, showed no folder for the table.
func (f *Folder) FoundNone(began time.Time) {
	if known := f.known.Load(); known == nil || known.began.Before(began) {
		f.known.CompareAndSwap(known, &listing{began: began})
	}
}

// load returns nil if the folder holds no definition that this release reads.
func (f *Folder) load(ctx context.Context, dir string) (*Index, error) {
	var d definition
	var entries []storage.Entry
	isNew := !slices.ContainsFunc(f.indexes, func(known *Index) bool { return known.dir == dir })
	err := storage.Together(ctx, f.store, func(ctx context.Context) (err error) {
		d, err = f.readDefinition(ctx, dir)
		return err
	}, func(ctx context.Context) (err error) {
		if isNew { // so no sync can be adding to it, and its listing need not wait for a lock
			entries, err = storage.ListIfExists(ctx, f.store, dir)
		}
		return err
	})
	if err != nil || !d.readable() || d.Generation == "" || len(d.On) == 0 || kinds[d.Kind] == nil {
		return nil, err
	}
	ix := &Index{Folder: f, definition: d, included: d.inclusion, kind: kinds[d.Kind], dir: dir, syncing: make(chan struct{}, 1)}
	if isNew {
		return ix, ix.adopt(ctx, entries)
	}
	if at := slices.IndexFunc(f.indexes, func(known *Index) bool { return known.Generation == d.Generation }); at >= 0 {
		ix = f.indexes[at]
		ix.setIncluded(d.inclusion)
	}
	return ix, ix.reload(ctx)
}

// Create returns the index on these columns of a snapshot, which is empty if it is new. A new one stores
// the included columns.
func (f *Folder) Create(ctx context.Context, snapshot *plan.Snapshot, on []string, include ...string) (*Index, error) {
	indexes, err := f.List(ctx, 0)
	if ix := Find(indexes, snapshot, on); ix != nil || err != nil {
		return ix, err
	}
	ids, began := columnIDs(snapshot, on), time.Now()
	if err := f.define(ctx, on, ids, inclusionOf(snapshot, include)); err != nil {
		return nil, err
	}
	indexes, err = f.List(ctx, 0)
	ix := Find(indexes, snapshot, on)
	if ix != nil {
		ix.noteCreated(began)
	} else if err == nil {
		err = fault.New(fault.NotFound, "the index on %q was dropped as it was created, or %s is damaged", on, f.store.Location(f.dir(ids)))
	}
	return ix, err
}

func (f *Folder) define(ctx context.Context, on, ids []string, included inclusion) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch existing, err := f.readDefinition(ctx, f.dir(ids)); {
	case err != nil || existing.readable():
		return err
	case existing.Version > segment.FormatVersion:
		return fault.New(fault.Unsupported, "the index on %q has format version %d, from a later release", on, existing.Version)
	}
	d := definition{Version: segment.FormatVersion, Table: f.table, On: on, Generation: rand.Text()[:12], inclusion: included}
	if !slices.Equal(ids, on) {
		d.IDs = ids
	}
	return f.writeJSON(ctx, path.Join(f.dir(ids), definitionFile), d)
}

// Drop deletes the index, its definition first.
func (ix *Index) Drop(ctx context.Context) error {
	if err := ix.store.Remove(ctx, path.Join(ix.dir, definitionFile)); err != nil {
		return err
	}
	if _, err := ix.List(ctx, 0); err != nil {
		return err
	}
	return ix.sweep(ctx, ix.dir)
}
