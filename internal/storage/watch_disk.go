package storage

import (
	"context"
	"errors"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lakeflight/lakeflight/internal/work"
)

const (
	// manyFiles is how many are worth a notifier, and statsAtOnce how many are worth a goroutine.
	manyFiles, statsAtOnce = 256, 1024
	// checksBeforeNotifier is about how many checks by stat cost as much as starting a notifier.
	checksBeforeNotifier = 2
	// manyStats in one second take a few hundredths of a core, and make fewer files worth a notifier too.
	manyStats = 10_000
)

// diskFolders is the probe of folders on disk whose files may be written again in place, which no folder's time
// shows. It takes a stat of each file, until that has been done often enough to ask the kernel for notice instead.
type diskFolders struct {
	// mu guards folders and files. The rest belongs to the one check that may run.
	mu      sync.Mutex
	folders []*diskFolder
	files   int

	checks int
	// recentStats counts those since countedFrom.
	recentStats int
	countedFrom time.Time
	// tried says that a notifier has been asked for.
	tried bool
	// notifier may be nil.
	notifier *notifier
}

type diskFolder struct {
	store Store
	dir   string
	// A notifier cannot tell where links lead, so those always take a stat.
	files, links []Entry
	// settled says that no file was so new that another write could have left its tag as it was.
	settled   bool
	sameNames func(context.Context) (bool, error)
	// notified says that the notifier has the files, and verified that they were unchanged after it took them.
	notified, verified bool
}

func (d *diskFolders) add(store Store, dir string, entries []Entry, sameNames func(context.Context) (bool, error)) {
	f := &diskFolder{store: store, dir: dir, settled: true}
	f.sameNames = unlessFolderIsUntouched(store, dir, func(ctx context.Context) (bool, error) {
		f.verified = false // other files may have taken the names
		return sameNames(ctx)
	})
	for _, e := range entries {
		if e.Dir || strings.HasPrefix(e.Name, ".") {
			continue
		}
		if f.settled = f.settled && e.unsettled() == 0; e.link {
			f.links = append(f.links, e)
		} else {
			f.files = append(f.files, e)
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.folders, d.files = append(d.folders, f), d.files+len(f.files)+len(f.links)
}

func (d *diskFolders) bytes() int64 {
	const folderBytes, fileBytes = 512, 192
	d.mu.Lock()
	defer d.mu.Unlock()
	return int64(len(d.folders)*folderBytes + d.files*fileBytes)
}

func (d *diskFolders) holds(ctx context.Context) (bool, error) {
	d.mu.Lock()
	folders, files := slices.Clip(d.folders), d.files
	d.mu.Unlock()
	if d.notifier != nil && !d.notifier.quiet() {
		d.stopNotifier(folders)
	}
	if !d.tried && d.earnsNotifier(files) {
		d.notifier, d.tried = startNotifier(folders), true
		for _, f := range folders {
			f.notified = d.notifier != nil
		}
	}
	for _, f := range folders {
		if holds, err := f.holds(ctx); !holds || err != nil {
			if ctx.Err() == nil { // the next load has a watch of its own
				d.stopNotifier(folders)
			}
			return false, err
		}
	}
	return true, nil
}

// earnsNotifier counts a check by stat. A user may have few notifiers, so small tables get one only under load.
func (d *diskFolders) earnsNotifier(files int) bool {
	if now := time.Now(); now.Sub(d.countedFrom) > time.Second {
		d.recentStats, d.countedFrom = 0, now
	}
	d.checks, d.recentStats = d.checks+1, d.recentStats+files
	return d.checks > checksBeforeNotifier && (files >= manyFiles || d.recentStats >= manyStats)
}

func (d *diskFolders) stopNotifier(folders []*diskFolder) {
	if d.notifier != nil {
		d.notifier.close()
	}
	d.notifier, d.tried, d.checks, d.recentStats = nil, false, 0, 0
	for _, f := range folders {
		f.notified, f.verified = false, false
	}
}

func (f *diskFolder) holds(ctx context.Context) (bool, error) {
	if same, err := f.sameNames(ctx); !same || err != nil || !f.settled {
		return false, err
	}
	err := f.statEach(ctx, f.links)
	if err == nil && !f.verified {
		err = f.statEach(ctx, f.files)
		f.verified = err == nil && f.notified
	}
	if errors.Is(err, errChanged) {
		return false, nil
	}
	return err == nil, err
}

// statEach returns errChanged unless all are as they were listed.
func (f *diskFolder) statEach(ctx context.Context, seen []Entry) error {
	if len(seen) == 0 {
		return nil
	}
	return work.Each(ctx, runtime.GOMAXPROCS(0), (len(seen)-1)/statsAtOnce+1, func(ctx context.Context, i int) error {
		for _, e := range seen[i*statsAtOnce : min((i+1)*statsAtOnce, len(seen))] {
			if now, err := f.store.Stat(ctx, path.Join(f.dir, e.Name)); err != nil || !now.Same(e) {
				return errChanged
			}
		}
		return nil
	})
}
