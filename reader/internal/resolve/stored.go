package resolve

import (
	"context"

	"github.com/lakeflight/lakeflight/internal/diskcache"
	"github.com/lakeflight/lakeflight/internal/plan"
)

func diskKey(r *plan.Reading, digest string) diskcache.Key {
	return diskcache.Key{Source: r.Snapshot.SplitSource(digest), Name: "resolution"}
}

// stored returns a resolution from the disk cache, or nil.
func stored(r *plan.Reading, digest string) (found *plan.Resolution) {
	if r.Env.Disk == nil {
		return nil
	}
	r.Env.Disk.Get(diskKey(r, digest), func(data []byte) {
		if resolution := new(plan.Resolution); resolution.UnmarshalBinary(data) == nil {
			found = resolution
		}
	})
	return found
}

// store offers a resolution to the disk cache, so that no restart and no other process has to merge the split again.
func store(parts plan.Parts, resolution *plan.Resolution) {
	const copies = 3 // while it is encoded
	parts.Env.Disk.Offer(diskcache.Job{
		Key: diskKey(parts.Reading, parts.Digest), Holds: copies * int64(resolution.Size()),
		Make: func(_ context.Context, w *diskcache.Writer) error {
			data, err := resolution.MarshalBinary()
			w.Add(data)
			return err
		},
	})
}
