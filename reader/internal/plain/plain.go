// Package plain plans folders of Parquet files, with Hive-style partitions.
package plain

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
)

// hidden names are the markers, checksums and unfinished work of writers.
func hidden(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") && !strings.Contains(name, "=")
}

// isDataFile goes by the name or, since Hive and Trino write files without an extension, by the first bytes.
func isDataFile(ctx context.Context, store storage.Store, dir string, e storage.Entry) (bool, error) {
	const magic = "PAR1"
	extension := strings.ToLower(path.Ext(e.Name))
	if e.Dir || hidden(e.Name) || extension != "" || e.Size < int64(len(magic)) {
		return !e.Dir && !hidden(e.Name) && (extension == ".parquet" || extension == ".parq"), nil
	}
	src := storage.NewReader(store, storage.Range{Path: path.Join(dir, e.Name), Length: e.Size}, storage.Metadata)
	defer src.Close()
	start := make([]byte, len(magic))
	err := src.ReadAt(ctx, start, 0)
	return string(start) == magic, err
}

func isPartition(e storage.Entry) bool {
	return e.Dir && !hidden(e.Name) && strings.Index(e.Name, "=") > 0
}

// Detect reports whether a folder with these entries holds Parquet files, itself or in partitions.
// It also returns its other folders, which are no part of the table.
func Detect(ctx context.Context, store storage.Store, entries []storage.Entry) (isTable bool, others []storage.Entry, err error) {
	var unread error
	isTable = slices.ContainsFunc(entries, func(e storage.Entry) bool {
		isData, err := isDataFile(ctx, store, ".", e)
		if storage.IsRemote(store) && fault.KindOf(err) == fault.Unavailable { // on disk, that is a stray file of another user
			unread = err
		}
		return isData
	})
	for _, e := range entries {
		if isPartition(e) && !isTable {
			_, err = walk(ctx, store, e.Name, 1, func() error { return fs.SkipAll })
			if isTable = errors.Is(err, fs.SkipAll); err != nil && !isTable {
				return false, nil, err
			}
		}
	}
	for _, e := range entries {
		if e.Dir && !hidden(e.Name) && (!isTable || !isPartition(e)) {
			others = append(others, e)
		}
	}
	if isTable {
		return true, others, nil
	}
	return false, others, unread
}

// walk returns the data files in dir and its partitions, and calls count for each. Inside a partition,
// every folder counts.
func walk(ctx context.Context, store storage.Store, dir string, workers int, count func() error) ([]storage.Range, error) {
	entries, err := store.List(ctx, dir)
	if err != nil {
		return nil, err
	}
	found := make([][]storage.Range, len(entries))
	err = work.Each(ctx, workers, len(entries), func(ctx context.Context, i int) (err error) {
		e := entries[i]
		switch name := path.Join(dir, e.Name); {
		case e.Dir && dir != "." && (e.Name == ".hoodie" || e.Name == "_delta_log"):
			err = fault.New(fault.Unsupported, "%s is a table of its own, not a partition of Parquet files", store.Location(dir))
		case isPartition(e) || e.Dir && dir != "." && !hidden(e.Name):
			found[i], err = walk(ctx, store, name, workers, count)
		default:
			var isData bool
			if isData, err = isDataFile(ctx, store, dir, e); isData {
				found[i], err = []storage.Range{e.Range(name)}, count()
			}
		}
		return err
	})
	return slices.Concat(found...), err
}

// state is a listing. Nothing else fixes the rows, so its digest is the version.
type state struct {
	env     *work.Env
	store   storage.Store
	files   []storage.Range
	version string

	// footers goes with files. Planning fills it in.
	mu      sync.Mutex
	footers []summary
}

// Load lists a folder's files.
func Load(ctx context.Context, env *work.Env, store storage.Store, previous plan.State) (plan.State, error) {
	var count atomic.Int64
	files, err := walk(ctx, store, ".", storage.Parallel(store, 1), func() error { return env.CheckFiles(int(count.Add(1))) })
	if err != nil {
		return nil, err
	}
	return newState(env, store, files, previous), nil
}

// LoadFile is Load for a table of one file.
func LoadFile(ctx context.Context, env *work.Env, store storage.Store, name string, previous plan.State) (plan.State, error) {
	object, err := store.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	defer object.Close()
	file := object.Stat().Range(name)
	return newState(env, store, []storage.Range{file}, previous), nil
}

func newState(env *work.Env, store storage.Store, files []storage.Range, previous plan.State) plan.State {
	before, _ := previous.(*state)
	if before != nil && slices.Equal(before.files, files) {
		return before
	}
	digest := xxh3.New()
	for _, file := range files {
		_, _ = digest.WriteString(file.String() + "\n")
	}
	s := &state{env: env, store: store, files: files, footers: make([]summary, len(files))}
	if s.version = fmt.Sprintf("%x", digest.Sum128().Bytes())[:20]; before != nil {
		s.inherit(before)
	}
	return s
}

func (s *state) Format() string     { return "parquet" }
func (s *state) Versions() []string { return []string{s.version} }

func (s *state) Plan(ctx context.Context, view plan.View) (*plan.Snapshot, error) {
	switch {
	case !view.AsOf.IsZero():
		return nil, fault.New(fault.Invalid, "as_of does not apply to a folder of Parquet files, which keeps no history")
	case view.Since != "":
		return nil, fault.New(fault.Invalid, "since does not apply to a folder of Parquet files, which keeps no history")
	case view.TimeZone != "":
		return nil, fault.New(fault.Invalid, "the option %s does not apply to a folder of Parquet files", plan.TimeZoneOption)
	case view.HudiRelease != "":
		return nil, fault.New(fault.Invalid, "the option %s does not apply to a folder of Parquet files", plan.HudiReleaseOption)
	}
	if version := view.Version; version != "" && version != s.version {
		if len(version) == len(s.version) && strings.Trim(version, "0123456789abcdef") == "" {
			return nil, fault.Expired("the files in %s have changed since version %s", s.store.Location("."), version)
		}
		return nil, fault.New(fault.NotFound, "no version %q: a folder of Parquet files has only its current one, %s", version, s.version)
	}
	err := s.readFooters(ctx)
	if err != nil {
		return nil, err
	}
	snapshot := &plan.Snapshot{Store: s.store, Version: s.version}
	for i, footer := range s.footers {
		if i > 0 && footer.sharesFields(s.footers[i-1]) {
			continue
		}
		if snapshot.Fields, err = unite(snapshot.Fields, footer.fields); err != nil {
			return nil, fmt.Errorf("%s: %w", s.store.Location(s.files[i].Path), err)
		}
	}
	constants, err := partitionValues(snapshot, s.files)
	if err != nil {
		return nil, err
	}
	room := len(s.files) * 17 / 16 // so that later snapshots can extend this one
	snapshot.Splits, snapshot.Parts = make([]plan.Split, 0, room), make([]plan.Part, 0, room)
	for i, file := range s.files {
		snapshot.AddSplit([]plan.Part{{Range: file, Records: s.footers[i].rows}}, constants[i])
	}
	return snapshot, nil
}
