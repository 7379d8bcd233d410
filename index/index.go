package index

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lakeflight/lakeflight/index/segment"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/wire"
	"github.com/lakeflight/lakeflight/internal/work"
)

// Index is one index of a table. It is safe for concurrent use.
type Index struct {
	*Folder
	definition
	kind Kind
	dir  string

	// changing is held while the list of segments is compared with storage or added to.
	changing sync.Mutex
	// syncing is a lock, held by the one sync that may run, and guards the next three fields.
	syncing   chan struct{}
	goneSince map[string]time.Time
	// keysNeeded holds those of goneSince that are gone only in their values.
	keysNeeded map[string]bool
	// compared is when the segments were last compared with the table's latest files.
	compared time.Time

	state     sync.Mutex
	included  inclusion          // which takes the place of the definition's
	segments  []*segment.Segment // the largest first; replaced, never changed
	coverages []*Coverage
	completed string
	failure   error
	// upgraded says that the definition is known to have this release's version.
	upgraded atomic.Bool
}

func (d definition) owns(name string) bool {
	return d.Generation != "" && strings.HasPrefix(name, d.Generation+"-") && strings.HasSuffix(name, segment.Suffix)
}

func (ix *Index) currentSegments() []*segment.Segment {
	ix.state.Lock()
	defer ix.state.Unlock()
	return ix.segments
}

// Files returns those of the segments in use.
func (ix *Index) Files() (files []storage.Range) {
	for _, s := range ix.currentSegments() {
		files = append(files, s.File)
	}
	return files
}

// edit replaces the segments with what change makes of a copy of them.
func (ix *Index) edit(change func([]*segment.Segment) []*segment.Segment) {
	ix.state.Lock()
	defer ix.state.Unlock()
	segments := change(slices.Clone(ix.segments))
	// Every process prefers the same segment, so that no two delete each other's.
	slices.SortFunc(segments, func(a, b *segment.Segment) int {
		return cmp.Or(cmp.Compare(b.Rows(), a.Rows()), cmp.Compare(a.File.Path, b.File.Path))
	})
	if segments = slices.CompactFunc(segments, func(a, b *segment.Segment) bool { return a.File == b.File }); !slices.Equal(segments, ix.segments) {
		ix.segments, ix.coverages = segments, nil
	}
}

func (ix *Index) add(s *segment.Segment) {
	ix.changing.Lock()
	defer ix.changing.Unlock()
	ix.countDirectory(s)
	ix.edit(func(segments []*segment.Segment) []*segment.Segment { return append(segments, s) })
}

// countDirectory takes the bytes of a segment's directory out of the cache's share of memory, until it is collected.
func (ix *Index) countDirectory(s *segment.Segment) {
	const worthCounting = 16 << 10
	if bytes := s.DirectoryBytes(); bytes >= worthCounting {
		ix.env.Cache.Cede(bytes)
		runtime.AddCleanup(&s.Groups[0], ix.env.Cache.Cede, -bytes)
	}
}

func (ix *Index) forget(gone *segment.Segment) {
	ix.edit(func(segments []*segment.Segment) []*segment.Segment {
		return slices.DeleteFunc(segments, func(s *segment.Segment) bool { return s.File == gone.File })
	})
}

// reload finds the segments that other processes have added and deleted.
func (ix *Index) reload(ctx context.Context) error {
	ix.changing.Lock()
	defer ix.changing.Unlock()
	entries, err := storage.ListIfExists(ctx, ix.store, ix.dir)
	if err != nil {
		return err
	}
	return ix.adopt(ctx, entries)
}

// adopt makes the segments those of a listing.
func (ix *Index) adopt(ctx context.Context, entries []storage.Entry) error {
	slices.SortStableFunc(entries, func(a, b storage.Entry) int { return a.Modified.Compare(b.Modified) })
	known := ix.currentSegments()
	segments := make([]*segment.Segment, len(entries))
	err := work.Each(ctx, storage.Parallel(ix.store, 1), len(entries), func(ctx context.Context, i int) error {
		file := storage.Range{Path: path.Join(ix.dir, entries[i].Name), Length: entries[i].Size}
		if at := slices.IndexFunc(known, func(s *segment.Segment) bool { return s.File == file }); at >= 0 {
			segments[i] = known[at]
		} else if ix.owns(entries[i].Name) {
			switch s, err := segment.Open(ctx, ix.env, ix.store, file); {
			case err == nil:
				segments[i] = s
				ix.countDirectory(s)
			case fault.IsCancellation(err), fault.KindOf(err) == fault.Unavailable && !errors.Is(err, fs.ErrPermission):
				return err // or a sync would build all that the segment covers again
			case fault.KindOf(err) != fault.Unsupported: // that of a later release is left alone
				_ = ix.reject(ctx, &segment.Segment{File: file}, err)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	segments = slices.DeleteFunc(segments, func(s *segment.Segment) bool { return s == nil })
	for _, s := range segments {
		if !slices.Contains(known, s) {
			ix.complete(s.Completes)
		}
	}
	ix.edit(func([]*segment.Segment) []*segment.Segment { return segments })
	return nil
}

func (ix *Index) complete(version string) {
	ix.state.Lock()
	defer ix.state.Unlock()
	ix.completed = cmp.Or(version, ix.completed)
}

// ErrSegment says that a segment could not be read and is no longer used. The caller should ask for
// the coverage again, and start over.
var ErrSegment = errors.New("an index segment could not be read")

// reject stops using a segment. A damaged one is deleted, so that the next sync of any process
// covers its files again.
func (ix *Index) reject(ctx context.Context, s *segment.Segment, cause error) error {
	if fault.IsCancellation(cause) {
		return cause
	}
	if fault.KindOf(cause) != fault.Precondition { // which means that it was merged into another
		ix.log.Warn("index segment is not used", "table", ix.table, "on", ix.On, "error", cause)
	}
	if fault.KindOf(cause) == fault.Corrupt {
		_ = ix.store.Remove(ctx, s.File.Path) // if this fails, the damage is found again
	}
	ix.forget(s)
	return errors.Join(ErrSegment, cause)
}

// rejectBlamed rejects the segment that an error is about, if there is one.
func (ix *Index) rejectBlamed(ctx context.Context, err error) error {
	if blamed := (*segment.ReadError)(nil); err != nil && errors.As(err, &blamed) {
		return ix.reject(ctx, blamed.Segment, blamed.Err)
	}
	return err
}

// State says how much of a snapshot the index covers.
func (ix *Index) State(snapshot *plan.Snapshot) wire.IndexState {
	c := ix.Cover(snapshot)
	files := map[string]bool{}
	for i := range snapshot.Splits {
		for stored := range snapshot.Ranges(&snapshot.Splits[i]) {
			files[stored.Path] = true
		}
	}
	for _, part := range c.toBuild() {
		files[snapshot.Parts[part].Path] = false
	}
	ix.state.Lock()
	defer ix.state.Unlock()
	state := wire.IndexState{On: ix.Columns(snapshot), Include: ix.included.names(snapshot), State: wire.Behind, Version: ix.completed, FilesTotal: len(files)}
	for _, covered := range files {
		if covered {
			state.FilesIndexed++
		}
	}
	for _, s := range ix.segments {
		state.Bytes, state.BuildSeconds = state.Bytes+s.File.Length, state.BuildSeconds+s.BuildSeconds
	}
	if len(c.Missing)+len(c.outdated) == 0 {
		state.State, state.Version = wire.Ready, snapshot.Version
	}
	if ix.failure != nil {
		state.State, state.Error = wire.Failed, ix.failure.Error()
	}
	return state
}
