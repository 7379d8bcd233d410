package parquet

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/float16"
	pq "github.com/parquet-go/parquet-go"
)

// sample is one value: as an Arrow builder takes it, as Parquet stores it, and as it must be read.
type sample struct {
	logical, physical any
	want              string
}

// scalarType is a type as each writer names it, and as it must be read.
type scalarType struct {
	written arrow.DataType
	node    pq.Node
	read    arrow.DataType
	draw    func(r *rand.Rand) sample
}

func littleEndian(value any) string {
	data, err := binary.Append(nil, binary.LittleEndian, value)
	if err != nil {
		panic(err)
	}
	return string(data)
}

func randomInt(r *rand.Rand) int64 {
	if r.IntN(8) == 0 {
		return pick[int64](r, 0, -1, math.MinInt32, math.MaxInt32, math.MinInt64, math.MaxInt64)
	}
	return int64(r.Uint64()) >> r.IntN(64)
}

func integer[Logical, Physical, Read int8 | int16 | int32 | int64 | uint8 | uint16 | uint32](r *rand.Rand) sample {
	n := Logical(randomInt(r))
	return sample{n, Physical(n), littleEndian(Read(n))}
}

func randomFloat(r *rand.Rand) float64 {
	if r.IntN(8) == 0 {
		return pick(r, 0, math.Copysign(0, -1), math.Inf(1), math.Inf(-1), math.NaN())
	}
	return r.NormFloat64() * 1000
}

func randomText(r *rand.Rand, n int) []byte {
	text := make([]byte, n)
	for i := range text {
		text[i] = "aab\x00z"[r.IntN(5)]
	}
	return text
}

func text(r *rand.Rand) sample {
	s := pick(r, "", "", "shared prefix ", "é") + string(randomText(r, r.IntN(pick(r, 2, 10, 70))))
	return sample{s, s, s}
}

func fixedBytes(n int) func(*rand.Rand) sample {
	return func(r *rand.Rand) sample {
		b := randomText(r, n)
		b[0] = byte(r.Uint32())
		return sample{b, b, string(b)}
	}
}

func decimalType(precision int, stored pq.Type) scalarType {
	t := &arrow.Decimal128Type{Precision: int32(precision), Scale: 1}
	return scalarType{t, pq.Decimal(1, precision, stored), t, func(r *rand.Rand) sample {
		n := new(big.Int).Mul(big.NewInt(randomInt(r)), big.NewInt(randomInt(r)))
		n.Rem(n, decimal128.GetScaleMultiplier(precision).BigInt())
		d := decimal128.FromBigInt(n)
		s := sample{d, n.Int64(), littleEndian([]uint64{d.LowBits(), uint64(d.HighBits())})}
		switch stored.Kind() {
		case pq.Int32:
			s.physical = int32(n.Int64())
		case pq.FixedLenByteArray, pq.ByteArray:
			size := n.BitLen()/8 + 1
			if stored.Kind() == pq.FixedLenByteArray {
				size = stored.Length()
			}
			b := []byte(s.want[:size])
			slices.Reverse(b)
			s.physical = b
		}
		return s
	}}
}

func timestampType(unit arrow.TimeUnit, stored pq.TimeUnit, zone string) scalarType {
	t := &arrow.TimestampType{Unit: unit, TimeZone: zone}
	return scalarType{t, pq.TimestampAdjusted(stored, zone != ""), t, integer[int64, int64, int64]}
}

var (
	primitives, fixedWidths, binaries = arrow.PrimitiveTypes, arrow.FixedWidthTypes, arrow.BinaryTypes

	scalarTypes = []scalarType{
		{fixedWidths.Boolean, pq.Leaf(pq.BooleanType), fixedWidths.Boolean, func(r *rand.Rand) sample {
			b := r.IntN(2) == 0
			return sample{b, b, littleEndian(b)}
		}},
		{primitives.Int8, pq.Int(8), primitives.Int8, integer[int8, int32, int8]},
		{primitives.Int16, pq.Int(16), primitives.Int16, integer[int16, int32, int16]},
		{primitives.Int32, pq.Leaf(pq.Int32Type), primitives.Int32, integer[int32, int32, int32]},
		{primitives.Int64, pq.Int(64), primitives.Int64, integer[int64, int64, int64]},
		{primitives.Uint8, pq.Uint(8), primitives.Int16, integer[uint8, int32, int16]},
		{primitives.Uint16, pq.Uint(16), primitives.Int32, integer[uint16, int32, int32]},
		{primitives.Uint32, pq.Uint(32), primitives.Int64, integer[uint32, int32, int64]},
		{primitives.Uint64, pq.Uint(64), &arrow.Decimal128Type{Precision: 20}, func(r *rand.Rand) sample {
			n := randomInt(r)
			return sample{uint64(n), n, littleEndian([]int64{n, 0})}
		}},
		{fixedWidths.Float16, nil, primitives.Float32, func(r *rand.Rand) sample {
			f := float32(r.IntN(2048)-1024) / 8
			return sample{float16.New(f), nil, littleEndian(f)}
		}},
		{primitives.Float32, pq.Leaf(pq.FloatType), primitives.Float32, func(r *rand.Rand) sample {
			f := float32(randomFloat(r))
			return sample{f, f, littleEndian(f)}
		}},
		{primitives.Float64, pq.Leaf(pq.DoubleType), primitives.Float64, func(r *rand.Rand) sample {
			f := randomFloat(r)
			return sample{f, f, littleEndian(f)}
		}},
		{binaries.String, pq.String(), binaries.String, text},
		{binaries.String, pq.Enum(), binaries.String, text},
		{binaries.String, pq.JSON(), binaries.String, text},
		{binaries.Binary, pq.Leaf(pq.ByteArrayType), binaries.Binary, text},
		{&arrow.FixedSizeBinaryType{ByteWidth: 1}, pq.Leaf(pq.FixedLenByteArrayType(1)), binaries.Binary, fixedBytes(1)},
		{&arrow.FixedSizeBinaryType{ByteWidth: 4}, pq.Leaf(pq.FixedLenByteArrayType(4)), binaries.Binary, fixedBytes(4)},
		{&arrow.FixedSizeBinaryType{ByteWidth: 16}, pq.UUID(), binaries.Binary, fixedBytes(16)},
		{fixedWidths.Date32, pq.Date(), fixedWidths.Date32, integer[int32, int32, int32]},
		{fixedWidths.Time32ms, pq.Time(pq.Millisecond), fixedWidths.Time64us, func(r *rand.Rand) sample {
			n := r.Int32N(86_400_000)
			return sample{n, n, littleEndian(int64(n) * 1000)}
		}},
		{fixedWidths.Time64us, pq.Time(pq.Microsecond), fixedWidths.Time64us, integer[uint32, int64, int64]},
		{fixedWidths.Time64ns, pq.Time(pq.Nanosecond), fixedWidths.Time64ns, integer[uint32, int64, int64]},
		timestampType(arrow.Millisecond, pq.Millisecond, "UTC"),
		timestampType(arrow.Microsecond, pq.Microsecond, ""),
		timestampType(arrow.Nanosecond, pq.Nanosecond, "UTC"),
		decimalType(2, pq.FixedLenByteArrayType(1)),
		decimalType(9, pq.Int32Type),
		decimalType(18, pq.Int64Type),
		decimalType(25, pq.FixedLenByteArrayType(11)),
		decimalType(38, pq.FixedLenByteArrayType(16)),
		decimalType(30, pq.ByteArrayType),
	}
)

// shape is a field of a random schema, with the habits of its values.
type shape struct {
	name     string
	kind     arrow.Type // STRUCT, LIST or MAP, unless there is a scalar
	scalar   *scalarType
	children []*shape
	optional bool
	nulls    float64
	// common holds values that recur, so that dictionaries and runs are of use.
	common []sample
}

func randomShape(r *rand.Rand, name string, depth int, types []scalarType) *shape {
	s := &shape{name: name, optional: r.IntN(4) > 0, nulls: pick(r, 0, 0.05, 0.3, 0.3, 0.9, 1)}
	if depth == 0 || r.IntN(3) == 0 {
		s.scalar = &types[r.IntN(len(types))]
		for range pick(r, 0, 0, 1, 3, 40) {
			s.common = append(s.common, s.scalar.draw(r))
		}
		return s
	}
	s.nulls /= 3
	switch s.kind = pick(r, arrow.STRUCT, arrow.LIST, arrow.MAP); s.kind {
	case arrow.STRUCT:
		for i := range 1 + r.IntN(3) {
			s.children = append(s.children, randomShape(r, "f"+strconv.Itoa(i), depth-1, types))
		}
	case arrow.LIST:
		s.children = []*shape{randomShape(r, "element", depth-1, types)}
	default:
		s.children = []*shape{randomShape(r, "key", 0, types), randomShape(r, "value", depth-1, types)}
		s.children[0].optional = false
	}
	return s
}

// draw returns nil, a sample, or a []any of members, elements or pairs.
func (s *shape) draw(r *rand.Rand) any {
	switch {
	case s.optional && r.Float64() < s.nulls:
		return nil
	case len(s.common) > 0:
		return pick(r, s.common...)
	case s.scalar != nil:
		return s.scalar.draw(r)
	}
	items := []any{}
	if s.kind == arrow.STRUCT {
		for _, child := range s.children {
			items = append(items, child.draw(r))
		}
		return items
	}
	for range pick(r, 0, 1, 1, 2, 4) {
		item := s.children[0].draw(r)
		if s.kind == arrow.MAP {
			item = []any{item, s.children[1].draw(r)}
		}
		items = append(items, item)
	}
	return items
}

// wanted turns a drawn value into what valueAt must give.
func wanted(value any) any {
	switch value := value.(type) {
	case sample:
		return value.want
	case []any:
		items := []any{}
		for _, item := range value {
			items = append(items, wanted(item))
		}
		return items
	}
	return nil
}

// field returns the shape as it is written, or as it must be read.
func (s *shape) field(read bool) arrow.Field {
	var children []arrow.Field
	for _, child := range s.children {
		children = append(children, child.field(read))
	}
	f := arrow.Field{Name: s.name, Nullable: s.optional || read && s.name != "key"}
	switch {
	case s.scalar != nil && read:
		f.Type = s.scalar.read
	case s.scalar != nil:
		f.Type = s.scalar.written
	case s.kind == arrow.STRUCT:
		f.Type = arrow.StructOf(children...)
	case s.kind == arrow.LIST:
		f.Type = arrow.ListOfField(children[0])
	default:
		f.Type = arrow.MapOfFields(children[0], children[1])
	}
	return f
}

type randomTable struct {
	shapes  []*shape
	columns [][]any
}

func newRandomTable(r *rand.Rand, rows, depth int, types []scalarType) randomTable {
	var table randomTable
	for i := range 1 + r.IntN(4) {
		s := randomShape(r, "c"+strconv.Itoa(i), depth, types)
		values := make([]any, rows)
		for row := range values {
			values[row] = s.draw(r)
		}
		table.shapes, table.columns = append(table.shapes, s), append(table.columns, values)
	}
	return table
}

func (table randomTable) wanted() (columns [][]any) {
	for _, values := range table.columns {
		columns = append(columns, wanted(values).([]any))
	}
	return columns
}
