package enginetest

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/lakeflight/lakeflight/engine/upkeep"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
)

// Segments returns the segment files in a folder of indexes.
func Segments(t testing.TB, indexDir string) []string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(indexDir, "*", "*", "*.segment"))
	expect.NoError(t, err)
	return files
}

// Holds reports whether any file of a folder of indexes has some text in it.
func Holds(indexDir, text string) (found bool) {
	_ = filepath.WalkDir(indexDir, func(path string, _ fs.DirEntry, _ error) error {
		data, _ := os.ReadFile(path) // a folder, or a file that has just been purged
		found = found || bytes.Contains(data, []byte(text))
		return nil
	})
	return found
}

// TableStates says, by the name of its folder, what has become of each table that has an index.
func (p *Caller) TableStates(list func(context.Context) ([]upkeep.StoredIndex, error)) map[string]string {
	stored, err := list(p.Ctx)
	expect.NoError(p.T, err)
	states := map[string]string{}
	for _, ix := range stored {
		states[filepath.Base(ix.Table)] = ix.TableState
	}
	return states
}
