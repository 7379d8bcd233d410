package enginetest

import (
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"

	"github.com/lakeflight/lakeflight/internal/work"
)

// FillDiskCache waits until the disk cache has made all that it was offered.
func (h *Harness) FillDiskCache() { h.Engine.Env.Disk.Flush(h.Ctx) }

// Restart stops the engine once its disk cache is filled, and starts another on the same folders.
func (h *Harness) Restart(tune ...func(*work.Env)) *Harness {
	h.T.Helper()
	h.FillDiskCache()
	h.Stop()
	return StartConfig(h.T, h.Config, tune...)
}

// DamageFiles deletes, cuts, empties, flips a bit of or swaps about a share of the files under a folder. A file may
// vanish meanwhile, so it ignores errors.
func DamageFiles(r *rand.Rand, dir string, share float64) {
	var last []byte
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		data, _ := os.ReadFile(path)
		if len(data) == 0 || r.Float64() >= share {
			return nil
		}
		own := slices.Clone(data)
		switch at := r.IntN(len(data)); r.IntN(5) {
		case 0:
			_ = os.Remove(path)
			return nil
		case 1:
			data = data[:at]
		case 2:
			clear(data[at:])
		case 3:
			data[at] ^= 1 << r.IntN(8)
		case 4:
			data = last
		}
		last = own
		_ = os.WriteFile(path, data, 0o600)
		return nil
	})
}
