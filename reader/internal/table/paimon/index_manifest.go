package paimon

import (
	"context"
	"slices"

	"github.com/lakeflight/lakeflight/reader/internal/table/manifest"
)

// indexFile is an entry of an index manifest. It is shared, and never changes.
type indexFile struct {
	bucketID
	// indexType is DELETION_VECTORS, btree, bitmap, HASH or another.
	indexType          string
	name, externalPath string
	size, rows         int64
	deletions          []deletionRange
	// global is nil unless the file is the payload of an index on a column.
	global *globalIndex
}

// deletionRange says where in an index file the deletion vector of a data file lies.
type deletionRange struct {
	dataFile       string
	offset, length int64
	// cardinality may be unknown.
	cardinality int64
}

type globalIndex struct {
	// firstRow and lastRow are inclusive.
	firstRow, lastRow     int64
	fieldID               int
	extraFieldIDs         []int64
	indexMeta, sourceMeta []byte
}

func decodeIndexManifest(r manifest.Records) []*indexFile {
	checkVersion(r, 1)
	var (
		deleted, bucket   = decodeKinds(r), decodeBuckets(r)
		name, external    = r.Required("_FILE_NAME", manifest.Blobs), r.Optional("_EXTERNAL_PATH", manifest.Blobs)
		size, rows        = r.Required("_FILE_SIZE", manifest.Numbers), r.Required("_ROW_COUNT", manifest.Numbers)
		indexType, ranges = r.Required("_INDEX_TYPE", manifest.Blobs), r.Optional("_DELETIONS_VECTORS_RANGES", manifest.ListOf(manifest.Structs))
		deletion, global  = decodeDeletionRanges(ranges.Elements()), decodeGlobalIndexes(r.Optional("_GLOBAL_INDEX", manifest.Structs))
	)
	files := make([]*indexFile, 0, r.Len)
	for i := range r.Len {
		if !deleted(i) {
			files = append(files, &indexFile{
				bucketID: bucket(i), indexType: indexType.Text(i), name: name.Text(i), externalPath: external.Text(i),
				size: size.Int(i), rows: rows.Int(i), deletions: manifest.ListAt(ranges, i, deletion), global: global(i),
			})
		}
	}
	return slices.Clip(files)
}

func decodeDeletionRanges(r manifest.Records) func(int) deletionRange {
	name, offset, length := r.Required("f0", manifest.Blobs), r.Required("f1", manifest.Numbers), r.Required("f2", manifest.Numbers)
	cardinality := r.Optional("_CARDINALITY", manifest.Numbers)
	return func(i int) deletionRange {
		return deletionRange{name.Text(i), offset.Int(i), length.Int(i), cardinality.NumberOr(i, unknown)}
	}
}

func decodeGlobalIndexes(r manifest.Records) func(int) *globalIndex {
	first, last := r.Required("_ROW_RANGE_START", manifest.Numbers), r.Required("_ROW_RANGE_END", manifest.Numbers)
	id, extra := r.Required("_INDEX_FIELD_ID", manifest.Numbers), r.Optional("_EXTRA_FIELD_IDS", manifest.ListOf(manifest.Numbers))
	index, source := r.Optional("_INDEX_META", manifest.Blobs), r.Optional("_SOURCE_META", manifest.Blobs)
	return func(i int) *globalIndex {
		if r.IsNull(i) {
			return nil
		}
		return &globalIndex{first.Int(i), last.Int(i), int(id.Int(i)), manifest.ListAt(extra, i, extra.Elements().Int), index.Bytes(i), source.Bytes(i)}
	}
}

// indexFiles returns all the index files of a snapshot.
func (m moment) indexFiles(ctx context.Context) ([]*indexFile, error) {
	if m.snapshot.IndexManifest == "" {
		return nil, nil
	}
	return loadManifest(ctx, m.env, cachedIndexManifests, m.files(), m.snapshot.IndexManifest, decodeIndexManifest)
}
