package hudi

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/merge/changelog"
)

const recordKeyField = "_hoodie_record_key"

// rules returns how a snapshot's logs merge, or refuses to merge them.
func (s *state) rules(v view, release string, snapshot *plan.Snapshot, parts [][]plan.Part) (*plan.Rules, error) {
	if release == release0 {
		return s.legacyRules(v, snapshot, parts)
	}
	m, err := s.config.mergeMode()
	if err != nil {
		return nil, err
	}
	rules := &plan.Rules{Name: fmt.Sprint(m, s.config.sortedRuns()), Policy: changelog.Policy{Fill: m.fill}, BaseFirst: s.config.sortedRuns()}
	by, err := newOrdering(snapshot, m.ordering)
	if err != nil {
		return nil, err
	}
	rules.Ordering, rules.AppendOrder = by.columns(), by.appendRow
	hasDeletes := anyPart(parts, func(p plan.Part) bool { return p.Encoding == plan.Deletes })
	if err := cmp.Or(s.setKey(rules, snapshot, hasDeletes), setMarks(rules, snapshot, m), setUnset(rules, snapshot, m)); err != nil {
		return nil, err
	}
	if m.payload != "" {
		if anyPart(parts, func(p plan.Part) bool { return p.Partial }) {
			return nil, fault.New(fault.Unsupported, "partial update log blocks (IS_PARTIAL=true) with the payload %s are not supported", m.payload)
		}
		if err := s.followPayload(rules, m, by); err != nil {
			return nil, err
		}
		by = ordering{} // a payload takes every entry of a delete block for the last word
	}
	rules.ReadDeletes = func(ctx context.Context, part *plan.Part) (keys, orders *column.Vector, err error) {
		return s.readDeletes(ctx, part, by)
	}
	return rules, nil
}

func anyPart(parts [][]plan.Part, is func(plan.Part) bool) bool {
	return slices.ContainsFunc(parts, func(ofSlice []plan.Part) bool { return slices.ContainsFunc(ofSlice, is) })
}

// setUnset says which values a winner takes from the loser. Only whole columns count, not their members.
func setUnset(rules *plan.Rules, snapshot *plan.Snapshot, m mode) error {
	switch {
	case !m.fill:
	case m.unavailable != "":
		rules.Unset = func(v *column.Vector, row int) bool {
			return v.Type.ID() == arrow.STRING && string(v.Bytes(row)) == m.unavailable
		}
	default:
		rules.Unset = (*column.Vector).IsNull
		// Java tests some of these by the identity of objects, so its answer depends on the value's size.
		at := slices.IndexFunc(snapshot.Fields, func(f arrow.Field) bool { return column.Marked(f, column.MarkDefault) })
		if at >= 0 && m.payload != partialPayload {
			return fault.New(fault.Unsupported, "column %q has a default other than null, which is not supported with %s",
				snapshot.Fields[at].Name, cmp.Or(m.payload, partialModeKey+"=IGNORE_DEFAULTS"))
		}
	}
	return nil
}
