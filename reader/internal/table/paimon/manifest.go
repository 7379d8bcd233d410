package paimon

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/reader/internal/table"
	"github.com/lakeflight/lakeflight/reader/internal/table/manifest"
)

// The values of _KIND and _FILE_SOURCE, and ours for a number that a manifest leaves out.
const (
	kindAdd, kindDelete         = 0, 1
	sourceAppend, sourceCompact = 0, 1
	unknown                     = -1
)

// bucketID names one merge tree. The partition is a serialized row.
type bucketID struct {
	partition string
	bucket    int
}

// fileID is what an entry that deletes a file has in common with the one that added it. Compaction
// often only moves a file to another level.
type fileID struct {
	bucketID
	level                     int
	name, externalPath        string
	extraFiles, embeddedIndex string
}

// dataFile is an entry of a manifest. It is shared, and never changes.
type dataFile struct {
	fileID
	// manifest is the path of the entry's manifest.
	manifest string
	deleted  bool
	// foreign says that the manifest is not from Java's writer.
	foreign                  bool
	totalBuckets             int
	size, rows               int64
	schemaID                 int64
	minSequence, maxSequence int64
	// firstRowID may be unknown. writtenColumns is nil if the file has all of its schema's.
	firstRowID     int64
	writtenColumns []string
	// retractions and source may be unknown.
	retractions, source int64
	// minKey and maxKey are serialized rows of the trimmed key.
	minKey, maxKey       []byte
	keyStats, valueStats stats
	// statsColumns names the columns that valueStats has. It is nil if that has all.
	statsColumns []string
}

// stats holds two serialized rows of bounds, and counts of nulls, which may be unknown or missing.
type stats struct {
	min, max []byte
	nulls    []int64
}

func decodeManifestList(r manifest.Records) []string {
	checkVersion(r, 2)
	names, column := make([]string, r.Len), r.Required("_FILE_NAME", manifest.Blobs)
	for i := range names {
		names[i] = column.Text(i)
	}
	return names
}

func decodeManifest(r manifest.Records) []dataFile {
	checkVersion(r, 2)
	deleted, bucket, total := decodeKinds(r), decodeBuckets(r), r.Required("_TOTAL_BUCKETS", manifest.Numbers)
	f := r.Required("_FILE", manifest.Structs)
	var (
		name, external      = f.Required("_FILE_NAME", manifest.Blobs), f.Optional("_EXTERNAL_PATH", manifest.Blobs)
		size, rows          = f.Required("_FILE_SIZE", manifest.Numbers), f.Required("_ROW_COUNT", manifest.Numbers)
		schemaID, level     = f.Required("_SCHEMA_ID", manifest.Numbers), f.Required("_LEVEL", manifest.Numbers)
		minKey, maxKey      = f.Required("_MIN_KEY", manifest.Blobs), f.Required("_MAX_KEY", manifest.Blobs)
		keys, values        = decodeStats(f.Required("_KEY_STATS", manifest.Structs)), decodeStats(f.Required("_VALUE_STATS", manifest.Structs))
		extra, embedded     = f.Optional("_EXTRA_FILES", manifest.ListOf(manifest.Blobs)), f.Optional("_EMBEDDED_FILE_INDEX", manifest.Blobs)
		retractions, from   = f.Optional("_DELETE_ROW_COUNT", manifest.Numbers), f.Optional("_FILE_SOURCE", manifest.Numbers)
		sequence, statsFor  = f.Required("_MIN_SEQUENCE_NUMBER", manifest.Numbers), f.Optional("_VALUE_STATS_COLS", manifest.ListOf(manifest.Blobs))
		lastSequence, rowID = f.Required("_MAX_SEQUENCE_NUMBER", manifest.Numbers), f.Optional("_FIRST_ROW_ID", manifest.Numbers)
		written             = f.Optional("_WRITE_COLS", manifest.ListOf(manifest.Blobs))
	)
	// Java's records have a generated name. Only Java writes manifests in ORC, which have no such header.
	schema := r.Header("avro.schema")
	foreign := schema != "" && !strings.Contains(schema, ".avro.generated")
	files := make([]dataFile, r.Len)
	for i := range files {
		files[i] = dataFile{
			fileID: fileID{
				bucketID: bucket(i), level: int(level.Int(i)), name: name.Text(i), externalPath: external.Text(i),
				extraFiles: strings.Join(manifest.ListAt(extra, i, extra.Elements().Text), "/"), embeddedIndex: embedded.Text(i),
			},
			manifest: r.Path(), deleted: deleted(i), totalBuckets: int(total.Int(i)), size: size.Int(i), rows: rows.Int(i),
			schemaID: schemaID.Int(i), minSequence: sequence.Int(i),
			retractions: retractions.NumberOr(i, unknown), source: from.NumberOr(i, unknown),
			minKey: minKey.Bytes(i), maxKey: maxKey.Bytes(i), keyStats: keys(i), valueStats: values(i),
			statsColumns: manifest.ListAt(statsFor, i, statsFor.Elements().Text),
			maxSequence:  lastSequence.Int(i), firstRowID: rowID.NumberOr(i, unknown), writtenColumns: manifest.ListAt(written, i, written.Elements().Text), foreign: foreign,
		}
		if files[i].statsColumns == nil {
			files[i].statsColumns = files[i].writtenColumns
		}
		if file := &files[i]; file.size < 0 || file.rows < 0 || file.level < 0 || file.schemaID < 0 {
			r.Fail(fmt.Errorf("the entry of %s has a negative size, row count, level or schema", file.name))
		}
	}
	return files
}

func decodeKinds(r manifest.Records) (deleted func(int) bool) {
	kinds := r.Required("_KIND", manifest.Numbers)
	return func(i int) bool {
		if kind := kinds.Int(i); kind != kindAdd && kind != kindDelete {
			r.Fail(fmt.Errorf("an entry has _KIND=%d", kind))
		}
		return kinds.Int(i) == kindDelete
	}
}

func decodeBuckets(r manifest.Records) func(int) bucketID {
	partitions, buckets := r.Required("_PARTITION", manifest.Blobs), r.Required("_BUCKET", manifest.Numbers)
	return func(i int) bucketID { return bucketID{partitions.Text(i), int(buckets.Int(i))} }
}

func decodeStats(r manifest.Records) func(int) stats {
	low, high, nulls := r.Required("_MIN_VALUES", manifest.Blobs), r.Required("_MAX_VALUES", manifest.Blobs), r.Optional("_NULL_COUNTS", manifest.ListOf(manifest.Numbers))
	count := func(j int) int64 { return nulls.Elements().NumberOr(j, unknown) }
	return func(i int) stats { return stats{low.Bytes(i), high.Bytes(i), manifest.ListAt(nulls, i, count)} }
}

// liveFiles returns the files that a snapshot's manifests add and do not delete, in the order of adding.
func (m moment) liveFiles(ctx context.Context) ([]*dataFile, error) {
	s, store := m.snapshot, m.files()
	if s.ID == 0 {
		return nil, nil
	}
	var names []string
	for _, list := range []string{s.BaseManifestList, s.DeltaManifestList} {
		listed, err := loadManifest(ctx, m.env, cachedManifestLists, store, list, decodeManifestList)
		if err != nil {
			return nil, err
		}
		names = append(names, listed...)
	}
	manifests, err := table.LoadAll(ctx, store, m.env.Workers, names, func(ctx context.Context, name string) ([]dataFile, error) {
		return loadManifest(ctx, m.env, cachedManifests, store, name, decodeManifest)
	})
	if err != nil {
		return nil, err
	}
	var added []*dataFile
	deleted := map[fileID]bool{}
	for _, files := range manifests {
		for i := range files {
			if files[i].deleted {
				deleted[files[i].fileID] = true
			} else {
				added = append(added, &files[i])
			}
		}
	}
	added = slices.DeleteFunc(added, func(f *dataFile) bool { return deleted[f.fileID] })
	return added, m.env.CheckFiles(len(added))
}

// damaged blames a file's entry on the manifest that holds it.
func (b *branch) damaged(f *dataFile, err error) error {
	if err == nil {
		return nil
	}
	return fault.At(b.store.Location(f.manifest), 0, fmt.Errorf("the entry of %s: %w", f.name, err))
}
