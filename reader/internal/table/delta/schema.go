package delta

import (
	"cmp"
	"encoding/json"
	"errors"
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
	"github.com/lakeflight/lakeflight/reader/internal/table"
)

// schema is a version's columns, and how files hold them.
type schema struct {
	columns, partitionedBy []*field
	unreadable             []plan.Unreadable
	layout                 *plan.Layout
}

// field is a column, or a member of one at any depth.
type field struct {
	arrow.Field
	// physical is the name in files, partition values and statistics. It outlasts a rename.
	physical string
	id       int
	members  []*field
}

const mappingProperty = "delta.columnMapping.mode"

func parseSchema(m *metadata, mapsColumns bool) (*schema, error) {
	p := schemaParser{mapping: strings.ToLower(m.Configuration[mappingProperty])}
	if p.mapping == "none" || !mapsColumns {
		p.mapping = ""
	} else if p.mapping != "" && p.mapping != "name" && p.mapping != "id" {
		return nil, fault.New(fault.Unsupported, "a Delta table with %s=%s is not supported", mappingProperty, p.mapping)
	}
	var tree any
	decoder := json.NewDecoder(strings.NewReader(m.SchemaString))
	decoder.UseNumber()
	if err := decoder.Decode(&tree); err != nil {
		return nil, fmt.Errorf("the schema: %w", err)
	}
	root, err := p.field("", tree, 0)
	if err != nil {
		return nil, err
	}
	if root == nil && p.unreadable != nil {
		return nil, p.unreadable[0].Err
	}
	if root == nil || root.Type.ID() != arrow.STRUCT {
		return nil, errors.New("the schema has no columns")
	}
	s := &schema{columns: root.members, unreadable: p.unreadable}
	for _, name := range m.PartitionColumns {
		if at := slices.IndexFunc(s.unreadable, func(u plan.Unreadable) bool { return u.Name == name }); at >= 0 {
			return nil, s.unreadable[at].Err
		}
		at := fault.Match(name, column.Names(arrowFields(s.columns)))
		if at < 0 || arrow.IsNested(s.columns[at].Type.ID()) {
			return nil, fmt.Errorf("the partition column %q is not a column of a simple type", name)
		}
		s.partitionedBy = append(s.partitionedBy, s.columns[at])
	}
	if p.mapping != "" {
		s.layout = plan.LayoutByID(plan.IDMatch{
			Table: identities(s.columns, false), Names: identities(s.columns, true), NamesOnly: p.mapping == "name",
		})
	}
	return s, nil
}

// column returns the one with exactly this name, or nil.
func (s *schema) column(name string) *field {
	if at := slices.IndexFunc(s.columns, func(f *field) bool { return f.Name == name }); at >= 0 {
		return s.columns[at]
	}
	return nil
}

func arrowFields(fields []*field) []arrow.Field {
	converted := make([]arrow.Field, len(fields))
	for i, f := range fields {
		converted[i] = f.Field
	}
	return converted
}

func identities(fields []*field, physical bool) (converted []plan.Identity) {
	for _, f := range fields {
		identity := plan.Identity{ID: f.id, Name: f.Name, Members: identities(f.members, physical)}
		if physical {
			identity.Name = f.physical
		}
		converted = append(converted, identity)
	}
	return converted
}

type schemaParser struct {
	// mapping is "name", "id" or "".
	mapping    string
	unreadable []plan.Unreadable
}

var (
	simpleTypes = map[string]arrow.DataType{
		"boolean": arrow.FixedWidthTypes.Boolean, "byte": arrow.PrimitiveTypes.Int8, "short": arrow.PrimitiveTypes.Int16,
		"integer": arrow.PrimitiveTypes.Int32, "long": arrow.PrimitiveTypes.Int64,
		"float": arrow.PrimitiveTypes.Float32, "double": arrow.PrimitiveTypes.Float64,
		"string": arrow.BinaryTypes.String, "binary": arrow.BinaryTypes.Binary, "date": arrow.FixedWidthTypes.Date32,
		"timestamp": column.Timestamp(arrow.Microsecond, true), "timestamp_ntz": column.Timestamp(arrow.Microsecond, false),
		"timestamp_nanos": column.Timestamp(arrow.Nanosecond, true), "timestamp_nanos_ntz": column.Timestamp(arrow.Nanosecond, false),
		"void": arrow.Null, "decimal": &arrow.Decimal128Type{Precision: 10},
	}
	boundedText = regexp.MustCompile(`^(var)?char\(\s*\d+\s*\)$`)
)

// field returns nil for a struct without members, which no file stores.
func (p *schemaParser) field(name string, tree any, depth int) (*field, error) {
	if depth > column.MaxDepth {
		return nil, limits.TooDeep(name, limits.DeepestType)
	}
	if raw, ok := tree.(string); ok {
		return simpleField(name, raw)
	}
	object, _ := tree.(map[string]any)
	f := &field{Field: column.Field(name, nil), physical: name}
	var err error
	switch kind, _ := object["type"].(string); kind {
	case "struct":
		if f.members, err = p.members(object["fields"], depth); len(f.members) == 0 {
			return nil, err
		}
		f.Type = arrow.StructOf(arrowFields(f.members)...)
	case "array":
		if f.members, err = p.roles(name, object, depth, "element"); err == nil {
			f.Type = column.ListOf(f.members[0].Field)
		}
	case "map":
		if f.members, err = p.roles(name, object, depth, "key", "value"); err == nil {
			f.Type = column.MapOf(f.members[0].Field, f.members[1].Field)
		}
	case "udt":
		return p.field(name, object["sqlType"], depth+1)
	default:
		err = fmt.Errorf("column %q has a malformed type", name)
	}
	return f, err
}

func simpleField(name, raw string) (*field, error) {
	t := cmp.Or(simpleTypes[raw], table.DecimalType(raw))
	switch {
	case raw == "variant":
		return nil, fault.New(fault.Unsupported, "column %q has the type variant (the feature variantType), which is not supported", name)
	case raw == "string" || boundedText.MatchString(raw):
		return &field{Field: column.Field(name, text, column.MarkPromoted), physical: name}, nil
	case strings.HasSuffix(raw, "_ntz") && t != nil:
		return &field{Field: column.Field(name, t, column.MarkPromoted), physical: name}, nil
	case t == nil:
		return nil, fault.New(fault.Unsupported, "column %q has the type %s, which is not supported", name, raw)
	}
	return &field{Field: column.Field(name, t), physical: name}, nil
}

// roles returns the members of a list or a map.
func (p *schemaParser) roles(name string, object map[string]any, depth int, roles ...string) (members []*field, _ error) {
	for _, role := range roles {
		f, err := p.field(name, object[role+"Type"], depth+1)
		if err != nil {
			return nil, err
		}
		if f == nil {
			return nil, fault.New(fault.Unsupported, "column %q has an empty struct for its %s, which is not supported", name, role)
		}
		f.Name, f.physical = role, role
		members = append(members, f)
	}
	return members, nil
}

// members returns the fields of a struct.
func (p *schemaParser) members(tree any, depth int) (members []*field, _ error) {
	list, _ := tree.([]any)
	names, physicalNames, ids := map[string]bool{}, map[string]bool{}, map[int]bool{}
	for i, tree := range list {
		object, _ := tree.(map[string]any)
		name, _ := object["name"].(string)
		f, err := p.field(name, object["type"], depth+1)
		if depth == 0 && fault.KindOf(err) == fault.Unsupported {
			p.unreadable = append(p.unreadable, plan.Unreadable{Name: name, Err: err})
			continue
		}
		if err != nil {
			return nil, err
		}
		if f == nil {
			continue
		}
		properties, _ := object["metadata"].(map[string]any)
		if f.id = i; p.mapping != "" {
			f.physical, _ = properties["delta.columnMapping.physicalName"].(string)
		}
		if p.mapping == "id" {
			id, _ := properties["delta.columnMapping.id"].(json.Number)
			if f.id, err = strconv.Atoi(string(id)); err != nil || f.id < 0 {
				return nil, fmt.Errorf("column %q has no delta.columnMapping.id", name)
			}
		}
		if name == "" || f.physical == "" || names[name] || physicalNames[f.physical] || ids[f.id] {
			return nil, fmt.Errorf("column %q lacks a name or a physical name, or shares one or its id with another", name)
		}
		names[name], physicalNames[f.physical], ids[f.id] = true, true, true
		members = append(members, f)
	}
	return members, nil
}
