package parquet

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/bloom"
	"github.com/parquet-go/parquet-go/format"

	"github.com/lakeflight/lakeflight/internal/cache"
	"github.com/lakeflight/lakeflight/internal/column"
)

// maxBloomBytes bounds the filters that are worth reading whole. Writers stop at 1 MiB unless told otherwise.
const maxBloomBytes = 16 << 20

// HasBloom reports whether any row group has a bloom filter of a top-level field.
func (f *File) HasBloom(field int) bool {
	l := f.roots[field].leaf
	return l != nil && slices.ContainsFunc(f.groups, func(g rowGroup) bool { return g.chunks[l.index].bloomOffset > 0 })
}

// PruneByBloom removes from rows the row groups in which a field that HasBloom holds none of the
// values. They have the type that the field is read as, and no nulls.
func (f *File) PruneByBloom(ctx context.Context, rows *roaring.Bitmap, field int, values *column.Vector) error {
	l := f.roots[field].leaf
	hashes, ok := l.bloomHashes(values)
	if !ok {
		return nil
	}
	for _, group := range f.groups {
		if !rows.IntersectsWithInterval(uint64(group.first), uint64(group.end)) {
			continue
		}
		filter, err := f.bloom(ctx, &group.chunks[l.index])
		if err != nil {
			return err
		}
		if len(filter) > 0 && !slices.ContainsFunc(hashes, filter.Check) {
			rows.RemoveRange(uint64(group.first), uint64(group.end))
		}
	}
	return nil
}

// bloomHashes hashes the values as the leaf would store them, if each has just one stored form.
func (l *leaf) bloomHashes(values *column.Vector) (hashes []uint64, ok bool) {
	stored, wanted := l.typ.ID(), values.Type.ID()
	isInteger := arrow.IsSignedInteger(stored) && arrow.IsSignedInteger(wanted) && l.signedOrder && values.Width >= l.typ.(arrow.FixedWidthDataType).Bytes()
	isSame := stored == wanted && l.convert == nil && (stored == arrow.STRING || stored == arrow.BINARY || stored == arrow.DATE32)
	if !isInteger && !isSame {
		return nil, false
	}
	var word [8]byte
	for i := range values.Len {
		plain := values.Bytes(i)
		if isInteger {
			binary.LittleEndian.PutUint64(word[:], uint64(values.Int(i)))
			plain = word[:l.width]
		}
		hashes = append(hashes, bloom.XXH64{}.Sum64(plain))
	}
	return hashes, true
}

var cachedBlooms = cache.NewKind[bloom.SplitBlockFilter]("parquet bloom filter")

// bloom returns a chunk's filter, which is empty if it is missing or makes no sense.
func (f *File) bloom(ctx context.Context, c *chunk) (bloom.SplitBlockFilter, error) {
	if c.bloomOffset <= 0 || c.bloomOffset >= f.src.Length {
		return nil, nil
	}
	key := f.id + string(binary.AppendVarint(nil, c.bloomOffset))
	return cachedBlooms.Load(ctx, f.env.Cache, key, func() (bloom.SplitBlockFilter, int, error) {
		const headerBytes = 64
		room := f.src.Length - c.bloomOffset
		header := make([]byte, min(headerBytes, room))
		if err := f.src.ReadAt(ctx, header, c.bloomOffset); err != nil {
			return nil, 0, err
		}
		start, size := parseBloomHeader(header, room)
		if size == 0 {
			return nil, 0, nil
		}
		filter := make(bloom.SplitBlockFilter, size/bloom.BlockSize)
		if err := f.src.ReadAt(ctx, filter.Bytes(), c.bloomOffset+int64(start)); err != nil {
			return nil, 0, err
		}
		// A filter has no checksum, but it must hold the chunk's least value. One that was cut short loses it too.
		if c.min != nil && !filter.Check(bloom.XXH64{}.Sum64(c.min)) {
			return nil, 0, nil
		}
		return filter, size, nil
	})
}

// parseBloomHeader returns where the bits start and their size, which is 0 unless we can use them.
func parseBloomHeader(data []byte, room int64) (start, size int) {
	var header format.BloomFilterHeader
	start, err := unmarshal(data, &header)
	_, splitBlock := header.Algorithm.Value.(*format.SplitBlockAlgorithm)
	_, xxHash := header.Hash.Value.(*format.XxHash)
	_, plain := header.Compression.Value.(*format.BloomFilterUncompressed)
	size = int(header.NumBytes)
	if err != nil || !splitBlock || !xxHash || !plain || size <= 0 || size%bloom.BlockSize != 0 || int64(size) > min(maxBloomBytes, room-int64(start)) {
		return 0, 0
	}
	return start, size
}
