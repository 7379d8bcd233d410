package hudi

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/reader/internal/table"
)

const metadataFolder = metaFolder + "/metadata"

// The partitions of a metadata table.
const (
	filesPartition          = "files"
	recordIndexPartition    = "record_index"
	columnStatsPartition    = "column_stats"
	partitionStatsPartition = "partition_stats"
	secondaryIndexPrefix    = "secondary_index_"
)

// metadataTable is the merge-on-read table in which Hudi keeps a table's listing, indexes and
// statistics. It describes the latest version of one state, and is safe for concurrent use. An error
// from it means that it cannot serve, and says nothing of the data.
type metadataTable struct {
	data        *state
	store       storage.Store
	config      *config
	definitions map[string]indexDefinition
	// partitions holds the shards of each partition that the data table lists as complete.
	partitions map[string]*lazy[[]*metadataShard]
}

type indexDefinition struct {
	Function string   `json:"indexFunction"`
	Fields   []string `json:"sourceFields"`
	// Version is "" for V1 in tables before version 9.
	Version string `json:"version"`
}

// lazy holds the outcome of a load, unless trying again might give another.
type lazy[T any] struct {
	mu    sync.Mutex
	done  bool
	value T
	err   error
}

func (l *lazy[T]) get(load func() (T, error)) (T, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.done {
		l.value, l.err = load()
		l.done = l.err == nil || slices.Contains([]fault.Kind{fault.Precondition, fault.Unsupported, fault.Corrupt}, fault.KindOf(l.err))
	}
	return l.value, l.err
}

// metadataPartitions returns the partitions of the metadata table that are complete.
func (c *config) metadataPartitions() []string { return c.list("hoodie.table.metadata.partitions") }

// metadata returns the table's metadata table, or nil if it has none.
func (s *state) metadata(ctx context.Context) (*metadataTable, error) {
	return s.meta.get(func() (*metadataTable, error) {
		m := &metadataTable{data: s, store: storage.Sub(s.store, metadataFolder), partitions: map[string]*lazy[[]*metadataShard]{}}
		for _, name := range s.config.metadataPartitions() {
			m.partitions[name] = new(lazy[[]*metadataShard])
		}
		if len(m.partitions) == 0 {
			return nil, nil
		}
		p, err := readProperties(ctx, m.store, propertiesFile)
		if err != nil {
			return nil, err
		}
		delete(p, "hoodie.table.base.file.format") // each file's name is checked instead
		if m.config, err = newConfig(p); err != nil {
			return nil, err
		}
		return m, m.readDefinitions(ctx)
	})
}

func (m *metadataTable) readDefinitions(ctx context.Context) error {
	name := path.Clean(m.data.config.get("hoodie.table.index.defs.path", metaFolder+"/.index_defs/index.json"))
	if at := strings.LastIndex(name, "/"+metaFolder+"/"); at >= 0 { // some releases record where the table was
		name = name[at+1:]
	}
	parse := func(data []byte) (file struct{ IndexDefinitions map[string]indexDefinition }, err error) {
		err = json.Unmarshal(data, &file)
		return file, err
	}
	file, err := table.ParseFile(ctx, m.data.store, name, parse)
	if m.definitions = file.IndexDefinitions; errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// secondaryIndex returns the partition of a complete secondary index on a column, or "".
func (m *metadataTable) secondaryIndex(column string) string {
	for _, name := range m.data.config.metadataPartitions() {
		d := m.definitions[name]
		if strings.HasPrefix(name, secondaryIndexPrefix) && slices.Equal(d.Fields, []string{column}) && (d.Function == "" || d.Function == "identity") {
			return name
		}
	}
	return ""
}

// check returns nil if a partition is complete and in step with the data table, and otherwise why not.
func (m *metadataTable) check(ctx context.Context, partition string) error {
	_, err := m.shards(ctx, partition)
	return err
}

// shards returns a partition's file groups, in the order of their ids.
func (m *metadataTable) shards(ctx context.Context, partition string) ([]*metadataShard, error) {
	if m.partitions[partition] == nil {
		return nil, m.unusable(partition, "hoodie.table.metadata.partitions does not list it")
	}
	return m.partitions[partition].get(func() ([]*metadataShard, error) {
		if version := m.definitions[partition].Version; !slices.Contains([]string{"", "V1", "V2"}, version) {
			return nil, m.unusable(partition, "its version is "+version)
		}
		return m.openPartition(ctx, partition)
	})
}

func (m *metadataTable) unusable(partition, why string) error {
	return fault.New(fault.Precondition, "%s cannot be used: %s", m.store.Location(partition), why)
}
