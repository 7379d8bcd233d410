package paimon

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/reader/internal/file/avro"
	"github.com/lakeflight/lakeflight/reader/internal/file/orc"
	"github.com/lakeflight/lakeflight/reader/internal/file/parquet"
	"github.com/lakeflight/lakeflight/reader/internal/resolve/runmerge"
)

// postponed is the bucket of files that wait for a compaction to give them a real one.
const postponed = -2

// source is one branch's share of a view: its snapshot, its options and its files.
type source struct {
	moment
	// current has the columns that are read, and the options in force: the latest, and over them the request's.
	current *schema
	// key holds the columns of the trimmed key.
	key []field
	// Files of other levels than these are invisible.
	lowestLevel, highestLevel int
	buckets                   *bucketing
	// bucketTrust may be called if there are buckets, once the splits are added.
	bucketTrust func() bucketTrust
	// release is that of the Paimon that compacts the table, or zero if unknown. zone is that of its writers.
	release release
	zone    plan.Zone

	indexes    []*indexFile
	partitions map[string]*partition
	written    map[int64]*writtenSchema
	rules      *runmerge.Rules
}

// writtenSchema is the schema of some data files, and how to read them under the current one.
type writtenSchema struct {
	*schema
	layout *plan.Layout
	nanos  bool
	// customTruncation says that bounds of text may be cut at any length.
	customTruncation bool
}

// liveFile is a data file of a view.
type liveFile struct {
	*dataFile
	from      *source
	schema    *writtenSchema
	partition *partition
	// first and last are the file's least and greatest keys. Append tables have none.
	first, last []value
	part        plan.Part
	merging     runmerge.File
	// deletionsPath is that of the file with the deletion vector, if there is one.
	deletionsPath string
	// holders gives, by its id, the file that holds a column of these rows. It is nil if this one holds all.
	holders map[int]*liveFile
}

func newSource(ctx context.Context, m moment, view plan.View) (*source, error) {
	latest, err := m.schema(ctx, m.latestSchemaID())
	if err != nil {
		return nil, err
	}
	read, err := m.schema(ctx, m.schemaID)
	if err != nil {
		return nil, err
	}
	current := *read
	current.options = maps.Clone(latest.options)
	for _, name := range []string{mergeOnReadOption, indexEnabledOption, indexThreadsOption} {
		if value := view.Options[name]; value != "" {
			current.options[name] = strings.ToLower(value)
		}
	}
	s := &source{
		moment: m, current: &current, key: current.named(current.trimmedKey()), highestLevel: math.MaxInt,
		partitions: map[string]*partition{}, written: map[int64]*writtenSchema{},
	}
	if err := cmp.Or(checkReadable(s.current, m.name), s.chooseLevels(view.ReadOptimized)); err != nil {
		return nil, err
	}
	s.release, s.zone = cmp.Or(parseRelease(view.Options[releaseOption]), m.latest.release), view.WriterZone()
	s.buckets = s.findBucketing(ctx)
	s.indexes, err = m.indexFiles(ctx)
	return s, err
}

func (s *source) chooseLevels(readOptimized bool) error {
	o := s.current.options
	if len(s.key) == 0 {
		return nil
	}
	if readOptimized {
		trigger, triggerErr := o.number("num-sorted-run.compaction-trigger", 5)
		levels, err := o.number("num-levels", min(trigger, math.MaxInt32-1)+1)
		if err := cmp.Or(triggerErr, err); err != nil {
			return err
		}
		s.lowestLevel, s.highestLevel = levels-1, levels-1
	}
	// These tables are merged as they are written, and level 0 holds what has not been yet.
	if o.hasDeletionVectors() && !o.isTrue(mergeOnReadOption) || !o.hasDeletionVectors() && o.mergeEngine() == "first-row" {
		s.lowestLevel = max(s.lowestLevel, 1)
	}
	return nil
}

// addSplits adds the splits of all partitions but those taken, and returns the file of each new part.
func (s *source) addSplits(ctx context.Context, snapshot *plan.Snapshot, taken map[string]*partition) (files []*liveFile, _ error) {
	entries, err := s.liveFiles(ctx)
	if err != nil {
		return nil, err
	}
	buckets := map[bucketID][]*liveFile{}
	named := map[fileName]*liveFile{}
	for _, entry := range entries {
		if entry.level < s.lowestLevel || entry.level > s.highestLevel || entry.bucket == postponed || taken[entry.partition] != nil {
			continue
		}
		f, err := s.open(ctx, entry)
		if err != nil {
			return nil, err
		}
		name := fileName{f.bucketID, f.name}
		if named[name] != nil {
			return nil, s.damaged(entry, errors.New("the file is added twice"))
		}
		buckets[f.bucketID], named[name] = append(buckets[f.bucketID], f), f
	}
	if err := s.attachDeletions(named); err != nil {
		return nil, err
	}
	if err := s.findFolders(ctx, slices.Collect(maps.Values(buckets))); err != nil {
		return nil, err
	}
	for _, id := range slices.SortedFunc(maps.Keys(buckets), func(a, b bucketID) int {
		return cmp.Or(cmp.Compare(a.partition, b.partition), cmp.Compare(a.bucket, b.bucket))
	}) {
		if s.current.options.isTrue(dataEvolutionOption) {
			if buckets[id], err = s.joinRowRanges(buckets[id]); err != nil {
				return nil, err
			}
		}
		for _, section := range s.sections(buckets[id]) {
			if err := s.addSection(snapshot, section); err != nil {
				return nil, err
			}
			files = append(files, section...)
		}
	}
	s.bucketTrust = sync.OnceValue(func() bucketTrust { return s.checkBuckets(files) })
	return files, nil
}

type fileName struct {
	bucketID
	name string
}

// opener returns that of a data file, or nil if its format is unknown.
func (s *source) opener(name string, written *writtenSchema) plan.Opener {
	switch extension := path.Ext(name); {
	case extension == ".parquet" && written.nanos:
		return parquet.WithNanos
	case extension == ".parquet":
		return parquet.AsStored
	case extension == ".orc":
		return orc.Opener{Zone: s.zone, ShiftedInstants: written.options.choice("orc.timestamp-ltz.legacy.type", "true") == "true"}
	case extension == ".avro":
		return avro.Opener{}
	}
	return nil
}

func (f *liveFile) isORC() bool {
	_, ok := f.part.File.(orc.Opener)
	return ok
}

// open works out where a file lies and how to read it. It does not touch the file.
func (s *source) open(ctx context.Context, entry *dataFile) (_ *liveFile, err error) {
	f := &liveFile{dataFile: entry, from: s, partition: s.partitions[entry.partition]}
	if f.schema, err = s.writtenSchema(ctx, entry.schemaID); err != nil {
		return nil, err
	}
	if f.partition == nil {
		if f.partition, err = newPartition(s.current, entry.partition, entry.foreign); err != nil {
			return nil, s.damaged(entry, err)
		}
		s.partitions[entry.partition] = f.partition
	}
	if len(s.key) > 0 {
		var lastErr error
		f.first, err = decodeRow(entry.minKey, s.key)
		f.last, lastErr = decodeRow(entry.maxKey, s.key)
		if err = cmp.Or(err, lastErr); err == nil && compareRows(f.first, f.last) > 0 {
			err = errors.New("its least key is above its greatest")
		}
		if entry.foreign && errors.Is(err, errInSlot) {
			err = errKeyInSlot
		}
		if err != nil {
			return nil, s.damaged(entry, err)
		}
	}
	f.part = plan.Part{File: s.opener(entry.name, f.schema), Records: int(entry.rows), Layout: f.schema.layout}
	if f.part.File == nil {
		return nil, fault.New(fault.Unsupported, "the file.format of %s is not supported; Parquet, ORC and Avro are", entry.name)
	}
	f.merging.Level = entry.level
	if entry.source == sourceAppend && s.current.options.isTrue("sequence.snapshot-ordering") {
		f.merging.Sequence, f.merging.HasSequence = entry.minSequence, true
	}
	f.part.Length = entry.size
	f.part.Path, err = locate(s.store, f.partition.bucketFolder(entry.bucket), entry.name, entry.externalPath)
	return f, err
}

func (s *source) writtenSchema(ctx context.Context, id int64) (_ *writtenSchema, err error) {
	if known := s.written[id]; known != nil {
		return known, nil
	}
	w := new(writtenSchema)
	if w.schema, err = s.schema(ctx, id); err != nil {
		return nil, err
	}
	if w.layout, err = layoutOf(w.schema, s.current); err != nil {
		return nil, err
	}
	w.nanos, w.customTruncation, s.written[id] = hasNanos(w.fields), w.options.cutsStatistics(), w
	return w, checkMapLayouts(w.schema, s.current)
}

func (s *source) attachDeletions(files map[fileName]*liveFile) error {
	for _, index := range s.indexes {
		for _, at := range index.deletions {
			f := files[fileName{index.bucketID, at.dataFile}]
			if f == nil || index.indexType != deletionsIndexType {
				continue
			}
			if !s.current.options.hasDeletionVectors() {
				// Java would ignore the vector, and bring deleted rows back.
				return fault.New(fault.Unsupported, "%s has a deletion vector, and reading it with deletion-vectors.enabled=false is not supported", f.name)
			}
			stored, err := s.indexRange(index)
			if err != nil {
				return err
			}
			f.merging.Deleted, f.deletionsPath = deletionVector(s.files(), stored, at), stored.Path
		}
	}
	return nil
}

// indexRange locates an index file of a partition that has visible files.
func (s *source) indexRange(index *indexFile) (storage.Range, error) {
	folder := "index"
	if s.current.options.isTrue("index-file-in-data-file-dir") {
		folder = s.partitions[index.partition].bucketFolder(index.bucket)
	}
	name, err := locate(s.store, folder, index.name, index.externalPath)
	return storage.Range{Path: name, Length: index.size}, err
}
