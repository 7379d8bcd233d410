// Package runmerge resolves the sorted runs of a merge tree, from keys and sequence numbers alone.
// Package runs says what the records of a key come to. This one feeds it from files, within a budget of memory.
package runmerge

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/priority"
	"github.com/lakeflight/lakeflight/merge/runs"
	"github.com/lakeflight/lakeflight/reader/internal/partread"
	"github.com/lakeflight/lakeflight/reader/internal/resolve/deletion"
)

// Rules say how sorted runs merge. They must not change once a split has them.
type Rules struct {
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

// appendIdentity names every field of the rules. A test fails if one is added and left out here.
func (r *Rules) appendIdentity(dst []byte) []byte {
	e := &r.Engine
	dst = fmt.Appendf(dst, "runmerge 1 %q %q %t %q %q", r.Key, r.Ordering, r.Descending, r.SequenceField, r.KindField)
	dst = fmt.Appendf(dst, " %d %t %t %t", e.Mode, e.IgnoreDelete, e.RemoveOnDelete, e.Lookup)
	for _, name := range slices.Sorted(maps.Keys(e.Columns)) {
		c := e.Columns[name]
		dst = fmt.Appendf(dst, " %q(%s %d %t %q %t)", name, c.Function, c.Group, c.IgnoreRetract, c.Delimiter, c.Distinct)
	}
	for _, group := range e.Groups {
		dst = fmt.Appendf(dst, " %q %t", group.Sequence, group.Removes)
	}
	return dst
}

// mergedColumns returns the key's columns, and then the other ones that order the records of a key.
func (r *Rules) mergedColumns() []string {
	names := slices.Clone(r.Key)
	for _, name := range r.Ordering {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// File is what a merge needs to know of a part.
type File struct {
	// Run numbers the sorted runs of a split from 0, and Level is the file's in its merge tree.
	Run, Level int
	// Sequence is the sequence number of all records, whatever they store, if HasSequence is set.
	Sequence    int64
	HasSequence bool
	// Deleted may be nil.
	Deleted *deletion.Vector
}

// merger is the plan.Merger of one split of sorted runs.
type merger struct {
	rules *Rules
	files []File
	// runs holds the parts of each run.
	runs [][]int
}

// composer is a merger that folds the records of a key into one row.
type composer struct{ *merger }

// AddSplit appends a split whose parts make up sorted runs, and takes a File for each. Those of one run must be
// in the order of their keys. A split of one run needs no rule but KindField: it only loses its retractions.
func AddSplit(snapshot *plan.Snapshot, parts []plan.Part, files []File, constants map[string]*column.Vector, rules *Rules) {
	m := &merger{rules: rules, files: files}
	for i, file := range files {
		for len(m.runs) <= file.Run {
			m.runs = append(m.runs, nil)
		}
		m.runs[file.Run] = append(m.runs[file.Run], i)
	}
	if !m.composes() {
		snapshot.AddSplit(parts, constants, m)
		return
	}
	snapshot.AddSplit(parts, constants, composer{m})
	if snapshot.Folded == nil {
		snapshot.Folded = map[string]bool{}
	}
	for name, folded := range rules.Engine.Columns {
		snapshot.Folded[name] = snapshot.Folded[name] || folded.Function.Computes()
	}
}

func (m *merger) composes() bool { return m.rules.Engine.Folds() && len(m.runs) > 1 }

func (m *merger) AppendIdentity(dst []byte, snapshot *plan.Snapshot, split *plan.Split) []byte {
	merged := slices.Concat(m.rules.Key, m.rules.Ordering)
	for _, group := range m.rules.Engine.Groups {
		merged = append(merged, group.Sequence...)
	}
	dst = append(m.rules.appendIdentity(dst), snapshot.Mapping(split, merged)...)
	for _, file := range m.files {
		if dst = fmt.Appendf(dst, "\n%d %d %t %d ", file.Run, file.Level, file.HasSequence, file.Sequence); file.Deleted != nil {
			dst = file.Deleted.AppendIdentity(dst, snapshot, split)
		}
	}
	return dst
}

func (m *merger) Resolve(ctx context.Context, parts plan.Parts, _ int) (*plan.Resolution, error) {
	ctx = priority.Step(ctx)
	s := split{m, parts}
	if len(m.runs) == 1 {
		return s.resolveOneRun(ctx)
	}
	return s.resolve(ctx, 0, discardBatches)
}

// split is a merger with the means to read its parts.
type split struct {
	*merger
	plan.Parts
}

func (s split) open(ctx context.Context, part int) (*partread.Part, error) {
	return partread.Open(ctx, s.Reading, s.First+part)
}
