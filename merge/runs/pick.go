package runs

import (
	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/memory"
)

// picker folds by a function whose result is one of its inputs, so it moves indexes and no values.
type picker struct {
	*columnFold
	rule rule
	// null is the index that stands for a null: one past the values, where pick appends one if it is needed.
	null    uint32
	compare comparator
	// hasFirst says that first_value or first_non_null_value has its value for the current row.
	hasFirst bool
}

type rule uint8

const (
	last rule = iota
	lastNonNull
	first
	firstNonNull
	least
	greatest
)

var rules = map[Function]rule{
	Replace: last, Sequence: last, LastValue: last, LastNonNull: lastNonNull, FirstValue: first, FirstNonNull: firstNonNull,
	Min: least, BoolAnd: least, Max: greatest, BoolOr: greatest,
}

func (c *columnFold) pick() *column.Vector {
	p := &picker{columnFold: c, rule: rules[c.Function], null: uint32(c.values.Len)}
	if p.rule >= least {
		p.compare = comparatorOf(c.values)
	}
	picks := memory.Resize([]uint32(nil), len(c.ends))
	defer memory.Free(picks)
	valid, steps, null, anyNull := c.values.Valid, c.steps, p.null, false
	var record uint32
	for row, end := range c.ends {
		held := null
		for p.hasFirst = false; record < end; record++ {
			input := c.at[record]
			if int(input) < len(valid) && valid[input] == 0 {
				input = null
			}
			switch step := steps[record]; {
			case step != aggregate || p.rule > lastNonNull:
				held = p.apply(step, held, input)
			case input != null || p.rule == last:
				held = input
			}
		}
		picks[row], anyNull = held, anyNull || held == null
	}
	if anyNull {
		c.values.AppendNulls(1)
	}
	return c.values.Taken(picks)
}

func (p *picker) apply(s step, held, input uint32) uint32 {
	if s&restart != 0 {
		s, held = s&^restart, input
	}
	switch {
	case s == skip:
		return held
	case s == aggregate:
		return p.choose(held, input)
	case p.Function == Replace || p.Function == Sequence:
		if s != retract {
			return held
		} else if p.Function == Sequence {
			return input
		}
		return p.null
	case s == aggregateBehind:
		return p.choose(input, held)
	case p.IgnoreRetract, p.rule == lastNonNull && input == p.null:
		return held
	case p.rule > lastNonNull:
		p.cannotRetract()
	}
	return p.null
}

func (p *picker) choose(earlier, later uint32) uint32 {
	switch {
	case p.rule == last:
	case later == p.null && p.rule != first:
		return earlier
	case p.rule == first || p.rule == firstNonNull:
		if p.hasFirst {
			return earlier
		}
		p.hasFirst = true
	case p.rule >= least && earlier != p.null:
		if below := p.compare(p.values, int(earlier), p.values, int(later)) < 0; below == (p.rule == least) {
			return earlier
		}
	}
	return later
}
