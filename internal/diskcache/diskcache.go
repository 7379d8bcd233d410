// Package diskcache keeps on local disk what is slow to fetch or to work out, for this process and for later ones.
//
// An entry is a file of checksummed blocks that appears whole or not at all. Any of them may be missing, cut or
// damaged at any moment, which costs only speed. Any number of processes may share one folder.
package diskcache

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/lakeflight/lakeflight/internal/cache"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/memory"
)

// Config is the settings of a Cache.
type Config struct {
	Dir  string
	Size int64
	// Spare returns how many more bytes a folder's disk can take, which is negative if it is too full.
	Spare func(dir string) int64
	// Build names the code that makes entries. Those of another build are never read, so no fix is outlived by a result.
	Build string
	// Memory keeps the entries' directories, and Backlog counts the bytes that wait to be written.
	Memory  *cache.Cache
	Backlog *memory.Backlog
	Log     *slog.Logger
}

// Cache is safe for concurrent use. A nil one holds nothing, and takes nothing.
type Cache struct {
	Config
	// root is the only folder in Dir that the cache touches.
	root string
	// prefix starts the names of this build's entries.
	prefix string
	seed   uint64

	space  space
	jobs   jobs
	pieces waitingPieces
	// noted holds the sources that Note has seen since the last purge.
	noted sync.Map

	hits, misses atomic.Int64
	lastFailure  atomic.Value
}

// New returns a cache, which must be closed. Its folder is made if need be.
func New(config Config) (*Cache, error) {
	dir, err := filepath.Abs(config.Dir)
	if err != nil {
		return nil, err
	}
	c := &Cache{Config: config, root: filepath.Join(dir, "lakeflight-entries"), seed: xxh3.HashString(config.Build)}
	c.prefix = fmt.Sprintf("%08x-", uint32(c.seed))
	if err := os.MkdirAll(c.root, 0o700); err != nil {
		return nil, err
	}
	if err := os.Chmod(c.root, 0o700); err != nil {
		return nil, err
	}
	c.jobs.ctx, c.jobs.cancel = context.WithCancel(context.Background())
	c.pieces.waiting = map[Key][]piece{}
	c.space.used.Store(max(c.readUsage(), 0))
	return c, nil
}

// Source names what entries are made from, such as one version of a file. They are purged along with it.
type Source string

// SourceOf returns the source that some text identifies.
func SourceOf(identity string) Source {
	sum := xxh3.HashString128(identity).Bytes()
	return Source(hex.EncodeToString(sum[:]))
}

// Key names an entry. With the source, its Name must cover every input of the contents, and be fit for a file.
type Key struct {
	Source Source
	Name   string
}

func (c *Cache) folder(source Source) string {
	return c.root + string(filepath.Separator) + string(source)
}

func (c *Cache) path(key Key) string {
	return c.folder(key.Source) + string(filepath.Separator) + c.prefix + key.Name
}

// Has reports whether an entry is there just now. It may yet turn out to be damaged.
func (c *Cache) Has(key Key) bool {
	if c == nil {
		return false
	}
	_, err := os.Lstat(c.path(key))
	return err == nil
}

// Names returns what follows a prefix in the names of a source's entries.
func (c *Cache) Names(source Source, prefix string) (rests []string) {
	if c == nil {
		return nil
	}
	files, _ := os.ReadDir(c.folder(source))
	prefix = c.prefix + prefix
	for _, file := range files {
		if rest, ok := strings.CutPrefix(file.Name(), prefix); ok {
			rests = append(rests, rest)
		}
	}
	return rests
}

// Stats is what a cache holds and has done.
type Stats struct {
	// Bytes is what all processes had stored when this one last looked.
	Bytes, Limit int64
	Hits, Misses int64
	// Pending counts the entries that wait to be made.
	Pending int64
}

// Stats touches no disk.
func (c *Cache) Stats() Stats {
	if c == nil {
		return Stats{}
	}
	return Stats{Bytes: c.space.used.Load(), Limit: c.Size, Hits: c.hits.Load(), Misses: c.misses.Load(), Pending: int64(c.jobs.count())}
}

// warn logs a failure unless the last had the same cause. A file that is gone is none: someone has deleted it.
func (c *Cache) warn(err error) {
	if err == nil || errors.Is(err, ErrNoRoom) || errors.Is(err, fs.ErrNotExist) || fault.IsExpired(err) || fault.IsCancellation(err) {
		return
	}
	cause := err
	for errors.Unwrap(cause) != nil {
		cause = errors.Unwrap(cause)
	}
	if c.lastFailure.Swap(cause.Error()) != cause.Error() {
		c.Log.Warn("cannot fill the disk cache", "error", err)
	}
}
