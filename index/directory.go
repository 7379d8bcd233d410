package index

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/lakeflight/lakeflight/index/segment"
	"github.com/lakeflight/lakeflight/internal/storage"
)

// directory is the index directory, which holds a folder for each table, and in that one for each index.
type directory struct{ store storage.Store }

// readDefinition returns the zero definition for one that is missing or damaged.
func (d directory) readDefinition(ctx context.Context, dir string) (read definition, err error) {
	data, err := storage.ReadFile(ctx, d.store, path.Join(dir, definitionFile))
	if errors.Is(err, fs.ErrNotExist) || err == nil && json.Unmarshal(data, &read) != nil {
		return definition{}, nil
	}
	return read, err
}

func (d directory) writeJSON(ctx context.Context, name string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	out, err := d.store.Create(ctx, name)
	if err != nil {
		return err
	}
	defer out.Discard()
	if _, err := out.Write(text); err != nil {
		return err
	}
	return out.Commit()
}

// sweep deletes the files of dropped indexes and of writers that died.
func (d directory) sweep(ctx context.Context, dir string) error {
	const abandoned = time.Hour
	// The listing comes first, so that it holds nothing of an index made after the definition was read.
	entries, err := d.store.List(ctx, dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	current, err := d.readDefinition(ctx, dir)
	if err != nil || current.Version > segment.FormatVersion {
		return err
	}
	for _, e := range entries {
		if path.Ext(e.Name) == segment.Suffix && !current.owns(e.Name) ||
			path.Ext(e.Name) == storage.TemporarySuffix && time.Since(e.Modified) > abandoned {
			if err := d.store.Remove(ctx, path.Join(dir, e.Name)); err != nil {
				return err
			}
		} else if path.Ext(e.Name) == storage.TemporarySuffix {
			storage.RemoveOrphan(d.store, path.Join(dir, e.Name))
		}
	}
	if current.Version == 0 {
		_ = d.store.Remove(ctx, dir) // which fails if something is left in it
		return d.removeIfEmpty(ctx, path.Dir(dir))
	}
	return nil
}

// removeIfEmpty deletes a table's folder, with its sightings, unless it holds an index.
func (d directory) removeIfEmpty(ctx context.Context, dir string) error {
	entries, err := storage.ListIfExists(ctx, d.store, dir)
	if err != nil || slices.ContainsFunc(entries, func(e storage.Entry) bool { return !strings.HasPrefix(e.Name, sightingPrefix) }) {
		return err
	}
	for _, e := range entries {
		if err := d.store.Remove(ctx, path.Join(dir, e.Name)); err != nil {
			return err
		}
	}
	_ = d.store.Remove(ctx, dir) // which fails if an index has just been made
	return nil
}
