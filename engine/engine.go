// Package engine joins the catalog, the reader and the indexes into lookups, reads and index actions.
package engine

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/lakeflight/lakeflight/catalog"
	"github.com/lakeflight/lakeflight/index"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/wire"
	"github.com/lakeflight/lakeflight/internal/work"
)

// indexListingAge is how soon a call notices the index work of another process. No answer depends on it.
const indexListingAge = time.Second

// Config is the settings of an Engine.
type Config struct {
	Env              *work.Env
	Roots            []catalog.Root
	Indexes          storage.Store
	MaxStaleness     time.Duration
	DefaultQueryType string
	// BackgroundSync says that the caller runs KeepInStep, KeepProving and KeepResolving.
	BackgroundSync bool
	// PurgeAfter is the longest that indexes keep values that have left their tables, if the caller runs KeepPurging.
	PurgeAfter time.Duration
	// Stores opens the locations of tables that are no longer listed.
	Stores *storage.Connector
	// Guarded says that some user may not read every table.
	Guarded bool
	// Vantage is the same for the engines to which a location means the same.
	Vantage string
	Log     *slog.Logger
}

// Engine answers requests. It is safe for concurrent use.
type Engine struct {
	Config
	Totals Totals

	catalog   *catalog.Catalog
	sightings sightings
	// wake asks the background sync to look now.
	wake chan struct{}
	// proofs holds the next task for KeepProving.
	proofs chan proofTask
	// resolving holds the next task for KeepResolving.
	resolving chan resolvingTask
	// listingMany is a lock, held by the one call that may list many hits.
	listingMany chan struct{}

	mu      sync.Mutex
	folders map[string]*index.Folder
}

// New returns an engine, which reads nothing until it is asked.
func New(config Config) *Engine {
	tables := catalog.New(config.Env, config.Roots, config.MaxStaleness)
	if config.Guarded {
		tables.Guard(config.Stores)
	}
	return &Engine{
		Config: config, catalog: tables,
		listingMany: make(chan struct{}, 1), resolving: make(chan resolvingTask, 1),
		wake: make(chan struct{}, 1), proofs: make(chan proofTask, 1), folders: map[string]*index.Folder{},
	}
}

// TableNames lists the tables that the context's user may read.
func (e *Engine) TableNames(ctx context.Context) (names []string, err error) {
	tables, err := e.catalog.Tables(ctx, 0)
	for i, table := range tables {
		if i == 0 || table.Name != tables[i-1].Name {
			names = append(names, table.Name)
		}
	}
	return names, err
}

func (e *Engine) folder(table *catalog.Table) *index.Folder {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.folders[table.Location] == nil {
		e.folders[table.Location] = index.NewFolder(e.Env, e.Indexes, table.Location, e.Log)
	}
	return e.folders[table.Location]
}

// indexes returns the indexes that a read or a lookup may use. Trouble with them fails neither.
func (e *Engine) indexes(ctx context.Context, table *catalog.Table, maxAge time.Duration) []*index.Index {
	indexes, err := e.knownIndexes(ctx, table, maxAge)
	if err != nil && ctx.Err() == nil {
		e.Log.Warn("cannot list indexes", "table", table.Name, "error", err)
	}
	return indexes
}

// knownIndexes returns, with an error, those that were listed before.
func (e *Engine) knownIndexes(ctx context.Context, table *catalog.Table, maxAge time.Duration) ([]*index.Index, error) {
	// The background sync lists an object store, unless a long build keeps it from that.
	if maxAge >= indexListingAge && e.BackgroundSync && storage.IsRemote(e.Indexes) {
		if indexes, ok := e.folder(table).Known(upkeepInterval); ok {
			return indexes, nil
		}
	}
	return e.folder(table).List(ctx, maxAge)
}

// takeStats returns what the call has read since it last asked.
func (e *Engine) takeStats(ctx context.Context, version string, rows int64, access wire.Access) *wire.Stats {
	bytes, files := storage.MeterOf(ctx).Take()
	return e.Totals.count(ctx, &wire.Stats{
		Version: version, Rows: rows, Access: access, DataFilesRead: int64(files),
		BytesRead: bytes[storage.Data], IndexBytesRead: bytes[storage.Index], MetadataBytesRead: bytes[storage.Metadata],
	})
}
