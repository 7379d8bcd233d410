package delta

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lakeflight/lakeflight/reader/internal/table/hive"
)

// file is a data file, less the rows of a deletion vector. Versions share it, and it never changes.
type file struct {
	// path is decoded. It is relative to the table unless absolute is set.
	path           string
	size, modified int64
	partition      *partition
	vector         *vector
	// The file's statistics are in a row of source.
	source            *statsSource
	row               uint32
	absolute, removed bool
}

// setPath takes the URI by which the log names the file, and checks the rest of the action.
func (f *file) setPath(uri string) error {
	switch {
	case uri == "":
		return errors.New("an action names no file")
	case !f.removed && f.size <= 0:
		return fmt.Errorf("the file %s is given no size", uri)
	}
	f.path, f.absolute = hive.Unescape(uri), isAbsolute(uri)
	// Writers give a local path as /a, file:/a or file:///a.
	if local, ok := strings.CutPrefix(f.path, "file:/"); ok && f.absolute {
		f.path = "/" + strings.TrimPrefix(local, "//")
	}
	return nil
}

func isAbsolute(uri string) bool {
	first, _, found := strings.Cut(uri, "/")
	return found && (first == "" || strings.HasSuffix(first, ":"))
}

// compareFiles orders files by their identity in the log. A version's files are in this order, so that
// its splits are the same whichever checkpoint it was read from.
func compareFiles(a, b *file) int {
	if order := strings.Compare(a.path, b.path); order != 0 {
		return order
	}
	return cmp.Compare(a.vector.id(), b.vector.id())
}

// applyActions returns sorted files as they are after some actions, which it reorders.
func applyActions(files, actions []*file) []*file {
	if len(actions) == 0 {
		return files
	}
	slices.SortStableFunc(actions, compareFiles)
	after := make([]*file, 0, len(files)+len(actions))
	for i, f := range actions {
		if i+1 < len(actions) && compareFiles(f, actions[i+1]) == 0 {
			continue
		}
		at, found := slices.BinarySearchFunc(files, f, compareFiles)
		after, files = append(after, files[:at]...), files[at:]
		if found {
			files = files[1:]
		}
		if !f.removed {
			after = append(after, f)
		}
	}
	return append(after, files...)
}

// mergeSorted joins sorted lists.
func mergeSorted(lists [][]*file) []*file {
	if len(lists) <= 1 {
		return slices.Concat(lists...)
	}
	a, b := mergeSorted(lists[:len(lists)/2]), mergeSorted(lists[len(lists)/2:])
	merged := make([]*file, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		if compareFiles(a[0], b[0]) > 0 {
			a, b = b, a
		}
		merged, a = append(merged, a[0]), a[1:]
	}
	return append(append(merged, a...), b...)
}
