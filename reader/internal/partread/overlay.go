package partread

import (
	"context"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
)

// overlaid is a part and its overlays side by side, as one file with the fields of all.
type overlaid struct {
	// files starts with the part itself.
	files  []*Part
	fields []arrow.Field
	// owners holds the file of each field, and starts holds the first field of each file.
	owners, starts []int
}

// openOverlays makes p read from its overlays the columns that they hold.
func (p *Part) openOverlays(ctx context.Context) error {
	overlays := p.Part.Layout.Overlays()
	if len(overlays) == 0 {
		return nil
	}
	own, joined := *p, new(overlaid)
	joined.add(&own, func(name string) bool { return p.Part.Holding(name) == p.Part })
	p.file = joined
	for i := range overlays {
		file := &Part{Input: plan.Input{Reading: p.Reading, Part: &overlays[i].Part}}
		if err := file.openFile(ctx); err != nil {
			file.Close()
			return err
		}
		held := fault.NewMatcher(overlays[i].Columns)
		joined.add(file, func(name string) bool { return held.Index(name) >= 0 })
		if file.Rows() != own.Rows() {
			return file.Source.Damaged(0, fmt.Errorf("it has %d rows, and holds columns for the %d of %s", file.Rows(), own.Rows(), p.location()))
		}
	}
	p.fields = joined.fields
	return nil
}

// add appends a file's fields. Only those of the columns that it holds keep a name.
func (o *overlaid) add(file *Part, holds func(name string) bool) {
	start, table, names := len(o.fields), file.Table, column.Matcher(file.fields)
	for _, field := range file.fields {
		field.Name = ""
		o.fields, o.owners = append(o.fields, field), append(o.owners, len(o.files))
	}
	for _, field := range file.Snapshot.Fields {
		if at := column.Stored(field.Name, names, table); at >= 0 && holds(field.Name) {
			o.fields[start+at].Name = field.Name
		}
	}
	o.files, o.starts = append(o.files, file), append(o.starts, start)
}

// close closes the overlays. The part closes itself.
func (o *overlaid) close() {
	for _, file := range o.files[1:] {
		file.Close()
	}
}

func (o *overlaid) Fields() []arrow.Field { return o.fields }

func (o *overlaid) Rows() int { return o.files[0].Rows() }

// share returns those of some fields that one file has, by its own numbers, and their places among them all.
func (o *overlaid) share(file int, fields []int) (own, places []int) {
	for i, field := range fields {
		if o.owners[field] == file {
			own, places = append(own, field-o.starts[file]), append(places, i)
		}
	}
	return own, places
}

func (o *overlaid) Footprint(fields []int) (size int64) {
	for i, part := range o.files {
		if own, _ := o.share(i, fields); own != nil {
			size += part.file.Footprint(own)
		}
	}
	return size
}

// FetchFootprint is that of one file, as they are read in turn.
func (o *overlaid) FetchFootprint(fields []int) (size int64) {
	for i, part := range o.files {
		if own, _ := o.share(i, fields); own != nil {
			size = max(size, plan.FetchFootprint(part.file, own))
		}
	}
	return size
}

// Prune lets each file rule out rows by the fields that it has.
func (o *overlaid) Prune(ctx context.Context, rows *roaring.Bitmap, fields []int, mayMatch func(stats func(field int) (column.Stats, bool)) bool) error {
	for i, part := range o.files {
		own, _ := o.share(i, fields)
		stored, hasStats := part.file.(plan.Statistics)
		if own == nil || !hasStats {
			continue
		}
		err := stored.Prune(ctx, rows, own, func(stats func(int) (column.Stats, bool)) bool {
			return mayMatch(func(field int) (column.Stats, bool) {
				if o.owners[field] != i {
					return column.Stats{}, false
				}
				return stats(field - o.starts[i])
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// overlaidCursor holds a cursor for each file that has a wanted field.
type overlaidCursor []fileCursor

type fileCursor struct {
	plan.Cursor
	// places says which of the wanted fields are the file's.
	places []int
}

func (o *overlaid) Cursor(fields []int, sparse bool) plan.Cursor {
	var cursors overlaidCursor
	for i, part := range o.files {
		if own, places := o.share(i, fields); own != nil {
			cursors = append(cursors, fileCursor{part.storedCursor(own, sparse), places})
		}
	}
	return cursors
}

func (c overlaidCursor) Read(ctx context.Context, rows []uint32, dst []*column.Vector) error {
	for _, file := range c {
		own := make([]*column.Vector, len(file.places))
		for i, place := range file.places {
			own[i] = dst[place]
		}
		if err := file.Read(ctx, rows, own); err != nil {
			return err
		}
	}
	return nil
}

func (c overlaidCursor) Close() {
	for _, file := range c {
		file.Close()
	}
}
