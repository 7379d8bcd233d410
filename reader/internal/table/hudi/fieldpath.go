package hudi

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
)

// fieldPath leads from a column through its structs to a scalar.
type fieldPath struct {
	names []string
	leaf  arrow.Field
	// steps holds the number of the member that the path takes in each struct.
	steps []int
}

// findField resolves a name in which dots reach into structs. role is a format that describes it in errors.
func findField(snapshot *plan.Snapshot, name, role string) (fieldPath, error) {
	p := fieldPath{names: strings.Split(name, "."), leaf: column.Field("", arrow.StructOf(snapshot.Fields...))}
	refuse := func(why string) error {
		return fault.New(fault.Unsupported, role+" %s, which is not supported", name, why)
	}
	for _, member := range p.names {
		parent, isStruct := p.leaf.Type.(*arrow.StructType)
		if !isStruct && arrow.IsNested(p.leaf.Type.ID()) {
			return p, refuse("lies in an array or a map")
		}
		at := -1
		if isStruct {
			at = slices.Index(column.Names(parent.Fields()), member)
		}
		if at < 0 {
			return p, refuse("is not in the table's schema")
		}
		p.leaf, p.steps = parent.Field(at), append(p.steps, at)
	}
	if arrow.IsNested(p.leaf.Type.ID()) {
		return p, refuse("is a struct, an array or a map")
	}
	p.steps = p.steps[1:]
	return p, nil
}

// in returns the leaf's values in those of the path's column. The members of a null struct are null.
func (p *fieldPath) in(v *column.Vector) *column.Vector {
	for _, step := range p.steps {
		v = v.Children[step]
	}
	return v
}
