package hudi

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/reader/internal/file/hfile"
)

const allPartitionsKey = "__all_partitions__"

// listing returns the sizes of the data files, by partition and name. It may have files of writes that
// the state does not see.
func (s *state) listing(ctx context.Context) (map[string]map[string]int64, error) {
	m, err := s.metadata(ctx)
	if err != nil {
		return nil, err
	}
	if m == nil {
		return nil, fault.New(fault.Precondition, "it has no metadata table")
	}
	all, err := m.listed(ctx, []string{allPartitionsKey})
	if err != nil {
		return nil, err
	}
	if all[0] == nil {
		return nil, m.unusable(filesPartition, "it has no list of partitions")
	}
	partitions := slices.Collect(maps.Keys(all[0]))
	keys := make([]string, len(partitions))
	for i, partition := range partitions {
		keys[i] = cmp.Or(partition, ".")
	}
	files, err := m.listed(ctx, keys)
	if err != nil {
		return nil, err
	}
	listing := map[string]map[string]int64{}
	for i, key := range keys {
		listing[partitionOf(key+"/file")] = files[i]
	}
	return listing, nil
}

// listed returns the names under each key of the files partition, whose records add and remove names.
func (m *metadataTable) listed(ctx context.Context, keys []string) ([]map[string]int64, error) {
	shards, err := m.shards(ctx, filesPartition)
	if err != nil {
		return nil, err
	}
	lists := make([]map[string]int64, len(keys))
	return lists, searchShards(ctx, shards, keys, true, func(ctx context.Context, shard *metadataShard, probes []string, places []int) error {
		return shard.search(ctx, probes, hfile.Whole, func(probe int, _ []byte, r *metadataRecord) error {
			list := &lists[places[probe]]
			if r == nil {
				*list = nil
				return nil
			}
			if *list == nil {
				*list = make(map[string]int64, len(r.files))
			}
			for _, file := range r.files {
				if name := string(file.name); file.deleted {
					delete(*list, name)
				} else {
					(*list)[name] = max((*list)[name], file.size)
				}
			}
			return nil
		})
	})
}
