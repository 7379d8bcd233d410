package avro

import (
	"context"
	"encoding/binary"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
)

const readAhead = 256 << 10

// Block is a run of records, each after its length as four big-endian bytes, as in a Hudi log.
type Block struct {
	Env     *work.Env
	Source  *storage.Reader
	Schema  *Schema
	Records int
	// RecordOffsets, if set, are from Cursor.RecordOffsets on the same bytes. They let a sparse cursor skip to its
	// records.
	RecordOffsets []byte
}

// Fields returns the records' fields.
func (b *Block) Fields() []arrow.Field { return b.Schema.fields }

// IsLogBlock makes it a plan.LogBlock.
func (b *Block) IsLogBlock() {}

// Rows returns the number of records.
func (b *Block) Rows() int { return b.Records }

// Footprint estimates the memory that a cursor holds.
func (b *Block) Footprint([]int) int64 { return 2 * readAhead }

// Cursor reads records of a block, moving only forward. It is for one goroutine.
type Cursor struct {
	block   *Block
	decoder *decoder
	sparse  bool
	window  *storage.Window
	ahead   *storage.Ahead
	// pieces holds all of the block's if the cursor is sparse, and otherwise those that it has passed.
	pieces []piece
	// data holds whole records that start with the one numbered row, at offset.
	data   []byte
	row    int
	offset int64
}

// Cursor returns a cursor on the given fields. A sparse one keeps the bytes it reads in the cache.
func (b *Block) Cursor(fields []int, sparse bool) plan.Cursor {
	c := &Cursor{block: b, decoder: b.Schema.decoder(fields), sparse: sparse, window: b.Source.Window(0, b.Source.Length, readAhead)}
	if !sparse {
		c.pieces = []piece{{}}
	}
	return c
}

// Close recycles the cursor's buffer.
func (c *Cursor) Close() {
	c.window.Close()
	c.ahead.Close()
}

// Expect starts the requests for reading from the first record on.
func (c *Cursor) Expect(ctx context.Context) {
	if src := c.block.Source; c.ahead == nil && !c.sparse {
		c.ahead = src.Expect(ctx, storage.InTurn, storage.Span{End: src.Length})
	}
}

// Read appends the given rows to one vector for each field. They ascend, and follow those read before.
func (c *Cursor) Read(ctx context.Context, rows []uint32, dst []*column.Vector) error {
	if c.Expect(ctx); c.sparse && len(rows) > 0 {
		ahead, err := c.findPieces(ctx, rows)
		if err != nil {
			return err
		}
		defer ahead.Close()
	}
	// A group is few enough records to stay in the processor's cache while each field is decoded.
	var group [64]span
	for len(rows) > 0 {
		if c.sparse {
			if err := c.jump(ctx, int(rows[0])); err != nil {
				return err
			}
		}
		for c.row < int(rows[0]) {
			if _, err := c.next(ctx); err != nil {
				return err
			}
		}
		first, err := c.next(ctx)
		if err != nil {
			return err
		}
		// Take along the wanted records that follow it in the same buffer.
		data, offset := first[:len(first)+len(c.data)], c.offset-int64(len(first))
		records := append(group[:0], span{0, len(first)})
		for len(records) < min(len(group), len(rows)) {
			row := c.row
			record, ok := c.cut()
			if !ok {
				break
			}
			if end := len(data) - len(c.data); row == int(rows[len(records)]) {
				records = append(records, span{end - len(record), end})
			}
		}
		if at, err := c.decoder.decode(data, records, dst); err != nil {
			return c.block.Source.Damaged(offset+int64(records[at].at), err)
		}
		rows = rows[len(records):]
	}
	return nil
}

// need returns how many bytes the next record is known to take, with its length.
func (c *Cursor) need() int {
	if len(c.data) < 4 {
		return 4
	}
	return 4 + int(binary.BigEndian.Uint32(c.data))
}

// cut is next for a record that is in memory already.
func (c *Cursor) cut() (record []byte, ok bool) {
	need := c.need()
	if len(c.data) < need {
		return nil, false
	}
	record, c.data, c.row, c.offset = c.data[4:need], c.data[need:], c.row+1, c.offset+int64(need)
	if !c.sparse && (c.offset-c.pieces[len(c.pieces)-1].offset >= pieceBytes || c.row == c.block.Records) {
		c.pieces = append(c.pieces, piece{c.row, c.offset})
	}
	return record, true
}

// next returns the record numbered c.row, and moves past it.
func (c *Cursor) next(ctx context.Context) ([]byte, error) {
	for {
		if record, ok := c.cut(); ok {
			return record, nil
		}
		need := c.need()
		c.window.Skip(c.offset - c.window.Position())
		if int64(need) > c.window.Left() {
			return nil, c.block.Source.Damaged(c.offset, io.ErrUnexpectedEOF)
		}
		err := c.block.Source.Damaged(c.offset, c.block.Env.CheckBlock("a record", int64(need)))
		if err == nil {
			c.data, err = c.window.Peek(ctx, need)
		}
		if err != nil {
			return nil, err
		}
	}
}
