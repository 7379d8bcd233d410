package diskcache

import (
	"errors"
	"io"
	"os"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/lakeflight/lakeflight/internal/cache"
	"github.com/lakeflight/lakeflight/internal/memory"
)

// Entry is an open entry. It is for one goroutine.
type Entry struct {
	cache *Cache
	key   Key
	file  *os.File
	known *known
	// fresh says that the directory was read from this very file, and is no memory of an earlier one.
	fresh  bool
	buffer []byte
}

// known is what memory keeps of an entry, so that a block costs one read.
type known struct {
	directory
	// touched is when this process last marked the file as used, in seconds since 1970.
	touched atomic.Int64
}

var cachedDirectories = cache.NewKind[*known]("disk cache directory")

// openFile does not block, which also spares the runtime a few system calls.
func openFile(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// Open returns an entry, which must be closed, or nil.
func (c *Cache) Open(key Key) *Entry {
	if c == nil {
		return nil
	}
	path := c.path(key)
	file, err := openFile(path)
	if err != nil {
		c.misses.Add(1)
		return nil
	}
	e := &Entry{cache: c, key: key, file: file}
	if e.known, _ = cachedDirectories.Peek(c.Memory, path); e.known == nil && !e.readDirectory() {
		e.Close()
		return nil
	}
	c.hits.Add(1)
	const touchEvery = 60
	if now, last := time.Now().Unix(), e.known.touched.Load(); now-last >= touchEvery && e.known.touched.CompareAndSwap(last, now) {
		c.touchLater(path)
	}
	return e
}

func (e *Entry) readDirectory() bool {
	const usualBytes, mostBytes = 4 << 10, 16 << 20
	data := e.readUpTo(0, usualBytes)
	if len(data) >= headerBytes && directoryBytes(data) > usualBytes {
		data = e.readUpTo(0, min(directoryBytes(data), mostBytes))
	}
	d := parseDirectory(data, e.cache.seedOf(e.key))
	if d == nil {
		return e.discard()
	}
	e.known, e.fresh = &known{directory: slices.Clone(d)}, true
	cachedDirectories.Replace(e.cache.Memory, e.file.Name(), e.known, len(d))
	return true
}

// readUpTo returns fewer bytes where the file ends, and none if it cannot be read.
func (e *Entry) readUpTo(offset, length int64) []byte {
	e.buffer = memory.Resize(e.buffer[:0], int(length))
	n, err := e.file.ReadAt(e.buffer, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil
	}
	return e.buffer[:n]
}

// discard deletes a damaged entry, so that it is made again.
func (e *Entry) discard() (ok bool) {
	e.cache.misses.Add(1)
	_ = os.Remove(e.file.Name()) // if this fails, the damage is found again
	return false
}

// Block returns a block's bytes, which are valid until the next call and have memory.Slack after them.
func (e *Entry) Block(number int) (contents []byte, ok bool) {
	if number < e.known.blocks() {
		start, end := e.known.span(number)
		if stored := e.readUpTo(start, end-start); int64(len(stored)) == end-start {
			if contents, ok = e.known.check(number, stored); ok {
				return contents, true
			}
		}
	}
	if e.fresh {
		return nil, e.discard()
	}
	if !e.readDirectory() { // the entry may have been written again
		return nil, false
	}
	return e.Block(number)
}

// Detach hands over the pooled buffer that the last block lies in, and takes another in its place, which may be nil.
func (e *Entry) Detach(spare []byte) (buffer []byte) {
	buffer, e.buffer = e.buffer, spare
	return buffer
}

// Close may be called on nil.
func (e *Entry) Close() {
	if e != nil {
		_ = e.file.Close() // nothing was written
		memory.Free(e.buffer)
	}
}

// Get hands the first block of an entry to use, if there is one. The bytes are valid only during that call.
func (c *Cache) Get(key Key, use func(contents []byte)) {
	e := c.Open(key)
	if e == nil {
		return
	}
	defer e.Close()
	if contents, ok := e.Block(0); ok {
		use(contents)
	}
}
