package reader

import (
	"context"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/reader/internal/file/decode"
)

// openPart maps a part's stored fields to the table's columns.
type openPart struct {
	decodable
	reader *Reader
	part   *plan.Part
	src    *storage.Reader
	// fields and names are those of Fields, as the table calls them.
	fields    []arrow.Field
	names     []string
	newCursor func(fields []int, sparse bool) decode.Cursor
	// only, unless it is nil, makes the part seem to store no column but these.
	only      []string
	landmarks []byte
}

func (r *Reader) open(ctx context.Context, part int) (*openPart, error) {
	p := &openPart{reader: r, part: &r.snapshot.Parts[part], landmarks: r.landmarksOf(part)}
	if err := p.openSource(ctx); err != nil {
		p.close()
		return nil, err
	}
	p.fields = p.part.Layout.Rename(p.Fields())
	if err := p.openOverlays(ctx); err != nil {
		p.close()
		return nil, err
	}
	p.names = column.Names(p.fields)
	return p, nil
}

func (p *openPart) close() {
	p.src.Close()
	if joined, ok := p.decodable.(*overlaid); ok {
		joined.close()
	}
}

func (p *openPart) allRows() *roaring.Bitmap {
	rows := roaring.New()
	rows.AddRange(0, uint64(p.Rows()))
	return rows
}

func (p *openPart) location() string { return p.reader.snapshot.Store.Location(p.part.Path) }

// origin says where the values of one column come from.
type origin struct {
	field    arrow.Field
	stored   int // among the part's fields, or -1
	constant *column.Vector
	position bool
	// cast says that the file's statistics are about other values than the column's.
	cast bool
}

func (p *openPart) origin(name string) origin {
	r := p.reader
	at, _ := r.table.FieldIdx(name)
	o := origin{field: r.table.Field(at), stored: -1, constant: r.snapshot.Splits[p.part.Split].Constants[name]}
	switch ofTable := at < len(r.snapshot.Fields); {
	case !ofTable && o.field.Type.ID() == arrow.STRING:
		o.constant = column.New(o.field.Type)
		o.constant.AppendBytes([]byte(p.location()))
	case !ofTable:
		o.position = true
	case o.constant == nil && (p.only == nil || slices.Contains(p.only, name)):
		if stored := column.Stored(name, p.names, r.table); stored >= 0 && !column.Marked(p.fields[stored], column.MarkUntyped) {
			o.stored, o.cast = stored, p.part.Layout.Casts(name)
		}
	}
	return o
}

func (p *openPart) origins(columns []string) []origin {
	origins := make([]origin, len(columns))
	for i, name := range columns {
		origins[i] = p.origin(name)
	}
	return origins
}

// storedFields returns the part's fields that hold any of the columns.
func (p *openPart) storedFields(columns []string) []int { return storedAt(p.origins(columns)) }

func storedAt(origins []origin) (fields []int) {
	for _, o := range origins {
		if o.stored >= 0 {
			fields = append(fields, o.stored)
		}
	}
	return fields
}

// cursor reads ascending rows of distinct columns, in the table's types.
type cursor struct {
	part    *openPart
	origins []origin
	sparse  bool
	stored  decode.Cursor
	// passed is the first row that stored can still read.
	passed uint32
}

func (p *openPart) cursor(columns []string, sparse bool) *cursor {
	return p.cursorAt(p.origins(columns), sparse)
}

func (p *openPart) cursorAt(origins []origin, sparse bool) *cursor {
	return &cursor{part: p, origins: origins, sparse: sparse, stored: p.newCursor(storedAt(origins), sparse)}
}

func (c *cursor) close() { c.stored.Close() }

// read returns new vectors, one for each column, or column.ErrOverdrawn if they do not fit in room.
func (c *cursor) read(ctx context.Context, rows []uint32, room *column.Allowance) ([]*column.Vector, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	values := make([]*column.Vector, len(c.origins))
	stored := make([]*column.Vector, 0, len(c.origins))
	for i, o := range c.origins {
		if o.stored >= 0 {
			values[i] = column.New(c.part.fields[o.stored].Type)
			stored = append(stored, values[i])
		}
	}
	if len(stored) > 0 && len(rows) > 0 {
		if rows[0] < c.passed {
			c.goBack()
		}
		c.passed = rows[len(rows)-1] + 1
		if err := room.Fill(stored, func() error { return c.stored.Read(ctx, rows, stored) }); err != nil {
			column.Free(stored...)
			return nil, err
		}
	}
	for i, o := range c.origins {
		var err error
		switch {
		case o.stored >= 0:
			values[i], err = c.part.part.Layout.Convert(values[i], o.field)
		case o.constant != nil:
			values[i] = o.constant.Repeated(0, len(rows))
		case o.position:
			values[i] = column.New(o.field.Type)
			for j, positions := 0, column.Extend[int64](values[i], len(rows)); j < len(rows); j++ {
				positions[j] = c.part.part.FirstPosition + int64(rows[j])
			}
		default:
			values[i], err = column.Absent(o.field, len(rows))
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.part.location(), err)
		}
	}
	return values, nil
}

// goBack readies the cursor for rows that it has passed, as when a batch was too large and is begun again.
// Most decoders only move forward.
func (c *cursor) goBack() {
	if stored, ok := c.stored.(interface{ CanGoBack() bool }); !ok || !stored.CanGoBack() {
		c.stored.Close()
		c.stored = c.part.newCursor(storedAt(c.origins), c.sparse)
	}
}

// readBatch reads the next of some batches.
func (c *cursor) readBatch(ctx context.Context, batches *batcher) (rows []uint32, values []*column.Vector, err error) {
	rows, err = batches.next(func(rows []uint32, room *column.Allowance) (_ int, err error) {
		values, err = c.read(ctx, rows, room)
		return column.Size(values), err
	})
	return rows, values, err
}
