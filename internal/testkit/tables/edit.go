package tables

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/lakeflight/lakeflight/internal/testkit/expect"
)

// Rewrite changes a file's contents.
func Rewrite(t testing.TB, file string, change func([]byte) []byte) {
	t.Helper()
	data, err := os.ReadFile(file)
	expect.NoError(t, err)
	expect.NoError(t, os.WriteFile(file, change(data), 0o600))
}

// Remove deletes a file, and returns its path.
func Remove(t testing.TB, path string) string {
	expect.NoError(t, os.Remove(path))
	return path
}

// Listing returns every file and folder beneath a folder, with its size and time.
func Listing(t testing.TB, dir string) (entries []string) {
	t.Helper()
	expect.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == dir {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			entries = append(entries, fmt.Sprint(path, info.Size(), info.ModTime()))
		}
		return err
	}))
	return entries
}

// EditJSON writes a schema or a snapshot, changed, under the same name or another.
func EditJSON(t *testing.T, dir, from, to string, change func(file map[string]any)) {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, from))
	expect.NoError(t, err)
	var file map[string]any
	expect.NoError(t, json.Unmarshal(data, &file))
	change(file)
	data, err = json.Marshal(file)
	expect.NoError(t, err)
	WriteFile(t, filepath.Join(dir, to), data)
}

// AwaitDiskClock returns once the disk's clock has left the tick of all earlier writes, which is up to 10 ms long.
// Only then does a check for commits believe the times of files and folders.
func AwaitDiskClock(t testing.TB) {
	probe := filepath.Join(t.TempDir(), "probe")
	now := func() time.Time {
		WriteFile(t, probe, []byte{0})
		info, err := os.Stat(probe)
		expect.NoError(t, err)
		return info.ModTime()
	}
	for first := now(); now().Sub(first) <= 10*time.Millisecond; {
		runtime.Gosched() // under a fake clock, a sleep would take no time
	}
}
