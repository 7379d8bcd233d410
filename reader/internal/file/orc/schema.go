package orc

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/limits"
	"github.com/lakeflight/lakeflight/reader/internal/file/decode"
)

type kind uint64

// The kinds of type, as ORC numbers them.
const (
	kindBoolean kind = iota
	kindByte
	kindShort
	kindInt
	kindLong
	kindFloat
	kindDouble
	kindString
	kindBinary
	kindTimestamp
	kindList
	kindMap
	kindStruct
	kindUnion
	kindDecimal
	kindDate
	kindVarchar
	kindChar
	kindInstant
)

var scalarTypes = map[kind]arrow.DataType{
	kindBoolean:   arrow.FixedWidthTypes.Boolean,
	kindByte:      arrow.PrimitiveTypes.Int8,
	kindShort:     arrow.PrimitiveTypes.Int16,
	kindInt:       arrow.PrimitiveTypes.Int32,
	kindLong:      arrow.PrimitiveTypes.Int64,
	kindFloat:     arrow.PrimitiveTypes.Float32,
	kindDouble:    arrow.PrimitiveTypes.Float64,
	kindString:    arrow.BinaryTypes.String,
	kindVarchar:   arrow.BinaryTypes.String,
	kindChar:      arrow.BinaryTypes.String,
	kindBinary:    arrow.BinaryTypes.Binary,
	kindDate:      arrow.FixedWidthTypes.Date32,
	kindTimestamp: column.Timestamp(arrow.Nanosecond, false),
	kindInstant:   column.Timestamp(arrow.Nanosecond, true),
}

// node is a column at any depth. Columns are numbered in preorder, so its descendants stop before end.
type node struct {
	id, end  int
	kind     kind
	field    arrow.Field
	children []*node
}

var errSchema = errors.New("the types do not form a tree")

// parseSchema returns the struct that all of a file's types form.
func parseSchema(types [][]byte) (*node, error) {
	root, err := parseType(types, 0, "", 0)
	switch {
	case err != nil:
		return nil, err
	case root.end != len(types):
		return nil, errSchema
	case root.kind != kindStruct:
		return nil, fault.New(fault.Unsupported, "an ORC file whose rows are not structs is not supported")
	}
	return root, nil
}

func parseType(types [][]byte, id int, name string, depth int) (*node, error) {
	if id >= len(types) {
		return nil, errSchema
	}
	if depth > column.MaxDepth {
		return nil, limits.TooDeep(name, column.MaxDepth)
	}
	n := &node{id: id, end: id + 1}
	var p decode.Proto
	var subtypes []uint64
	var names []string
	var icebergID string
	precision, scale := uint64(38), uint64(10)
	for m := range p.Members(types[id]) {
		switch m.ID {
		case 1:
			n.kind = kind(m.Number)
		case 2:
			subtypes = p.Numbers(subtypes, m)
		case 3:
			names = append(names, string(m.Bytes))
		case 5:
			precision = m.Number
		case 6:
			scale = m.Number
		case 7:
			if attribute := p.Record(m.Bytes); string(attribute[1].Bytes) == "iceberg.id" {
				icebergID = string(attribute[2].Bytes)
			}
		}
	}
	if p.Err != nil {
		return nil, p.Err
	}
	var fields []arrow.Field
	for i, subtype := range subtypes {
		if subtype != uint64(n.end) {
			return nil, errSchema
		}
		childName := name
		if i < len(names) {
			childName = names[i]
		}
		child, err := parseType(types, n.end, childName, depth+1)
		if err != nil {
			return nil, err
		}
		n.children, n.end, fields = append(n.children, child), child.end, append(fields, child.field)
	}
	t := scalarTypes[n.kind]
	switch {
	case t != nil && len(fields) == 0:
	case n.kind == kindDecimal && len(fields) == 0:
		if precision < 1 || precision > 38 || scale > precision {
			return nil, unsupportedType(name, fmt.Sprintf("decimal(%d,%d)", precision, scale))
		}
		t = &arrow.Decimal128Type{Precision: int32(precision), Scale: int32(scale)}
	case n.kind == kindList && len(fields) == 1:
		t = column.ListOf(fields[0])
	case n.kind == kindMap && len(fields) == 2:
		t = column.MapOf(fields[0], fields[1])
	case n.kind == kindStruct && len(fields) == 0 && depth > 0:
		return nil, unsupportedType(name, "struct<>")
	case n.kind == kindStruct && len(fields) == len(names):
		t = arrow.StructOf(fields...)
	case n.kind == kindUnion:
		return nil, unsupportedType(name, "uniontype")
	case n.kind > kindInstant:
		return nil, unsupportedType(name, fmt.Sprint("numbered ", n.kind))
	default:
		return nil, errSchema
	}
	n.field = column.Field(name, t)
	if id, err := strconv.Atoi(icebergID); err == nil {
		n.field = column.WithID(n.field, id)
	}
	return n, nil
}

func unsupportedType(name, description string) error {
	return fault.New(fault.Unsupported, "column %q has the ORC type %s, which is not supported", name, description)
}
