package engine

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lakeflight/lakeflight/catalog"
	"github.com/lakeflight/lakeflight/index"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/wire"
	"github.com/lakeflight/lakeflight/reader"
)

const (
	// syncInterval is how often the background sync looks for new commits.
	syncInterval = time.Second
	// upkeepInterval is how often it looks for new tables, and tidies an index that is not behind.
	upkeepInterval = time.Minute
)

// sync runs one sync of an index, to the given version or the latest.
func (e *Engine) sync(ctx context.Context, table *catalog.Table, ix *index.Index, version string, sync index.Sync) (*reader.Reader, error) {
	sync.Latest = version == ""
	sync.Open = func(ctx context.Context) (*reader.Reader, error) {
		if sync.Latest {
			return openLatest(ctx, table)
		}
		return openAny(ctx, table, version)
	}
	r, err := ix.Sync(ctx, sync)
	if err != nil && !fault.IsCancellation(err) {
		e.Totals.SyncFailures.Add(1)
		e.Log.Error("index sync failed", "table", table.Name, "on", ix.On, "error", err)
	}
	return r, err
}

// openLatest checks the table anew.
func openLatest(ctx context.Context, table *catalog.Table) (*reader.Reader, error) {
	return openAny(catalog.WithStaleness(ctx, 0), table, "")
}

// wakeSync asks the background sync to look now, and reports whether there is one.
func (e *Engine) wakeSync() bool {
	select {
	case e.wake <- struct{}{}:
	default:
	}
	return e.BackgroundSync
}

// schedule is when the background sync next tends one index.
type schedule struct {
	upkeep, retry time.Time
	backoff       time.Duration
}

// KeepInStep syncs all indexes with their tables until ctx ends.
func (e *Engine) KeepInStep(ctx context.Context) {
	ticker := time.NewTicker(syncInterval)
	defer ticker.Stop()
	schedules := map[*index.Index]*schedule{}
	var reported string
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-e.wake:
		}
		if err := e.syncAll(ctx, schedules); err == nil {
			reported = ""
		} else if ctx.Err() == nil {
			if e.Totals.SyncFailures.Add(1); err.Error() != reported {
				reported = err.Error()
				e.Log.Error("cannot look for indexes to sync", "error", err)
			}
		}
	}
}

func (e *Engine) syncAll(ctx context.Context, schedules map[*index.Index]*schedule) (err error) {
	defer fault.Recover(&err)
	tables, unlisted := e.catalog.Tables(ctx, upkeepInterval) // a folder that fails holds up no other
	began := time.Now()
	folders, err := e.Indexes.List(ctx, ".")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	current := map[*index.Index]bool{}
	for _, table := range tables {
		byName := func(e storage.Entry, name string) int { return strings.Compare(e.Name, name) }
		if _, indexed := slices.BinarySearchFunc(folders, index.FolderName(table.Location), byName); !indexed {
			e.folder(table).FoundNone(began)
			continue
		}
		for _, ix := range e.indexes(ctx, table, syncInterval/2) {
			if current[ix] = true; schedules[ix] == nil {
				schedules[ix] = &schedule{upkeep: time.Now().Add(upkeepInterval)}
			}
			e.tend(ctx, table, ix, schedules[ix])
		}
	}
	maps.DeleteFunc(schedules, func(ix *index.Index, _ *schedule) bool { return !current[ix] })
	e.sightings.keepOnly(current)
	return unlisted
}

// tend syncs an index if it is behind or due for upkeep. After a failure it waits ever longer.
func (e *Engine) tend(ctx context.Context, table *catalog.Table, ix *index.Index, s *schedule) {
	if time.Now().Before(s.retry) || ix.Syncing() {
		return
	}
	seen := wire.IndexState{State: wire.Failed}
	if r, err := openAny(ctx, table, ""); err == nil {
		seen = ix.State(r.Snapshot())
	}
	if e.sightings.see(ix, seen); seen.State == wire.Ready && time.Now().Before(s.upkeep) {
		return
	}
	r, err := e.sync(ctx, table, ix, "", index.Sync{KeepGone: e.grace()})
	if err != nil {
		seen.State = wire.Failed
		e.sightings.see(ix, seen)
		s.backoff = min(2*s.backoff+syncInterval, upkeepInterval)
		s.retry = time.Now().Add(s.backoff)
		return
	}
	e.sightings.see(ix, ix.State(r.Snapshot()))
	*s = schedule{upkeep: time.Now().Add(upkeepInterval)}
}
