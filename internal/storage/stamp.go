package storage

import "context"

// FolderStamp can show that a folder on disk has the same names as when it was taken. The zero value shows nothing.
type FolderStamp struct {
	store Store
	seen  Entry
}

// StampFolder is for the root of a store, and comes before its listing.
func StampFolder(ctx context.Context, store Store) FolderStamp {
	if !IsRemote(store) {
		if now, err := store.Stat(ctx, "."); err == nil && now.Tag != "" && now.unsettled() == 0 {
			return FolderStamp{store, now}
		}
	}
	return FolderStamp{}
}

// Holds reports whether it is certain that no name has been added or removed.
func (s FolderStamp) Holds(ctx context.Context) bool {
	if s.store == nil {
		return false
	}
	now, err := s.store.Stat(ctx, ".")
	return err == nil && now.Same(s.seen) && keepsFolderTimes(s.store.Location("."))
}
