package iceberg

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/lakeflight/lakeflight/internal/plan"
)

const mappingProperty = "schema.name-mapping.default"

type mappedField struct {
	ID     *int          `json:"field-id"`
	Names  []string      `json:"names"`
	Fields []mappedField `json:"fields"`
}

// nameMapping gives ids to the fields of files that have none.
type nameMapping struct {
	names []plan.Identity
	// implied says that the table has no mapping. Java then numbers the columns of a Parquet file, and
	// goes by name in the others.
	implied bool
	owner   string
}

func (m *metadata) nameMapping(read *schema) (nameMapping, error) {
	text, given := m.Properties[mappingProperty]
	mapping := nameMapping{implied: !given, owner: m.UUID}
	if !given {
		// A field's first name stands for it, so that a rename does not change what a file holds.
		for _, s := range m.schemas {
			if s.id <= read.id {
				mapping.names = addFirstNames(mapping.names, s.fields)
			}
		}
		return mapping, nil
	}
	var fields []mappedField
	if err := json.Unmarshal([]byte(text), &fields); err != nil {
		return mapping, fmt.Errorf("%s: %w", mappingProperty, err)
	}
	mapping.names = aliases(fields)
	return mapping, nil
}

func aliases(fields []mappedField) (names []plan.Identity) {
	for _, f := range fields {
		if f.ID == nil {
			continue
		}
		members := aliases(f.Fields)
		for _, name := range f.Names {
			names = append(names, plan.Identity{ID: *f.ID, Name: name, Members: members})
		}
	}
	return names
}

func addFirstNames(names []plan.Identity, fields []*field) []plan.Identity {
	for i, f := range fields {
		at := i // where it mostly is
		if at >= len(names) || names[at].ID != f.id {
			at = slices.IndexFunc(names, func(known plan.Identity) bool { return known.ID == f.id })
		}
		if at < 0 {
			at, names = len(names), append(names, plan.Identity{ID: f.id, Name: f.name})
		}
		names[at].Members = addFirstNames(names[at].Members, f.members)
	}
	return names
}

// layouts returns how some fields are found in a file of each format.
func (m nameMapping) layouts(fields []*field) map[string]*plan.Layout {
	match := plan.IDMatch{Table: identities(fields), Names: m.names, Owner: m.owner}
	byName := plan.LayoutByID(match)
	match.Positions = m.implied
	return map[string]*plan.Layout{formatParquet: plan.LayoutByID(match), formatORC: byName, formatAvro: byName}
}
