package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/lakeflight/lakeflight/catalog"
	"github.com/lakeflight/lakeflight/index"
	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/wire"
	"github.com/lakeflight/lakeflight/reader"
)

// DeclaredIndex is an index that the configuration asks for.
type DeclaredIndex struct {
	// Table is spelled exactly as the server lists it.
	Table string
	// On defaults to the table's key.
	On []string
	// Include names columns that the index stores, or is ["*"].
	Include []string
}

// Check finds the mistakes that show without the table.
func (d DeclaredIndex) Check() error {
	if d.Table == "" {
		return fault.New(fault.Invalid, "a declared index names no table")
	}
	var keyErr error
	if len(d.On) > 0 {
		keyErr = CheckKey(d.On)
	}
	return cmp.Or(checkAllStandsAlone(d.Include), keyErr, checkNames(d.Include))
}

// CheckKey finds the mistakes in a key's columns that show without the table.
func CheckKey(names []string) error {
	if len(names) == 0 || slices.Contains(names, index.AllColumns) {
		return fault.New(fault.Invalid, "a key must name each of its columns")
	}
	return checkNames(names)
}

func checkNames(names []string) error {
	for i, name := range names {
		if name == "" {
			return fault.New(fault.Invalid, "a column's name is empty")
		} else if slices.Contains(names[:i], name) {
			return fault.New(fault.Invalid, "the column %q is named twice", name)
		}
	}
	return nil
}

func (c Config) checkDeclarations() error {
	for table, key := range c.Keys {
		if err := CheckKey(key); err != nil {
			return fmt.Errorf("the key of table %q: %w", table, err)
		}
	}
	for _, d := range c.DeclaredIndexes {
		if err := d.Check(); err != nil {
			return fmt.Errorf("an index of table %q: %w", d.Table, err)
		}
	}
	return nil
}

// DefaultKey returns the columns of a call that names none: the declared ones, or else the table's own key. A
// declared key that does not suit the table comes with an error. Mergers never see it, as they go by the snapshot.
func (e *Engine) DefaultKey(table *catalog.Table, r *reader.Reader) ([]string, error) {
	declared := e.Keys[table.Name]
	if declared == nil {
		return r.Snapshot().Key, nil
	}
	chosen, err := fields(r, "the key in the server's configuration", declared)
	if err != nil {
		return declared, err
	}
	return column.Names(chosen), index.CheckColumns(r.Snapshot(), column.Names(chosen))
}

// declaredColumns resolves the key of a declared index. It never goes by the table's only index, as a call may.
func (e *Engine) declaredColumns(ctx context.Context, table *catalog.Table, r *reader.Reader, d DeclaredIndex) ([]string, error) {
	if len(d.On) == 0 && len(e.Keys[table.Name]) == 0 && len(r.Snapshot().Key) == 0 {
		return nil, fault.New(fault.Invalid, "the table has no key, so name the index's columns with on")
	}
	key, err := e.keyFields(ctx, table, r, d.On)
	return column.Names(key), err
}

// EnsureIndex returns a declared index, and whether it had to be created or changed. It may go by a listing of up to
// maxAge ago. Included columns are only ever added, so that replicas whose configurations differ do not undo each
// other's builds.
func (e *Engine) EnsureIndex(ctx context.Context, table *catalog.Table, r *reader.Reader, d DeclaredIndex, maxAge time.Duration) (ix *index.Index, changed bool, err error) {
	on, err := e.declaredColumns(ctx, table, r, d)
	if err != nil {
		return nil, false, err
	}
	include, err := includedColumns(r, d.Include)
	if err != nil {
		return nil, false, err
	}
	known, _ := e.IndexFolder(table).Known(maxAge)
	if ix = index.Find(known, r.Snapshot(), on); ix != nil && widened(ix, r.Snapshot(), include) == nil {
		return ix, false, nil
	}
	if ix, err = e.IndexFolder(table).Create(ctx, r.Snapshot(), on, include...); err != nil {
		return nil, false, err
	}
	if wider := widened(ix, r.Snapshot(), include); wider != nil {
		err = ix.ChangeIncluded(ctx, r.Snapshot(), wider)
	}
	return ix, true, cmp.Or(err, e.NoteSighting(ctx, table))
}

// widened returns the columns that an index includes along with some more, or nil if it has those already.
func widened(ix *index.Index, snapshot *plan.Snapshot, more []string) []string {
	own := ix.Included(snapshot)
	lacking := slices.DeleteFunc(slices.Clone(more), func(name string) bool { return slices.Contains(own, name) })
	switch {
	case len(lacking) == 0 || slices.Contains(own, index.AllColumns):
		return nil
	case slices.Contains(more, index.AllColumns):
		return more
	}
	return slices.Concat(own, lacking)
}

// checkUndeclared refuses to drop an index that would only be built again.
func (e *Engine) checkUndeclared(ctx context.Context, table *catalog.Table, ix *index.Index) error {
	for _, d := range e.DeclaredIndexes {
		if d.Table != table.Name {
			continue
		}
		r, err := table.OpenAny(ctx, plan.View{})
		if err != nil {
			return nil // nothing is built for a table that cannot be read
		}
		if on, err := e.declaredColumns(ctx, table, r, d); err == nil && index.Find([]*index.Index{ix}, r.Snapshot(), on) != nil {
			return fault.New(fault.Invalid, "the index on %q is declared in the server's configuration; remove it there, restart, and then %s", on, wire.ActionDropIndex)
		}
	}
	return nil
}
