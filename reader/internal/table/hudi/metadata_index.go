package hudi

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/lakeflight/lakeflight/reader/internal/file/hfile"
)

// A partitioned record index has shards for each data partition, whose escaped path follows this.
const partitionedFamily = "record-index-"

// locate calls found, one call at a time, for each group that holds a record key. It may leave out the
// data partitions that inPartition rejects, if that is not nil.
func (m *metadataTable) locate(ctx context.Context, keys []string, inPartition func(string) bool, found func(i int, group groupID)) error {
	families, err := m.recordIndexFamilies(ctx, inPartition)
	if err != nil {
		return err
	}
	var mu sync.Mutex
	for _, shards := range families {
		err := searchShards(ctx, shards, keys, true, func(ctx context.Context, shard *metadataShard, probes []string, places []int) error {
			hits, err := shard.locate(ctx, probes)
			mu.Lock()
			defer mu.Unlock()
			for _, hit := range hits {
				found(places[hit.probe], *hit.group)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// recordIndexFamilies returns the sets of shards to search: one for a global index, or one for each data partition.
func (m *metadataTable) recordIndexFamilies(ctx context.Context, inPartition func(string) bool) ([][]*metadataShard, error) {
	shards, err := m.shards(ctx, recordIndexPartition)
	if err != nil {
		return nil, err
	}
	if !strings.HasPrefix(shards[0].family, partitionedFamily) {
		return [][]*metadataShard{shards}, nil
	}
	families := map[string][]*metadataShard{}
	for _, shard := range shards {
		partition, err := url.PathUnescape(strings.TrimPrefix(shard.family, partitionedFamily))
		if err != nil {
			return nil, m.unusable(recordIndexPartition, "it has file groups named "+shard.family)
		}
		if inPartition == nil || inPartition(partition) {
			families[partition] = append(families[partition], shard)
		}
	}
	return slices.Collect(maps.Values(families)), nil
}

// checkIndexed demands that a partitioned record index has shards for every partition that has data.
func (o *partitionOpener) checkIndexed(shards []*metadataShard, data view) error {
	if o.name != recordIndexPartition || !strings.HasPrefix(shards[0].family, partitionedFamily) {
		return nil
	}
	indexed := map[string]bool{}
	for _, shard := range shards {
		if partition, err := url.PathUnescape(strings.TrimPrefix(shard.family, partitionedFamily)); err == nil {
			indexed[partition] = true
		}
	}
	for id, group := range o.data.groups {
		for _, file := range group {
			if !indexed[id.partition] && data.sees(file.time) {
				return o.unusable(o.name, fmt.Sprintf("it has no file group for the partition %q", id.partition))
			}
		}
	}
	return nil
}

type recordHit struct {
	probe, layer int
	group        *groupID
}

// locate returns the entries of each key in the last layer that has it. A base file may have several.
func (sh *metadataShard) locate(ctx context.Context, probes []string) ([]recordHit, error) {
	var hits []recordHit
	var groups groupNames
	last := make([]int, len(probes))
	for at, layer := range sh.layers() {
		err := sh.searchLayer(ctx, layer, probes, hfile.Whole, func(probe int, _ []byte, r *metadataRecord) error {
			if last[probe] = at; r.deleted() {
				return nil
			}
			group, err := groups.of(r)
			hits = append(hits, recordHit{probe, at, group})
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(hits, func(hit recordHit) bool { return hit.layer != last[hit.probe] }), nil
}

// groupNames builds the file group ids that entries of the record index name, each only once.
type groupNames struct {
	known map[string]*groupID
	key   []byte
}

func (g *groupNames) of(r *metadataRecord) (*groupID, error) {
	f := &r.fields
	g.key = g.key[:0]
	for _, number := range [...]int64{f[fieldHighBits].number, f[fieldLowBits].number, f[fieldFileIndex].number, int64(len(f[fieldFileID].bytes))} {
		g.key = binary.BigEndian.AppendUint64(g.key, uint64(number))
	}
	g.key = append(append(g.key, f[fieldFileID].bytes...), f[fieldPartition].bytes...)
	if group := g.known[string(g.key)]; group != nil {
		return group, nil
	}
	group := &groupID{partition: string(f[fieldPartition].bytes)}
	switch encoding := f[fieldEncoding].number; {
	case encoding == 1 && f[fieldFileID].set:
		group.fileID = string(f[fieldFileID].bytes)
	case encoding == 0 && f[fieldHighBits].set && f[fieldLowBits].set:
		uuid := g.key
		group.fileID = fmt.Sprintf("%x-%x-%x-%x-%x", uuid[:4], uuid[4:6], uuid[6:8], uuid[8:10], uuid[10:16])
		if index := f[fieldFileIndex].number; index != -1 {
			group.fileID += fmt.Sprint("-", index)
		}
	default:
		return nil, errors.New("an entry of the record index names no file group")
	}
	if g.known == nil {
		g.known = map[string]*groupID{}
	}
	g.known[string(g.key)] = group
	return group, nil
}

// The key of a secondary index is a value, a dollar sign and a record key. A null value is a bare NUL.
var secondaryEscaper = strings.NewReplacer(`\`, `\\`, `$`, `\$`, "\x00", "\\\x00")

// shardedByValue reports whether a partition is a secondary index that keeps each value in one shard.
// V1, like the other partitions, chooses the shard by the whole key.
func (m *metadataTable) shardedByValue(partition string) bool {
	return strings.HasPrefix(partition, secondaryIndexPrefix) && m.definitions[partition].Version == "V2"
}

// shardedPart returns the part of a stored key that chooses its shard.
func (m *metadataTable) shardedPart(partition string, key []byte) string {
	if !m.shardedByValue(partition) {
		return string(key)
	}
	value, _, null := splitSecondaryKey(key)
	if null {
		return "\x00$"
	}
	return secondaryEscaper.Replace(value) + "$"
}

var errManyKeys = errors.New("the secondary index has too many keys under these values")

// recordKeys returns the record keys of the rows that a secondary index has under the given values.
// It gives up, with an error, once it has met more than limit keys.
func (m *metadataTable) recordKeys(ctx context.Context, partition string, values []string, limit int) ([]string, error) {
	shards, err := m.shards(ctx, partition)
	if err != nil {
		return nil, err
	}
	byValue := m.shardedByValue(partition)
	prefixes := make([]string, len(values))
	for i, value := range values {
		if !byValue && strings.Contains(value, "\x00") {
			return nil, m.unusable(partition, "releases differ on how a V1 index spells a NUL")
		}
		prefixes[i] = secondaryEscaper.Replace(value) + "$"
	}
	var mu sync.Mutex
	var keys []string
	err = searchShards(ctx, shards, prefixes, byValue, func(ctx context.Context, shard *metadataShard, probes []string, _ []int) error {
		live := map[string]bool{}
		err := shard.search(ctx, probes, hfile.Prefix, func(_ int, key []byte, r *metadataRecord) error {
			if r.deleted() {
				delete(live, string(key))
			} else if live[string(key)] = true; len(live) > limit {
				return errManyKeys
			}
			return nil
		})
		mu.Lock()
		defer mu.Unlock()
		for key := range live {
			_, recordKey, _ := splitSecondaryKey([]byte(key))
			keys = append(keys, recordKey)
		}
		if len(keys) > limit {
			return errManyKeys
		}
		return err
	})
	return keys, err
}

func splitSecondaryKey(key []byte) (value, recordKey string, null bool) {
	plain, split := make([]byte, 0, len(key)), -1
	for i := 0; i < len(key); i++ {
		switch {
		case key[i] == '\\' && i+1 < len(key):
			i++
			plain = append(plain, key[i])
		case key[i] == '$' && split < 0:
			split = len(plain)
		default:
			plain = append(plain, key[i])
		}
	}
	text, split := string(plain), max(split, 0)
	return text[:split], text[split:], split == 1 && key[0] == 0
}
