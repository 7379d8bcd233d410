package catalog

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/lakeflight/lakeflight/internal/access"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/reader"
)

// A table's grant covers the files in its own folder. Any other file that its metadata names, or that a link leads
// to, makes a claim on the grant of the table that it lies in.
//
// Caches and indexes serve all users, so the claims are those of a whole snapshot and are checked before it is
// used. They are found once, by a survey. A link can also appear without a commit, so opening a file reports any.

// Guard makes the tables of a catalog check claims, which is needless where everyone may read them all. It comes before any call.
func (c *Catalog) Guard(stores *storage.Connector) {
	for _, each := range append([]*Catalog{c}, c.remotes...) {
		each.guard = &guard{c, stores}
	}
}

// guard is what surveys need: the catalog of the folders, and a way to look into them.
type guard struct {
	folders *Catalog
	stores  *storage.Connector
}

// claim says that some file lies in another table, or in none.
type claim struct {
	// file is its location as the table spells it.
	file string
	// names holds those of the other table.
	names []string
}

// check is for a claim that may be nil.
func (c *claim) check(ctx context.Context, t *Table) error {
	user := access.UserOf(ctx)
	if c == nil || user.MayReadEverything() || slices.ContainsFunc(c.names, user.MayRead) {
		return nil
	}
	return fault.New(fault.Denied, "user %q may not use table %q, as %s is not among its own files; that needs a read grant for the table "+
		"which the file lies in, or --allow-location", user.Name, t.Name, c.file)
}

// fence is what a table knows of its claims.
type fence struct {
	// verdicts holds the last few. It is replaced, never changed.
	verdicts atomic.Pointer[[]verdict]
	// changes counts the links that no survey had found.
	changes atomic.Int64

	mu sync.Mutex
	// links holds, by path, each link with a claim that was ever found, since the cache may still have what it led to.
	links map[string]link

	// sought holds the folders of other tables for which the roots have been searched anew.
	sought sync.Map
	// kinds holds what reader.KindOfTable said of the folders of an object store.
	kinds sync.Map

	// surveying is held by the one survey that may run, and guards unlinked.
	surveying sync.Mutex
	// unlinked holds hashes of the files of the last survey that are no links, so that the next looks at new ones alone.
	unlinked map[uint64]struct{}
}

// link is a path of the table with a symbolic link in it.
type link struct {
	location, target string
	claim            *claim
	// folders holds those of all the targets that it has had.
	folders []string
	// A link is taken for metadata, which bears on all snapshots, unless some snapshot has named it, or it is
	// retired: gone, with all that was planned through it.
	named, retired bool
}

// verdict is the outcome of a survey.
type verdict struct {
	// snapshot is zero for the table's metadata alone.
	snapshot weak.Pointer[plan.Snapshot]
	changes  int64
	// listing gave the names. It is nil if all files are the table's own.
	listing *listing
	claims  []*claim
}

// Open returns a reader of a snapshot, if the context's user may read all its files.
func (t *Table) Open(ctx context.Context, view plan.View) (*reader.Reader, error) {
	if t.catalog.guard == nil {
		return t.open(ctx, view)
	}
	for retried := false; ; retried = true {
		r, err := t.open(ctx, view)
		// An error too can quote the metadata that a link led to.
		denial := t.Admit(ctx, r)
		if denial == nil && fault.KindOf(err) == fault.Unsupported {
			denial = t.admitFolder(ctx)
		}
		switch {
		case denial == nil:
			return r, err
		case retried || fault.KindOf(denial) != fault.Denied || !t.retireLinks():
			return nil, denial
		}
	}
}

// Admit refuses the context's user a snapshot with files that their grants do not cover. The reader may be nil.
func (t *Table) Admit(ctx context.Context, r *reader.Reader) error {
	if t.catalog.guard == nil || r == nil && t.fence.changes.Load() == 0 {
		return nil
	}
	var snapshot *plan.Snapshot
	if r != nil {
		snapshot = r.Snapshot()
	}
	claims, known := t.knownClaims(snapshot)
	if !known {
		var err error
		if claims, err = t.surveyOnce(ctx, snapshot); err != nil {
			return err
		}
	}
	for _, c := range claims {
		if err := c.check(ctx, t); err != nil {
			return err
		}
	}
	return nil
}

// admitFolder is for a table that was refused before any file was opened. Its folder may be a link into another.
func (t *Table) admitFolder(ctx context.Context) error {
	if t.entry != nil {
		return nil
	}
	s, folder := t.newSurvey(t.store), storage.Canonical(t.store.Location("."))
	if folder == s.home {
		return nil
	}
	claims, err := s.settle(ctx, []place{{file: t.Location, folder: folder}})
	if err != nil {
		return err
	}
	return claims[0].check(ctx, t)
}

func (t *Table) knownClaims(snapshot *plan.Snapshot) ([]*claim, bool) {
	if verdicts := t.fence.verdicts.Load(); verdicts != nil {
		for _, v := range slices.Backward(*verdicts) {
			if v.snapshot.Value() == snapshot && (snapshot != nil || v.snapshot == weak.Pointer[plan.Snapshot]{}) {
				return v.claims, v.changes == t.fence.changes.Load() && (v.listing == nil || v.listing == t.catalog.guard.folders.listing.Load())
			}
		}
	}
	return nil, false
}

func (t *Table) surveyOnce(ctx context.Context, snapshot *plan.Snapshot) ([]*claim, error) {
	f := &t.fence
	f.surveying.Lock()
	defer f.surveying.Unlock()
	if claims, known := t.knownClaims(snapshot); known {
		return claims, nil
	}
	v, err := t.survey(ctx, snapshot)
	if err != nil {
		return nil, err
	}
	var verdicts []verdict
	if before := f.verdicts.Load(); before != nil {
		verdicts = slices.DeleteFunc(slices.Clone(*before), func(old verdict) bool { return old.snapshot == v.snapshot || old.snapshot.Value() == nil })
	}
	f.verdicts.Store(new(append(verdicts, v)))
	return v.claims, nil
}

// retireLinks reports whether a link of the metadata has since been removed or changed. It then drops all that was
// read through it.
func (t *Table) retireLinks() (retired bool) {
	f := &t.fence
	f.mu.Lock()
	defer f.mu.Unlock()
	for name, l := range f.links {
		if !l.named && !l.retired && storage.Canonical(l.location) != l.target {
			l.retired, retired = true, true
			f.links[name] = l
		}
	}
	if retired {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.recent = nil
		t.check.Store(nil)
		f.changes.Add(1)
	}
	return retired
}

// fenced returns the table's folder, as a store that reports links.
func (t *Table) fenced(folder storage.Store, c *Catalog) storage.Store {
	if c.guard == nil || folder == nil || storage.IsRemote(folder) {
		return folder
	}
	return fencedStore{folder, t}
}

type fencedStore struct {
	storage.Store
	table *Table
}

func (s fencedStore) Open(ctx context.Context, name string) (storage.Object, error) {
	object, err := s.Store.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	target, err := storage.Target(object, s.Location(name))
	if target != "" {
		err = s.table.follow(ctx, s.Store, name, target)
	}
	if err != nil {
		return nil, errors.Join(err, object.Close())
	}
	return object, nil
}

// follow notes a link before anything is read through it, and checks its claim.
func (t *Table) follow(ctx context.Context, store storage.Store, name, target string) error {
	f := &t.fence
	f.mu.Lock()
	l, known := f.links[name]
	f.mu.Unlock()
	if known && l.target == target && !l.retired {
		return l.claim.check(ctx, t)
	}
	s := t.newSurvey(store)
	if target == s.unlinked(name) { // the link is one that the operator named
		return nil
	}
	l = link{location: store.Location(name), target: target}
	claims, err := s.settle(ctx, []place{{file: l.location, folder: storage.Parent(target)}})
	if err != nil {
		return err
	}
	if l.claim = claims[0]; l.claim != nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.note(name, l)
		f.changes.Add(1)
	}
	return l.claim.check(ctx, t)
}

// note needs the lock. A path keeps the places that it led to before.
func (f *fence) note(name string, l link) {
	if f.links == nil {
		f.links = map[string]link{}
	}
	if l.folders = f.links[name].folders; !slices.Contains(l.folders, storage.Parent(l.target)) {
		l.folders = append(slices.Clip(l.folders), storage.Parent(l.target))
	}
	f.links[name] = l
}
