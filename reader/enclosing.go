package reader

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
)

// KindOfTable returns, for people, the kind of table whose metadata a folder holds, or "". It does not list the
// folder, which may be very large. What the server may not see counts as absent.
func KindOfTable(ctx context.Context, folder storage.Store) (string, error) {
	kind, err := kindOfTable(ctx, folder)
	if errors.Is(err, fs.ErrPermission) {
		return "", nil
	}
	return kind, err
}

func kindOfTable(ctx context.Context, folder storage.Store) (string, error) {
	ctx = storage.WithWatch(ctx, nil)
	found, err := findMarkers(ctx, folder)
	if err != nil {
		return "", err
	}
	for _, marker := range found {
		if marker.Name == sinkFolder {
			return "Spark streaming sink", nil
		}
		if held, err := formatsIn(ctx, folder, []storage.Entry{marker}, Settings{}); len(held) > 0 {
			return title(held[0].Name), nil
		} else if unlessAbsent(err) != nil {
			return "", err
		}
	}
	return "", nil
}

// unlessAbsent returns nil for a path that is missing, or a link that is not followed.
func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || fault.KindOf(err) == fault.Unsupported {
		return nil
	}
	return err
}

// RefuseInside fails if a folder or a file of a store lies inside a table. Only that table's metadata knows which of
// the files there are current, and which of their rows are deleted.
func (s Settings) RefuseInside(ctx context.Context, store storage.Store, name string) error {
	_, err := s.lookAbove(ctx, store, name)
	return err
}

// lookAbove is RefuseInside. It also returns the folders of any plain table of which this is a file or a partition.
func (s Settings) lookAbove(ctx context.Context, store storage.Store, name string) (whole []storage.Store, _ error) {
	if s.Above == nil || s.format == plainFormat {
		return nil, nil
	}
	location := store.Location(name)
	above, err := s.Above(location)
	if err != nil {
		return nil, err
	}
	kinds, closed := make([]string, len(above)), make([]bool, len(above))
	err = work.Each(ctx, storage.Parallel(store, 1), len(above), func(ctx context.Context, i int) (err error) {
		kinds[i], err = kindOfTable(ctx, above[i])
		if closed[i] = errors.Is(err, fs.ErrPermission); closed[i] {
			return nil
		}
		return err
	})
	if at := slices.IndexFunc(kinds, func(kind string) bool { return kind != "" }); at >= 0 {
		return nil, fault.New(fault.Unsupported, "cannot read %s: it lies inside the %s table %s, whose metadata says which rows are current; name that table instead",
			location, kinds[at], above[at].Location("."))
	}
	if err != nil {
		return nil, fmt.Errorf("looking for a table above %s: %w", location, err)
	}
	for i := 0; i < len(above) && !closed[i] && (i == 0 && name != "." || strings.Contains(path.Base(location), "=")); i++ {
		whole, location = append(whole, above[i]), above[i].Location(".")
	}
	return whole, nil
}

// alone makes the loader of a folder or a file refuse one that lies inside a table.
func (s Settings) alone(name string, load plan.Loader) plan.Loader {
	return func(ctx context.Context, env *work.Env, store storage.Store, previous plan.State) (plan.State, error) {
		whole, err := s.lookAbove(ctx, store, name)
		if err != nil {
			return nil, err
		}
		state, err := load(ctx, env, store, previous)
		// A writer can turn the enclosing folder into a table without touching this one, so that is watched too.
		// An empty watch needs no more: it makes each check a full load.
		if watch := storage.WatchOf(ctx); watch != nil && !watch.Empty() {
			for _, folder := range whole {
				watch.NoFolders(folder, inPlaceMarkers...)
			}
		}
		return state, err
	}
}
