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
	"github.com/lakeflight/lakeflight/reader/internal/file/decode"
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
		var p decode.Proto
		if messages := p.Repeated(data); len(messages) == len(f.stripes) {
			for _, message := range messages {
				stripes = append(stripes, p.Repeated(message))
			}
		}
		return stripes, 2 * len(data), p.Err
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
	var p decode.Proto
	fields := p.Record(encoded)
	values, hasNull := fields[1], fields[10]
	// Statistics that do not account for every row were not kept.
	if values.ID == 0 || values.Number > uint64(rows) || values.Number < uint64(rows) && hasNull.ID != 0 && hasNull.Number == 0 {
		return column.Stats{}, false
	}
	s := column.Stats{MayBeNull: values.Number < uint64(rows) || hasNull.Number != 0, MayBeValue: values.Number > 0 || hasNull.ID == 0}
	if values.Number > 0 {
		s.MinMax = f.bounds(&p, n, fields)
	}
	return s, p.Err == nil
}

// The writer versions from which statistics can be trusted. Writers other than Java's start at the second.
const (
	stringsFixed    = 1
	timestampsFixed = 6
	decimalsFixed   = 7
	javaWriter      = 0
)

// bounds returns nil where the statistics have none that hold for the values as they are read.
func (f *File) bounds(p *decode.Proto, n *node, statistics [12]decode.ProtoField) *column.Vector {
	// ends returns a pair of fields from the statistics of one kind of type.
	ends := func(kind, first int) (lower, upper decode.ProtoField, ok bool) {
		fields := p.Record(statistics[kind].Bytes)
		return fields[first], fields[first+1], fields[first].ID != 0 && fields[first+1].ID != 0
	}
	v := column.New(n.field.Type)
	switch n.kind {
	case kindByte, kindShort, kindInt, kindLong:
		if lower, upper, ok := ends(2, 1); ok {
			return integerBounds(v, unzigzag(lower.Number), unzigzag(upper.Number))
		}
	case kindDate:
		if lower, upper, ok := ends(7, 1); ok && (f.prolepticFile == f.Proleptic || unzigzag(lower.Number) >= firstGregorianDay) {
			return integerBounds(v, unzigzag(lower.Number), unzigzag(upper.Number))
		}
	case kindTimestamp, kindInstant:
		if lower, upper, ok := ends(9, 3); ok && f.writerVersion >= timestampsFixed {
			return f.timestampBounds(n, unzigzag(lower.Number), unzigzag(upper.Number))
		}
	case kindFloat, kindDouble:
		if lower, upper, ok := ends(3, 1); ok {
			return floatBounds(v, math.Float64frombits(lower.Number), math.Float64frombits(upper.Number))
		}
	case kindString, kindVarchar:
		if lower, upper, ok := ends(4, 1); ok && f.writerVersion >= stringsFixed {
			v.AppendBytes(lower.Bytes)
			v.AppendBytes(upper.Bytes)
			return v
		}
	case kindDecimal:
		if lower, upper, ok := ends(6, 1); ok && (f.writer != javaWriter || f.writerVersion >= decimalsFixed) {
			return decimalBounds(v, string(lower.Bytes), string(upper.Bytes))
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
