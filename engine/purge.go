package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/lakeflight/lakeflight/catalog"
	"github.com/lakeflight/lakeflight/index"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/reader"
)

// grace is how long the values of a file or a table that is gone are kept. The rest of PurgeAfter is for
// noticing, and for writing a segment without them.
func (e *Engine) grace() time.Duration { return e.PurgeAfter / 2 }

func (e *Engine) purgeInterval() time.Duration { return max(e.PurgeAfter/8, 100*time.Millisecond) }

// KeepPurging takes out of the indexes what has left the tables, within PurgeAfter, until ctx ends. It is apart
// from the background sync, which a long build holds up.
func (e *Engine) KeepPurging(ctx context.Context) {
	var reported string
	for {
		wait := e.purgeInterval()
		if err := e.purgeAll(ctx); err == nil {
			reported = ""
		} else if wait = min(wait, upkeepInterval); ctx.Err() == nil && err.Error() != reported {
			reported = err.Error()
			e.Log.Error("cannot purge indexes", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
	}
}

func (e *Engine) purgeAll(ctx context.Context) (err error) {
	defer fault.Recover(&err)
	all, err := index.ListStored(ctx, e.Indexes)
	if len(all) == 0 {
		return err
	}
	tables, listErr := e.catalog.Tables(ctx, e.purgeInterval())
	served := map[string]*catalog.Table{}
	for _, table := range tables {
		served[table.Location] = table
	}
	failures := []error{err, listErr}
	for _, stored := range all {
		if err := e.purge(ctx, stored, served[stored.Table]); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", stored.Table, err))
		}
	}
	return errors.Join(failures...)
}

// purge tends the indexes of one table, which is nil unless the last listing had it.
func (e *Engine) purge(ctx context.Context, stored *index.Stored, table *catalog.Table) error {
	if stored.Table == "" {
		return stored.Sweep(ctx)
	}
	var unread error
	if table != nil {
		_, unread = openLatest(ctx, table)
		switch kind := fault.KindOf(unread); {
		case kind == fault.Unsupported || kind == fault.Corrupt:
			// Any file may have left, unless a server that can read the table is seeing to that.
			if stored.SeenLately("") {
				return nil
			}
			return stored.Empty(ctx)
		case kind != fault.NotFound && !errors.Is(unread, fs.ErrNotExist):
			return errors.Join(e.noteSighting(ctx, table), e.purgeFiles(ctx, table, unread), stored.Sweep(ctx))
		}
	}
	own, wasServed := stored.Sightings[e.Vantage]
	// Beyond its own roots, for which its credentials are, a server judges only what this machine's disk held.
	judges := e.catalog.Covers(stored.Table) || wasServed && filepath.IsAbs(stored.Table)
	if !judges || time.Since(own.Seen) < e.grace() || stored.SeenLately(e.Vantage) || e.catalog.Detached(stored.Table) {
		return nil
	}
	// A table is also not found if its folder is left with metadata of no commit.
	if gone, err := e.catalog.Gone(ctx, e.Stores, stored.Table); err != nil || !gone && fault.KindOf(unread) != fault.NotFound {
		return err
	}
	e.Log.Info("dropping the indexes of a table that is gone", "location", stored.Table)
	return stored.Drop(ctx)
}

// purgeFiles is given the outcome of checking the table just now.
func (e *Engine) purgeFiles(ctx context.Context, table *catalog.Table, unread error) error {
	if unread != nil {
		return unread
	}
	indexes, err := e.folder(table).List(ctx, 0)
	for _, ix := range indexes {
		err = errors.Join(err, ix.Purge(ctx, func(ctx context.Context) (*reader.Reader, error) { return openLatest(ctx, table) }, e.grace()))
	}
	return err
}

func (e *Engine) noteSighting(ctx context.Context, table *catalog.Table) error {
	return e.folder(table).NoteSighting(ctx, e.Vantage, max(e.grace(), 4*e.purgeInterval()))
}
