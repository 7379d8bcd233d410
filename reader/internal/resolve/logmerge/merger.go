// Package logmerge resolves a base file and the log blocks that change it, from keys and ordering values alone.
// Package changelog says which version of a row wins. This one feeds it from files, within a budget of memory.
package logmerge

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/priority"
	"github.com/lakeflight/lakeflight/internal/storage"
)

// Block is a base file, or one block of a log.
type Block struct {
	// Part has no File if the block holds deleted keys. Its Records must be set for a change.
	plan.Part
	// Change is false only for a base, which comes first.
	Change bool
	// Partial says that the records change only the columns that they store.
	Partial bool
	// DeleteEncoding tells Rules.ReadDeletes how deleted keys are stored. It is 0 for a block of rows.
	DeleteEncoding int
	// Targets returns the base row that each record changes, or nil if it cannot say. It is nil if
	// the block names no rows of the base. Keys decide unless all of a split's changes do.
	Targets func(ctx context.Context) ([]uint32, error)
}

// Deletes reports whether the block holds deleted keys, and so no rows.
func (b *Block) Deletes() bool { return b.DeleteEncoding != 0 }

// merger is the plan.Merger of one split with changes.
type merger struct {
	rules  *Rules
	blocks []Block
	// partOf holds, for each block and for their end, how many of the split's parts come before.
	partOf []int
}

// composer is a merger whose rows may take their columns from several records.
type composer struct{ *merger }

// AddSplit appends a split of blocks, in the order in which they apply, and reports whether it has: it does not
// if none of them holds rows. The rules may be nil if there is no change.
func AddSplit(snapshot *plan.Snapshot, blocks []Block, constants map[string]*column.Vector, rules *Rules) bool {
	m := &merger{rules: rules, blocks: blocks, partOf: make([]int, len(blocks)+1)}
	parts := make([]plan.Part, 0, len(blocks))
	for i := range blocks {
		if !blocks[i].Deletes() {
			parts = append(parts, blocks[i].Part)
		}
		m.partOf[i+1] = len(parts)
	}
	switch {
	case len(parts) == 0:
		return false
	case !blocks[len(blocks)-1].Change:
		snapshot.AddSplit(parts, constants, nil)
	case m.composes():
		snapshot.AddSplit(parts, constants, composer{m})
	default:
		snapshot.AddSplit(parts, constants, m)
	}
	return true
}

func (m *merger) hasPartial() bool {
	return slices.ContainsFunc(m.blocks, func(b Block) bool { return b.Partial })
}

func (m *merger) composes() bool { return m.rules.Policy.Fill || m.hasPartial() }

// meetsBase reports whether the changes are folded among themselves first, and their winners then meet a base.
func (m *merger) meetsBase() bool { return !m.blocks[0].Change && !m.rules.BaseFirst }

func (m *merger) mayHaveTargets() bool {
	return m.meetsBase() && !slices.ContainsFunc(m.blocks[1:], func(b Block) bool { return b.Targets == nil })
}

// blockOf returns the block that is some part of the split.
func (m *merger) blockOf(part int) int {
	after, _ := slices.BinarySearch(m.partOf, part+1)
	return after - 1
}

func (m *merger) AppendIdentity(dst []byte, snapshot *plan.Snapshot, split *plan.Split) []byte {
	dst = append(dst, "logmerge 1\n"...)
	for i := range m.blocks {
		b := &m.blocks[i]
		if b.Deletes() {
			dst = append(dst, b.String()...)
		}
		dst = append(strconv.AppendBool(strconv.AppendBool(dst, b.Change), b.Targets != nil), '\n')
	}
	merged := slices.Concat(m.rules.Key, m.rules.Ordering, m.rules.Marks)
	return fmt.Appendf(dst, "%s %q %s", m.rules.Name, m.rules.Key, snapshot.Mapping(split, merged))
}

func (m *merger) Ranges() []storage.Range {
	ranges := make([]storage.Range, len(m.blocks))
	for i := range m.blocks {
		ranges[i] = m.blocks[i].Range
	}
	return ranges
}

func (m *merger) Resolve(ctx context.Context, parts plan.Parts, workers int) (*plan.Resolution, error) {
	ctx = priority.Step(ctx)
	return (&resolver{merger: m, Parts: parts, workers: workers}).resolve(ctx)
}
