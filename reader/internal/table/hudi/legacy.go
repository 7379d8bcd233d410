package hudi

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/merge/changelog"
	"github.com/lakeflight/lakeflight/reader/internal/resolve/logmerge"
)

// Hudi 0.x has no merge modes. Under every payload it orders the records of the logs by the precombine
// field, and the payload only says what their winner does to the base row.

const (
	precombineKey     = "hoodie.table.precombine.field"
	debeziumOperation = "_change_operation_type"
	debeziumUnchanged = "__debezium_unavailable_value"
)

// legacyMode is how Hudi 0.x merges a table.
type legacyMode struct {
	payload string
	// precombine names the field that orders the logs, and againstBase the one by which their winner
	// meets the base row. Without a field, the later record wins.
	precombine, againstBase string
	// marks holds, by field, the texts that make a row a delete.
	marks map[string][]string
}

func (c *config) legacyMode() (legacyMode, error) {
	// What 1.x cannot merge without someone's Java code, 0.x cannot either.
	current, err := c.mergeMode()
	if err != nil {
		return legacyMode{}, err
	}
	key, class := c.payload()
	m := legacyMode{
		payload: strings.TrimPrefix(class, payloadPackage), precombine: c.get(precombineKey, ""),
		marks: map[string][]string{deletedField: {"true"}, operationField: {"D"}},
	}
	if key == "" {
		m.payload = overwritePayload
	}
	switch m.payload {
	case defaultPayload, eventTimePayload, partialPayload:
		m.againstBase = m.precombine
	case dmsPayload:
		m.marks[current.markerField] = []string{"D", "d"}
	case postgresPayload, mysqlPayload:
		m.againstBase, m.marks[debeziumOperation] = current.ordering[0], []string{"D", "d"}
	}
	if current.markerField != "" && !slices.Contains(m.marks[current.markerField], current.marker) {
		m.marks[current.markerField] = append(m.marks[current.markerField], current.marker)
	}
	return m, nil
}

// legacyRules is rules for a table that Hudi 0.x maintains.
func (s *state) legacyRules(v view, snapshot *plan.Snapshot, blocks [][]logmerge.Block) (*logmerge.Rules, error) {
	m, err := s.config.legacyMode()
	if err != nil {
		return nil, err
	}
	if anyBlock(blocks, func(b logmerge.Block) bool { return b.Partial }) {
		return nil, fault.New(fault.Unsupported, "partial update log blocks (IS_PARTIAL=true) are not supported in a table of Hudi 0.x")
	}
	if v, err = s.schemaView(v); err != nil {
		return nil, err
	}
	schema, _ := s.schemaText(v)
	by, err := newLegacyOrder(snapshot, m, schema)
	if err != nil {
		return nil, err
	}
	rules := &logmerge.Rules{
		Name:     fmt.Sprintf("hudi 0.x, rules 1: %q %q %q %q %t %t", m.payload, m.precombine, m.againstBase, m.marks, by.javaString, by.bytes),
		Policy:   changelog.Policy{Judge: by},
		Ordering: by.columns(), AppendOrder: by.appendRow, OrdersOnlyChanges: by.base == nil,
		ReadDeletes: func(ctx context.Context, block *logmerge.Block) (keys, orders *column.Vector, err error) {
			return s.readDeleteBlock(ctx, block, by.deleteOrderer())
		},
	}
	hasDeletes := anyBlock(blocks, func(b logmerge.Block) bool { return b.Deletes() })
	if err := cmp.Or(s.setKey(rules, snapshot, hasDeletes), setMarked(rules, snapshot, m.marks)); err != nil {
		return nil, err
	}
	return rules, m.setFilling(rules, snapshot)
}

// setFilling says which values a winner takes from the losers.
func (m legacyMode) setFilling(rules *logmerge.Rules, snapshot *plan.Snapshot) error {
	switch m.payload {
	case partialPayload:
		rules.Policy.Fill, rules.LastWritten = true, metaFields
		refuseMarkedRows(rules, m.payload)
	case nonDefaultsPayload:
		rules.Policy.Fill, rules.Policy.OnlyBaseFills = true, true
	case postgresPayload:
		rules.Policy.Fill, rules.Policy.OnlyBaseFills = true, true
		rules.Unset = func(v *column.Vector, row int) bool {
			return arrow.IsBaseBinary(v.Type.ID()) && string(v.Bytes(row)) == debeziumUnchanged
		}
		return nil
	}
	return setUnset(rules, snapshot, mode{fill: rules.Policy.Fill, payload: m.payload})
}
