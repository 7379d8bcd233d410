package index

import (
	"context"
	"errors"
	"slices"

	"github.com/lakeflight/lakeflight/index/segment"
	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/keyset"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader"
)

// Rows holds some columns of the records that a probe found, live or not, in the parts whose entries have them all.
// It implements reader.Copies. After the probe it is safe for concurrent use.
type Rows struct {
	coverage *Coverage
	reader   *reader.Reader
	// keys holds the values that were asked for, by column, and inputs a row of them for each distinct key.
	keys   map[string]*column.Vector
	inputs []uint32
	// needed holds the columns that must be stored, or else be constants.
	needed []string
	values *segment.Values
}

// NewRows returns nil if no entry has values. The vectors hold the index's columns, of which keys was made, and must
// last until the rows are freed.
func (c *Coverage) NewRows(r *reader.Reader, columns []string, values []*column.Vector, keys *keyset.Batch) *Rows {
	if !c.hasValues {
		return nil
	}
	rows := &Rows{coverage: c, reader: r, keys: map[string]*column.Vector{}, inputs: make([]uint32, keys.Len())}
	for i, name := range c.index.Columns(r.Snapshot()) {
		if field, _ := r.Snapshot().Field(name); isGivenByKey(field) {
			rows.keys[name] = values[i]
		}
	}
	for input, number := range keys.Numbers {
		if number != keyset.None {
			rows.inputs[number] = uint32(input)
		}
	}
	file, position := r.PlaceColumns()
	rows.needed = slices.DeleteFunc(slices.Clone(columns), func(name string) bool {
		return rows.keys[name] != nil || name == file || name == position
	})
	served := map[*valueLayout]bool{} // parts with one layout have the same columns as constants
	rows.values = segment.NewValues(c.index.env.Backlog, func(part int) bool {
		serves, known := served[c.parts[part].values]
		if !known {
			serves = rows.serves(part)
			served[c.parts[part].values] = serves
		}
		return serves
	})
	return rows
}

func (r *Rows) serves(part int) bool {
	layout, constants := r.coverage.parts[part].values, r.constants(part)
	return layout != nil && !slices.ContainsFunc(r.needed, func(name string) bool {
		_, stored := layout.places[name]
		return !stored && constants[name] == nil
	})
}

func (r *Rows) constants(part int) map[string]*column.Vector {
	snapshot := r.reader.Snapshot()
	return snapshot.Splits[snapshot.Parts[part].Split].Constants
}

// Free may be called on nil.
func (r *Rows) Free() {
	if r != nil {
		r.values.Free()
	}
}

// Has reports whether the record at a place is among the rows.
func (r *Rows) Has(place uint64) bool { return r.values.Find(place) != nil }

// Records implements reader.Copies.
func (r *Rows) Records(part int) (n int, ok bool) {
	if r.values.Full() || !r.serves(part) {
		return 0, false
	}
	return int(r.coverage.parts[part].stored.Rows), true
}

// Read implements reader.Copies.
func (r *Rows) Read(ctx context.Context, places []uint64, columns []string, room *column.Allowance) ([]*column.Vector, error) {
	found := make([]*segment.Value, len(places))
	for i, place := range places {
		if found[i] = r.values.Find(place); found[i] == nil {
			return nil, reader.ErrNoCopy
		}
	}
	dst := make([]*column.Vector, len(columns))
	for i, name := range columns {
		at := r.reader.Schema().FieldIndices(name)[0]
		dst[i] = column.New(r.reader.Schema().Field(at).Type)
	}
	err := room.Fill(dst, func() error { return r.unpack(ctx, found, columns, dst) })
	if err == nil {
		return dst, nil
	}
	column.Free(dst...)
	if err = r.coverage.index.rejectBlamed(ctx, err); errors.Is(err, ErrSegment) {
		err = reader.ErrNoCopy
	}
	return nil, err
}

// unpack appends the rows to a vector for each column.
func (r *Rows) unpack(ctx context.Context, found []*segment.Value, columns []string, dst []*column.Vector) error {
	var varying []int // the columns that are stored in some parts, and may be constants in others
	for i, name := range columns {
		if !r.appendKnown(found, name, dst[i]) {
			varying = append(varying, i)
		}
	}
	if len(varying) == 0 {
		return nil
	}
	reread, err := r.reread(ctx, found, dst[0])
	defer memory.Free(reread) // before it is cut
	if err != nil {
		return err
	}
	targets := map[*valueLayout]*unpacking{}
	for _, value := range found {
		data, copied := r.values.Bytes(value)
		if !copied {
			data, reread = reread[:value.Len()], reread[value.Len():]
		}
		number, _ := plan.Locate(value.Place)
		part := &r.coverage.parts[number]
		into := targets[part.values]
		if into == nil {
			into = newUnpacking(part.values, varying, columns, dst)
			targets[part.values] = into
		}
		if _, err := column.Unpack(data, into.stored); err != nil {
			return part.segment.Blame(fault.At(r.coverage.index.store.Location(part.segment.File.Path), 0, err))
		}
		for _, i := range into.constants {
			dst[i].AppendRange(r.constants(number)[columns[i]], 0, 1)
		}
	}
	return nil
}

// unpacking says where the values of one layout go.
type unpacking struct {
	// stored holds the vector for each stored column, or nil, up to the last that is wanted.
	stored []*column.Vector
	// constants lists the other columns.
	constants []int
}

func newUnpacking(layout *valueLayout, wanted []int, columns []string, dst []*column.Vector) *unpacking {
	u := new(unpacking)
	for _, i := range wanted {
		if place, stored := layout.places[columns[i]]; stored {
			u.stored = append(u.stored, make([]*column.Vector, max(place+1-len(u.stored), 0))...)
			u.stored[place] = dst[i]
		} else {
			u.constants = append(u.constants, i)
		}
	}
	return u
}

// appendKnown appends a column that follows from the rows' keys or places, and reports whether it is one.
func (r *Rows) appendKnown(found []*segment.Value, name string, dst *column.Vector) bool {
	take := func(src *column.Vector, rowOf func(*segment.Value) uint32) {
		rows := make([]uint32, len(found))
		for i, value := range found {
			rows[i] = rowOf(value)
		}
		dst.Take(src, rows)
	}
	switch file, position := r.reader.PlaceColumns(); {
	case r.keys[name] != nil:
		take(r.keys[name], func(value *segment.Value) uint32 { return r.inputs[value.Key] })
	case name == file:
		take(r.reader.Locations(), func(value *segment.Value) uint32 {
			part, _ := plan.Locate(value.Place)
			return uint32(part)
		})
	case name == position:
		for _, value := range found {
			part, row := plan.Locate(value.Place)
			dst.AppendInt(r.reader.Snapshot().Parts[part].FirstPosition + int64(row))
		}
	default:
		return false
	}
	return true
}

// reread returns, end to end in a pooled slice, the values that the probe had no room to copy. It charges them
// to a vector's allowance.
func (r *Rows) reread(ctx context.Context, found []*segment.Value, charged *column.Vector) ([]byte, error) {
	var missing []*segment.Value
	starts, sources := []int{0}, map[*segment.Segment]*storage.Reader{}
	for _, value := range found {
		if _, copied := r.values.Bytes(value); !copied {
			missing, starts = append(missing, value), append(starts, starts[len(missing)]+value.Len())
			sources[r.segmentOf(value)] = nil
		}
	}
	if len(missing) == 0 {
		return nil, nil
	}
	charged.Spend(starts[len(missing)])
	for s := range sources {
		sources[s] = s.NewReader()
		defer sources[s].Close()
	}
	ix, data := r.coverage.index, memory.Resize([]byte(nil), starts[len(missing)])
	return data, work.Each(ctx, storage.Parallel(ix.store, ix.env.Workers), len(missing), func(ctx context.Context, i int) error {
		s := r.segmentOf(missing[i])
		if err := missing[i].Read(ctx, sources[s], data[starts[i]:starts[i+1]]); err != nil {
			return s.Blame(err)
		}
		return nil
	})
}

func (r *Rows) segmentOf(value *segment.Value) *segment.Segment {
	part, _ := plan.Locate(value.Place)
	return r.coverage.parts[part].segment
}
