package reader

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/cache"
	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
)

// identityList says which row each record of a change is about.
type identityList struct {
	identities *column.Vector
	// orders is nil unless the records are deleted keys.
	orders *column.Vector
}

// list chooses between positions and keys as resolving does, and loads the lists that the choice needs.
func (s *settler) list(ctx context.Context, spelling *Spelling) error {
	parts := s.parts()
	if s.meetsBase() && !slices.ContainsFunc(parts[1:], func(p plan.Part) bool { return p.Targets == nil }) {
		s.byPosition = true
		if err := s.loadLists(ctx, func(part int) bool { return part > 0 }); !errors.Is(err, errNoTargets) {
			return err
		}
	}
	s.byPosition = false
	if spelling == nil || s.meetsBase() && !spelling.Keyed(s.split.First) {
		return ErrUnsettled
	}
	return s.loadLists(ctx, func(part int) bool { return !spelling.Keyed(s.split.First + part) })
}

var cachedIdentities = cache.NewKind[*identityList]("record identities")

func (s *settler) loadLists(ctx context.Context, needed func(part int) bool) error {
	var listed []int
	records := 0
	for part, stored := range s.parts() {
		if needed(part) {
			listed, records = append(listed, part), records+stored.Records
		}
	}
	if records > maxListedRecords || int64(records)*bytesPerChange > s.env.Cache.Size()/4 {
		return ErrUnsettled
	}
	s.lists = make([]*identityList, len(s.parts()))
	// What the rules make of a part's bytes is the same in each split that has the part.
	prefix := fmt.Sprint(s.byPosition, s.snapshot.Store.Location("."), s.rules.Name, s.snapshot.Mapping(s.split, s.rules.Ordering))
	return work.Each(ctx, storage.Parallel(s.snapshot.Store, 1), len(listed), func(ctx context.Context, i int) (err error) {
		stored := &s.parts()[listed[i]]
		s.lists[listed[i]], err = cachedIdentities.Load(ctx, s.env.Cache, prefix+stored.String()+stored.Layout.String(), func() (*identityList, int, error) {
			list, err := s.readList(ctx, listed[i])
			if err != nil {
				return nil, 0, err
			} else if list.orders == nil {
				return list, list.identities.Size(), nil
			}
			return list, list.identities.Size() + list.orders.Size(), nil
		})
		return err
	})
}

func (s *settler) readList(ctx context.Context, part int) (*identityList, error) {
	stored, list := &s.parts()[part], new(identityList)
	release, err := s.env.Budget.Reserve(ctx, KeyReadBytes+int64(stored.Records)*usualKeyBytes)
	if err != nil {
		return nil, err
	}
	defer release()
	if stored.Encoding == plan.Deletes {
		keys, orders, err := s.rules.ReadDeletes(ctx, stored)
		if err != nil {
			return nil, err
		}
		defer column.Free(keys, orders)
		list.identities, list.orders = keys.Exact(), orders.Exact()
	}
	switch {
	case s.byPosition:
		rows, err := stored.Targets(ctx)
		switch {
		case err != nil:
			return nil, err
		case rows == nil:
			return nil, errNoTargets
		case list.orders != nil && list.identities.Len != len(rows):
			return nil, ErrUnsettled // resolving names the fault
		}
		list.identities = rowKeys(rows)
	case list.orders == nil:
		list.identities, err = s.readMergeKeys(ctx, part)
	}
	return list, err
}

func (s *settler) readMergeKeys(ctx context.Context, part int) (*column.Vector, error) {
	keys := column.New(arrow.BinaryTypes.Binary)
	defer column.Free(keys)
	err := s.Visit(ctx, work.Task{Item: s.split.First + part}, s.rules.Key, nil, func(_ []uint32, values []*column.Vector) error {
		joined, err := s.rules.JoinKey(values)
		if err == nil {
			keys.AppendRange(joined, 0, joined.Len)
		}
		return s.named(part, err)
	})
	return keys.Exact(), err
}
