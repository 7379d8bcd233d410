package hudi

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/plan"
)

// keyColumns are columns from whose values a row's record key follows: the record key itself, or its fields.
type keyColumns []string

var generatorProperties = []string{"hoodie.table.keygenerator.class", "hoodie.table.keygenerator.type"}

// knownGenerators are the key generators whose record key text we can reproduce, by the start of their class or type.
var knownGenerators = []string{"SIMPLE", "COMPLEX", "TIMESTAMP", "CUSTOM", "NON_PARTITION", "NONPARTITIONED", "GLOBAL_DELETE", "GLOBALDELETE"}

// keyFields returns the fields of the record key, or nil unless we can reproduce the writer's record key text.
func keyFields(c *config, snapshot *plan.Snapshot) keyColumns {
	for _, property := range generatorProperties {
		name := strings.ToUpper(strings.TrimPrefix(c.get(property, "SIMPLE"), "org.apache.hudi.keygen."))
		if !slices.ContainsFunc(knownGenerators, func(known string) bool { return strings.HasPrefix(name, known) }) || strings.Contains(name, ".") {
			return nil
		}
	}
	names := c.list("hoodie.table.recordkey.fields")
	for _, name := range names {
		field, ok := snapshot.Field(name)
		if !ok || name == recordKeyField || !hasJavaText(field.Type) {
			return nil
		}
	}
	return names
}

// hasJavaText reports whether all of Hudi's write paths give a type's values the same text. They differ over
// timestamps, decimals and bytes, and Java's releases over floats.
func hasJavaText(t arrow.DataType) bool {
	return arrow.IsSignedInteger(t.ID()) || slices.Contains([]arrow.Type{arrow.STRING, arrow.BOOL, arrow.DATE32}, t.ID())
}

// appendJavaText appends a value that is not null as a key has it. It fails for the dates over which calendars differ.
func appendJavaText(dst []byte, v *column.Vector, row int) ([]byte, bool) {
	switch v.Type.ID() {
	case arrow.STRING:
		return append(dst, v.Bytes(row)...), true
	case arrow.BOOL:
		return strconv.AppendBool(dst, v.Data[row] != 0), true
	case arrow.DATE32:
		day := arrow.Date32(v.Int(row)).ToTime()
		return day.AppendFormat(dst, time.DateOnly), day.Year() > 1582 && day.Year() <= 9999
	}
	return strconv.AppendInt(dst, v.Int(row), 10), true
}

func hasNull(values []*column.Vector, row int) bool {
	return slices.ContainsFunc(values, func(v *column.Vector) bool { return v.IsNull(row) })
}

// appendNamed appends a row's key in the form name:value,name:value.
func (k keyColumns) appendNamed(dst []byte, values []*column.Vector, row int) (_ []byte, ok bool) {
	for i, v := range values {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(append(dst, k[i]...), ':')
		switch {
		case v.IsNull(row):
			dst = append(dst, "__null__"...)
		case v.Width == 0 && len(v.Bytes(row)) == 0:
			dst = append(dst, "__empty__"...)
		default:
			if dst, ok = appendJavaText(dst, v, row); !ok {
				return dst, false
			}
		}
	}
	return dst, true
}

// eachKeyText calls use with each record key text that a row without nulls may be stored under. A key of one field is
// value or name:value, by the generator and release that wrote it, and a table can hold both. The text is in scratch,
// which is returned for the next call.
func (k keyColumns) eachKeyText(scratch []byte, values []*column.Vector, row int, use func(key []byte)) (_ []byte, ok bool) {
	if len(k) == 1 {
		if scratch, ok = appendJavaText(scratch[:0], values[0], row); !ok {
			return scratch, false
		}
		use(scratch)
	}
	if k[0] == recordKeyField {
		return scratch, true
	}
	if scratch, ok = k.appendNamed(scratch[:0], values, row); ok {
		use(scratch)
	}
	return scratch, ok
}

// recordKeys returns the distinct record keys of the rows that have these values, or false if it cannot tell them all.
func (k keyColumns) recordKeys(values []*column.Vector) (keys []string, ok bool) {
	var scratch []byte
	for row := range values[0].Len {
		if hasNull(values, row) {
			continue
		}
		if scratch, ok = k.eachKeyText(scratch, values, row, func(key []byte) { keys = append(keys, string(key)) }); !ok {
			return nil, false
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys), true
}
