package catalog

import (
	"context"
	"errors"
	"io/fs"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/restcatalog"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/reader"
)

// Table is one named table. It is safe for concurrent use.
type Table struct {
	Name, Location string

	catalog *Catalog
	store   storage.Store
	file    string
	root    *Root
	// entry takes the place of the store for a table of a REST catalog.
	entry *restcatalog.Table

	// loading is a lock, held while the metadata is read or a snapshot planned.
	loading chan struct{}
	check   atomic.Pointer[check]

	mu     sync.Mutex
	recent []planned
}

// check is a table's state, which holds every commit that finished before began.
type check struct {
	state plan.State
	began time.Time
}

type planned struct {
	plan.View
	state  plan.State
	reader *reader.Reader
}

// serves reports whether a view is the one that was planned, or that view pinned to its version.
func (p planned) serves(view plan.View) bool {
	pinned := p.View
	pinned.Version, pinned.AsOf = p.reader.Snapshot().Version, time.Time{}
	return view == p.View || view == pinned
}

func (t *Table) lock(ctx context.Context) (unlock func(), err error) {
	select {
	case t.loading <- struct{}{}:
		return func() { <-t.loading }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// State returns the table's metadata, no older than the catalog allows. A failed check is an error,
// never an old answer.
func (t *Table) State(ctx context.Context) (plan.State, error) {
	return t.stateSince(ctx, time.Now().Add(-t.catalog.staleness))
}

// Refresh checks the table's metadata now.
func (t *Table) Refresh(ctx context.Context) error {
	_, err := t.stateSince(ctx, time.Now())
	return err
}

// Doubt takes the outcome of reading a snapshot. If a file was gone, the next call lists the table
// anew, since the format's own metadata need not show the loss.
func (t *Table) Doubt(err error) {
	if fault.IsExpired(err) {
		t.check.Store(nil)
	}
}

func (t *Table) stateSince(ctx context.Context, oldest time.Time) (plan.State, error) {
	if last := t.check.Load(); last != nil && last.began.After(oldest) {
		return last.state, nil
	}
	unlock, err := t.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	var previous plan.State
	if last := t.check.Load(); last != nil {
		if previous = last.state; last.began.After(oldest) {
			return previous, nil
		}
	}
	began := time.Now()
	state, err := t.load(ctx, previous)
	if err != nil {
		return nil, err
	}
	t.check.Store(&check{state, began})
	return state, nil
}

var errGone = errors.New("no longer holds one")

// load detects the format each time, since a folder of Parquet files may be a table being made.
func (t *Table) load(ctx context.Context, previous plan.State) (plan.State, error) {
	if t.entry != nil {
		return reader.LoadIceberg(ctx, t.catalog.env, t.fromCatalog, previous)
	}
	if t.file != "" {
		return reader.DetectFile(t.file)(ctx, t.catalog.env, t.store, previous)
	}
	entries, err := t.store.List(ctx, ".")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	loader, _, err := reader.Detect(ctx, t.store, entries, t.root.options.For(t.Name))
	if err != nil {
		return nil, err
	}
	if loader == nil {
		return nil, fault.New(fault.NotFound, "no table %q: %s %w", t.Name, t.Location, errGone)
	}
	return loader(ctx, t.catalog.env, t.store, previous)
}

// Open returns a reader of a snapshot.
func (t *Table) Open(ctx context.Context, view plan.View) (*reader.Reader, error) {
	began := time.Now()
	state, err := t.State(ctx)
	if err != nil {
		return nil, err
	}
	view = t.root.TableOptions.fill(view, t.Name, state.Format())
	r, err := t.plan(ctx, state, view)
	if err == nil || fault.IsCancellation(err) {
		return r, err
	}
	if view.Version != "" && fault.KindOf(err) == fault.Precondition {
		// The format cannot plan this version again, but its files may well still be there.
		if r := t.find(func(p planned) bool { return p.serves(view) }); r != nil {
			return r, nil
		}
	}
	// The version may be newer than the last check, or the files may have changed since.
	if fault.KindOf(err) == fault.Corrupt {
		t.check.Store(nil) // a repair need not show in the format's own metadata
	}
	fresh, checkErr := t.stateSince(ctx, began)
	if checkErr != nil {
		return nil, checkErr
	}
	if fresh == state {
		return nil, err
	}
	return t.plan(ctx, fresh, view)
}

func (t *Table) plan(ctx context.Context, state plan.State, view plan.View) (*reader.Reader, error) {
	if view.Paimon != (plan.PaimonOptions{}) && state.Format() != "paimon" {
		return nil, fault.New(fault.Invalid, "the options branch, deletion-vectors.* and global-index.* apply to Paimon tables, and %q is a %s table",
			t.Name, state.Format())
	}
	matches := func(p planned) bool { return p.state == state && p.serves(view) }
	if r := t.find(matches); r != nil {
		return r, nil
	}
	unlock, err := t.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if r := t.find(matches); r != nil {
		return r, nil
	}
	snapshot, err := state.Plan(ctx, view)
	if err != nil {
		return nil, err
	}
	if err := checkLimits(t.catalog.env, snapshot); err != nil {
		return nil, err
	}
	if err := reader.CheckRival(ctx, t.catalog.env, snapshot); err != nil {
		return nil, err
	}
	return t.keep(state, view, snapshot), nil
}
