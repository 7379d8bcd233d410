package hudi

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
)

// ordering is the fields whose greatest value wins, compared from left to right.
type ordering struct {
	fields []fieldPath
	// leaves holds the leaf of each of fields.
	leaves []arrow.Field
}

func newOrdering(snapshot *plan.Snapshot, names []string) (o ordering, err error) {
	for _, name := range names {
		field, err := findField(snapshot, name, "the ordering field %q (hoodie.table.ordering.fields)")
		if err != nil {
			return o, err
		}
		o.leaves, o.fields = append(o.leaves, field.leaf), append(o.fields, field)
	}
	return o, nil
}

// columns returns the column in which each path starts.
func (o ordering) columns() (names []string) {
	for _, field := range o.fields {
		names = append(names, field.names[0])
	}
	return names
}

// appendRow is logmerge.Rules.AppendOrder.
func (o ordering) appendRow(dst []byte, columns []*column.Vector, row int, deleted bool) ([]byte, error) {
	leaves := make([]*column.Vector, 0, 4)
	for i, v := range columns {
		leaves = append(leaves, o.fields[i].in(v))
	}
	return appendOrder(dst, leaves, row, deleted)
}

// appendOrder appends a row's ordering values as bytes that compare in their order. In Java "no ordering value" is the
// Integer 0, so in a 32-bit column a null is 0, and a delete at 0 is unordered.
func appendOrder(dst []byte, columns []*column.Vector, row int, deleted bool) ([]byte, error) {
	for _, v := range columns {
		id := v.Type.ID()
		switch isInt := id == arrow.INT32 || id == arrow.DATE32; {
		case isInt && deleted && len(columns) == 1 && v.Int(row) == 0:
		case isInt || !v.IsNull(row):
			dst = v.AppendOrder(dst, row) // decoders leave 0 under a null
		case len(columns) > 1:
			return nil, fault.New(fault.Unsupported, "one of several ordering fields is null, which is not supported")
		}
	}
	return dst, nil
}
