package iceberg

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/limits"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/reader/internal/table"
)

// The kinds of field that have members.
const (
	kindStruct = "struct"
	kindList   = "list"
	kindMap    = "map"
)

type schema struct {
	id          int
	fields      []*field
	identifiers []int
}

// field is a column at any depth. It never changes.
type field struct {
	id   int
	name string
	// kind is the name of a scalar type, or one of the kinds that have members.
	kind    string
	members []*field
	// scalar is nil for a field with members, and for a type that we do not read.
	scalar arrow.DataType
	// initial is the JSON of the value that the field has in files that lack it, or nil.
	initial json.RawMessage
}

type schemaJSON struct {
	ID          int         `json:"schema-id"`
	Identifiers []int       `json:"identifier-field-ids"`
	Fields      []fieldJSON `json:"fields"`
}

type fieldJSON struct {
	ID      int             `json:"id"`
	Name    string          `json:"name"`
	Type    json.RawMessage `json:"type"`
	Initial json.RawMessage `json:"initial-default"`
}

func (s schemaJSON) parse() (*schema, error) {
	fields, err := parseFields(s.Fields, 0)
	return &schema{s.ID, fields, s.Identifiers}, err
}

func parseFields(texts []fieldJSON, depth int) ([]*field, error) {
	if depth > column.MaxDepth && len(texts) > 0 {
		return nil, limits.TooDeep(texts[0].Name, limits.DeepestType)
	}
	fields := make([]*field, len(texts))
	ids, names := map[int]bool{}, map[string]bool{}
	for i, text := range texts {
		if text.Name == "" || text.ID < 0 || ids[text.ID] || names[text.Name] {
			return nil, fmt.Errorf("field %q lacks an id or a name of its own", text.Name)
		}
		ids[text.ID], names[text.Name] = true, true
		fields[i] = &field{id: text.ID, name: text.Name}
		if string(text.Initial) != "null" {
			fields[i].initial = text.Initial
		}
		if err := fields[i].parseType(text.Type, depth); err != nil {
			return nil, err
		}
	}
	return fields, nil
}

func (f *field) parseType(text json.RawMessage, depth int) (err error) {
	if len(text) > 0 && text[0] == '"' {
		err = json.Unmarshal(text, &f.kind)
		f.kind = strings.ToLower(f.kind)
		f.scalar = scalarType(f.kind)
		return err
	}
	var t struct {
		Type                string
		Fields              []fieldJSON
		Element, Key, Value json.RawMessage
		ElementID           int `json:"element-id"`
		KeyID               int `json:"key-id"`
		ValueID             int `json:"value-id"`
	}
	if err := json.Unmarshal(text, &t); err != nil {
		return fmt.Errorf("the type of %q: %w", f.name, err)
	}
	switch f.kind = t.Type; f.kind {
	case kindStruct:
	case kindList:
		t.Fields = []fieldJSON{{ID: t.ElementID, Name: "element", Type: t.Element}}
	case kindMap:
		t.Fields = []fieldJSON{{ID: t.KeyID, Name: "key", Type: t.Key}, {ID: t.ValueID, Name: "value", Type: t.Value}}
	case "":
		return errors.New("a field has no type")
	default:
		return nil
	}
	f.members, err = parseFields(t.Fields, depth+1)
	return err
}

var (
	scalarTypes = map[string]arrow.DataType{
		"boolean": arrow.FixedWidthTypes.Boolean,
		"int":     arrow.PrimitiveTypes.Int32, "long": arrow.PrimitiveTypes.Int64,
		"float": arrow.PrimitiveTypes.Float32, "double": arrow.PrimitiveTypes.Float64,
		"date": arrow.FixedWidthTypes.Date32, "time": arrow.FixedWidthTypes.Time64us,
		"timestamp": column.Timestamp(arrow.Microsecond, false), "timestamptz": column.Timestamp(arrow.Microsecond, true),
		"timestamp_ns": column.Timestamp(arrow.Nanosecond, false), "timestamptz_ns": column.Timestamp(arrow.Nanosecond, true),
		"string": arrow.BinaryTypes.String, "binary": arrow.BinaryTypes.Binary, "uuid": arrow.BinaryTypes.Binary,
	}
	fixedType = regexp.MustCompile(`^fixed\[\s*\d+\s*\]$`)
)

// scalarType returns nil for a type that we do not read.
func scalarType(name string) arrow.DataType {
	if fixedType.MatchString(name) {
		return arrow.BinaryTypes.Binary
	}
	return cmp.Or(scalarTypes[name], table.DecimalType(name))
}

// arrow refuses a field with a type or a default that we do not read, at any depth.
func (f *field) arrow() (arrow.Field, error) {
	if f.scalar != nil {
		out := column.Field(f.name, f.scalar, column.MarkPromoted)
		if f.kind == "uuid" {
			out = column.WithMark(out, column.MarkUUID)
		}
		if f.initial == nil {
			return out, nil
		}
		value, err := f.parseValue(f.initial)
		if err != nil {
			return out, fault.New(fault.Unsupported, "column %q has initial-default=%.80s, which is not supported for the type %s", f.name, f.initial, f.kind)
		}
		return column.WithDefault(out, value), nil
	}
	if len(f.members) == 0 {
		return arrow.Field{}, fault.New(fault.Unsupported, "column %q has the type %s, which is not supported", f.name, strings.Replace(f.kind, kindStruct, "struct<>", 1))
	}
	if f.initial != nil {
		return arrow.Field{}, fault.New(fault.Unsupported, "column %q has initial-default=%.80s, which is not supported for a %s", f.name, f.initial, f.kind)
	}
	members, err := arrowFields(f.members)
	switch {
	case err != nil:
		return arrow.Field{}, fmt.Errorf("in %q, %w", f.name, err)
	case f.kind == kindList:
		return column.Field(f.name, column.ListOf(members[0])), nil
	case f.kind == kindMap:
		return column.Field(f.name, column.MapOf(members[0], members[1])), nil
	}
	return column.Field(f.name, arrow.StructOf(members...)), nil
}

func arrowFields(fields []*field) (out []arrow.Field, err error) {
	out = make([]arrow.Field, len(fields))
	for i := 0; i < len(fields) && err == nil; i++ {
		out[i], err = fields[i].arrow()
	}
	return out, err
}

func identities(fields []*field) []plan.Identity {
	out := make([]plan.Identity, len(fields))
	for i, f := range fields {
		out[i] = plan.Identity{ID: f.id, Name: f.name, Members: identities(f.members)}
	}
	return out
}

func indexByID(fields []*field, id int) int {
	return slices.IndexFunc(fields, func(f *field) bool { return f.id == id })
}

// pathTo returns the structs that lead to a field, and then that field, or nil.
func pathTo(fields []*field, id int) []*field {
	for _, f := range fields {
		if f.id == id {
			return []*field{f}
		}
		if f.kind == kindStruct {
			if rest := pathTo(f.members, id); rest != nil {
				return append([]*field{f}, rest...)
			}
		}
	}
	return nil
}

// key returns the names of the identifier fields, or nil unless all are columns of their own.
func (s *schema) key() (names []string) {
	for _, f := range s.fields {
		if slices.Contains(s.identifiers, f.id) {
			names = append(names, f.name)
		}
	}
	if len(names) != len(s.identifiers) {
		return nil
	}
	return names
}
