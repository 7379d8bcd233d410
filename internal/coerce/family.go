package coerce

import "github.com/apache/arrow-go/v18/arrow"

// family groups the types that differ only in width, unit or layout.
type family int

const (
	others family = iota
	nulls
	booleans
	integers
	floats
	decimals
	texts
	binaries
	uuids
	durations
	dates
	times
	localTimes // timestamps without a zone
	instants   // timestamps with one
)

func (f family) isNumber() bool { return f == integers || f == floats || f == decimals }
func (f family) isBytes() bool  { return f == texts || f == binaries || f == uuids }
func (f family) isMoment() bool { return f == dates || f == localTimes || f == instants }

func familyOf(t arrow.DataType) family {
	if arrow.IsInteger(t.ID()) {
		return integers
	} else if isUUID(t) {
		return uuids
	}
	switch t.ID() {
	case arrow.NULL:
		return nulls
	case arrow.BOOL:
		return booleans
	case arrow.FLOAT16, arrow.FLOAT32, arrow.FLOAT64:
		return floats
	case arrow.DECIMAL32, arrow.DECIMAL64, arrow.DECIMAL128, arrow.DECIMAL256:
		return decimals
	case arrow.STRING, arrow.LARGE_STRING, arrow.STRING_VIEW:
		return texts
	case arrow.BINARY, arrow.LARGE_BINARY, arrow.BINARY_VIEW, arrow.FIXED_SIZE_BINARY:
		return binaries
	case arrow.DATE32, arrow.DATE64:
		return dates
	case arrow.TIME32, arrow.TIME64:
		return times
	case arrow.DURATION:
		return durations
	case arrow.TIMESTAMP:
		if t.(*arrow.TimestampType).TimeZone == "" {
			return localTimes
		}
		return instants
	}
	return others
}

// isColumnType reports whether t is one of the scalar types that tables are read as.
func isColumnType(t arrow.DataType) bool {
	switch t.ID() {
	case arrow.BOOL, arrow.INT8, arrow.INT16, arrow.INT32, arrow.INT64, arrow.FLOAT32, arrow.FLOAT64,
		arrow.DECIMAL128, arrow.STRING, arrow.BINARY, arrow.DATE32, arrow.TIME64, arrow.TIMESTAMP:
		return true
	}
	return false
}

// valueType looks through a dictionary, unless its entries have an extension type.
func valueType(t arrow.DataType) arrow.DataType {
	if d, ok := t.(*arrow.DictionaryType); ok && d.ValueType.ID() != arrow.EXTENSION {
		return d.ValueType
	}
	return t
}

func byteWidth(t arrow.DataType) int { return t.(arrow.FixedWidthDataType).BitWidth() / 8 }
