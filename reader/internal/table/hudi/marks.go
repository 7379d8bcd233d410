package hudi

import (
	"maps"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/reader/internal/resolve/logmerge"
)

const (
	deletedField   = "_hoodie_is_deleted"
	operationField = "_hoodie_operation"
)

// mark tests a value that is not null.
type mark struct {
	fieldPath
	test func(v *column.Vector, row int) bool
}

// setMarks says which rows of a log are deletes.
func setMarks(rules *logmerge.Rules, snapshot *plan.Snapshot, m mode) error {
	wanted := map[string][]string{deletedField: {"true"}, operationField: {"D", "-U"}}
	if m.markerField != "" {
		wanted[m.markerField] = append(wanted[m.markerField], m.marker)
	}
	return setMarked(rules, snapshot, wanted)
}

// setMarked takes, by field, the texts that mark a delete. A table need not have Hudi's own two fields.
func setMarked(rules *logmerge.Rules, snapshot *plan.Snapshot, wanted map[string][]string) error {
	var marks []mark
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if _, ok := snapshot.Field(name); !ok && (name == deletedField || name == operationField) {
			continue
		}
		path, err := findField(snapshot, name, "the delete marker field %q ("+markerFieldKey+")")
		if err != nil {
			return err
		}
		test := textMatcher(path.leaf.Type, wanted[name])
		if test == nil || name == deletedField && path.leaf.Type.ID() != arrow.BOOL {
			return fault.New(fault.Unsupported, "a delete marker field of type %s (%s) is not supported", path.leaf.Type, name)
		}
		marks, rules.Marks = append(marks, mark{path, test}), append(rules.Marks, path.names[0])
	}
	rules.IsDelete = func(columns []*column.Vector, row int) (bool, error) {
		for i, mark := range marks {
			if v := mark.in(columns[i]); !v.IsNull(row) && mark.test(v, row) {
				return true, nil
			}
		}
		return false, nil
	}
	return nil
}

// textMatcher returns a test for the values that Java prints as one of texts, or nil if its engines
// print the type differently.
func textMatcher(t arrow.DataType, texts []string) func(v *column.Vector, row int) bool {
	switch id := t.ID(); {
	case id == arrow.STRING:
		return func(v *column.Vector, row int) bool { return slices.Contains(texts, string(v.Bytes(row))) }
	case id == arrow.BOOL:
		return func(v *column.Vector, row int) bool {
			return slices.Contains(texts, strconv.FormatBool(v.Data[row] != 0))
		}
	case arrow.IsSignedInteger(id):
		return func(v *column.Vector, row int) bool { return slices.Contains(texts, strconv.FormatInt(v.Int(row), 10)) }
	}
	return nil
}
