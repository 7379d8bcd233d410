package avro

import (
	"context"
	"encoding/binary"
	"slices"
	"sort"
	"strconv"

	"github.com/lakeflight/lakeflight/internal/cache"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
)

// pieceBytes is about how much of a block is cached in one piece.
const pieceBytes = 32 << 10

// piece is a stretch of whole records.
type piece struct {
	row    int
	offset int64
}

var cachedPieceLists = cache.NewKind[[]piece]("avro piece list")

// findPieces lists the block's pieces, and asks an object store for those of some rows.
func (c *Cursor) findPieces(ctx context.Context, rows []uint32) (_ *storage.Ahead, err error) {
	b := c.block
	if c.pieces == nil {
		c.pieces, err = cachedPieceLists.Load(ctx, b.Env.Cache, b.Source.ID(), func() ([]piece, int, error) {
			if pieces := b.recordedPieces(); pieces != nil {
				return pieces, 16 * len(pieces), nil
			}
			c.ahead = b.Source.Expect(ctx, storage.Repeatedly, storage.Span{End: b.Source.Length})
			return b.listPieces(ctx)
		})
	}
	if err != nil || !b.Source.Remote() {
		return nil, err
	}
	return expectUncached(ctx, b.Env, cachedPieces, b.Source, rows, func(row int) (string, storage.Span, int) {
		at := c.pieceOf(row)
		return c.pieceKey(at), storage.Span{Start: c.pieces[at].offset, End: c.pieces[at+1].offset}, c.pieces[at+1].row
	}), nil
}

// expectUncached asks an object store for the stretches that hold ascending rows, unless they are cached.
func expectUncached[T any](ctx context.Context, env *work.Env, kind cache.Kind[T], src *storage.Reader, rows []uint32,
	stretch func(row int) (key string, place storage.Span, endRow int),
) *storage.Ahead {
	var spans []storage.Span
	for len(rows) > 0 {
		key, place, end := stretch(int(rows[0]))
		if !kind.Has(env.Cache, key) {
			spans = append(spans, place)
		}
		n, _ := slices.BinarySearch(rows, uint32(end))
		rows = rows[max(n, 1):]
	}
	return src.Expect(ctx, storage.InTurn, spans...)
}

func (c *Cursor) pieceOf(row int) int {
	return sort.Search(len(c.pieces)-1, func(i int) bool { return c.pieces[i].row > row }) - 1
}

// pieceKey uses the piece's byte range, since stored record offsets from another release may cut the block elsewhere.
func (c *Cursor) pieceKey(at int) string {
	return c.block.Source.ID() + "/" + strconv.FormatInt(c.pieces[at].offset, 10) + "-" + strconv.FormatInt(c.pieces[at+1].offset, 10)
}

var cachedPieces = cache.NewKind[[]byte]("avro piece")

// jump moves to the start of the cached piece that holds a row, unless the cursor is in it.
func (c *Cursor) jump(ctx context.Context, row int) (err error) {
	b, at := c.block, c.pieceOf(row)
	start, end := c.pieces[at], c.pieces[at+1]
	if len(c.data) > 0 && c.row >= start.row {
		return nil
	}
	c.row, c.offset = start.row, start.offset
	c.data, err = cachedPieces.Load(ctx, b.Env.Cache, c.pieceKey(at), func() ([]byte, int, error) {
		if err := b.Env.CheckBlock("a record", end.offset-start.offset-pieceBytes); err != nil {
			return nil, 0, b.Source.Damaged(start.offset, err)
		}
		data := make([]byte, end.offset-start.offset)
		return data, len(data), b.Source.ReadAt(ctx, data, start.offset)
	})
	return err
}

// listPieces returns the start of each piece, and last the end of the block.
func (b *Block) listPieces(ctx context.Context) ([]piece, int, error) {
	c := b.Cursor(nil, false).(*Cursor)
	defer c.Close()
	for c.row < b.Records {
		if _, err := c.next(ctx); err != nil {
			return nil, 0, err
		}
	}
	return c.pieces, 16 * len(c.pieces), nil
}

// RecordOffsets returns the number of records and of bytes in each piece, as varints. They are nil unless the
// cursor has passed every record, and the block has several pieces.
func (c *Cursor) RecordOffsets() (offsets []byte) {
	if len(c.pieces) <= 2 || c.pieces[len(c.pieces)-1].row != c.block.Records {
		return nil
	}
	for i, end := range c.pieces[1:] {
		offsets = binary.AppendUvarint(offsets, uint64(end.row-c.pieces[i].row))
		offsets = binary.AppendUvarint(offsets, uint64(end.offset-c.pieces[i].offset))
	}
	return offsets
}

// recordedPieces is listPieces without a read. It returns nil unless the record offsets fit the block.
func (b *Block) recordedPieces() []piece {
	pieces, last := []piece{{}}, piece{}
	for rest := b.RecordOffsets; len(rest) > 0; {
		records, n := binary.Uvarint(rest)
		bytes, m := binary.Uvarint(rest[max(n, 0):])
		if records == 0 || records > uint64(b.Records-last.row) || bytes/4 < records || bytes > uint64(b.Source.Length-last.offset) {
			return nil
		}
		last = piece{last.row + int(records), last.offset + int64(bytes)}
		pieces, rest = append(pieces, last), rest[n+m:]
	}
	if last.row != b.Records {
		return nil
	}
	return pieces
}
