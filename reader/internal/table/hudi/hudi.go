// Package hudi plans snapshots of Apache Hudi tables, as Hudi's Java reader sees them.
package hudi

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader/internal/resolve/logmerge"
	"github.com/lakeflight/lakeflight/reader/internal/table"
)

const partitionMarker = ".hoodie_partition_metadata"

// state is a table's properties, timeline and files, all of one moment.
type state struct {
	env      *work.Env
	store    storage.Store
	config   *config
	timeline *timeline
	// commits holds the metadata of the completed writes, by the names of their files.
	commits map[string]*commit
	groups  map[groupID]fileGroup
	// hasArchive says that the timeline and the commits include the archived writes.
	hasArchive bool
	// meta holds the metadata table, once it is asked for.
	meta lazy[*metadataTable]
}

// Load reads a table's metadata and lists its files.
func Load(ctx context.Context, env *work.Env, store storage.Store, previous plan.State) (plan.State, error) {
	before, _ := previous.(*state)
	config, err := loadConfig(ctx, store)
	if err != nil {
		return nil, err
	}
	// The metadata table has properties too, but changes only with this table's timeline.
	s, err := load(storage.WithWatch(ctx, nil), env, store, config, before)
	if err != nil {
		return nil, err
	}
	s.timeline.watch(storage.WatchOf(ctx), store, config.timelineDir)
	return s, nil
}

func load(ctx context.Context, env *work.Env, store storage.Store, config *config, before *state) (*state, error) {
	known := new(timeline)
	if before != nil {
		known = before.timeline
	}
	timeline, err := known.reload(ctx, store, config.timelineDir)
	if err != nil {
		return nil, err
	}
	if before != nil && before.timeline.listing == timeline.listing && maps.Equal(before.config.properties, config.properties) {
		return before, nil
	}
	const attempts = 8
	read := before // whose commits need not be read again
	for range attempts {
		s := &state{env: env, store: store, config: config, timeline: timeline}
		loadErr := s.loadCommits(ctx, read)
		if loadErr == nil {
			read, loadErr = s, s.findFiles(ctx, before)
		}
		// A clean or a rollback that ran meanwhile may have taken files that this timeline needs.
		if timeline, err = timeline.reload(ctx, store, config.timelineDir); err != nil {
			return nil, err
		}
		switch changed := timeline.listing != s.timeline.listing; {
		case loadErr == nil && timeline.removals == s.timeline.removals:
			return s, nil
		case loadErr != nil && (!changed || !errors.Is(loadErr, fs.ErrNotExist)):
			return nil, loadErr
		}
	}
	return nil, fault.New(fault.Unavailable, "%s was cleaned or rolled back during each of %d listings", store.Location("."), attempts)
}

func (s *state) loadCommits(ctx context.Context, before *state) error {
	s.commits = map[string]*commit{}
	var unread []string
	for _, in := range s.timeline.writes {
		switch {
		case in.file == "":
		case before != nil && before.commits[in.file] != nil:
			s.commits[in.file] = before.commits[in.file]
		default:
			s.commits[in.file], unread = new(commit), append(unread, in.file)
		}
	}
	return work.Each(ctx, storage.Parallel(s.store, s.env.Workers), len(unread), func(ctx context.Context, i int) error {
		return s.readInstant(ctx, unread[i], s.commits[unread[i]])
	})
}

// commit returns the metadata of a write on the active timeline, or nil unless it has completed.
func (s *state) commit(time string) *commit {
	if in := s.timeline.writes[time]; in != nil {
		return s.commits[in.file]
	}
	return nil
}

func (s *state) Format() string { return "hudi" }

func (s *state) Versions() []string {
	var versions []string
	for _, time := range slices.Backward(s.timeline.times) {
		switch {
		case s.timeline.writes[time].file == "" || len(versions) == table.RecentVersions:
		case len(versions) == 0:
			versions = append(versions, s.timeline.latest().version())
		default:
			versions = append(versions, s.timeline.at(time, nil).version())
		}
	}
	slices.Reverse(versions)
	return versions
}

// planAs plans a view as one release would read it.
func (s *state) planAs(ctx context.Context, view plan.View, release string) (*plan.Snapshot, error) {
	s, v, err := s.travel(ctx, view)
	if err != nil {
		return nil, err
	}
	snapshot := &plan.Snapshot{Store: s.store, Version: v.version(), Key: s.config.list("hoodie.table.recordkey.fields")}
	chosen, err := s.chooseSlices(ctx, v, view.ReadOptimized)
	if err != nil {
		return nil, err
	}
	if snapshot.Fields, err = s.schema(ctx, v, chosen); err != nil {
		return nil, err
	}
	if view.Since != "" {
		if chosen, snapshot.Since, err = s.since(ctx, v, view, chosen); err != nil {
			return nil, err
		}
	}
	if len(snapshot.Key) == 0 && s.config.hasMetaFields() {
		snapshot.Key = []string{recordKeyField}
	}
	if _, ok := snapshot.Field(recordKeyField); ok && s.config.hasMetaFields() && s.config.mergesOnRead() {
		snapshot.RecordKey = recordKeyField
	}
	blocks, err := table.LoadAll(ctx, s.store, s.env.Workers, chosen, func(ctx context.Context, slice fileSlice) ([]logmerge.Block, error) {
		return s.blocks(ctx, v, slice, view.WriterZone())
	})
	if err != nil {
		return nil, err
	}
	var rules *logmerge.Rules
	if anyBlock(blocks, func(b logmerge.Block) bool { return b.Change }) {
		if rules, err = s.rules(v, release, snapshot, blocks); err != nil {
			return nil, err
		}
	}
	if err := s.setLayouts(ctx, v, blocks); err != nil {
		return nil, err
	}
	partitions := newPartitionParser(s.config, snapshot)
	if s.storesPartitionValues(v, view, release) {
		snapshot.Uniform, partitions.names = partitions.names, nil
	}
	count := 0
	for _, ofSlice := range blocks {
		count += len(ofSlice)
	}
	snapshot.Parts = make([]plan.Part, 0, count)
	var splits []fileSlice
	for i, slice := range chosen {
		constants, err := partitions.values(slice.partition)
		if err != nil {
			return nil, err
		}
		if logmerge.AddSplit(snapshot, blocks[i], constants, rules) {
			splits = append(splits, slice)
		}
	}
	if view.Since == "" && !s.hasArchive { // checking an index against the data takes all live rows
		snapshot.Native = &nativeIndex{state: s, view: v, readOptimized: view.ReadOptimized, snapshot: snapshot, slices: splits}
	}
	return snapshot, s.checkEvolution(ctx, snapshot)
}
