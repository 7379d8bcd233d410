package parquet

import (
	"context"
	"slices"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/memory"
)

// leafReader gathers chosen rows of one leaf from its pages.
type leafReader struct {
	leaf  *leaf
	pager pager
	page  *page
	// def and rep hold the levels of the rows last read, for the parents of a nested leaf.
	def, rep []byte
	nested   bool
	// Scratch: places in the page, and dictionary codes.
	places, codes []uint32
	// Between the reads of a sparse cursor, page counts either as kept bytes or as a loan.
	kept     int64
	giveBack func()
}

func (r *leafReader) close() {
	r.use(nil)
	memory.Free(r.def)
	memory.Free(r.rep)
	memory.Free(r.places)
	memory.Free(r.codes)
}

func (r *leafReader) use(p pager) {
	if r.pager != nil {
		r.pager.close()
	}
	r.pager, r.page = p, nil
}

// read appends the values of ascending rows to dst. The row group starts at row first.
func (r *leafReader) read(ctx context.Context, dst *column.Vector, rows []uint32, first int) (err error) {
	r.def, r.rep = r.def[:0], r.rep[:0]
	for len(rows) > 0 {
		if row := int(rows[0]) - first; r.page == nil || row < r.page.first || row >= r.page.first+r.page.rows {
			r.page = nil // so that two large ones are not held at once
			if r.page, err = r.pager.seek(ctx, row); err != nil {
				return err
			}
		}
		base := uint32(first + r.page.first)
		n, _ := slices.BinarySearch(rows, base+uint32(r.page.rows))
		switch here := rows[:n]; {
		case r.leaf.maxRep > 0:
			if err := r.readRepeated(ctx, dst, here, base); err != nil {
				return err
			}
		case !r.nested && int(here[n-1]-here[0]) == n-1 && r.page.narrow == nil:
			r.appendRange(dst, int(here[0]-base), int(here[n-1]-base)+1)
		default:
			r.places = memory.Resize(r.places[:0], n)
			for i, row := range here {
				r.places[i] = row - base
			}
			r.appendPlaces(dst)
		}
		rows = rows[n:]
	}
	return nil
}

func (r *leafReader) readRepeated(ctx context.Context, dst *column.Vector, rows []uint32, base uint32) error {
	r.places = r.places[:0]
	for _, row := range rows {
		k := int(row - base)
		r.addPlaces(r.page.starts[k], k+1)
	}
	r.appendPlaces(dst)
	// The last row of a page may run on into the next ones.
	for open := int(rows[len(rows)-1]-base) == r.page.rows-1; open; open = r.page.rows == 0 {
		next, err := r.pager.next(ctx)
		if next == nil || err != nil {
			return err
		}
		r.page, r.places = next, r.places[:0]
		r.addPlaces(0, 0)
		r.appendPlaces(dst)
	}
	return nil
}

// addPlaces chooses the levels from start up to where the page's row k starts, or to its end.
func (r *leafReader) addPlaces(start uint32, k int) {
	end := uint32(r.page.size)
	if k < r.page.rows {
		end = r.page.starts[k]
	}
	at := len(r.places)
	r.places = memory.Resize(r.places, at+int(end-start))
	column.Count(r.places[at:], start)
}

// appendRange is appendPlaces for consecutive rows of a top-level leaf.
func (r *leafReader) appendRange(dst *column.Vector, start, end int) {
	p := r.page
	if len(p.codes) > 0 {
		dst.Take(r.pager.dictionary(), p.codes[start:end])
	} else {
		dst.AppendRange(p.values, start, end)
	}
	if len(p.def) > 0 {
		copy(dst.LastValid(end-start), p.def[start:end])
	}
}

// appendPlaces appends the values at the chosen places of the page.
func (r *leafReader) appendPlaces(dst *column.Vector) {
	p, places := r.page, r.places
	if r.nested {
		places = r.keepLevels()
	}
	r.codes = memory.Resize(r.codes[:0], len(places))
	switch {
	case len(p.codes) > 0:
		column.Gather(r.codes, p.codes, places)
		dst.Take(r.pager.dictionary(), r.codes)
	case p.narrow != nil:
		for i, place := range places {
			r.codes[i] = uint32(p.narrow[place])
		}
		dst.Take(r.pager.dictionary(), r.codes)
	default:
		dst.Take(p.values, places)
	}
	if len(p.def) > 0 {
		valid := dst.LastValid(len(places))
		for i, place := range places {
			valid[i] = atLeast(p.def[place], r.leaf.maxDef)
		}
	}
}

// keepLevels records the levels at the chosen places, and returns those places that hold a value or
// a null of the leaf itself, not an empty or null list above it.
func (r *leafReader) keepLevels() []uint32 {
	p, at := r.page, len(r.def)
	r.def, r.rep = memory.Resize(r.def, at+len(r.places)), memory.Resize(r.rep, at+len(r.places))
	if len(p.rep) == 0 {
		clear(r.rep[at:])
	} else {
		column.Gather(r.rep[at:], p.rep, r.places)
	}
	if len(p.def) == 0 {
		memory.Fill(r.def[at:], r.leaf.maxDef)
		return r.places
	}
	column.Gather(r.def[at:], p.def, r.places)
	kept := 0
	for i, place := range r.places {
		r.places[kept] = place
		kept += int(atLeast(r.def[at+i], r.leaf.slotDef))
	}
	return r.places[:kept]
}
