package sample

import (
	"os"
	"path/filepath"
)

// Testdata returns a path in the repository's folder testdata, from the tests of any package.
func Testdata(names ...string) string {
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return filepath.Join(dir, "testdata", filepath.Join(names...))
}
