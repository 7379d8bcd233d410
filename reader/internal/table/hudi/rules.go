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
	"github.com/lakeflight/lakeflight/reader/internal/resolve/logmerge"
)

const recordKeyField = "_hoodie_record_key"

// rules returns how a snapshot's logs merge, or refuses to merge them.
func (s *state) rules(v view, release string, snapshot *plan.Snapshot, blocks [][]logmerge.Block) (*logmerge.Rules, error) {
	if release == release0 {
		return s.legacyRules(v, snapshot, blocks)
	}
	m, err := s.config.mergeMode()
	if err != nil {
		return nil, err
	}
	rules := &logmerge.Rules{Policy: changelog.Policy{Fill: m.fill}, BaseFirst: s.config.sortedRuns()}
	rules.Name = fmt.Sprintf("hudi 1.x, rules 1: %q %t %q %q %q %q %t", m.ordering, m.fill, m.unavailable, m.markerField, m.marker, m.payload, rules.BaseFirst)
	by, err := newOrdering(snapshot, m.ordering)
	if err != nil {
		return nil, err
	}
	rules.Ordering, rules.AppendOrder = by.columns(), by.appendRow
	hasDeletes := anyBlock(blocks, func(b logmerge.Block) bool { return b.Deletes() })
	if err := cmp.Or(s.setKey(rules, snapshot, hasDeletes), setMarks(rules, snapshot, m), setUnset(rules, snapshot, m)); err != nil {
		return nil, err
	}
	if m.payload != "" {
		if anyBlock(blocks, func(b logmerge.Block) bool { return b.Partial }) {
			return nil, fault.New(fault.Unsupported, "partial update log blocks (IS_PARTIAL=true) with the payload %s are not supported", m.payload)
		}
		if err := s.followPayload(rules, m, by); err != nil {
			return nil, err
		}
		by = ordering{} // a payload takes every entry of a delete block for the last word
	}
	rules.ReadDeletes = func(ctx context.Context, block *logmerge.Block) (keys, orders *column.Vector, err error) {
		return s.readDeletes(ctx, block, by)
	}
	return rules, nil
}

func anyBlock(blocks [][]logmerge.Block, is func(logmerge.Block) bool) bool {
	return slices.ContainsFunc(blocks, func(ofSlice []logmerge.Block) bool { return slices.ContainsFunc(ofSlice, is) })
}

// setUnset says which values a winner takes from the loser. Only whole columns count, not their members.
func setUnset(rules *logmerge.Rules, snapshot *plan.Snapshot, m mode) error {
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
