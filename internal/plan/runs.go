package plan

import (
	"context"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/merge/runs"
)

// DeletionVector names rows of a part that count as never written.
type DeletionVector struct {
	// ID differs between any two vectors of a table, as a file's path and an offset in it do.
	ID string
	// Path is that of the vector's file, unless it has none or Snapshot.Consulted holds it.
	Path string
	// Load returns physical row numbers. The caller caches what it makes of them, and leaves them intact.
	Load func(ctx context.Context) (*roaring.Bitmap, error)
}

// RunRules say how sorted runs merge.
type RunRules struct {
	// Key names the columns by which a run ascends. It has no key twice.
	Key []string
	// Ordering names the columns that order the records of one key, before their sequence numbers do.
	// Null comes first, even if they are Descending.
	Ordering   []string
	Descending bool
	// SequenceField and KindField name the stored fields with a record's sequence number and its
	// runs.RowKind. They are not columns of the table.
	SequenceField, KindField string
	Engine                   runs.Engine
}

// AddRuns appends a split whose parts make up sorted runs. Those of one run must be in the order of
// their keys. A split of one run needs no rule but KindField: it only loses its retractions.
func (s *Snapshot) AddRuns(parts []Part, constants map[string]*column.Vector, rules *RunRules) {
	if len(parts) == 0 {
		return
	}
	s.AddSplit(parts, constants)
	split := &s.Splits[len(s.Splits)-1]
	split.Runs, split.Resolves = rules, true
	split.Composes = rules.Engine.Folds() && slices.ContainsFunc(parts, func(p Part) bool { return p.Run != parts[0].Run })
	if split.Composes && !slices.Contains(s.folding, rules) {
		s.folding = append(s.folding, rules)
	}
	merged := slices.Concat(rules.Key, rules.Ordering)
	for _, group := range rules.Engine.Groups {
		merged = append(merged, group.Sequence...)
	}
	inputs := fmt.Appendf(nil, "%s %#v %s", split.Digest, *rules, s.Mapping(*split, merged))
	for _, part := range parts {
		inputs = fmt.Appendf(inputs, "%d %d %t %d\n", part.Run, part.Level, part.HasSequence, part.Sequence)
	}
	split.Digest = Digest(inputs)
}

// Joint reports whether a composed row can have values in these columns, none of them null, that no
// one of its records has. The table's own key is the same in all of them, and whole in one.
func (s *Snapshot) Joint(columns []string) bool {
	for _, rules := range s.folding {
		for _, name := range columns {
			if folded, ok := rules.Engine.Columns[name]; ok && (len(columns) > 1 || folded.Function.Computes()) {
				return true
			}
		}
	}
	return len(columns) > 1 && slices.ContainsFunc(columns, func(name string) bool { return !slices.Contains(s.Key, name) })
}
