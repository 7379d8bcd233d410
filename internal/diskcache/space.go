package diskcache

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/zeebo/xxh3"
)

// The files beside the sources' folders. Processes take turns to write, and keep the total size in usageFile.
const (
	lockFile      = "lock"
	usageFile     = "usage"
	writingPrefix = "writing-"
)

// space is what this process knows of the cache's room.
type space struct {
	// writing is held along with the lock file.
	writing sync.Mutex
	used    atomic.Int64
	// crowded says that entries have had to make way for others, or found no room.
	crowded atomic.Bool
	// checked is when the room was last looked at, in nanoseconds since 1970.
	checked atomic.Int64

	mu sync.Mutex
	// missed holds the hashes of keys that a crowded cache has turned away once.
	missed map[uint64]bool
}

// charge is about what a file takes of the disk, with its share of a folder.
func charge(size int64) int64 {
	const diskBlock = 4 << 10
	return (size+diskBlock-1)/diskBlock*diskBlock + diskBlock
}

// admits lets all into a cache with room. A crowded one takes only what is missed twice in a short while,
// which no single pass over a table is.
func (c *Cache) admits(key Key, lane Lane) bool {
	const usualEntry, believedFor = 1 << 20, 10 * time.Second
	s := &c.space
	if !s.crowded.Load() {
		return true
	} else if lane == AfterScan {
		last := s.checked.Load() // another process may have made room since
		return time.Since(time.Unix(0, last)) > believedFor && s.checked.CompareAndSwap(last, time.Now().UnixNano())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	hash := c.seedOf(key)
	if s.missed[hash] {
		delete(s.missed, hash)
		return true
	}
	if s.missed == nil || int64(len(s.missed)) > max(c.Size/usualEntry/2, 64) {
		s.missed = map[uint64]bool{}
	}
	s.missed[hash] = true
	return false
}

var errLockHeld = errors.New("another process keeps the cache locked")

// locked calls do while no other process writes.
func (c *Cache) locked(do func() error) error {
	c.space.writing.Lock()
	defer c.space.writing.Unlock()
	if err := os.MkdirAll(c.root, 0o700); err != nil {
		return err
	}
	// Once the cache is closed, the lock gets only a moment.
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	defer context.AfterFunc(c.jobs.ctx, func() { time.AfterFunc(5*time.Millisecond, cancel) })()
	lock := flock.New(filepath.Join(c.root, lockFile))
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, time.Millisecond); ctx.Err() != nil && err != nil {
		return cmp.Or(c.jobs.ctx.Err(), errLockHeld)
	} else if err != nil {
		return err
	}
	return do()
}

// limit leaves half of the disk's spare room to indexes and temporary files, which cannot do without it.
func (c *Cache) limit(used int64) int64 { return min(c.Size, (used+c.Spare(c.root))/2) }

// write stores an entry, in place of any of that key.
func (c *Cache) write(key Key, blocks *blocks, mayEvict bool) error {
	head := blocks.seal(c.seedOf(key), time.Now())
	cost := charge(int64(len(head) + len(blocks.data)))
	return c.locked(func() error {
		used, fits := c.makeRoom(cost, mayEvict)
		if !fits {
			return ErrNoRoom
		}
		// The total goes first, so that a crash leaves it too high, which the next eviction mends.
		if err := c.writeUsage(used + cost); err != nil {
			return err
		}
		var replaced int64
		if old, err := os.Lstat(c.path(key)); err == nil {
			replaced = charge(old.Size())
		}
		if err := c.writeFile(key, head, blocks.data); err != nil || replaced == 0 {
			return err
		}
		return c.writeUsage(used + cost - replaced)
	})
}

func (c *Cache) writeFile(key Key, head, blocks []byte) error {
	file, err := os.CreateTemp(c.root, writingPrefix)
	if err != nil {
		return err
	}
	_, headErr := file.Write(head)
	_, err = file.Write(blocks)
	// Nothing is synced: what a power cut tears fails its checksum.
	if err = cmp.Or(headErr, err, file.Close(), os.MkdirAll(c.folder(key.Source), 0o700)); err == nil {
		err = os.Rename(file.Name(), c.path(key))
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}

// makeRoom returns the bytes in use, and whether so many more fit.
func (c *Cache) makeRoom(cost int64, mayEvict bool) (used int64, fits bool) {
	if used = c.readUsage(); used < 0 {
		used = c.evict(c.Size)
	}
	limit := c.limit(used)
	fill := limit - limit/10 // so that one walk over the files makes room for many entries
	c.space.checked.Store(time.Now().UnixNano())
	switch {
	case used+cost <= fill:
		c.space.crowded.Store(c.space.crowded.Load() && used+cost > limit/4*3)
		return used, true
	case cost > limit/4 && used <= limit:
		c.space.crowded.Store(c.space.crowded.Load() || limit < c.Size)
		return used, false
	}
	if c.space.crowded.Store(true); used > limit || mayEvict && used+cost > limit {
		used = c.evict(fill - cost)
	}
	return used, mayEvict && used+cost <= limit
}

// evict deletes the entries that were used longest ago until the rest come to at most keep bytes, and returns that sum.
func (c *Cache) evict(keep int64) (used int64) {
	type use struct{ at, cost int64 }
	var uses []use
	c.eachEntry(func(_ string, info fs.FileInfo) {
		uses, used = append(uses, use{info.ModTime().UnixNano(), charge(info.Size())}), used+charge(info.Size())
	})
	if used > keep && len(uses) > 0 {
		// Names would take far more memory than times, so the files are walked again.
		slices.SortFunc(uses, func(a, b use) int { return cmp.Compare(a.at, b.at) })
		last := 0
		for freed := uses[0].cost; used-freed > keep && last+1 < len(uses); freed += uses[last].cost {
			last++
		}
		c.eachEntry(func(path string, info fs.FileInfo) {
			if at := info.ModTime().UnixNano(); (at < uses[last].at || at == uses[last].at && used > keep) && os.RemoveAll(path) == nil {
				used -= charge(info.Size())
				_ = os.Remove(filepath.Dir(path)) // if it is empty now
			}
		})
	}
	c.warn(c.writeUsage(used))
	return used
}

// eachEntry visits the entries of all builds. It needs the lock, as it deletes what dead writers have left.
func (c *Cache) eachEntry(visit func(path string, info fs.FileInfo)) {
	sources, _ := os.ReadDir(c.root)
	for _, source := range sources {
		if dir := filepath.Join(c.root, source.Name()); source.IsDir() {
			eachFile(dir, visit)
		} else if strings.HasPrefix(source.Name(), writingPrefix) {
			_ = os.Remove(dir)
		}
	}
}

func eachFile(dir string, visit func(path string, info fs.FileInfo)) {
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		if info, err := file.Info(); err == nil && file.Name() != confirmedFile {
			visit(filepath.Join(dir, file.Name()), info)
		}
	}
}

// readUsage returns a negative number if the total is missing or damaged.
func (c *Cache) readUsage() int64 {
	data, _ := os.ReadFile(filepath.Join(c.root, usageFile))
	if len(data) != 16 || xxh3.Hash(data[:8]) != le.Uint64(data[8:]) {
		return -1
	}
	return int64(le.Uint64(data))
}

func (c *Cache) writeUsage(used int64) error {
	c.space.used.Store(used)
	// Truncating a file first, as os.WriteFile does, makes some file systems flush it.
	file, err := os.OpenFile(filepath.Join(c.root, usageFile), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	data := le.AppendUint64(nil, uint64(used))
	_, err = file.Write(le.AppendUint64(data, xxh3.Hash(data)))
	return cmp.Or(err, file.Truncate(16), file.Close())
}
