// Package diskcopy reads parts through the disk cache, which keeps their records in forms that are cheaper than
// the table's own: whole rows for fetches, and log blocks as columns for scans. A copy holds what the part's decoder
// gives, before any rename, cast or merge, so it stays right however the table changes.
package diskcopy

import (
	"context"
	"fmt"
	"math/bits"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/diskcache"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
)

// Cursor is file.Cursor for a part that was opened from in. It reads the disk cache's copies where there are any,
// and has the missing ones made in the background.
func Cursor(in *plan.Input, file plan.File, fields []int, sparse bool) plan.Cursor {
	o := original{in: in, file: file, fields: fields, sparse: sparse}
	switch _, isLog := file.(plan.LogBlock); {
	case in.Env.Disk == nil || len(fields) == 0:
	case sparse:
		return newRowCursor(o)
	// A small block on this machine is decoded as soon as its copy is opened.
	case isLog && (in.Remote() || in.Part.Length >= in.Env.MinShare/32):
		return newColumnCursor(o)
	}
	return file.Cursor(fields, sparse)
}

// original is some fields of a part, as the table stores them.
type original struct {
	in     *plan.Input
	file   plan.File
	fields []int
	sparse bool
	// stored is nil until a copy is missing.
	stored plan.Cursor
}

func (o *original) cursor() plan.Cursor {
	if o.stored == nil {
		o.stored = o.file.Cursor(o.fields, o.sparse)
	}
	return o.stored
}

// Close implements plan.Cursor.
func (o *original) Close() {
	if o.stored != nil {
		o.stored.Close()
	}
}

// key returns the source of the part's copies, and the start of their names, which covers its bytes and its decoder.
func (o *original) key(form string) diskcache.Key {
	decoder := fmt.Appendf(nil, "%T %v", o.in.Part.File, o.in.Part.File)
	return o.in.Part.Key(o.in.Snapshot.Store, form+"-"+hexOf(xxh3.Hash(decoder)))
}

func hexOf(n uint64) string { return strconv.FormatUint(n, 16) }

// fieldID stands for one of a file's fields. Some decoders take its type from the table's.
func fieldID(file plan.File, field int) uint64 {
	return xxh3.HashStringSeed(file.Fields()[field].Type.Fingerprint(), uint64(field))
}

// stretch is the records from first up to end.
type stretch struct{ first, end uint32 }

// around returns the stretch that holds a row, of a size that is a power of two. Such stretches never overlap in part.
func around(row, size uint32, rows int) stretch {
	first := row &^ (size - 1)
	return stretch{first, uint32(min(int(first)+int(size), rows))}
}

func (s stretch) len() int { return int(s.end - s.first) }

// rowsIn returns the greatest power of two of rows of some width that fit in so many bytes, and at least one.
func rowsIn(bytes, width int64) uint32 {
	const mostRows = 64 << 10
	return 1 << (bits.Len64(uint64(min(max(bytes/max(width, 1), 1), mostRows))) - 1)
}

const (
	// entryBytes is what a copy aims at: enough to be worth a file, and little to decode for the sake of one row.
	entryBytes = 2 << 20
	// mostEntryBytes is where decoding stops, if the rows turn out far wider than they seemed.
	mostEntryBytes = 8 * entryBytes
)

// copier reads a part in the background, after the call that opened it has ended.
type copier struct {
	reading       *plan.Reading
	planned       *plan.Part
	recordOffsets []byte
	fields        []int
	// mostDecoding, if set, is the memory.Tab.Limit of a copy.
	mostDecoding int64
}

func (o *original) copier(fields []int) copier {
	return copier{o.in.Reading, o.in.Part, o.in.RecordOffsets, fields, 0}
}

// open calls use with a cursor on the copier's fields, within the memory budget.
func (c copier) open(ctx context.Context, sparse bool, use func(context.Context, openCopier) error) error {
	in := &plan.Input{Reading: c.reading, Part: c.planned, RecordOffsets: c.recordOffsets}
	in.OpenSource(c.planned.Range)
	defer func() { in.Source.Close() }()
	file, err := c.planned.File.Open(storage.ForFooter(ctx), in)
	if err != nil {
		return err
	}
	ctx, tab := in.Env.Budget.OpenTab(ctx, 4*entryBytes)
	defer tab.Close()
	tab.Limit = c.mostDecoding
	footprint := file.Footprint(c.fields)
	if sparse {
		footprint = plan.FetchFootprint(file, c.fields)
	}
	if err := memory.Need(ctx, footprint); err != nil {
		return err
	}
	cursor := file.Cursor(c.fields, sparse)
	defer cursor.Close()
	return use(ctx, openCopier{file, c.fields, cursor})
}

type openCopier struct {
	file   plan.File
	fields []int
	cursor plan.Cursor
}

// read hands a stretch's values to use. After column.ErrOverdrawn, the cursor is of no more use.
func (c openCopier) read(ctx context.Context, s stretch, use func([]*column.Vector)) error {
	rows, values := make([]uint32, s.len()), make([]*column.Vector, len(c.fields))
	column.Count(rows, s.first)
	for i, field := range c.fields {
		values[i] = column.New(c.file.Fields()[field].Type)
	}
	defer column.Free(values...)
	if err := column.NewAllowance(mostEntryBytes).Fill(values, func() error { return c.cursor.Read(ctx, rows, values) }); err != nil {
		return err
	}
	use(values)
	return nil
}
