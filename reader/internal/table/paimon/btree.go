package paimon

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lakeflight/lakeflight/internal/cache"
	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/expr"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader/internal/file/decode"
)

const (
	btreeFooterSize = 52
	btreeVersion    = 1
	btreeMagic      = "ITBP"
)

// btree is an open BTree index file (a payload). It maps a column's values to ordinals, which number the rows of some
// data files consecutively.
type btree struct {
	env     *work.Env
	src     *storage.Reader
	keyType *dataType
	// rows is above every ordinal.
	rows int64
	*btreeIndex
}

// btreeIndex is what the footer and the index block say. It is shared, and never changes.
type btreeIndex struct {
	nulls  blockHandle
	blocks []blockHandle
	// lastKeys holds the greatest key of each block.
	lastKeys *column.Vector
}

// btreeLeaf is a decoded data block. It is shared, and never changes.
type btreeLeaf struct {
	keys *column.Vector
	// The ordinals of key i lie from starts[i] to starts[i+1].
	starts, ordinals []uint32
}

var cachedBTreeIndexes = cache.NewKind[*btreeIndex]("paimon btree index")

func openBTree(ctx context.Context, env *work.Env, src *storage.Reader, p *payload, rows int64) (_ *btree, err error) {
	b := &btree{env: env, src: src, keyType: p.keyType, rows: rows}
	b.btreeIndex, err = cachedBTreeIndexes.Load(ctx, env.Cache, b.cacheKey(-1), func() (*btreeIndex, int, error) {
		index, err := b.readIndex(ctx)
		if err != nil {
			return nil, 0, err
		}
		return index, index.lastKeys.Size() + 16*len(index.blocks), nil
	})
	if err == nil && p.hasNulls != (b.nulls.size > 0) { // the footer has no checksum
		err = src.Damaged(src.Length-btreeFooterSize, errors.New("the BTree and its manifest disagree on whether it has nulls"))
	}
	return b, err
}

func (b *btree) cacheKey(block int) string {
	return fmt.Sprint(b.src.ID(), b.keyType.name, b.rows, block)
}

func (b *btree) readIndex(ctx context.Context) (*btreeIndex, error) {
	footer, at, le := make([]byte, btreeFooterSize), b.src.Length-btreeFooterSize, binary.LittleEndian
	if err := b.src.ReadAt(ctx, footer, at); err != nil {
		return nil, err
	}
	if version := le.Uint32(footer[44:]); string(footer[48:]) != btreeMagic || version != btreeVersion {
		return nil, b.src.Damaged(at, fmt.Errorf("it does not end as a BTree of version %d does", btreeVersion))
	}
	handle := func(data []byte) blockHandle { return blockHandle{int64(le.Uint64(data)), int64(le.Uint32(data[8:]))} }
	index := &btreeIndex{nulls: handle(footer[32:]), lastKeys: column.New(b.keyType.arrow())}
	defer column.Free(index.lastKeys)
	appendKey := keyAppender(index.lastKeys, b.keyType)
	err := readBlock(ctx, b.env, b.src, handle(footer[20:]), func(key, value []byte) error {
		offset, n := binary.Uvarint(value)
		size, m := binary.Uvarint(value[max(n, 0):])
		if n <= 0 || m <= 0 || size > maxLength {
			return errMalformedBlock
		}
		index.blocks = append(index.blocks, blockHandle{int64(offset), int64(size)})
		return appendKey(key)
	})
	index.lastKeys = index.lastKeys.Exact()
	return index, err
}

// blocksFor appends those of some blocks whose range of keys may satisfy a term.
func (b *btree) blocksFor(dst []int, term expr.Term, first, end int) []int {
	if first == end {
		return dst
	}
	ends := column.New(b.lastKeys.Type)
	if first == 0 {
		ends.AppendNulls(1)
	} else {
		ends.AppendRange(b.lastKeys, first-1, first)
	}
	ends.AppendRange(b.lastKeys, end-1, end)
	may := term.MayMatch(expr.Bounds{MinMax: ends.Array(), MayBeValue: true})
	column.Free(ends)
	switch middle := (first + end) / 2; {
	case !may:
		return dst
	case end-first == 1:
		return append(dst, first)
	default:
		return b.blocksFor(b.blocksFor(dst, term, first, middle), term, middle, end)
	}
}

var errUnselective = errors.New("a scan costs less than reading so much of the BTree")

// search returns the ordinals for which a term is TRUE. It gives up rather than read more than limit bytes.
func (b *btree) search(ctx context.Context, term expr.Term, limit int64) (*roaring.Bitmap, error) {
	blocks := b.blocksFor(nil, term, 0, len(b.blocks))
	for _, block := range blocks {
		if limit -= b.blocks[block].size; limit < 0 {
			return nil, errUnselective
		}
	}
	found := roaring.New()
	var selected, ordinals []uint32
	for _, block := range blocks {
		leaf, err := b.leaf(ctx, block)
		if err != nil {
			return nil, err
		}
		selected, ordinals = term.Select(leaf.keys.Array(), selected[:0]), ordinals[:0]
		for _, i := range selected {
			ordinals = append(ordinals, leaf.ordinals[leaf.starts[i]:leaf.starts[i+1]]...)
		}
		found.AddMany(ordinals)
	}
	null := column.Nulls(b.lastKeys.Type, 1)
	defer column.Free(null)
	if b.nulls.size == 0 || len(term.Select(null.Array(), nil)) == 0 {
		return found, nil
	}
	nulls, err := b.nullRows(ctx)
	if err != nil {
		return nil, err
	}
	found.Or(nulls)
	return found, nil
}

func (b *btree) nullRows(ctx context.Context) (*roaring.Bitmap, error) {
	data, err := readChecked(ctx, b.env, b.src, b.nulls)
	if err != nil {
		return nil, err
	}
	rows, err := decode.Roaring64(data)
	if err == nil && !rows.IsEmpty() && int64(rows.Maximum()) >= b.rows {
		err = errStrayOrdinal
	}
	return rows, b.src.Damaged(b.nulls.offset, err)
}

var errStrayOrdinal = errors.New("the BTree names a row beyond its files")

var cachedBTreeLeaves = cache.NewKind[*btreeLeaf]("paimon btree leaf")

func (b *btree) leaf(ctx context.Context, block int) (*btreeLeaf, error) {
	return cachedBTreeLeaves.Load(ctx, b.env.Cache, b.cacheKey(block), func() (*btreeLeaf, int, error) {
		keys := column.New(b.lastKeys.Type)
		defer column.Free(keys)
		leaf, appendKey := &btreeLeaf{starts: []uint32{0}}, keyAppender(keys, b.keyType)
		err := readBlock(ctx, b.env, b.src, b.blocks[block], func(key, value []byte) (err error) {
			if leaf.ordinals, err = appendOrdinals(leaf.ordinals, value, b.rows); err != nil {
				return err
			}
			leaf.starts = append(leaf.starts, uint32(len(leaf.ordinals)))
			return appendKey(key)
		})
		leaf.keys = keys.Exact()
		return leaf, leaf.keys.Size() + 4*(cap(leaf.starts)+cap(leaf.ordinals)), err
	})
}

// appendOrdinals reads a count, and then that many ordinals.
func appendOrdinals(dst []uint32, data []byte, rows int64) ([]uint32, error) {
	count, n := binary.Uvarint(data)
	for ; n > 0 && count > 0; count-- {
		var ordinal uint64
		data = data[n:]
		if ordinal, n = binary.Uvarint(data); ordinal >= uint64(rows) {
			return nil, errStrayOrdinal
		}
		dst = append(dst, uint32(ordinal))
	}
	if n <= 0 || n != len(data) {
		return nil, errMalformedBlock
	}
	return dst, nil
}
