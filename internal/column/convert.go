package column

import (
	"math"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/memory"
)

// Convert turns the values that a file stores into those of the table's field, which may have
// gained members or a wider type since. It consumes v. Converting an empty vector tests a pair of
// types. A value can still be refused, if it does not fit or its result is not certain.
func Convert(v *Vector, to arrow.Field) (*Vector, error) {
	if v.Type.ID() != to.Type.ID() && Marked(to, MarkPromoted) {
		v = promote(v, to.Type)
	}
	switch t := to.Type.(type) {
	case *arrow.NullType:
		defer Free(v)
		return Nulls(t, v.Len), nil
	case *arrow.StructType:
		if from, ok := v.Type.(*arrow.StructType); ok {
			return convertStruct(v, from, t)
		}
	case arrow.ListLikeType:
		if v.Type.ID() == t.ID() {
			child, err := Convert(v.Children[0], t.ElemField())
			v.Type, v.Children[0] = t, child
			return v, err
		}
	case *arrow.TimestampType:
		if out, ok, err := convertTimestamp(v, t, Marked(to, MarkMillis)); ok {
			return out, err
		}
	default:
		if arrow.TypeEqual(v.Type, t) || v.Type.ID() == arrow.STRING && t.ID() == arrow.BINARY && !Marked(to, MarkUUID) {
			v.Type = t
			return v, nil
		}
		out, err := fit(v, to)
		if out == nil && err == nil {
			out, err = convertViaText(v, to)
		}
		if err != nil {
			return nil, err
		}
		if out == nil {
			out = widen(v, to)
		}
		if out != nil {
			out.Valid, v.Valid = v.Valid, nil
			Free(v)
			return out, nil
		}
	}
	return nil, fault.New(fault.Unsupported, "column %q is stored as %s, and reading it as %s is not supported", to.Name, v.Type, TypeName(to))
}

// promote makes the changes of type that MarkPromoted allows, such as bytes to text. It consumes v.
func promote(v *Vector, to arrow.DataType) *Vector {
	switch from := v.Type.ID(); {
	case from == arrow.BINARY && to.ID() == arrow.STRING, from == arrow.INT64 && to.ID() == arrow.TIME64:
		v.Type = to
	case from == arrow.DATE32 && to.ID() == arrow.TIMESTAMP:
		const secondsPerDay = 24 * 60 * 60
		out := New(Timestamp(arrow.Second, false))
		for i, seconds := 0, Extend[int64](out, v.Len); i < v.Len; i++ {
			seconds[i] = v.Int(i) * secondsPerDay
		}
		out.Valid, v.Valid = v.Valid, nil
		Free(v)
		return out
	}
	return v
}

// Absent returns the n values of a field that a file does not have.
func Absent(field arrow.Field, n int) (*Vector, error) {
	if value, ok := field.Metadata.GetValue(markInitial); ok {
		one := New(field.Type)
		defer Free(one)
		one.AppendBytes([]byte(value))
		return one.Repeated(0, n), nil
	}
	if Marked(field, MarkDefault) {
		return nil, fault.New(fault.Unsupported, "column %q is missing, and filling in its default is not supported", field.Name)
	}
	return Nulls(field.Type, n), nil
}

func convertStruct(v *Vector, from, to *arrow.StructType) (*Vector, error) {
	names := Matcher(from.Fields())
	children := make([]*Vector, to.NumFields())
	for i, field := range to.Fields() {
		var err error
		if at := Stored(field.Name, names, to); at < 0 || Marked(from.Field(at), MarkUntyped) {
			children[i], err = Absent(field, v.Len)
		} else {
			children[i], err = Convert(v.Children[at], field)
		}
		if err != nil {
			return nil, err
		}
	}
	v.Type, v.Children = to, children
	return v, nil
}

// Matcher finds fields by their names.
func Matcher(fields []arrow.Field) *fault.Matcher { return fault.NewMatcher(Names(fields)) }

// Stored returns which of a file's names holds the table's field called name, or -1. Letter case may
// differ, unless the table has a field of the other spelling too.
func Stored(name string, names *fault.Matcher, table *arrow.StructType) int {
	at := names.Match(name)
	if at >= 0 && names.Name(at) != name && len(table.FieldIndices(names.Name(at))) > 0 {
		return -1
	}
	return at
}

func convertTimestamp(v *Vector, to *arrow.TimestampType, millis bool) (*Vector, bool, error) {
	from, isTimestamp := v.Type.(*arrow.TimestampType)
	var unit arrow.TimeUnit
	switch {
	// Some Hudi writers labelled milliseconds as microseconds, or left local timestamps unlabelled.
	case millis && (isTimestamp && from.Unit == arrow.Microsecond || v.Type.ID() == arrow.INT64 && to.TimeZone == ""):
		unit = arrow.Millisecond
	case isTimestamp:
		unit = from.Unit
	case v.Type.ID() == arrow.INT64 && to.TimeZone == "":
		unit = to.Unit
	default:
		return nil, false, nil
	}
	v.Type = to
	values := Values[int64](v)
	switch stored, wanted := int64(unit.Multiplier()), int64(to.Unit.Multiplier()); {
	case stored > wanted:
		factor := stored / wanted
		limit := math.MaxInt64 / factor
		for i, value := range values {
			if value > limit || value < -limit {
				return nil, true, fault.New(fault.Unsupported, "timestamp %d %s is out of range for %s", value, unit, to)
			}
			values[i] = value * factor
		}
	case stored < wanted:
		factor := wanted / stored
		for i, value := range values {
			values[i] = value/factor + value%factor>>63 // rounds down, also before 1970
		}
	}
	return v, true, nil
}

// widen returns v's values in a type that holds all of them, or nil.
func widen(v *Vector, field arrow.Field) *Vector {
	to := field.Type
	out := New(to)
	var digits [32]byte
	integer := arrow.IsSignedInteger(v.Type.ID())
	switch id := to.ID(); {
	case integer && arrow.IsSignedInteger(id) && out.Width > v.Width:
		for i := range v.Len {
			out.AppendInt(v.Int(i))
		}
	case integer && id == arrow.FLOAT32:
		castInts(Extend[float32](out, v.Len), v)
	case integer && id == arrow.FLOAT64:
		castInts(Extend[float64](out, v.Len), v)
	case v.Type.ID() == arrow.FLOAT32 && id == arrow.FLOAT64 && Marked(field, MarkViaText):
		values := Extend[float64](out, v.Len)
		for i, f := range Values[float32](v) {
			values[i], _ = strconv.ParseFloat(string(AppendJavaFloat(digits[:0], float64(f), 32)), 64)
		}
	case v.Type.ID() == arrow.FLOAT32 && id == arrow.FLOAT64:
		Cast(Extend[float64](out, v.Len), Values[float32](v))
	case arrow.TypeEqual(v.Type, arrow.FixedWidthTypes.Time64us) && arrow.TypeEqual(to, arrow.FixedWidthTypes.Time64ns):
		for _, micros := range Values[int64](v) {
			out.AppendInt(micros * 1000)
		}
	case v.Type.ID() == arrow.DECIMAL128 && id == arrow.DECIMAL128:
		from, to := v.Type.(*arrow.Decimal128Type), to.(*arrow.Decimal128Type)
		if to.Scale < from.Scale || to.Precision-to.Scale < from.Precision-from.Scale {
			return nil
		}
		for i := range v.Len {
			out.AppendDecimal(v.Decimal(i).IncreaseScaleBy(to.Scale - from.Scale))
		}
	default:
		return nil
	}
	return out
}

func castInts[T float32 | float64](dst []T, v *Vector) {
	for i := range dst {
		dst[i] = T(v.Int(i))
	}
}

type number interface {
	memory.Scalar
	int8 | int16 | int32 | int64 | uint32 | float32 | float64
}

// Cast converts each number of src to dst's type.
func Cast[To, From number](dst []To, src []From) {
	for i, value := range src {
		dst[i] = To(value)
	}
}
