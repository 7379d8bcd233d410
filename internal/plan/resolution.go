package plan

import (
	"cmp"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"
)

// Resolution says which rows a split shows. It is immutable once its merger has returned it.
type Resolution struct {
	// Live holds, by part, the records that are rows as they stand.
	Live []*roaring.Bitmap
	// Composed holds the other rows.
	Composed RowSources
	// ByPosition says that changes found their rows by position, not by key.
	ByPosition bool
}

// NewResolution returns one in which no row is live yet.
func NewResolution(parts int) *Resolution {
	r := &Resolution{Live: make([]*roaring.Bitmap, parts)}
	for i := range r.Live {
		r.Live[i] = roaring.New()
	}
	return r
}

// Size estimates the resolution's memory.
func (r *Resolution) Size() int {
	size := 20*len(r.Composed.Places) + len(r.Composed.Kinds) + 8*len(r.Composed.Rows)
	for _, rows := range r.Live {
		size += int(rows.GetSizeInBytes())
	}
	return size
}

// Equal reports whether two resolutions of the same parts show the same rows.
func (r *Resolution) Equal(other *Resolution) bool {
	return slices.EqualFunc(r.Live, other.Live, func(a, b *roaring.Bitmap) bool { return a.Equals(b) }) &&
		slices.EqualFunc(r.Composed.Rows, other.Composed.Rows, func(a, b Span) bool { return slices.Equal(r.Composed.Of(a), other.Composed.Of(b)) })
}

// Place packs a part of a split and a row in it. Places sort in the order of the parts.
func Place(part int, row uint32) uint64 { return uint64(part)<<32 | uint64(row) }

// Locate unpacks a place.
func Locate(place uint64) (part int, row uint32) { return int(place >> 32), uint32(place) }

// RowSources lists composed rows, each as the places of its records. The winner comes first, and a lookup
// gives its place as the row's.
type RowSources struct {
	Rows   []Span
	Places []uint64
	// Kinds is nil, or holds for each place what its record does to the row, in the composer's own terms.
	Kinds []byte

	// byPart finds the row of a record. Only lookups need it, so the first of them makes it.
	sortOnce sync.Once
	byPart   [][]source
}

// Span is where the places of one row lie in RowSources.Places.
type Span struct{ Start, End uint32 }

// source is a record of some part, and the number of the row that it goes into.
type source struct{ record, row uint32 }

// Uncomposed is the kind of a record that is a row by itself.
const Uncomposed = 0xFF

// Of returns the places of a row's records.
func (s *RowSources) Of(row Span) []uint64 { return s.Places[row.Start:row.End] }

// Add appends a row.
func (s *RowSources) Add(places ...uint64) {
	start := len(s.Places)
	s.Places = append(s.Places, places...)
	s.Rows = append(s.Rows, Span{uint32(start), uint32(len(s.Places))})
}

// Select returns the sources of the live rows that lie at some records of a part, composed or not.
func (s *RowSources) Select(part int, records []uint32) *RowSources {
	selected := new(RowSources)
	for _, record := range records {
		row, ok := s.Find(part, record)
		if !ok {
			selected.Add(Place(part, record))
			selected.Kinds = append(selected.Kinds, Uncomposed)
		} else if selected.Add(s.Of(row)...); s.Kinds != nil {
			selected.Kinds = append(selected.Kinds, s.Kinds[row.Start:row.End]...)
		}
	}
	return selected
}

// Find returns the row that a record goes into, if there is one.
func (s *RowSources) Find(part int, record uint32) (Span, bool) {
	if s.sortOnce.Do(s.sortByPlace); part < len(s.byPart) {
		list := s.byPart[part]
		if i, found := slices.BinarySearchFunc(list, record, func(in source, record uint32) int { return cmp.Compare(in.record, record) }); found {
			return s.Rows[list[i].row], true
		}
	}
	return Span{}, false
}

func (s *RowSources) sortByPlace() {
	var counts []int
	for _, place := range s.Places {
		part, _ := Locate(place)
		for len(counts) <= part {
			counts = append(counts, 0)
		}
		counts[part]++
	}
	for _, count := range counts {
		s.byPart = append(s.byPart, make([]source, 0, count))
	}
	for i, row := range s.Rows {
		for _, place := range s.Of(row) {
			part, record := Locate(place)
			s.byPart[part] = append(s.byPart[part], source{record, uint32(i)})
		}
	}
	for _, list := range s.byPart {
		slices.SortFunc(list, func(a, b source) int { return cmp.Compare(a.record, b.record) })
	}
}
