package paimon

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/limits"
	"github.com/lakeflight/lakeflight/internal/plan"
)

// root is a type without its parameters.
type root int

const (
	// typeUnknown is a type that we do not read, such as VARIANT or BLOB.
	typeUnknown root = iota
	typeBoolean
	typeTinyInt
	typeSmallInt
	typeInt
	typeBigInt
	typeFloat
	typeDouble
	typeDecimal
	typeChar
	typeVarChar
	typeBinary
	typeVarBinary
	typeDate
	typeTime
	typeTimestamp
	typeTimestampLocal
	typeArray
	typeMap
	typeMultiset
	typeRow
)

const maxLength = 1<<31 - 1

// dataType is a Paimon type.
type dataType struct {
	root root
	// name is the type's text in the schema, without NOT NULL and without its members.
	name string
	// size is the length of text or bytes, or the precision of a decimal or a time.
	size, scale int
	// members are a row's fields, an array's element, or a map's key and value. A multiset maps to counts.
	members []field
}

// field is a column, or a member of one. Its ID outlasts its name.
type field struct {
	ID   int
	Name string
	Type *dataType
}

// simpleTypes holds each type's default size.
var simpleTypes = map[string]dataType{
	"BOOLEAN": {root: typeBoolean}, "TINYINT": {root: typeTinyInt}, "SMALLINT": {root: typeSmallInt},
	"INT": {root: typeInt}, "INTEGER": {root: typeInt}, "BIGINT": {root: typeBigInt},
	"FLOAT": {root: typeFloat}, "DOUBLE": {root: typeDouble}, "DOUBLE PRECISION": {root: typeDouble},
	"DECIMAL": {root: typeDecimal, size: 10}, "NUMERIC": {root: typeDecimal, size: 10}, "DEC": {root: typeDecimal, size: 10},
	"CHAR": {root: typeChar, size: 1}, "VARCHAR": {root: typeVarChar, size: 1}, "STRING": {root: typeVarChar, size: maxLength},
	"BINARY": {root: typeBinary, size: 1}, "VARBINARY": {root: typeVarBinary, size: 1}, "BYTES": {root: typeVarBinary, size: maxLength},
	"DATE": {root: typeDate}, "TIME": {root: typeTime}, "TIME WITHOUT TIME ZONE": {root: typeTime},
	"TIMESTAMP": {root: typeTimestamp, size: 6}, "TIMESTAMP WITHOUT TIME ZONE": {root: typeTimestamp, size: 6},
	"TIMESTAMP_LTZ": {root: typeTimestampLocal, size: 6}, "TIMESTAMP WITH LOCAL TIME ZONE": {root: typeTimestampLocal, size: 6},
}

var typeParameters = regexp.MustCompile(`\s*\(\s*(\d{1,10})\s*(?:,\s*(\d{1,2})\s*)?\)`)

// parseType takes a type as encoding/json decodes it: a string, or an object for a type with members.
func parseType(value any, depth int) (*dataType, error) {
	if depth > column.MaxDepth {
		return nil, limits.TooDeep("", column.MaxDepth)
	}
	object, nested := value.(map[string]any)
	if nested {
		value = object["type"]
	}
	text, ok := value.(string)
	if !ok {
		return nil, fmt.Errorf("%v is not a type", value)
	}
	name := strings.TrimSuffix(strings.ToUpper(strings.TrimSpace(text)), " NOT NULL")
	t := &dataType{name: strings.TrimSuffix(name, " NULL")}
	if nested {
		return t, t.parseMembers(object, depth)
	}
	simple := simpleTypes[typeParameters.ReplaceAllString(t.name, "")]
	t.root, t.size = simple.root, simple.size
	if match := typeParameters.FindStringSubmatch(t.name); match != nil {
		t.size, _ = strconv.Atoi(match[1])
		t.scale, _ = strconv.Atoi(match[2])
	}
	if t.root == typeDecimal && (t.size < 1 || t.size > 38 || t.scale > t.size) || t.isTemporal() && t.size > 9 || t.size > maxLength {
		return nil, fmt.Errorf("the type %s is out of range", t.name)
	}
	return t, nil
}

func (t *dataType) parseMembers(object map[string]any, depth int) (err error) {
	add := func(name string, value any) {
		if err == nil {
			member := field{ID: len(t.members), Name: name}
			member.Type, err = parseType(value, depth+1)
			t.members = append(t.members, member)
		}
	}
	switch t.name {
	case "ARRAY":
		t.root = typeArray
		add("element", object["element"])
	case "MULTISET":
		t.root = typeMultiset
		add("key", object["element"])
		add("value", "INT NOT NULL")
	case "MAP":
		t.root = typeMap
		add("key", object["key"])
		add("value", object["value"])
	case "ROW":
		t.root = typeRow
		t.members, err = parseFields(object["fields"], depth+1)
	}
	return err
}

func parseFields(value any, depth int) ([]field, error) {
	list, _ := value.([]any)
	if len(list) == 0 {
		return nil, fault.New(fault.Unsupported, "a row has no fields")
	}
	fields := make([]field, len(list))
	ids, names := map[int]bool{}, map[string]bool{}
	for i, item := range list {
		object, _ := item.(map[string]any)
		number, _ := object["id"].(json.Number)
		id, err := strconv.Atoi(number.String())
		name, _ := object["name"].(string)
		if err != nil || name == "" || ids[id] || names[name] {
			return nil, fmt.Errorf("field %d has no id and name of its own", i)
		}
		ids[id], names[name] = true, true
		fields[i] = field{ID: id, Name: name}
		if fields[i].Type, err = parseType(object["type"], depth); err != nil {
			return nil, fmt.Errorf("field %q: %w", name, err)
		}
	}
	return fields, nil
}

func (t *dataType) isInteger() bool   { return t.root >= typeTinyInt && t.root <= typeBigInt }
func (t *dataType) isFloat() bool     { return t.root == typeFloat || t.root == typeDouble }
func (t *dataType) isText() bool      { return t.root == typeChar || t.root == typeVarChar }
func (t *dataType) isBytes() bool     { return t.root == typeBinary || t.root == typeVarBinary }
func (t *dataType) isTimestamp() bool { return t.root == typeTimestamp || t.root == typeTimestampLocal }
func (t *dataType) isTemporal() bool  { return t.root == typeTime || t.isTimestamp() }

// sameScalar reports whether two types are one, their members and nullability aside.
func (t *dataType) sameScalar(other *dataType) bool {
	return t.root == other.root && t.size == other.size && t.scale == other.scale
}

// unknown returns the first type in t that we do not read, or nil.
func (t *dataType) unknown() *dataType {
	if t.root == typeUnknown {
		return t
	}
	for _, member := range t.members {
		if found := member.Type.unknown(); found != nil {
			return found
		}
	}
	return nil
}

// hasNanos reports whether any timestamp among some fields is finer than microseconds.
func hasNanos(fields []field) bool {
	return slices.ContainsFunc(fields, func(f field) bool { return f.Type.isTimestamp() && f.Type.size > 6 || hasNanos(f.Type.members) })
}

var plainTypes = map[root]arrow.DataType{
	typeBoolean: arrow.FixedWidthTypes.Boolean, typeTinyInt: arrow.PrimitiveTypes.Int8, typeSmallInt: arrow.PrimitiveTypes.Int16,
	typeInt: arrow.PrimitiveTypes.Int32, typeBigInt: arrow.PrimitiveTypes.Int64,
	typeFloat: arrow.PrimitiveTypes.Float32, typeDouble: arrow.PrimitiveTypes.Float64,
	typeChar: arrow.BinaryTypes.String, typeVarChar: arrow.BinaryTypes.String,
	typeBinary: arrow.BinaryTypes.Binary, typeVarBinary: arrow.BinaryTypes.Binary, typeUnknown: arrow.BinaryTypes.Binary,
	typeDate: arrow.FixedWidthTypes.Date32, typeTime: arrow.FixedWidthTypes.Time64us,
}

// arrow returns the type in which values are served.
func (t *dataType) arrow() arrow.DataType {
	switch members := arrowFields(t.members); t.root {
	case typeDecimal:
		return &arrow.Decimal128Type{Precision: int32(t.size), Scale: int32(t.scale)}
	case typeTimestamp, typeTimestampLocal:
		if t.size > 6 {
			return column.Timestamp(arrow.Nanosecond, t.root == typeTimestampLocal)
		}
		return column.Timestamp(arrow.Microsecond, t.root == typeTimestampLocal)
	case typeArray:
		return column.ListOf(members[0])
	case typeMap, typeMultiset:
		return column.MapOf(members[0], members[1])
	case typeRow:
		return arrow.StructOf(members...)
	}
	return plainTypes[t.root]
}

func arrowFields(fields []field) (converted []arrow.Field) {
	for _, f := range fields {
		converted = append(converted, column.Field(f.Name, f.Type.arrow()))
	}
	return converted
}

func identities(fields []field) (ids []plan.Identity) {
	for _, f := range fields {
		ids = append(ids, plan.Identity{ID: f.ID, Name: f.Name, Members: identities(f.Type.members)})
	}
	return ids
}
