package parquet

import (
	"errors"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/limits"
)

// node is a field of the Arrow type, with the levels that place its values.
type node struct {
	field arrow.Field
	levels
	leaf     *leaf
	children []*node // a struct's fields, or a list's or map's one element
}

// levels says what a pair of definition and repetition levels means for a node.
type levels struct {
	// The pair starts a new value of the node if def >= slotDef and rep <= slotRep.
	slotDef, slotRep byte
	// The value is not null if def >= validDef.
	validDef byte
}

func (l levels) starts(def, rep byte) bool { return def >= l.slotDef && rep <= l.slotRep }

// repeated returns the levels of the elements of a list at l.
func (l levels) repeated() levels {
	return levels{slotDef: l.validDef + 1, slotRep: l.slotRep + 1, validDef: l.validDef + 1}
}

func (n *node) eachLeaf(visit func(*leaf)) {
	if n.leaf != nil {
		visit(n.leaf)
	}
	for _, child := range n.children {
		child.eachLeaf(visit)
	}
}

// schemaParser consumes the footer's depth-first list of elements.
type schemaParser struct {
	rest   []format.SchemaElement
	leaves []*leaf
	// nanos says that INT96 timestamps are read in nanoseconds.
	nanos bool
}

var errSchema = errors.New("malformed schema")

func parseSchema(elements []format.SchemaElement, nanos bool) ([]*node, []*leaf, error) {
	if len(elements) == 0 {
		return nil, nil, errSchema
	}
	p := schemaParser{rest: elements[1:], nanos: nanos}
	roots, err := p.fields(&elements[0], levels{}, 0)
	return roots, p.leaves, err
}

func (p *schemaParser) next() (*format.SchemaElement, error) {
	if len(p.rest) == 0 {
		return nil, errSchema
	}
	e := &p.rest[0]
	p.rest = p.rest[1:]
	return e, nil
}

func (p *schemaParser) fields(group *format.SchemaElement, at levels, depth int) ([]*node, error) {
	var nodes []*node
	names := map[string]bool{}
	for range group.NumChildren.V {
		n, err := p.field(at, depth+1)
		if err != nil {
			return nil, err
		}
		if names[n.field.Name] {
			return nil, fault.New(fault.Unsupported, "two columns are called %q", n.field.Name)
		}
		names[n.field.Name] = true
		nodes = append(nodes, n)
	}
	return nodes, nil
}

// field parses the next element together with its repetition.
func (p *schemaParser) field(at levels, depth int) (*node, error) {
	e, err := p.next()
	if err != nil {
		return nil, err
	}
	switch e.RepetitionType.V {
	case format.Optional:
		at.validDef++
	case format.Repeated: // without a LIST around it, it is a list by itself
		element, err := p.value(e, at.repeated(), depth+1)
		if err != nil {
			return nil, err
		}
		return container(e, column.ListOf(element.field), at, element), nil
	}
	return p.value(e, at, depth)
}

// value parses an element whose repetition the levels already account for.
func (p *schemaParser) value(e *format.SchemaElement, at levels, depth int) (*node, error) {
	if depth > column.MaxDepth {
		return nil, limits.TooDeep(e.Name, column.MaxDepth)
	}
	if e.NumChildren.V <= 0 {
		l, err := newLeaf(e, at, len(p.leaves))
		if err != nil {
			return nil, err
		}
		if p.nanos && l.physical == format.Int96 {
			l.typ, l.convert = column.Timestamp(arrow.Nanosecond, true), nanosFromInt96
		}
		p.leaves = append(p.leaves, l)
		field := column.Field(strings.Clone(e.Name), l.typ)
		switch e.LogicalType.Value.(type) {
		case *format.NullType:
			field = column.WithMark(field, column.MarkUntyped)
		case *format.UUIDType:
			if l.width == column.UUIDBytes {
				field = column.WithMark(field, column.MarkUUID)
			}
		}
		return &node{field: withID(field, e), levels: at, leaf: l}, nil
	}
	if e.NumChildren.V == 1 && len(p.rest) > 0 && p.rest[0].RepetitionType.V == format.Repeated {
		switch logicalType(e).(type) {
		case *format.ListType:
			return p.list(e, at, depth)
		case *format.MapType:
			return p.keyValues(e, at, depth)
		}
	}
	return p.record(e, at, depth)
}

func (p *schemaParser) record(e *format.SchemaElement, at levels, depth int) (*node, error) {
	children, err := p.fields(e, at, depth)
	if err != nil {
		return nil, err
	}
	fields := make([]arrow.Field, len(children))
	for i, child := range children {
		fields[i] = child.field
	}
	return container(e, arrow.StructOf(fields...), at, children...), nil
}

// list follows the format's rules for telling the two-level layout from the three-level one.
func (p *schemaParser) list(e *format.SchemaElement, at levels, depth int) (*node, error) {
	repeated, err := p.next()
	if err != nil {
		return nil, err
	}
	var element *node
	if repeated.NumChildren.V != 1 || repeated.Name == "array" || repeated.Name == e.Name+"_tuple" ||
		len(p.rest) > 0 && p.rest[0].RepetitionType.V == format.Repeated {
		element, err = p.value(repeated, at.repeated(), depth+1)
	} else {
		element, err = p.field(at.repeated(), depth+1)
	}
	if err != nil {
		return nil, err
	}
	return container(e, column.ListOf(element.field), at, element), nil
}

func (p *schemaParser) keyValues(e *format.SchemaElement, at levels, depth int) (*node, error) {
	if p.rest[0].NumChildren.V != 2 {
		return p.list(e, at, depth) // a map without values is a list of its keys
	}
	pair, _ := p.next()
	entry, err := p.record(pair, at.repeated(), depth+1)
	if err != nil {
		return nil, err
	}
	return container(e, column.MapOf(entry.children[0].field, entry.children[1].field), at, entry), nil
}

func container(e *format.SchemaElement, t arrow.DataType, at levels, children ...*node) *node {
	return &node{field: withID(column.Field(strings.Clone(e.Name), t), e), levels: at, children: children}
}

func withID(field arrow.Field, e *format.SchemaElement) arrow.Field {
	if e.FieldID == 0 { // which is no column's id in any format that we read
		return field
	}
	return column.WithID(field, int(e.FieldID))
}

// logicalType returns an element's annotation in its modern form, or nil.
func logicalType(e *format.SchemaElement) format.LogicalTypeValue {
	if e.LogicalType.Value != nil || !e.ConvertedType.Valid {
		return e.LogicalType.Value
	}
	millis, micros := format.TimeUnit{Value: &format.MilliSeconds{}}, format.TimeUnit{Value: &format.MicroSeconds{}}
	switch converted := e.ConvertedType.V; converted {
	case deprecated.UTF8, deprecated.Enum, deprecated.Json:
		return &format.StringType{}
	case deprecated.List:
		return &format.ListType{}
	case deprecated.Map, deprecated.MapKeyValue:
		return &format.MapType{}
	case deprecated.Decimal:
		return &format.DecimalType{Scale: e.Scale.V, Precision: e.Precision.V}
	case deprecated.Date:
		return &format.DateType{}
	case deprecated.TimeMillis:
		return &format.TimeType{Unit: millis}
	case deprecated.TimeMicros:
		return &format.TimeType{Unit: micros}
	case deprecated.TimestampMillis:
		return &format.TimestampType{IsAdjustedToUTC: true, Unit: millis}
	case deprecated.TimestampMicros:
		return &format.TimestampType{IsAdjustedToUTC: true, Unit: micros}
	case deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64:
		return &format.IntType{BitWidth: 8 << (converted - deprecated.Uint8)}
	case deprecated.Int8, deprecated.Int16, deprecated.Int32, deprecated.Int64:
		return &format.IntType{BitWidth: 8 << (converted - deprecated.Int8), IsSigned: true}
	}
	return nil
}
