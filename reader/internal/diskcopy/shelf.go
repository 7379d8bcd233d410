package diskcopy

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/lakeflight/lakeflight/internal/cache"
	"github.com/lakeflight/lakeflight/internal/diskcache"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/work"
)

// shelf lists the copies of one part's rows. It is immutable.
type shelf struct{ shapes []*shape }

// shape is the copies that hold the same fields.
type shape struct {
	name string
	// fields holds their ids, in the order in which a row is packed.
	fields []uint64
	// copies ascend, and do not overlap.
	copies []rowCopy
}

// rowCopy is an entry. Its first block holds the ids of its fields. Each other block holds the same number of packed rows.
type rowCopy struct {
	stretch
	name string
}

var cachedShelves = cache.NewKind[*shelf]("copies of rows")

func shapeName(fields []uint64) string { return hexOf(xxh3.Hash(memory.Cast[byte](fields))) }

func copyName(shape string, s stretch) string { return fmt.Sprintf("%s-%d-%d", shape, s.first, s.end) }

func parseCopyName(name string) (shape string, s stretch, ok bool) {
	shape, bounds, _ := strings.Cut(name, "-")
	_, err := fmt.Sscanf(bounds, "%d-%d", &s.first, &s.end)
	return shape, s, err == nil && s.first < s.end
}

// listShelf looks at what is on disk now, and keeps that in memory. It takes the fields of known shapes from last, which may be nil.
func listShelf(env *work.Env, part diskcache.Key, last *shelf) *shelf {
	byName := map[string][]rowCopy{}
	for _, rest := range env.Disk.Names(part.Source, part.Name) {
		if name, s, ok := parseCopyName(rest); ok {
			byName[name] = append(byName[name], rowCopy{s, part.Name + rest})
		}
	}
	listed, size := new(shelf), 0
	for name, copies := range byName {
		s := &shape{name: name, fields: last.fieldsOf(name), copies: outermost(copies)}
		for i := 0; s.fields == nil && i < len(s.copies); i++ {
			env.Disk.Get(diskcache.Key{Source: part.Source, Name: s.copies[i].name}, func(ids []byte) {
				s.fields = slices.Clone(memory.Cast[uint64](ids))
			})
		}
		if s.fields != nil {
			const bytesPerCopy = 96
			listed.shapes, size = append(listed.shapes, s), size+8*len(s.fields)+bytesPerCopy*len(s.copies)
		}
	}
	// A row is read from the narrowest copy that has its fields.
	slices.SortFunc(listed.shapes, func(a, b *shape) int { return cmp.Compare(len(a.fields), len(b.fields)) })
	cachedShelves.Replace(env.Cache, shelfKey(part), listed, size)
	return listed
}

func shelfKey(part diskcache.Key) string { return string(part.Source) + part.Name }

func (s *shelf) fieldsOf(name string) []uint64 {
	for i := 0; s != nil && i < len(s.shapes); i++ {
		if s.shapes[i].name == name {
			return s.shapes[i].fields
		}
	}
	return nil
}

// outermost sorts copies, and drops those that lie within another.
func outermost(copies []rowCopy) []rowCopy {
	slices.SortFunc(copies, func(a, b rowCopy) int { return cmp.Or(cmp.Compare(a.first, b.first), cmp.Compare(b.end, a.end)) })
	var done uint32
	return slices.DeleteFunc(copies, func(c rowCopy) bool {
		within := c.first < done
		if !within {
			done = c.end
		}
		return within
	})
}

// holding returns the copy that has a row, or nil.
func (s *shape) holding(row uint32) *rowCopy {
	at := sort.Search(len(s.copies), func(i int) bool { return s.copies[i].end > row })
	if at == len(s.copies) || s.copies[at].first > row {
		return nil
	}
	return &s.copies[at]
}

// placesOf returns where each of some fields lies in the shape's rows, or nil if it lacks one or one comes twice.
func (s *shape) placesOf(fields []uint64) []int {
	byID := make(map[uint64]int, len(s.fields))
	for place, id := range s.fields {
		byID[id] = place
	}
	places := make([]int, len(fields))
	for i, id := range fields {
		place, ok := byID[id]
		if !ok {
			return nil
		}
		places[i] = place
		delete(byID, id)
	}
	return places
}
