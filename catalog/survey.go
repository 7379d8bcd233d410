package catalog

import (
	"context"
	"hash/maphash"
	"iter"
	"maps"
	"path"
	"path/filepath"
	"sync"
	"weak"

	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
)

// survey finds where the files of a table really lie.
type survey struct {
	table *Table
	store storage.Store
	// home is the canonical location of the table's own folder. A link beneath a root does not move it, so a
	// table that is a link to another has no files of its own.
	home string
	// listing is that which gave the last claims, or nil if they needed none.
	listing *listing
	// kinds holds what reader.KindOfTable said of folders on disk.
	kinds sync.Map
}

// place is a canonical folder with files of the table.
type place struct {
	// file is the location of one of them.
	file, folder string
	// direct says that they are named as lying there, in the table's own folder.
	direct bool
	// link is the path of the file, if that has a link in it.
	link, target string
}

func (t *Table) newSurvey(store storage.Store) *survey {
	if t.entry != nil {
		return &survey{table: t, store: store, home: storage.Canonical(store.Location("."))}
	}
	return &survey{table: t, store: t.store, home: t.root.home(storage.Canonical(t.root.store.Location(".")), t.store)}
}

// home returns where a folder beneath the root lies if no link leads to it, given the root's canonical location.
func (r *Root) home(canonical string, folder storage.Store) string {
	if storage.IsRemote(folder) {
		return storage.Canonical(folder.Location("."))
	}
	within, _ := storage.Relative(r.store.Location("."), folder.Location("."))
	return filepath.Join(canonical, within)
}

// unlinked returns where a path lies if it is in the table's folder and has no link in it, and otherwise "".
func (s *survey) unlinked(name string) string {
	switch {
	case path.IsAbs(name) || storage.Climbs(name):
		return ""
	case filepath.IsAbs(s.home):
		return filepath.Join(s.home, name)
	}
	return storage.Canonical(s.store.Location(name))
}

// filesOf returns all the files whose contents bear on a snapshot's rows.
func filesOf(snapshot *plan.Snapshot) iter.Seq[storage.Range] {
	return func(yield func(storage.Range) bool) {
		for i := range snapshot.Parts {
			part := &snapshot.Parts[i]
			if !yield(part.Range) || part.Deleted != nil && part.Deleted.Path != "" && !yield(storage.Range{Path: part.Deleted.Path}) {
				return
			}
			for _, overlay := range part.Layout.Overlays() {
				if !yield(overlay.Range) {
					return
				}
			}
		}
		for _, name := range snapshot.Consulted {
			if !yield(storage.Range{Path: name}) {
				return
			}
		}
	}
}

var fileSeed = maphash.MakeSeed()

// survey returns the claims of a snapshot, which may be nil, and of the links in the table's metadata.
func (t *Table) survey(ctx context.Context, snapshot *plan.Snapshot) (verdict, error) {
	f := &t.fence
	f.mu.Lock()
	v, links := verdict{snapshot: weak.Make(snapshot), changes: f.changes.Load()}, maps.Clone(f.links)
	f.mu.Unlock()
	s := &survey{table: t}
	var places []place
	if snapshot != nil {
		s = t.newSurvey(snapshot.Store)
		places = s.locate(snapshot, links)
	} else if t.entry == nil {
		s = t.newSurvey(t.store)
	}
	for _, l := range links {
		if !l.named && !l.retired {
			places = append(places, place{file: l.location, folder: storage.Parent(l.target)})
		}
	}
	claims, err := s.settle(ctx, places)
	if err != nil {
		return v, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	seen := map[string]bool{}
	for i, p := range places {
		if claims[i] != nil && p.link != "" {
			// The verdicts on other snapshots have yet to hear of a new link.
			if f.links[p.link].target != p.target && f.changes.Add(1) == v.changes+1 {
				v.changes++
			}
			f.note(p.link, link{location: p.file, target: p.target, claim: claims[i], named: true})
		}
		if claims[i] != nil && !seen[p.folder] {
			v.claims, seen[p.folder] = append(v.claims, claims[i]), true
		}
	}
	for name, l := range links {
		if now := f.links[name]; l.named && now.target == l.target {
			now.named = true
			f.links[name] = now
		}
	}
	v.listing = s.listing
	return v, nil
}

// locate returns the places of a snapshot's files. It marks those of the known links that the snapshot names.
func (s *survey) locate(snapshot *plan.Snapshot, links map[string]link) (places []place) {
	f, local := &s.table.fence, !storage.IsRemote(s.store)
	unlinked, folders, placed := make(map[uint64]struct{}, len(f.unlinked)), map[string]string{}, map[string]bool{}
	for file := range filesOf(snapshot) {
		dir, hash := path.Dir(file.Path), maphash.Comparable(fileSeed, file)
		known, wasLink := links[file.Path]
		if wasLink {
			known.named = true
			links[file.Path] = known
		}
		// The cache knows a file by its time, or else may hold what its path once led to.
		for i := 0; i < len(known.folders) && file.Modified.IsZero(); i++ {
			places = append(places, place{file: known.location, folder: known.folders[i]})
		}
		if _, checked := f.unlinked[hash]; local && (wasLink || !checked) {
			location := s.store.Location(file.Path)
			target := filepath.Join(s.canonical(dir, folders), path.Base(file.Path))
			if storage.IsLink(location) {
				target = storage.Canonical(location)
			}
			if own := s.unlinked(file.Path); target != own && (own != "" || target != location) {
				places = append(places, place{file: location, folder: filepath.Dir(target), link: file.Path, target: target})
				continue
			}
		}
		if local {
			unlinked[hash] = struct{}{}
		}
		if !placed[dir] {
			placed[dir] = true
			p := place{file: s.store.Location(file.Path), folder: s.unlinked(dir)}
			if p.direct = p.folder != ""; !p.direct {
				p.folder = storage.Canonical(s.store.Location(dir))
			}
			places = append(places, p)
		}
	}
	f.unlinked = unlinked
	return places
}

// canonical returns where a local folder of the table lies, and remembers that in known.
func (s *survey) canonical(dir string, known map[string]string) string {
	if known[dir] == "" {
		if location := s.store.Location(dir); dir == "." || s.unlinked(dir) == "" || storage.IsLink(location) {
			known[dir] = storage.Canonical(location)
		} else {
			known[dir] = filepath.Join(s.canonical(path.Dir(dir), known), path.Base(dir))
		}
	}
	return known[dir]
}
