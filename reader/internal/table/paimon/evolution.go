package paimon

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
)

// layoutOf says how the files of one schema are read under another.
func layoutOf(written, current *schema) (*plan.Layout, error) {
	if written.id == current.id {
		return nil, nil
	}
	for _, keys := range [][2][]string{{written.partitionKeys, current.partitionKeys}, {written.primaryKeys, current.primaryKeys}} {
		if !slices.EqualFunc(written.named(keys[0]), current.named(keys[1]), sameKey) {
			return nil, fault.New(fault.Unsupported, "the keys %q of schema %d differ from the keys %q of schema %d or have other types, which is not supported",
				keys[0], written.id, keys[1], current.id)
		}
	}
	var casts []plan.Cast
	for _, to := range current.fields {
		at := indexByID(written.fields, to.ID)
		if at < 0 {
			continue
		}
		c, err := changeOf(to.Name, written.fields[at].Type, to.Type)
		if err != nil {
			return nil, err
		}
		if c != nil {
			casts = append(casts, plan.Cast{From: column.Field(to.Name, c.from.arrow()), Name: c.name, Apply: c.apply})
		}
	}
	return plan.NewLayout(identities(written.fields), identities(current.fields)).WithCasts(casts), nil
}

func indexByID(fields []field, id int) int {
	return slices.IndexFunc(fields, func(f field) bool { return f.ID == id })
}

// sameKey reports whether rows in manifests hold two fields alike, and in the same order.
func sameKey(a, b field) bool {
	return a.ID == b.ID && (a.Type.sameScalar(b.Type) || a.Type.root == typeVarChar && b.Type.root == typeVarChar && a.Type.size <= b.Type.size)
}

// widens reports whether every value stays what it is, so that column.Convert is all it takes.
func widens(from, to *dataType) bool {
	switch {
	case from.isInteger() && to.isInteger(), from.isFloat() && to.isFloat():
		return from.root <= to.root
	case from.isText() && to.root == typeVarChar, from.isBytes() && to.root == typeVarBinary:
		// A writer need not have kept to a length, and Java cuts what is longer.
		return to.size == maxLength
	case from.root == typeDecimal && to.root == typeDecimal:
		return from.scale <= to.scale && from.size-from.scale <= to.size-to.scale
	}
	return from.isTimestamp() && from.root == to.root && from.size <= to.size
}

// change is a cast of a column, or of members of it.
type change struct {
	// from is the column's type, with the old type wherever there is a cast.
	from  *dataType
	name  string
	apply func(*column.Vector) (*column.Vector, error)
}

// changeOf returns nil if no cast is needed.
func changeOf(name string, from, to *dataType) (*change, error) {
	if from.root == to.root && len(to.members) > 0 {
		return changeOfMembers(name, from, to)
	}
	if from.sameScalar(to) || widens(from, to) {
		return nil, nil
	}
	cast := casterOf(from, to)
	if cast == nil {
		return nil, fault.New(fault.Unsupported, "column %q changed from %s to %s, and that cast is not supported", name, from.name, to.name)
	}
	return &change{from, from.name + " to " + to.name, func(v *column.Vector) (*column.Vector, error) { return cast.apply(v, name, from, to) }}, nil
}

func changeOfMembers(name string, from, to *dataType) (*change, error) {
	c := &change{from: &dataType{root: to.root, members: slices.Clone(to.members)}}
	changes := make([]*change, len(to.members))
	for i, member := range to.members {
		at := indexByID(from.members, member.ID)
		if at < 0 {
			continue
		}
		var err error
		if changes[i], err = changeOf(name+"."+member.Name, from.members[at].Type, member.Type); err != nil {
			return nil, err
		}
		if changes[i] != nil {
			c.from.members[i].Type, c.name = changes[i].from, fmt.Sprintf("%s(%q %s)", c.name, member.Name, changes[i].name)
		}
	}
	if c.name == "" {
		return nil, nil
	}
	result := to.arrow()
	c.apply = func(v *column.Vector) (_ *column.Vector, err error) {
		holder := v
		if t, ok := result.(*arrow.MapType); ok {
			holder = v.Children[0]
			holder.Type = t.Elem()
		}
		for i := 0; i < len(changes) && err == nil; i++ {
			if changes[i] != nil {
				holder.Children[i], err = changes[i].apply(holder.Children[i])
			}
		}
		v.Type = result
		return v, err
	}
	return c, nil
}
