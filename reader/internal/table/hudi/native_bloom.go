package hudi

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/cache"
	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/expr"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader/internal/file/parquet"
	"github.com/lakeflight/lakeflight/reader/internal/table"
)

// maxBloomKeys is how many keys are worth testing against each base file's filter.
const maxBloomKeys = 1024

// pruneByBlooms drops the base files whose footers rule out every wanted record key.
func (n *nativeIndex) pruneByBlooms(ctx context.Context, parts []int, wanted plan.Wanted) ([]int, error) {
	for _, columns := range n.recordKeyColumns() {
		values := wanted.Keys(columns, maxBloomKeys)
		if values == nil || !n.storesKeys() {
			continue
		}
		keys, ok := columns.recordKeys(values)
		if !ok {
			continue
		}
		absent := make([]bool, len(parts))
		err := work.Each(ctx, storage.Parallel(n.store, n.env.Workers), len(parts), func(ctx context.Context, i int) error {
			// A file that cannot be read is kept, and its scan says why.
			may, err := n.mayStore(ctx, &n.snapshot.Parts[parts[i]], columns, keys, wanted.Filters)
			absent[i] = err == nil && !may
			return nil
		})
		var kept []int
		for i, part := range parts {
			if !absent[i] {
				kept = append(kept, part)
			}
		}
		return kept, err
	}
	return parts, nil
}

var cachedKeyFilters = cache.NewKind[keyFilter]("hudi key filter")

// mayStore reports whether a part may store any of the record keys, which were made from values of the columns.
func (n *nativeIndex) mayStore(ctx context.Context, part *plan.Part, columns keyColumns, keys []string, filters []*expr.Filter) (bool, error) {
	constants := n.snapshot.Splits[part.Split].Constants
	if part.File != parquet.AsStored || part.Layout.Only(columns...) != nil ||
		slices.ContainsFunc(columns, func(name string) bool { return constants[name] != nil }) {
		return true, nil
	}
	src := storage.NewReader(n.store, part.Range, storage.Data)
	defer src.Close()
	file, err := parquet.Open(ctx, n.env, src)
	if err != nil {
		return true, err
	}
	// Skip a bloom filter that costs more to read than the keys do, or that is so full that it passes everything.
	const smallFilter, bytesPerKey = 64 << 10, 16
	bloom, _ := file.Metadata(bloomKey)
	if rows := int64(file.Rows()); bloom.Length > max(smallFilter, rows*bytesPerKey) || rows > bloom.Length || !n.storesAsKeys(file, columns) {
		return true, nil
	}
	if may, err := boundsAllow(ctx, file, columns, filters); !may || err != nil {
		return false, err
	}
	filter, err := cachedKeyFilters.Load(ctx, n.env.Cache, src.ID(), func() (keyFilter, int, error) {
		footer, err := readKeyMetadata(ctx, src, file)
		filter := parseKeyFilter(footer)
		return filter, filter.bytes(), err
	})
	return slices.ContainsFunc(keys, filter.mayHold), err
}

// storesAsKeys reports whether a file has the key's columns in types that give the same record key text as the table's.
func (n *nativeIndex) storesAsKeys(file *parquet.File, columns keyColumns) bool {
	return !slices.ContainsFunc(columns, func(name string) bool {
		field, _ := n.snapshot.Field(name)
		at := slices.Index(column.Names(file.Fields()), name)
		if at < 0 {
			return true
		}
		stored := file.Fields()[at].Type.ID()
		return stored != field.Type.ID() && (!arrow.IsSignedInteger(stored) || !arrow.IsSignedInteger(field.Type.ID()))
	})
}

// boundsAllow reports whether the bounds of the key's columns, which cost no read, let any row group pass the filters.
func boundsAllow(ctx context.Context, file *parquet.File, columns keyColumns, filters []*expr.Filter) (bool, error) {
	rows, names := roaring.New(), column.Names(file.Fields())
	rows.AddRange(0, uint64(file.Rows()))
	err := file.Prune(ctx, rows, nil, func(stats func(int) (parquet.Stats, bool)) bool {
		return table.MayMatch(filters, func(name string) (expr.Bounds, bool) {
			if at := slices.Index(names, name); slices.Contains(columns, name) {
				if s, ok := stats(at); ok && s.MinMax != nil {
					return expr.Bounds{MinMax: s.MinMax.Array(), MayBeNull: true, MayBeValue: true}, true
				}
			}
			return expr.Bounds{}, false
		})
	})
	return !rows.IsEmpty(), err
}

// readKeyMetadata returns the footer's values that parseKeyFilter takes, in one read.
func readKeyMetadata(ctx context.Context, src *storage.Reader, file *parquet.File) (map[string]string, error) {
	places := map[string]storage.Range{}
	start, end := src.Offset+src.Length, src.Offset
	for _, key := range []string{bloomKey, bloomTypeKey, minKeyKey, maxKeyKey, stitchedKey} {
		if place, ok := file.Metadata(key); ok {
			places[key], start, end = place, min(start, place.Offset), max(end, place.Offset+place.Length)
		}
	}
	data := make([]byte, max(end-start, 0))
	if err := src.ReadAt(ctx, data, start-src.Offset); err != nil {
		return nil, err
	}
	footer := map[string]string{}
	for key, place := range places {
		footer[key] = string(data[place.Offset-start:][:place.Length])
	}
	return footer, nil
}
