package plain

import (
	"context"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/reader/internal/table"
)

// Databricks writes data files in place, with the id of a transaction in their names. In each folder
// it leaves a marker when the transaction starts, and another when it commits.
const (
	startedPrefix   = "_started_"
	committedPrefix = "_committed_"
)

var transactionID = regexp.MustCompile(`tid-(\d+)-`)

// commit is the content of the second marker. The files that it removes stay until a vacuum.
type commit struct{ Added, Removed []string }

// readCommit returns nil for a marker that is still empty.
func readCommit(ctx context.Context, store storage.Store, file storage.Range) (*commit, error) {
	if file.Length == 0 {
		return nil, nil
	}
	return table.ParseRange(ctx, store, file, storage.Metadata, func(text []byte) (c *commit, err error) {
		err = json.Unmarshal(text, &c)
		return c, err
	})
}

// committed returns a folder's entries without the files that its markers show to be uncommitted or removed.
func (w *walker) committed(ctx context.Context, dir string, entries []storage.Entry) ([]storage.Entry, error) {
	var markers []storage.Entry
	tracked := map[string]bool{} // the transactions whose files count only if a commit adds them
	for _, e := range entries {
		if id, ok := strings.CutPrefix(e.Name, startedPrefix); ok && !e.Dir {
			tracked[id] = true
		} else if strings.HasPrefix(e.Name, committedPrefix) && !e.Dir {
			markers = append(markers, e)
		}
	}
	if len(tracked)+len(markers) == 0 {
		return entries, nil
	}
	commits, err := table.LoadAll(ctx, w.store, 1, markers, func(ctx context.Context, marker storage.Entry) (*commit, error) {
		file := marker.Range(path.Join(dir, marker.Name))
		if err := w.env.CheckBlock(w.store.Location(file.Path), file.Length); err != nil {
			return nil, err
		}
		return remembered(ctx, w, file, readCommit)
	})
	if err != nil {
		return nil, err
	}
	added, removed := map[string]bool{}, map[string]bool{}
	for i, c := range commits {
		if c == nil {
			continue
		}
		tracked[strings.TrimPrefix(markers[i].Name, committedPrefix)] = true
		for _, name := range c.Added {
			added[name] = true
		}
		for _, name := range c.Removed {
			removed[name] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(entries), func(e storage.Entry) bool {
		id := transactionID.FindStringSubmatch(e.Name)
		dropped := !e.Dir && (removed[e.Name] || id != nil && tracked[id[1]] && !added[e.Name])
		if dropped {
			w.uncommitted.Store(true)
		}
		return dropped
	}), nil
}
