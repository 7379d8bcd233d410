package catalog

import (
	"context"
	"errors"
	"io/fs"
	"sync/atomic"
	"time"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/reader"
)

// A table is kept fresh in two steps. A load reads its metadata, and notes in a storage.Watch the few things
// that any commit must change. A check then looks at those alone, and loads again only if one has changed.

// load is what one reading of a table's metadata found.
type load struct {
	state plan.State
	began time.Time
	// loader read the state. It stays the table's for as long as format is unchanged.
	loader plan.Loader
	format *storage.Watch
	// metadata is empty if only another load can show that nothing was committed, as with a REST catalog.
	metadata *storage.Watch
	// outdated spares the calls that wait for the next load from finding the same change.
	outdated atomic.Bool
}

// check says that a load holds every commit that finished before began.
type check struct {
	*load
	began time.Time
}

type oldestKey struct{}

// WithStaleness returns a context whose calls may go by a check that began up to staleness before now, in the
// place of the catalog's own bound.
func WithStaleness(ctx context.Context, staleness time.Duration) context.Context {
	return context.WithValue(ctx, oldestKey{}, time.Now().Add(-staleness))
}

// oldest returns the time after which a check must have begun to serve a call that begins now.
func (t *Table) oldest(ctx context.Context, now time.Time) time.Time {
	if oldest, ok := ctx.Value(oldestKey{}).(time.Time); ok {
		return oldest
	}
	return now.Add(-t.catalog.staleness)
}

// State returns the table's metadata, no older than the call allows. A failed check is an error,
// never an old answer.
func (t *Table) State(ctx context.Context) (plan.State, error) {
	return t.checkedSince(ctx, t.oldest(ctx, time.Now()))
}

// checkedSince returns the state that a check which began after oldest found. Calls that wait share the next one.
func (t *Table) checkedSince(ctx context.Context, oldest time.Time) (plan.State, error) {
	for {
		last, err := t.lookForChanges(ctx, oldest)
		if err == nil && (last == nil || !last.began.After(oldest)) {
			seen := last
			last, err = t.reload(ctx, func(latest *load) bool { return seen == nil || latest != seen.load })
		}
		if err != nil {
			return nil, err
		}
		// If another call loaded first, that load may have begun too early, and is checked in its turn.
		if last.began.After(oldest) {
			return last.state, nil
		}
	}
}

// lookForChanges returns the latest check, which began before oldest only if the table has to be loaded.
func (t *Table) lookForChanges(ctx context.Context, oldest time.Time) (*check, error) {
	decided := func(c *check) bool {
		return c == nil || c.began.After(oldest) || c.outdated.Load() || c.metadata.Empty()
	}
	if last := t.check.Load(); decided(last) {
		return last, nil
	}
	if err := t.checking.lock(ctx); err != nil {
		return nil, err
	}
	defer t.checking.unlock()
	last := t.check.Load()
	if decided(last) {
		return last, nil
	}
	now := &check{last.load, time.Now()}
	unchanged, err := storage.Unchanged(ctx, last.metadata, last.format)
	if err != nil {
		return nil, err
	}
	if !unchanged {
		last.outdated.Store(true)
		return last, nil
	}
	t.check.CompareAndSwap(last, now) // unless it was doubted or loaded meanwhile
	return now, nil
}

// loadedSince is checkedSince for what a check does not look at, such as which old versions remain.
func (t *Table) loadedSince(ctx context.Context, oldest time.Time) (plan.State, error) {
	c, err := t.reload(ctx, func(latest *load) bool { return latest.began.After(oldest) })
	if err != nil {
		return nil, err
	}
	return c.state, nil
}

// reload loads the table, unless the latest load suffices once it is this call's turn. It returns the latest check.
func (t *Table) reload(ctx context.Context, suffices func(*load) bool) (*check, error) {
	if err := t.loading.lock(ctx); err != nil {
		return nil, err
	}
	defer t.loading.unlock()
	last := t.check.Load()
	if last != nil && suffices(last.load) {
		return last, nil
	}
	previous := new(load)
	if last != nil {
		previous = last.load
	}
	l, err := t.load(ctx, previous)
	if err != nil {
		return nil, err
	}
	loaded := &check{l, l.began}
	t.check.Store(loaded)
	return loaded, nil
}

var errGone = errors.New("no longer holds one")

// load detects the format again only if that may have changed, since it takes a listing of the table's folder.
func (t *Table) load(ctx context.Context, previous *load) (l *load, err error) {
	l = &load{began: time.Now(), format: new(storage.Watch)}
	read := func() error {
		l.metadata = new(storage.Watch)
		l.state, err = l.loader(storage.WithWatch(ctx, l.metadata), t.catalog.env, t.store, previous.state)
		return err
	}
	switch {
	case t.entry != nil:
		l.metadata = new(storage.Watch)
		l.state, err = reader.LoadDocument(ctx, t.catalog.env, "iceberg", t.fromCatalog, previous.state)
		return l, err
	case t.file != "":
		l.loader = reader.DetectFile(t.file, t.root.options.For(t.Name))
		return l, read()
	case previous.state != nil && reader.HasMetadata(previous.state):
		same, err := t.sameFormat(ctx, previous)
		if err != nil {
			return nil, err
		}
		if l.loader, l.format = previous.loader, previous.format; same {
			// The table may be gone, or another may have taken its folder. Detecting says which.
			if err := read(); err == nil || fault.KindOf(err) == fault.Unavailable && !errors.Is(err, fs.ErrNotExist) {
				return l, err
			}
		}
	}
	l.format = new(storage.Watch)
	if l.loader, err = t.detect(storage.WithWatch(ctx, l.format)); err != nil {
		return nil, err
	}
	return l, read()
}

func (t *Table) sameFormat(ctx context.Context, previous *load) (bool, error) {
	if err := t.checking.lock(ctx); err != nil {
		return false, err
	}
	defer t.checking.unlock()
	return storage.Unchanged(ctx, previous.format)
}

func (t *Table) detect(ctx context.Context) (plan.Loader, error) {
	entries, err := t.store.List(ctx, ".")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	loader, _, err := reader.Detect(ctx, t.store, entries, t.root.options.For(t.Name))
	if err == nil && loader == nil {
		err = fault.New(fault.NotFound, "no table %q: %s %w", t.Name, t.Location, errGone)
	}
	return loader, err
}

// turn is a lock for which a cancelled call stops waiting.
type turn chan struct{}

func (t turn) lock(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	default: // a free lock spares the cost of a select on two channels
	}
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t turn) unlock() { <-t }
