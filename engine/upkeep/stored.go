package upkeep

import (
	"context"
	"errors"
	"slices"

	"github.com/lakeflight/lakeflight/index"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
)

// Values of StoredIndex.TableState.
const (
	TablePresent     = "present"
	TableGone        = "gone"
	TableElsewhere   = "elsewhere"
	TableUnreachable = "unreachable"
)

// StoredIndex is an index in the index directory, whoever serves its table.
type StoredIndex struct {
	// Table is the table's location.
	Table string
	// TableState is "present"; "gone"; "elsewhere", if the table is not here but a server on another machine
	// has it; or "unreachable", with an Error.
	TableState, Error string
	On, Include       []string
	Bytes             int64
}

// StoredIndexes returns every index in the index directory. It checks no grant.
func (u *Upkeep) StoredIndexes(ctx context.Context) ([]StoredIndex, error) {
	return u.eachStored(ctx, func(*index.Stored, string) (bool, error) { return true, nil })
}

// DropIndexesOfGoneTables returns those that it dropped. It checks no grant.
func (u *Upkeep) DropIndexesOfGoneTables(ctx context.Context) ([]StoredIndex, error) {
	return u.eachStored(ctx, func(stored *index.Stored, state string) (bool, error) {
		if state != TableGone {
			return false, nil
		}
		return true, stored.Drop(ctx)
	})
}

// DropIndexesAt drops the index on some columns, or without any all indexes, of a location that holds no table
// any more. It returns how many, and checks no grant.
func (u *Upkeep) DropIndexesAt(ctx context.Context, location string, on []string) (int, error) {
	store, err := u.Stores.Open(location)
	if err != nil {
		return 0, nil //nolint:nilerr // No index can be of such a location.
	}
	all, err := index.ListStored(ctx, u.IndexStore)
	at := slices.IndexFunc(all, func(s *index.Stored) bool { return s.Table == store.Location(".") })
	if at < 0 {
		return 0, err
	}
	if gone, err := u.Catalog.Gone(ctx, u.Stores, location); !gone {
		return 0, err
	}
	sorted := func(names []string) []string { return slices.Sorted(slices.Values(names)) }
	all[at].Indexes = slices.DeleteFunc(all[at].Indexes, func(ix index.StoredIndex) bool {
		return len(on) > 0 && !slices.Equal(sorted(ix.On), sorted(on))
	})
	return len(all[at].Indexes), all[at].Drop(ctx)
}

// eachStored returns the indexes of the tables that visit chooses.
func (u *Upkeep) eachStored(ctx context.Context, visit func(stored *index.Stored, state string) (bool, error)) ([]StoredIndex, error) {
	all, listErr := index.ListStored(ctx, u.IndexStore)
	found := make([][]StoredIndex, len(all))
	err := work.Each(ctx, storage.Parallel(u.IndexStore, u.Env.Workers), len(all), func(ctx context.Context, i int) error {
		described := u.describeStored(ctx, all[i])
		chosen, err := visit(all[i], described.TableState)
		for _, ix := range all[i].Indexes {
			if described.On, described.Include, described.Bytes = ix.On, ix.Include, ix.Bytes; chosen && err == nil {
				found[i] = append(found[i], described)
			}
		}
		return err
	})
	return slices.Concat(found...), errors.Join(listErr, err)
}

func (u *Upkeep) describeStored(ctx context.Context, stored *index.Stored) StoredIndex {
	described := StoredIndex{Table: stored.Table, TableState: TablePresent}
	switch gone, err := u.Catalog.Gone(ctx, u.Stores, stored.Table); {
	case err != nil:
		described.TableState, described.Error = TableUnreachable, err.Error()
	case gone && stored.SeenLately(u.Vantage):
		described.TableState = TableElsewhere
	case gone:
		described.TableState = TableGone
	}
	return described
}
