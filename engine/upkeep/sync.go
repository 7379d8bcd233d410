package upkeep

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/lakeflight/lakeflight/catalog"
	"github.com/lakeflight/lakeflight/index"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/wire"
)

const (
	// syncInterval is how often the background sync looks for new commits.
	syncInterval = time.Second
	// upkeepInterval is how often it looks for new tables, and tidies an index that is not behind.
	upkeepInterval = time.Minute
)

// schedule is when the background sync next tends one index.
type schedule struct {
	// While syncing is set, the rest belongs to the goroutine that syncs.
	syncing       atomic.Bool
	upkeep, retry time.Time
	backoff       time.Duration
}

// keepInStep syncs all indexes with their tables until ctx ends.
func (u *Upkeep) keepInStep(ctx context.Context) {
	ticker := time.NewTicker(syncInterval)
	defer ticker.Stop()
	schedules := map[*index.Index]*schedule{}
	var reported string
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-u.wake:
		}
		if err := u.syncAll(ctx, schedules); err == nil {
			reported = ""
		} else if ctx.Err() == nil {
			if u.Totals.SyncFailures.Add(1); err.Error() != reported {
				reported = err.Error()
				u.Log.Error("cannot look for indexes to sync", "error", err)
			}
		}
	}
}

func (u *Upkeep) syncAll(ctx context.Context, schedules map[*index.Index]*schedule) (err error) {
	defer fault.Recover(&err)
	tables, unlisted := u.Catalog.Tables(ctx, upkeepInterval) // a folder that fails holds up no other
	began := time.Now()
	folders, err := u.IndexStore.List(ctx, ".")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	current := map[*index.Index]bool{}
	for _, table := range tables {
		byName := func(e storage.Entry, name string) int { return strings.Compare(e.Name, name) }
		if _, indexed := slices.BinarySearchFunc(folders, index.FolderName(table.Location), byName); !indexed {
			u.IndexFolder(table).FoundNone(began)
			continue
		}
		for _, ix := range u.Indexes(ctx, table, syncInterval/2) {
			if current[ix] = true; schedules[ix] == nil {
				schedules[ix] = &schedule{upkeep: time.Now().Add(upkeepInterval)}
			}
			u.tend(ctx, table, ix, schedules[ix])
		}
	}
	maps.DeleteFunc(schedules, func(ix *index.Index, _ *schedule) bool { return !current[ix] })
	u.observations.keepOnly(current)
	return unlisted
}

// tend starts a sync if an index is behind or due for upkeep. It does not wait for the end, so a large build holds
// up no other index.
func (u *Upkeep) tend(ctx context.Context, table *catalog.Table, ix *index.Index, s *schedule) {
	if s.syncing.Load() || time.Now().Before(s.retry) || ix.Syncing() {
		return
	}
	seen := wire.IndexState{State: wire.Failed}
	if r, err := table.OpenAny(ctx, plan.View{}); err == nil {
		seen = ix.State(r.Snapshot())
	}
	if u.observations.see(ix, seen); seen.State == wire.Ready && time.Now().Before(s.upkeep) {
		return
	}
	select {
	case u.syncs <- struct{}{}:
	case <-ctx.Done():
		return
	}
	s.syncing.Store(true)
	u.running.Go(func() {
		defer func() { <-u.syncs }()
		defer s.syncing.Store(false)
		if u.syncOne(ctx, table, ix) == nil {
			s.upkeep, s.backoff = time.Now().Add(upkeepInterval), 0
			return
		}
		seen.State = wire.Failed
		u.observations.see(ix, seen)
		s.backoff = min(2*s.backoff+syncInterval, upkeepInterval)
		s.retry = time.Now().Add(s.backoff)
	})
}

func (u *Upkeep) syncOne(ctx context.Context, table *catalog.Table, ix *index.Index) (err error) {
	defer fault.Recover(&err)
	r, err := u.Sync(ctx, table, ix, "", index.Sync{KeepGone: u.grace()})
	if err == nil {
		u.observations.see(ix, ix.State(r.Snapshot()))
	}
	return err
}
