package iceberg

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/lakeflight/lakeflight/internal/storage"
)

// locate returns the path in the store of a file that the metadata names. What lay under the table's
// recorded location lies under its folder now, wherever that is.
func (s *state) locate(recorded string) (string, error) {
	// A key with // in it is another than the clean one, unless the table has been moved.
	literal := storage.HasOddSegments(recorded) && storage.IsRemote(s.store) && storage.Canonical(s.Location) == storage.Canonical(s.store.Location("."))
	if !s.detached && !literal {
		if name, inside := under(s.Location, recorded); inside {
			if name, inside = storage.Rebase(s.store, name); inside {
				return name, nil
			}
		}
	}
	return storage.Locate(s.store, recorded)
}

var originPattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]+:(?://[^/]*)?`)

// under returns the path from a folder to a file in it. Neither need be on storage that we can open.
func under(folder, file string) (string, bool) {
	if folder == "" {
		return "", false
	}
	if name, ok := strings.CutPrefix(file, strings.TrimSuffix(folder, "/")+"/"); ok && fs.ValidPath(name) {
		return name, true
	}
	if name, ok := storage.Relative(folder, file); ok {
		return name, true
	}
	// Hadoop's writers may leave the default file system out of either.
	a, b := originPattern.FindString(folder), originPattern.FindString(file)
	if a != b && a != "" && b != "" {
		return "", false
	}
	return strings.CutPrefix(path.Clean(file[len(b):]), path.Clean(folder[len(a):])+"/")
}

// consult notes the manifests of a snapshot, which may be nil. They have been read, so each has a path.
func (p *planner) consult(s *snapshot, listed []listedManifest) {
	if s != nil && s.ManifestList != "" {
		listed = append(slices.Clip(listed), listedManifest{path: s.ManifestList})
	}
	for _, m := range listed {
		name, _ := p.locate(m.path)
		p.out.Consulted = append(p.out.Consulted, name)
	}
}
