package hudi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/limits"
	"github.com/lakeflight/lakeflight/internal/plan"
)

// idSchema is one version of a table's fields under schema-on-read. Their types are left out, since
// the table's Avro schema and the files have them.
type idSchema struct {
	// version is the instant from which it holds, or 0.
	version int64
	fields  []plan.Identity
}

// idType is the JSON of a record, an array or a map. That of a scalar is a string.
type idType struct {
	Kind    string `json:"type"`
	Version int64  `json:"version_id"`
	Fields  []struct {
		ID   *int            `json:"id"`
		Name string          `json:"name"`
		Type json.RawMessage `json:"type"`
	} `json:"fields"`
	Element json.RawMessage `json:"element"`
	Value   json.RawMessage `json:"value"`
}

func parseIDSchema(text []byte) (idSchema, error) {
	var root idType
	if err := json.Unmarshal(text, &root); err != nil {
		return idSchema{}, err
	}
	return root.schema()
}

// parseSchemaHistory returns the versions in ascending order.
func parseSchemaHistory(text []byte) ([]idSchema, error) {
	var file struct {
		Schemas []idType `json:"schemas"`
	}
	err := json.Unmarshal(text, &file)
	if err != nil {
		return nil, err
	}
	if len(file.Schemas) == 0 {
		return nil, errors.New("it lists no schema")
	}
	history := make([]idSchema, len(file.Schemas))
	for i, root := range file.Schemas {
		if history[i], err = root.schema(); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(history, func(a, b idSchema) int { return cmp.Compare(a.version, b.version) })
	return history, nil
}

func (t idType) schema() (idSchema, error) {
	if t.Kind != "record" || len(t.Fields) == 0 {
		return idSchema{}, errors.New("a schema is not a record with fields")
	}
	fields, err := t.members(0)
	return idSchema{version: t.Version, fields: fields}, err
}

func (t idType) members(depth int) ([]plan.Identity, error) {
	// An element or a value cannot be replaced on its own, so its id says nothing.
	switch t.Kind {
	case "array":
		element, err := parseIdentity(0, "element", t.Element, depth)
		return []plan.Identity{element}, err
	case "map":
		value, err := parseIdentity(0, "value", t.Value, depth)
		return []plan.Identity{value}, err
	case "record":
	default:
		return nil, fmt.Errorf("unknown type %q", t.Kind)
	}
	members := make([]plan.Identity, len(t.Fields))
	ids, names := map[int]bool{}, map[string]bool{}
	for i, field := range t.Fields {
		if field.ID == nil || field.Name == "" || ids[*field.ID] || names[field.Name] {
			return nil, fmt.Errorf("field %q lacks an id or a name of its own", field.Name)
		}
		ids[*field.ID], names[field.Name] = true, true
		var err error
		if members[i], err = parseIdentity(*field.ID, field.Name, field.Type, depth); err != nil {
			return nil, err
		}
	}
	return members, nil
}

func parseIdentity(id int, name string, typeText []byte, depth int) (field plan.Identity, err error) {
	field = plan.Identity{ID: id, Name: name}
	if len(typeText) > 0 && typeText[0] == '"' {
		return field, nil
	}
	if depth >= column.MaxDepth {
		return field, limits.TooDeep(name, column.MaxDepth)
	}
	var t idType
	if err = json.Unmarshal(typeText, &t); err == nil {
		field.Members, err = t.members(depth + 1)
	}
	return field, err
}
