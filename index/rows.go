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
	// keys holds the values that were asked for, and inputs a row of them for each distinct key.
	keys   []*column.Vector
	inputs []uint32
	// wanted has the columns that the rows must have.
	wanted *projection
	values *segment.Values
}

// NewRows returns nil if no entry has values. The vectors hold the index's columns, of which keys was made, and must
// last until the rows are freed.
func (c *Coverage) NewRows(r *reader.Reader, columns []string, values []*column.Vector, keys *keyset.Batch) *Rows {
	if len(c.firstWithLayout) == 0 {
		return nil
	}
	rows := &Rows{coverage: c, reader: r, keys: values, inputs: make([]uint32, keys.Len()), wanted: c.project(r, columns)}
	for input, number := range keys.Numbers {
		if number != keyset.None {
			rows.inputs[number] = uint32(input)
		}
	}
	rows.values = segment.NewValues(c.index.env.Backlog, keys.Len(), rows.serves)
	return rows
}

func (r *Rows) serves(part int) bool {
	layout := r.coverage.parts[part].values
	return layout != nil && r.wanted.unpackings[layout.number] != nil
}

func constantsOf(snapshot *plan.Snapshot, part int) map[string]*column.Vector {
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
	p := r.coverage.project(r.reader, columns)
	dst := make([]*column.Vector, len(columns))
	for i, t := range p.types {
		dst[i] = column.New(t)
	}
	err := room.Fill(dst, func() error { return r.unpack(ctx, found, p, dst) })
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
func (r *Rows) unpack(ctx context.Context, found []*segment.Value, p *projection, dst []*column.Vector) error {
	for i, source := range p.sources {
		if source != fromEntry {
			r.appendKnown(found, source, dst[i])
		}
	}
	if !slices.Contains(p.sources, fromEntry) {
		return nil
	}
	reread, err := r.reread(ctx, found, dst[0])
	defer memory.Free(reread) // before it is cut
	if err != nil {
		return err
	}
	var into *unpacking
	targets := make([]*column.Vector, 0, 16) // for each stored value, or nil
	for _, value := range found {
		data, copied := r.values.Bytes(value)
		if !copied {
			data, reread = reread[:value.Len()], reread[value.Len():]
		}
		number, _ := plan.Locate(value.Place)
		part := &r.coverage.parts[number]
		if u := p.unpackings[part.values.number]; u != into {
			into, targets = u, u.appendTargets(targets[:0], dst)
		}
		if _, err := column.Unpack(data, targets); err != nil {
			return part.segment.Blame(fault.At(r.coverage.index.store.Location(part.segment.File.Path), 0, err))
		}
		for _, i := range into.constants {
			dst[i].AppendRange(constantsOf(r.reader.Snapshot(), number)[p.columns[i]], 0, 1)
		}
	}
	return nil
}

func (u *unpacking) appendTargets(targets, columns []*column.Vector) []*column.Vector {
	for _, i := range u.stored {
		if targets = append(targets, nil); i >= 0 {
			targets[len(targets)-1] = columns[i]
		}
	}
	return targets
}

// appendKnown appends a column that follows from the rows' keys or places.
func (r *Rows) appendKnown(found []*segment.Value, source int, dst *column.Vector) {
	rows := make([]uint32, 0, len(found))
	for _, value := range found {
		switch part, row := plan.Locate(value.Place); source {
		case fromPosition:
			dst.AppendInt(r.reader.Snapshot().Parts[part].FirstPosition + int64(row))
		case fromFile:
			rows = append(rows, uint32(part))
		default:
			rows = append(rows, r.inputs[value.Key])
		}
	}
	if source == fromFile {
		dst.Take(r.reader.Locations(), rows)
	} else if source != fromPosition {
		dst.Take(r.keys[source], rows)
	}
}

// reread returns, end to end in a pooled slice, the values that the probe had no room to copy. It charges them
// to a vector's allowance.
func (r *Rows) reread(ctx context.Context, found []*segment.Value, charged *column.Vector) ([]byte, error) {
	if r.values.AllCopied() {
		return nil, nil
	}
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
