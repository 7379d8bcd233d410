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

// A grant for a table covers the files in the table's own folder. Its metadata can name files elsewhere, and a
// symbolic link can lead elsewhere. Each such file is a claim: the user also needs a grant for the table that the
// file lies in. If the manifest of sales names /lake/hr/0.parquet, then reading sales needs a grant for hr too.
//
// Caches and indexes serve all users, so it is not enough to check files as they are opened. A survey goes through
// all files of a snapshot once to find its claims, and each call checks those before it uses the snapshot. A link
// can also appear without a commit, so opening a local file checks for one as well.

// claim says that some file lies in another table, or in none.
type claim struct {
	// file is its location as the table spells it.
	file string
	// names holds those of the other table.
	names []string
}

// check refuses a user without a grant for the other table. A nil claim needs none.
func (c *claim) check(ctx context.Context, t *Table) error {
	user := access.UserOf(ctx)
	if c == nil || user.MayReadEverything() || slices.ContainsFunc(c.names, user.MayRead) {
		return nil
	}
	return fault.New(fault.Denied, "user %q may not use table %q, as %s is not among its own files; that needs a read grant for the table "+
		"which the file lies in, or --allow-location", user.Name, t.Name, c.file)
}

// claimCache is what a table has found out about its claims.
type claimCache struct {
	// results holds those of the surveys of snapshots that are still in memory. It is replaced, never changed.
	results atomic.Pointer[[]surveyResult]
	// linkChanges counts the links that were found, changed or retired. A result with another count is outdated.
	linkChanges atomic.Int64

	mu sync.Mutex
	// links holds, by path, each link with a claim that was ever found, since the cache may still have what it led to.
	links map[string]link

	// relisted holds the folders that have caused a new listing, so that each does so only once.
	relisted sync.Map
	// kinds holds what reader.KindOfTable said of the folders of an object store.
	kinds sync.Map

	// surveying is held by the one survey that may run, and guards unlinked.
	surveying sync.Mutex
	// unlinked holds hashes of the files that the last survey found to be no links, so that the next skips them.
	unlinked map[uint64]struct{}
}

// link is a path of the table with a symbolic link in it.
type link struct {
	location, target string
	claim            *claim
	// folders holds those of all the targets that it has had.
	folders []string
	// named says that some snapshot has the path among its files, so that the claim is only that of such snapshots.
	// Any other link is taken for one in the metadata, whose claim is that of every snapshot.
	named bool
	// retired says that a link in the metadata is gone, and so is all that was read through it.
	retired bool
}

// surveyResult is the claims that a survey found, and what they depend on.
type surveyResult struct {
	// snapshot is zero for the table's metadata alone.
	snapshot    weak.Pointer[plan.Snapshot]
	linkChanges int64
	// listing gave the names of the other tables. It is nil if all files are the table's own.
	listing *listing
	claims  []*claim
}

// Open returns a reader of a snapshot, if the context's user may read all its files.
func (t *Table) Open(ctx context.Context, view plan.View) (*reader.Reader, error) {
	if !t.catalog.config.Guarded {
		return t.open(ctx, view)
	}
	for retried := false; ; retried = true {
		r, err := t.open(ctx, view)
		// Claims are checked after an error too, since it can quote metadata that a link led to.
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
	if !t.catalog.config.Guarded || r == nil && t.claims.linkChanges.Load() == 0 {
		return nil
	}
	var snapshot *plan.Snapshot
	if r != nil {
		snapshot = r.Snapshot()
	}
	claims, err := t.claimsOf(ctx, snapshot)
	for _, c := range claims {
		if err := c.check(ctx, t); err != nil {
			return err
		}
	}
	return err
}

// admitFolder is for a table that was refused before any file was opened. Its folder may be a link into another.
func (t *Table) admitFolder(ctx context.Context) error {
	if t.entry.Folder == nil {
		return nil
	}
	s, folder := t.newSurvey(t.entry.Folder), storage.Canonical(t.entry.Folder.Location("."))
	if folder == s.home {
		return nil
	}
	claims, err := s.findClaims(ctx, []place{{file: t.Location, folder: folder}})
	if err != nil {
		return err
	}
	return claims[0].check(ctx, t)
}

// knownClaims returns the claims of a snapshot, which may be nil, and whether a survey of it is still valid.
func (t *Table) knownClaims(snapshot *plan.Snapshot) ([]*claim, bool) {
	for _, v := range slices.Backward(*t.claims.results.Load()) {
		if v.snapshot.Value() == snapshot && (snapshot != nil || v.snapshot == weak.Pointer[plan.Snapshot]{}) {
			return v.claims, v.linkChanges == t.claims.linkChanges.Load() && (v.listing == nil || v.listing == t.catalog.defaultSource().listing.Load())
		}
	}
	return nil, false
}

// claimsOf returns the claims of a snapshot, which may be nil. Calls that find no valid survey share the next one.
func (t *Table) claimsOf(ctx context.Context, snapshot *plan.Snapshot) ([]*claim, error) {
	if claims, known := t.knownClaims(snapshot); known {
		return claims, nil
	}
	f := &t.claims
	f.surveying.Lock()
	defer f.surveying.Unlock()
	if claims, known := t.knownClaims(snapshot); known {
		return claims, nil
	}
	v, err := t.survey(ctx, snapshot)
	if err != nil {
		return nil, err
	}
	results := slices.DeleteFunc(slices.Clone(*f.results.Load()), func(old surveyResult) bool { return old.snapshot == v.snapshot || old.snapshot.Value() == nil })
	f.results.Store(new(append(results, v)))
	return v.claims, nil
}

// retireLinks reports whether a link of the metadata has since been removed or changed. It then drops all that was
// read through it.
func (t *Table) retireLinks() (retired bool) {
	f := &t.claims
	f.mu.Lock()
	defer f.mu.Unlock()
	for name, l := range f.links {
		if !l.named && !l.retired && storage.Canonical(l.location) != l.target {
			l.retired, retired = true, true
			f.links[name] = l
		}
	}
	if retired {
		t.catalog.keeper.update(t, t.release)
		f.linkChanges.Add(1)
	}
	return retired
}

// linkCheckingStore is a table's local folder. It checks the claim of each link that it opens a file through.
type linkCheckingStore struct {
	storage.Store
	table *Table
}

// checkingLinks wraps a folder of the table, if it can have links and they matter.
func (t *Table) checkingLinks(folder storage.Store) storage.Store {
	if !t.catalog.config.Guarded || storage.IsRemote(folder) {
		return folder
	}
	return linkCheckingStore{folder, t}
}

func (s linkCheckingStore) Open(ctx context.Context, name string) (storage.Object, error) {
	object, err := s.Store.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	target, err := storage.Target(object, s.Location(name))
	if target != "" {
		err = s.table.checkLink(ctx, s.Store, name, target)
	}
	if err != nil {
		return nil, errors.Join(err, object.Close())
	}
	return object, nil
}

// checkLink notes a link before anything is read through it, and checks its claim.
func (t *Table) checkLink(ctx context.Context, store storage.Store, name, target string) error {
	f := &t.claims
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
	claims, err := s.findClaims(ctx, []place{{file: l.location, folder: storage.Parent(target)}})
	if err != nil {
		return err
	}
	if l.claim = claims[0]; l.claim != nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.note(name, l)
		f.linkChanges.Add(1)
	}
	return l.claim.check(ctx, t)
}

// note records a link, along with the folders that its path led to before. The caller holds mu.
func (f *claimCache) note(name string, l link) {
	if l.folders = f.links[name].folders; !slices.Contains(l.folders, storage.Parent(l.target)) {
		l.folders = append(slices.Clip(l.folders), storage.Parent(l.target))
	}
	f.links[name] = l
}
