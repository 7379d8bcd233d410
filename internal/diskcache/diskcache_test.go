package diskcache

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gofrs/flock"
	"github.com/zeebo/xxh3"

	"github.com/lakeflight/lakeflight/internal/cache"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
)

func open(t testing.TB, dir string, size int64, change ...func(*Config)) *Cache {
	t.Helper()
	values, err := cache.New(1 << 20)
	expect.NoError(t, err)
	config := Config{
		Dir: dir, Size: size, Spare: func(string) int64 { return 1 << 40 }, Build: "test",
		Memory: values, Backlog: memory.NewBacklog(64 << 20), Log: slog.New(slog.DiscardHandler),
	}
	for _, apply := range change {
		apply(&config)
	}
	c, err := New(config)
	expect.NoError(t, err)
	t.Cleanup(func() {
		c.Close()
		values.Close()
		expect.Equal(t, "bytes held", config.Backlog.Used(), 0)
	})
	return c
}

func numbered(n int) Key { return Key{SourceOf(strconv.Itoa(n % 7)), strconv.Itoa(n)} }

// contents is a function of the key, so that any process can check any entry.
func contents(n, size int) []byte { return bytes.Repeat(fmt.Appendf(nil, "%07d,", n), size/8) }

func put(c *Cache, lane Lane, n, size int) {
	c.Offer(Job{Key: numbered(n), Lane: lane, Make: func(_ context.Context, w *Writer) error {
		w.Add(contents(n, size))
		return nil
	}})
	c.Flush(context.Background())
}

// has fails the test if the entry has other contents than were put.
func has(t *testing.T, c *Cache, n, size int) (found bool) {
	c.Get(numbered(n), func(got []byte) {
		if found = true; !bytes.Equal(got, contents(n, size)) {
			t.Errorf("entry %d has wrong contents", n)
		}
	})
	return found
}

func bytesUnder(dir string) (sum int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			sum += info.Size()
		}
		return nil
	})
	return sum
}

func TestEntriesOutlastTheProcessButNotTheBuild(t *testing.T) {
	dir := t.TempDir()
	first := open(t, dir, 1<<20)
	first.Put(numbered(1), contents(1, 800))
	first.Close()
	expect.Equal(t, "found after a restart", has(t, open(t, dir, 1<<20), 1, 800), true)
	later := open(t, dir, 1<<20, func(c *Config) { c.Build = "fixed" })
	expect.Equal(t, "found by another build", has(t, later, 1, 800), false)
	expect.NoError(t, os.Link(first.path(numbered(1)), later.path(numbered(1))))
	expect.Equal(t, "found under that build's name", has(t, later, 1, 800), false)
}

func TestOnlyTheOwnerReadsEntriesAndOtherFilesAreLeftAlone(t *testing.T) {
	dir := t.TempDir()
	foreign := filepath.Join(dir, "folder", "notes")
	expect.NoError(t, os.MkdirAll(filepath.Dir(foreign), 0o700))
	expect.NoError(t, os.WriteFile(foreign, make([]byte, 2<<20), 0o600))
	c := open(t, dir, 1<<20)
	put(c, InHand, 1, 800)
	c.Confirm(numbered(1).Source, time.Now())
	expect.NoError(t, filepath.Walk(c.root, func(path string, info fs.FileInfo, err error) error {
		expect.Equal(t, "others' rights to "+path, info.Mode().Perm()&0o077, 0)
		return err
	}))
	c.Purge(time.Now().Add(time.Hour))
	expect.Equal(t, "entries and sources left", len(c.Sources()), 0)
	expect.Equal(t, "bytes of the other file", bytesUnder(filepath.Dir(foreign)), 2<<20)
}

func TestAnyDamageIsAMiss(t *testing.T) {
	c := open(t, t.TempDir(), 1<<20)
	put(c, InHand, 1, 40)
	path := c.path(numbered(1))
	intact, err := os.ReadFile(path)
	expect.NoError(t, err)
	for at := range intact {
		flipped := slices.Clone(intact)
		flipped[at] ^= 1 << (at % 8)
		for _, damaged := range [][]byte{flipped, intact[:at]} {
			expect.NoError(t, os.WriteFile(path, damaged, 0o600))
			fresh := open(t, c.Dir, 1<<20)
			expect.Equal(t, fmt.Sprint("found with damage at ", at), has(t, fresh, 1, 40), false)
			expect.Equal(t, "the file is left", fresh.Has(numbered(1)), false)
		}
	}
}

func TestUsedEntriesStayAndTheSizeHolds(t *testing.T) {
	const limit, size = 1 << 20, 20 << 10
	c := open(t, t.TempDir(), limit)
	for n := range 200 {
		put(c, FromDisk, n, size)
		put(c, FromDisk, n, size) // a crowded cache wants two misses
		expect.Equal(t, "the new entry is there", has(t, c, n, size), true)
		expect.NoError(t, os.Chtimes(c.path(numbered(0)), time.Time{}, time.Now().Add(time.Minute)))
		if used := bytesUnder(c.Dir); used > limit {
			t.Fatalf("%d bytes after %d entries", used, n)
		}
	}
	expect.Equal(t, "the entry in use is there", has(t, c, 0, size), true)
	expect.Equal(t, "the oldest other is there", has(t, c, 1, size), false)
}

func TestReadingMarksAnEntryAsUsed(t *testing.T) {
	c, longAgo := open(t, t.TempDir(), 1<<20), time.Now().Add(-time.Hour)
	put(c, InHand, 1, 80)
	expect.NoError(t, os.Chtimes(c.path(numbered(1)), longAgo, longAgo))
	has(t, c, 1, 80)
	c.Flush(t.Context())
	info, err := os.Stat(c.path(numbered(1)))
	expect.NoError(t, err)
	expect.Equal(t, "its time has moved", info.ModTime().After(longAgo.Add(time.Minute)), true)
}

func TestNoScanFlushesTheCache(t *testing.T) {
	const limit, size, hot = 1 << 20, 20 << 10, 20
	for _, lane := range []Lane{AfterScan, FromDisk} {
		c := open(t, t.TempDir(), limit)
		for n := range hot {
			put(c, FromDisk, n, size)
		}
		for n := range 3 * 500 { // three passes over ten times the cache
			put(c, lane, hot+n%500, size)
		}
		for n := range hot {
			expect.Equal(t, fmt.Sprint("entry ", n, " after lane ", lane), has(t, c, n, size), true)
		}
	}
}

func TestCacheLeavesHalfOfTheSpareDiskAndShrinksWithIt(t *testing.T) {
	var disk atomic.Int64
	disk.Store(1 << 20)
	c := open(t, t.TempDir(), 1<<30, func(c *Config) { c.Spare = func(dir string) int64 { return disk.Load() - bytesUnder(dir) } })
	for n := range 200 {
		put(c, FromDisk, n/2, 20<<10)
	}
	used := bytesUnder(c.Dir)
	expect.Equal(t, fmt.Sprint(used, " bytes are nearly half"), used > 1<<18 && used <= 1<<19, true)
	disk.Store(-1 << 20)
	put(c, InHand, 500, 80)
	put(c, InHand, 500, 80)
	expect.Equal(t, "sources on a full disk", len(c.Sources()), 0)
}

func TestALockThatIsNeverLetGoHoldsUpNoCallAndNoClose(t *testing.T) {
	c := open(t, t.TempDir(), 1<<20)
	put(c, InHand, 1, 80)
	stuck := flock.New(filepath.Join(c.root, lockFile))
	expect.NoError(t, stuck.Lock())
	defer stuck.Close()
	for n := 2; n < 1000; n++ {
		c.Put(numbered(n), contents(n, 80))
	}
	expect.Equal(t, "an entry is read meanwhile", has(t, c, 1, 80), true)
	c.Close()
	expect.Equal(t, "one was written", has(t, c, 2, 80), false)
}

func TestAJobThatPanicsOrFailsWritesNothing(t *testing.T) {
	c := open(t, t.TempDir(), 1<<20)
	for n, end := range []func() error{func() error { panic("a bug") }, func() error { return io.ErrUnexpectedEOF }} {
		c.Offer(Job{Key: numbered(n), Make: func(_ context.Context, w *Writer) error {
			w.Add([]byte("half"))
			return end()
		}})
	}
	put(c, InHand, 2, 80)
	expect.Equal(t, "entries", fmt.Sprint(c.Has(numbered(0)), c.Has(numbered(1)), c.Has(numbered(2))), "false false true")
}

const (
	writerVariable          = "LAKEFLIGHT_TEST_CACHE_WRITER"
	sharedLimit, sharedSize = 2 << 20, 100 << 10
)

// TestMain turns the test program into a process that writes entries until it is killed.
func TestMain(m *testing.M) {
	dir := os.Getenv(writerVariable)
	if dir == "" {
		os.Exit(m.Run())
	}
	c := open(new(testing.T), dir, sharedLimit)
	for {
		put(c, FromDisk, rand.IntN(60), sharedSize)
		fmt.Print(".")
	}
}

func TestProcessesShareTheCacheAndMayBeKilled(t *testing.T) {
	c, found := open(t, t.TempDir(), sharedLimit), 0
	for range expect.Size(6, 2) {
		var writers sync.WaitGroup
		for range 3 {
			writers.Go(func() {
				writer := exec.CommandContext(t.Context(), os.Args[0])
				writer.Env = append(os.Environ(), writerVariable+"="+c.Dir)
				out, err := writer.StdoutPipe()
				if err = cmp.Or(err, writer.Start()); err == nil {
					_, err = io.ReadFull(out, make([]byte, 60))
					err = cmp.Or(err, writer.Process.Kill())
					_ = writer.Wait() // which reports the kill
				}
				if err != nil {
					t.Error(err)
				}
			})
		}
		writers.Wait()
		for n := range 60 {
			if c.Has(numbered(n)) {
				expect.Equal(t, "a file that is there is whole", has(t, c, n, sharedSize), true)
				found++
			}
		}
		expect.Equal(t, "the size holds", bytesUnder(c.Dir) <= sharedLimit, true)
	}
	expect.Equal(t, "entries of other processes were read", found > 0, true)
	c.Purge(time.Now().Add(time.Hour))
	expect.Equal(t, "bytes left, with those of dead writers", bytesUnder(c.Dir), 16)
}

func TestPiecesFollowTheModel(t *testing.T) {
	for seed := range uint64(expect.Size(12, 3)) {
		r, whole := rand.New(rand.NewPCG(seed, 0)), make([]byte, 3*stretchBytes+100)
		for i := range whole {
			whole[i] = byte(r.Uint32())
		}
		file, kept := File{open(t, t.TempDir(), 1<<30), numbered(0)}, make([]bool, len(whole))
		span := func() (start, end int) {
			start = r.IntN(len(whole))
			return start, min(start+1+r.IntN(1<<r.IntN(19)), len(whole))
		}
		for range 25 {
			for range 3 {
				start, end := span()
				file.Keep(whole[start:end], int64(start))
				copy(kept[start:end], slices.Repeat([]bool{true}, end-start))
			}
			file.Cache.Flush(t.Context())
			for range 10 {
				start, end := span()
				got, want := make([]byte, end-start), !slices.Contains(kept[start:end], false)
				expect.Equal(t, "HasAll", file.HasAll(int64(start), int64(len(got))), want)
				expect.Equal(t, "ReadAt", file.ReadAt(got, int64(start)) && bytes.Equal(got, whole[start:end]), want)
			}
		}
	}
}

// FuzzDirectory gives each input its right checksum, so that the checks behind that are reached.
func FuzzDirectory(f *testing.F) {
	var b blocks
	b.Add([]byte("one"))
	b.Add(nil)
	head := b.seal(0, time.Unix(1, 0))
	f.Add(head[:len(head)-checksumBytes])
	f.Fuzz(func(t *testing.T, data []byte) {
		d := parseDirectory(le.AppendUint64(slices.Clip(data), xxh3.HashSeed(data, 0)), 0)
		for i := 0; d != nil && i < d.blocks(); i++ {
			if start, end := d.span(i); start < int64(len(d)) || end < start+checksumBytes {
				t.Fatalf("block %d lies from %d to %d", i, start, end)
			}
		}
	})
}
