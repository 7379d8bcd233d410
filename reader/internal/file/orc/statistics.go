package orc

import (
	"context"
	"math"
	"math/big"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/lakeflight/lakeflight/internal/cache"
	"github.com/lakeflight/lakeflight/internal/column"
)

// Prune removes from rows the stripes and row groups for which mayMatch is false. It is given the
// statistics of the listed fields, in which timestamps have milliseconds.
func (f *File) Prune(ctx context.Context, rows *roaring.Bitmap, fields []int, mayMatch func(stats func(field int) (column.Stats, bool)) bool) error {
	// keep judges some rows by the encoded statistics of their columns, and reports whether any remain.
	keep := func(first, end int, encoded func(id int) []byte) bool {
		if first == end || !rows.IntersectsWithInterval(uint64(first), uint64(end)) {
			return false
		}
		if mayMatch(func(field int) (column.Stats, bool) {
			n := f.root.children[field]
			return f.stats(n, encoded(n.id), end-first)
		}) {
			return true
		}
		rows.RemoveRange(uint64(first), uint64(end))
		return false
	}
	if !keep(0, f.rows, func(id int) []byte { return elementAt(f.statistics, id) }) {
		return nil
	}
	ofStripes, err := f.readStripeStatistics(ctx)
	if err != nil {
		return err
	}
	for at, s := range f.stripes {
		if !keep(s.first, s.end, func(id int) []byte { return elementAt(elementAt(ofStripes, at), id) }) || f.stride == 0 || s.end-s.first <= f.stride {
			continue
		}
		indexes, err := f.rowIndexes(ctx, at, fields)
		if err != nil {
			return err
		}
		for group, first := 0, s.first; len(indexes) > 0 && first < s.end; group, first = group+1, first+f.stride {
			keep(first, min(first+f.stride, s.end), func(id int) []byte { return elementAt(indexes[id], group).statistics })
		}
	}
	return nil
}

func elementAt[T any](s []T, i int) (element T) {
	if i < len(s) {
		return s[i]
	}
	return element
}

var cachedStatistics = cache.NewKind[[][][]byte]("orc statistics")

// readStripeStatistics returns encoded statistics by stripe and column. A lone stripe has the file's.
func (f *File) readStripeStatistics(ctx context.Context) ([][][]byte, error) {
	if len(f.stripes) < 2 {
		return nil, nil
	}
	return loadMessage(ctx, f, cachedStatistics, f.id, f.stripeStatistics, func(data []byte) (stripes [][][]byte, size int, err error) {
		var p parser
		if messages := p.repeated(data); len(messages) == len(f.stripes) {
			for _, message := range messages {
				stripes = append(stripes, p.repeated(message))
			}
		}
		return stripes, 2 * len(data), p.err
	})
}

// rowIndexes returns the indexes that a stripe has for some fields, by column.
func (f *File) rowIndexes(ctx context.Context, at int, fields []int) (map[int][]indexEntry, error) {
	footer, err := f.stripeFooter(ctx, at)
	if err != nil {
		return nil, err
	}
	indexes := map[int][]indexEntry{}
	for _, field := range fields {
		id := f.root.children[field].id
		entries, err := f.rowIndex(ctx, at, footer, id)
		if err != nil {
			return nil, err
		}
		if entries != nil {
			indexes[id] = entries
		}
	}
	return indexes, nil
}

func (f *File) stats(n *node, encoded []byte, rows int) (column.Stats, bool) {
	var p parser
	fields := p.record(encoded)
	values, hasNull := fields[1], fields[10]
	// Statistics that do not account for every row were not kept.
	if values.id == 0 || values.number > uint64(rows) || values.number < uint64(rows) && hasNull.id != 0 && hasNull.number == 0 {
		return column.Stats{}, false
	}
	s := column.Stats{MayBeNull: values.number < uint64(rows) || hasNull.number != 0, MayBeValue: values.number > 0 || hasNull.id == 0}
	if values.number > 0 {
		s.MinMax = f.bounds(&p, n, fields)
	}
	return s, p.err == nil
}

// The writer versions from which statistics can be trusted. Writers other than Java's start at the second.
const (
	stringsMended    = 1
	timestampsMended = 6
	decimalsMended   = 7
	javaWriter       = 0
)

// bounds returns nil where the statistics have none that hold for the values as they are read.
func (f *File) bounds(p *parser, n *node, statistics [12]member) *column.Vector {
	// ends returns a pair of fields from the statistics of one kind of type.
	ends := func(kind, first int) (lower, upper member, ok bool) {
		fields := p.record(statistics[kind].bytes)
		return fields[first], fields[first+1], fields[first].id != 0 && fields[first+1].id != 0
	}
	v := column.New(n.field.Type)
	switch n.kind {
	case kindByte, kindShort, kindInt, kindLong:
		if lower, upper, ok := ends(2, 1); ok {
			return integerBounds(v, unzigzag(lower.number), unzigzag(upper.number))
		}
	case kindDate:
		if lower, upper, ok := ends(7, 1); ok && (f.prolepticFile == f.Proleptic || unzigzag(lower.number) >= firstGregorianDay) {
			return integerBounds(v, unzigzag(lower.number), unzigzag(upper.number))
		}
	case kindTimestamp, kindInstant:
		if lower, upper, ok := ends(9, 3); ok && f.writerVersion >= timestampsMended {
			return f.timestampBounds(n, unzigzag(lower.number), unzigzag(upper.number))
		}
	case kindFloat, kindDouble:
		if lower, upper, ok := ends(3, 1); ok {
			return floatBounds(v, math.Float64frombits(lower.number), math.Float64frombits(upper.number))
		}
	case kindString, kindVarchar:
		if lower, upper, ok := ends(4, 1); ok && f.writerVersion >= stringsMended {
			v.AppendBytes(lower.bytes)
			v.AppendBytes(upper.bytes)
			return v
		}
	case kindDecimal:
		if lower, upper, ok := ends(6, 1); ok && (f.writer != javaWriter || f.writerVersion >= decimalsMended) {
			return decimalBounds(v, string(lower.bytes), string(upper.bytes))
		}
	}
	return nil
}

// timestampBounds takes milliseconds of the writer's wall clock, which are rounded down.
func (f *File) timestampBounds(n *node, lower, upper int64) *column.Vector {
	const day = 1000 * secondsPerDay
	if lower < day { // before 1970, writers and readers disagree by a second here and there
		return nil
	}
	if f.Instants && n.kind == kindTimestamp || f.zoning.shiftedInstants && n.kind == kindInstant {
		lower, upper = lower-day, upper+day
	}
	return integerBounds(column.New(column.Timestamp(arrow.Millisecond, n.kind == kindInstant)), lower, upper+1)
}

func integerBounds(v *column.Vector, lower, upper int64) *column.Vector {
	v.AppendInt(lower)
	v.AppendInt(upper)
	if lower > upper || v.Int(0) != lower || v.Int(1) != upper {
		return nil
	}
	return v
}

func floatBounds(v *column.Vector, lower, upper float64) *column.Vector {
	if math.IsNaN(lower) || math.IsNaN(upper) {
		return nil
	}
	if v.Width == 4 {
		column.Cast(column.Extend[float32](v, 2), []float64{lower, upper})
	} else {
		copy(column.Extend[float64](v, 2), []float64{lower, upper})
	}
	return v
}

func decimalBounds(v *column.Vector, bounds ...string) *column.Vector {
	for _, text := range bounds {
		whole, fraction, _ := strings.Cut(text, ".")
		digits, ok := new(big.Int).SetString(whole+fraction, 10)
		if !ok || digits.BitLen() > 127 {
			return nil
		}
		value, ok := rescale(decimal128.FromBigInt(digits), int64(v.Type.(*arrow.Decimal128Type).Scale)-int64(len(fraction)))
		if !ok {
			return nil
		}
		v.AppendDecimal(value)
	}
	return v
}
