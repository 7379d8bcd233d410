package paimon

import (
	"context"
	"errors"
	"io/fs"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
)

// snapshotStore opens the files that some snapshots name, and tells a lost file from one that has
// expired. Expiry takes a snapshot's files before the snapshot itself, but never those of the latest.
type snapshotStore struct {
	storage.Store
	moments []moment
}

func (m moment) files() storage.Store { return snapshotStore{m.store, []moment{m}} }

func (s snapshotStore) Open(ctx context.Context, name string) (storage.Object, error) {
	object, err := s.Store.Open(ctx, name)
	if !errors.Is(err, fs.ErrNotExist) {
		return object, err
	}
	for _, m := range s.moments {
		now := &branch{store: m.store, name: m.name}
		if now.findSnapshots(ctx) != nil || *now.latest != *m.snapshot {
			return nil, err
		}
	}
	return nil, fault.New(fault.Corrupt, "%s is missing, though the latest snapshot names it", s.Location(name))
}
