package index

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/lakeflight/lakeflight/index/segment"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
)

// Stored is what the index directory holds for one table, whether or not that still exists.
type Stored struct {
	// Table is the table's location. It is empty if no definition is left to say.
	Table   string
	Indexes []StoredIndex
	// Sightings holds the last from each vantage.
	Sightings map[string]Sighting

	directory
	dir string
	// leftovers holds the folders that have segments and no definition.
	leftovers []string
}

// StoredIndex is an index as its files show it.
type StoredIndex struct {
	On, Include []string
	Bytes       int64

	dir      string
	segments []string
}

// Sighting says that a server had a table. Servers that share an index directory may see different things
// at one location, so each vantage, from which they see the same, keeps its own.
type Sighting struct {
	Seen time.Time `json:"seen"`
	// Until is when the server will have renewed it, if it still has the table.
	Until time.Time `json:"until"`
}

const sightingPrefix = "seen-"

// folderPattern keeps whatever else is in the directory from being taken for ours.
var folderPattern = regexp.MustCompile(`^[0-9a-f]{32}$`)

// ListStored returns all that an index directory holds, by table. With an error it returns what it could read.
func ListStored(ctx context.Context, store storage.Store) ([]*Stored, error) {
	entries, err := storage.ListIfExists(ctx, store, ".")
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(e storage.Entry) bool { return !e.Dir || !folderPattern.MatchString(e.Name) })
	all, failures := make([]*Stored, len(entries)), make([]error, len(entries))
	err = work.Each(ctx, storage.Parallel(store, 1), len(entries), func(ctx context.Context, i int) error {
		s := &Stored{Sightings: map[string]Sighting{}, directory: directory{store}, dir: entries[i].Name}
		if failures[i] = s.read(ctx); failures[i] == nil {
			all[i] = s
		}
		return nil
	})
	all = slices.DeleteFunc(all, func(s *Stored) bool { return s == nil })
	slices.SortFunc(all, func(a, b *Stored) int { return strings.Compare(a.Table, b.Table) })
	return all, errors.Join(append(failures, err)...)
}

func (s *Stored) read(ctx context.Context) error {
	entries, err := storage.ListIfExists(ctx, s.store, s.dir)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if e.Dir {
			err = s.readIndex(ctx, path.Join(s.dir, e.Name))
		} else if vantage, ok := strings.CutPrefix(e.Name, sightingPrefix); ok && path.Ext(e.Name) == "" {
			var text []byte
			var sighting Sighting
			if text, err = storage.ReadFile(ctx, s.store, path.Join(s.dir, e.Name)); err == nil && json.Unmarshal(text, &sighting) == nil {
				s.Sightings[vantage] = sighting
			}
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	slices.SortFunc(s.Indexes, func(a, b StoredIndex) int { return slices.Compare(a.On, b.On) })
	return nil
}

func (s *Stored) readIndex(ctx context.Context, dir string) error {
	d, err := s.readDefinition(ctx, dir)
	if err != nil || d.Version > segment.FormatVersion {
		return err
	}
	files, err := storage.ListIfExists(ctx, s.store, dir)
	if !d.readable() || FolderName(d.Table) != s.dir {
		if slices.ContainsFunc(files, func(e storage.Entry) bool { return path.Ext(e.Name) == segment.Suffix }) {
			s.leftovers = append(s.leftovers, dir)
		}
		return err
	}
	ix := StoredIndex{On: d.On, Include: d.Include, dir: dir}
	for _, file := range files {
		if d.owns(file.Name) {
			ix.Bytes, ix.segments = ix.Bytes+file.Size, append(ix.segments, path.Join(dir, file.Name))
		}
	}
	s.Table, s.Indexes = d.Table, append(s.Indexes, ix)
	return err
}

// SeenLately reports whether a server still has the table, from any vantage but one.
func (s *Stored) SeenLately(except string) bool {
	for vantage, sighting := range s.Sightings {
		if vantage != except && time.Now().Before(sighting.Until) {
			return true
		}
	}
	return false
}

// Empty deletes the entries of the Indexes, which a sync can build again.
func (s *Stored) Empty(ctx context.Context) error {
	for _, ix := range s.Indexes {
		for _, name := range ix.segments {
			if err := s.store.Remove(ctx, name); err != nil {
				return err
			}
		}
	}
	return nil
}

// Drop deletes the Indexes.
func (s *Stored) Drop(ctx context.Context) error {
	for _, ix := range s.Indexes {
		if err := s.store.Remove(ctx, path.Join(ix.dir, definitionFile)); err != nil {
			return err
		}
		s.leftovers = append(s.leftovers, ix.dir)
	}
	return s.Sweep(ctx)
}

// Sweep deletes the segments and the sightings that have lost their definition.
func (s *Stored) Sweep(ctx context.Context) error {
	for _, dir := range s.leftovers {
		if err := s.sweep(ctx, dir); err != nil {
			return err
		}
	}
	if len(s.Indexes) == 0 && len(s.Sightings) > 0 {
		return s.removeIfEmpty(ctx, s.dir)
	}
	return nil
}

// NoteSighting records that the table is served from a vantage, which is a name for a file, for some time to come.
func (f *Folder) NoteSighting(ctx context.Context, vantage string, lasting time.Duration) error {
	now := time.Now().UTC()
	return f.writeJSON(ctx, path.Join(FolderName(f.table), sightingPrefix+vantage), Sighting{now, now.Add(lasting)})
}
