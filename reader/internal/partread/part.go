// Package partread reads the records of one part, live or not, as the table's columns. It follows renames,
// converts types, fills in what the file lacks, and prunes by the file's statistics.
package partread

import (
	"context"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader/internal/diskcopy"
)

// Part is an open part.
type Part struct {
	plan.Input
	file plan.File
	// fields and names are those of the file, as the table calls them.
	fields []arrow.Field
	names  *fault.Matcher
	// Only, unless it is nil, makes the part seem to store no column but these.
	Only []string
}

// Open opens a part by its number in the snapshot.
func Open(ctx context.Context, r *plan.Reading, number int) (*Part, error) {
	p := &Part{Input: plan.Input{Reading: r, Part: &r.Snapshot.Parts[number]}}
	if offsets := r.RecordOffsets.Load(); offsets != nil {
		p.RecordOffsets = (*offsets)[number]
	}
	err := p.openFile(ctx)
	if err == nil {
		err = p.openOverlays(ctx)
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	p.names = column.Matcher(p.fields)
	return p, nil
}

func (p *Part) openFile(ctx context.Context) (err error) {
	p.OpenSource(p.Part.Range)
	if p.file, err = p.Part.File.Open(storage.ForFooter(ctx), &p.Input); err == nil {
		p.fields = p.Part.Layout.Rename(p.file.Fields())
	}
	return err
}

// storedCursor reads some of the file's fields, from the disk cache where it can. Each overlay has copies of its own.
func (p *Part) storedCursor(fields []int, sparse bool) plan.Cursor {
	if joined, ok := p.file.(*overlaid); ok {
		return joined.Cursor(fields, sparse)
	}
	return diskcopy.Cursor(&p.Input, p.file, fields, sparse)
}

// Close comes after that of the part's cursors.
func (p *Part) Close() {
	p.Source.Close()
	if joined, ok := p.file.(*overlaid); ok {
		joined.close()
	}
}

// Count returns how many records a part stores.
func Count(ctx context.Context, r *plan.Reading, number int) (int, error) {
	p, err := Open(ctx, r, number)
	if err != nil {
		return 0, err
	}
	defer p.Close()
	return p.Rows(), nil
}

// Rows returns the number of records.
func (p *Part) Rows() int { return p.file.Rows() }

// RowsIn returns the records that fall to a share.
func (p *Part) RowsIn(share work.Share) *roaring.Bitmap {
	rows := roaring.New()
	start, end := share.Bounds(p.Rows())
	rows.AddRange(uint64(start), uint64(end))
	return rows
}

// AllRows returns all records.
func (p *Part) AllRows() *roaring.Bitmap { return p.RowsIn(work.Share{}) }

// Footprint estimates the memory that a cursor on some columns holds.
func (p *Part) Footprint(columns []string) int64 {
	return p.file.Footprint(storedAt(p.origins(columns)))
}

// Lacks reports whether a column has no value but its default in this part.
func (p *Part) Lacks(name string) bool {
	o := p.origin(name)
	return o.stored < 0 && o.constant == nil && !o.position
}

func (p *Part) location() string { return p.Snapshot.Store.Location(p.Part.Path) }

// origin says where the values of one column come from.
type origin struct {
	field    arrow.Field
	stored   int // among the part's fields, or -1
	constant *column.Vector
	position bool
	// cast says that the file's statistics are about other values than the column's.
	cast bool
}

func (p *Part) origin(name string) origin {
	at, _ := p.Table.FieldIdx(name)
	o := origin{field: p.Table.Field(at), stored: -1, constant: p.Snapshot.Splits[p.Part.Split].Constants[name]}
	switch ofTable := at < len(p.Snapshot.Fields); {
	case !ofTable && o.field.Type.ID() == arrow.STRING:
		o.constant = column.New(o.field.Type)
		o.constant.AppendBytes([]byte(p.location()))
	case !ofTable:
		o.position = true
	case o.constant == nil && (p.Only == nil || slices.Contains(p.Only, name)):
		if stored := column.Stored(name, p.names, p.Table); stored >= 0 && !column.Marked(p.fields[stored], column.MarkUntyped) {
			o.stored, o.cast = stored, p.Part.Layout.Casts(name)
		}
	}
	return o
}

// systemField finds stored integers that are no column of the table.
func (p *Part) systemField(name string) (origin, error) {
	at := p.names.Index(name)
	if at < 0 || !arrow.IsSignedInteger(p.fields[at].Type.ID()) {
		return origin{}, p.Source.Damaged(0, fmt.Errorf("it has no integer column %s", name))
	}
	return origin{field: column.Field(name, p.fields[at].Type), stored: at}, nil
}

func (p *Part) origins(columns []string) []origin {
	origins := make([]origin, len(columns))
	for i, name := range columns {
		origins[i] = p.origin(name)
	}
	return origins
}

func storedAt(origins []origin) (fields []int) {
	for _, o := range origins {
		if o.stored >= 0 {
			fields = append(fields, o.stored)
		}
	}
	return fields
}
