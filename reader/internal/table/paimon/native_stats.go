package paimon

import (
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/expr"
	"github.com/lakeflight/lakeflight/reader/internal/table"
)

// bounds returns what a file's entry says of a column. Where rows are composed of several records,
// only their keys are sure to be in any one of them.
func (f *liveFile) bounds(name string, composed bool) expr.Bounds {
	current, ok := f.from.current.field(name)
	t := current.Type
	if holder := f.holders[current.ID]; ok && holder != nil {
		f = holder
	}
	if !ok || len(t.members) > 0 || f.schema.layout.Casts(name) {
		return table.AnyValue
	}
	if constant := f.partition.constants[name]; constant != nil {
		x := valueAt(constant, 0, t)
		return expr.Bounds{MinMax: minMax(x, x, t), MayBeNull: x.null, MayBeValue: !x.null}
	}
	if at := indexByID(f.from.key, current.ID); at >= 0 {
		// The range of keys bounds a column if those before it have one value.
		if compareRows(f.first[:at], f.last[:at]) == 0 && f.exactRange(at) && !t.isFloat() && !f.mayMisrecord(t) && f.readsAsWritten(f.from.key[at:at+1]) {
			low, high := loosenTimes(f.first[at], f.last[at], t)
			return expr.Bounds{MinMax: minMax(low, high, t), MayBeNull: f.first[at].null, MayBeValue: true}
		}
		return f.statsBounds(statsColumn{f.keyStats, at, len(f.from.key), t}, t)
	}
	switch c, recorded := f.valueColumn(current.ID); {
	case composed:
		return table.AnyValue
	case indexByID(f.schema.fields, current.ID) < 0:
		return expr.Bounds{MayBeNull: true}
	case recorded:
		return f.statsBounds(c, t)
	}
	return table.AnyValue
}

// statsColumn is one of count columns of some statistics.
type statsColumn struct {
	stats
	at, count int
	written   *dataType
}

// valueColumn finds a column, by its id, in the statistics of the file's values.
func (f *liveFile) valueColumn(id int) (statsColumn, bool) {
	c := statsColumn{stats: f.valueStats, at: indexByID(f.schema.fields, id), count: len(f.schema.fields)}
	if c.at < 0 {
		return c, false
	}
	written := f.schema.fields[c.at]
	if c.written = written.Type; f.statsColumns != nil {
		c.at, c.count = slices.Index(f.statsColumns, written.Name), len(f.statsColumns)
	}
	return c, c.at >= 0
}

// ends returns the least and the greatest value as they are recorded, unless the statistics are malformed.
func (c statsColumn) ends() (ends [2]value, ok bool) {
	for i, serialized := range [][]byte{c.min, c.max} {
		row, err := openRow(serialized, c.count)
		if err == nil {
			ends[i], err = row.value(c.at, c.written)
		}
		if err != nil {
			return ends, false
		}
	}
	return ends, true
}

// recordedEnds returns the recorded bounds of a column, if they mean anything.
func (f *liveFile) recordedEnds(id int) (ends [2]value, ok bool) {
	if c, recorded := f.valueColumn(id); recorded && !f.hasUnreliableBounds(c.written) {
		return c.ends()
	}
	return ends, false
}

// mayMisrecord reports whether the file's writer may have put other values of a type in the manifest than in
// the file. pypaimon 1.3 moves timestamps by its time zone, and gives wide decimals the layout of narrow ones.
func (f *liveFile) mayMisrecord(t *dataType) bool {
	return f.foreign && (t.isTimestamp() || t.root == typeDecimal && t.size > compactDecimal)
}

// hasUnreliableBounds reports whether a type's bounds are of no use. Writers copy them from a file's footer,
// where a NaN can hide other floats. In ORC they are also at the mercy of the writer's time zone and calendar,
// and of how CHAR is padded.
func (f *liveFile) hasUnreliableBounds(t *dataType) bool {
	return t.isFloat() || t.isBytes() || f.mayMisrecord(t) ||
		f.isORC() && (t.isTimestamp() || t.root == typeDate || t.root == typeChar)
}

func (f *liveFile) statsBounds(c statsColumn, current *dataType) expr.Bounds {
	ends, ok := c.ends()
	bounds := table.AnyValue
	if !ok {
		return bounds
	}
	if len(c.nulls) == c.count && c.nulls[c.at] >= 0 {
		bounds.MayBeNull, bounds.MayBeValue = c.nulls[c.at] > 0, c.nulls[c.at] != f.rows
	}
	if f.hasUnreliableBounds(c.written) || c.written.scale != current.scale {
		return bounds
	}
	low, high := loosenTimes(ends[0], ends[1], c.written)
	if c.written.isText() { // which may have been cut and not rounded up; no character starts with this byte
		high.bytes = append(slices.Clip(high.bytes), math.MaxUint8)
	}
	bounds.MinMax = minMax(low, high, current)
	return bounds
}

// loosenTimes allows for bounds of timestamps that were cut or rounded to milliseconds or microseconds.
func loosenTimes(low, high value, t *dataType) (_, _ value) {
	const microsecondDigits, nanosPerMicro = 6, 1000
	mayBeCut := func(x value) bool {
		return t.isTimestamp() && (t.size > compactTimestamp && x.nanos == 0 || t.size > microsecondDigits && x.nanos%nanosPerMicro == 0)
	}
	if mayBeCut(low) && low.number > math.MinInt64 {
		low.number--
	}
	if mayBeCut(high) && high.number < math.MaxInt64 {
		high.number++
	}
	return low, high
}

// minMax returns two bounds as expr.Bounds takes them, or nil.
func minMax(low, high value, t *dataType) arrow.Array {
	v := column.New(t.arrow())
	defer column.Free(v)
	if !low.appendTo(v, t) || !high.appendTo(v, t) {
		return nil
	}
	return v.Exact().Array()
}
