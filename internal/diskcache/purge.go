package diskcache

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// confirmedFile is an empty file in a source's folder. Its time is when some process last knew the source to exist.
const confirmedFile = "confirmed"

// Note records that a source is in use, though it has no entries of its own. It never blocks.
func (c *Cache) Note(source Source) {
	if c == nil {
		return
	}
	if _, seen := c.noted.LoadOrStore(source, true); !seen {
		c.enqueue(InHand, task{key: Key{Source: source}, run: func(context.Context) error {
			err := os.MkdirAll(c.folder(source), 0o700)
			c.Confirm(source, time.Now())
			return err
		}})
	}
}

// Sources returns those that have entries or were noted, and have not been purged.
func (c *Cache) Sources() map[Source]bool {
	sources := map[Source]bool{}
	if c != nil {
		folders, _ := os.ReadDir(c.root)
		for _, folder := range folders {
			if folder.IsDir() {
				sources[Source(folder.Name())] = true
			}
		}
	}
	return sources
}

// Confirm records that one of Sources was still part of its table at some moment.
func (c *Cache) Confirm(source Source, at time.Time) {
	path := filepath.Join(c.folder(source), confirmedFile)
	if file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600); err == nil {
		_ = file.Close()
		_ = os.Chtimes(path, at, at) // a failure only lets the entries go early
	}
}

// Purge deletes the entries that were written before a moment, unless their source was confirmed since.
// It takes no lock for that, so no other process can hold it up.
func (c *Cache) Purge(before time.Time) {
	if c == nil {
		return
	}
	for source := range c.Sources() {
		dir, left := c.folder(source), false
		confirmed := filepath.Join(dir, confirmedFile)
		info, err := os.Lstat(confirmed)
		current := err == nil && recent(info.ModTime(), before)
		eachFile(dir, func(path string, _ fs.FileInfo) {
			left = current || writtenSince(path, before) || os.RemoveAll(path) != nil || left
		})
		if !current && !left {
			_ = os.Remove(confirmed)
			_ = os.Remove(dir) // unless an entry has just come
		}
	}
	c.noted.Clear()
	c.warn(c.locked(func() error {
		used := c.evict(c.limit(max(c.readUsage(), 0)))
		c.space.crowded.Store(c.space.crowded.Load() && used > c.limit(used)/4*3)
		return nil
	}))
}

// recent does not believe a time that is still to come, which would keep an entry for good.
func recent(at, since time.Time) bool {
	const skew = time.Second
	return !at.Before(since) && at.Before(time.Now().Add(skew))
}

func writtenSince(path string, moment time.Time) bool {
	file, err := openFile(path)
	if err != nil {
		return false
	}
	defer file.Close()
	header := make([]byte, headerBytes)
	_, err = io.ReadFull(file, header)
	return err == nil && recent(writtenAt(header), moment)
}

// Drop deletes a source's entries at once. The total size is mended by the next eviction or purge.
func (c *Cache) Drop(source Source) {
	if c == nil {
		return
	}
	drop := func(context.Context) error { return os.RemoveAll(c.folder(source)) }
	c.warn(drop(context.Background()))
	c.enqueue(InHand, task{key: c.jobs.uniqueKey(), run: drop}) // for what was offered before, and is not written yet
}
