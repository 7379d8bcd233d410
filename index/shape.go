package index

import (
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/plan"
)

// shape is the columns that the entries of a part should store. It knows each by an id that covers how it is
// decoded, so a stored value is used only by snapshots that would read the same from the file.
type shape struct {
	// name is a digest of the ids. It is empty if the index includes nothing.
	name string
	// ids is sorted, so that moving a column changes nothing, and columns goes with it.
	ids, columns []string
	// rowBytes is a guess at the size of a value.
	rowBytes int64
}

var noValues = new(shape)

func (s *shape) hasAll(ids []string) bool {
	return !slices.ContainsFunc(ids, func(id string) bool {
		_, found := slices.BinarySearch(s.ids, id)
		return !found
	})
}

// shaper gives the shapes of a snapshot's parts, most of which share one.
type shaper struct {
	snapshot *plan.Snapshot
	// fields is nil if the index includes nothing.
	fields []arrow.Field
	known  map[shapeKey]*shape
}

// shapeKey holds all that the shapes of one snapshot's parts can differ by.
type shapeKey struct {
	layout            *plan.Layout
	constants, zoning string
}

func newShaper(snapshot *plan.Snapshot, on, included []string) *shaper {
	s := &shaper{snapshot: snapshot, known: map[shapeKey]*shape{}}
	if len(included) == 0 {
		return s
	}
	s.fields = []arrow.Field{}
	for _, field := range snapshot.Fields {
		if slices.Contains(on, field.Name) {
			if !isGivenByKey(field) {
				s.fields = append(s.fields, field)
			}
		} else if included[0] == AllColumns || slices.Contains(included, field.Name) {
			s.fields = append(s.fields, field)
		}
	}
	return s
}

// isGivenByKey reports whether a row has the very value that found it. Only floats can be equal yet differ.
func isGivenByKey(field arrow.Field) bool { return !arrow.IsFloating(field.Type.ID()) }

var instants, localTimes = &arrow.TimestampType{TimeZone: "UTC"}, &arrow.TimestampType{}

func (s *shaper) of(part *plan.Part) *shape {
	if s.fields == nil {
		return noValues
	}
	constants := s.snapshot.Splits[part.Split].Constants
	key := shapeKey{part.Layout, strings.Join(slices.Sorted(maps.Keys(constants)), "\x00"), part.File.Zoning(instants) + "\x00" + part.File.Zoning(localTimes)}
	if s.known[key] == nil {
		made, byID := new(shape), map[string]string{}
		for _, field := range s.fields {
			if constants[field.Name] == nil {
				byID[plan.Digest([]byte(s.snapshot.Decoding(part, field)))] = field.Name
				made.rowBytes += guessBytes(field.Type)
			}
		}
		made.ids = slices.AppendSeq([]string{}, maps.Keys(byID))
		slices.Sort(made.ids)
		for _, id := range made.ids {
			made.columns = append(made.columns, byID[id])
		}
		made.name, s.known[key] = plan.Digest([]byte(strings.Join(made.ids, ""))), made
	}
	return s.known[key]
}

// valueLayout says where a snapshot's columns lie in the values of some entries.
type valueLayout struct {
	// number counts the layouts of one coverage.
	number int
	// places holds the number of each column that they store as the snapshot reads it.
	places map[string]int
}

func newValueLayout(wanted *shape, stored []string) *valueLayout {
	layout := &valueLayout{places: map[string]int{}}
	for place, id := range stored {
		if at, found := slices.BinarySearch(wanted.ids, id); found {
			layout.places[wanted.columns[at]] = place
		}
	}
	return layout
}

// guessBytes returns about how large a packed value is, for want of knowing the length of strings and lists.
func guessBytes(t arrow.DataType) int64 {
	const usualBytes = 24
	if t, fixed := t.(arrow.FixedWidthDataType); fixed {
		return 1 + int64(max(t.BitWidth()/8, 1))
	}
	return usualBytes
}
