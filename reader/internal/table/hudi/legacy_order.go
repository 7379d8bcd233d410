package hudi

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/merge/changelog"
	"github.com/lakeflight/lakeflight/reader/internal/table"
)

// legacyOrder is the changelog.Judge of Hudi 0.x, which compares twice: log records with each other, and their winner
// with the base row. A row's order is its value for the first and then, if the payload does the second, its value for
// that and the length of the first. A null is empty. A deleted key has only the first value.
type legacyOrder struct {
	payload string
	// logs and base are nil where the later record wins.
	logs, base *fieldPath
	avroType
}

// avroType is what decides the Java class of a log's ordering values, beside the column's type.
type avroType struct {
	// javaString says that text is a String and not Avro's Utf8, and bytes that a decimal is not fixed.
	javaString, bytes bool
}

func avroTypeOf(schema, name string) (t avroType) {
	var record struct {
		Fields []struct {
			Name string          `json:"name"`
			Type json.RawMessage `json:"type"`
		} `json:"fields"`
	}
	if json.Unmarshal([]byte(schema), &record) != nil { // the schema came from a base file
		return t
	}
	for _, field := range record.Fields {
		if field.Name == name {
			t = avroType{bytes.Contains(field.Type, []byte(`"String"`)), bytes.Contains(field.Type, []byte(`"bytes"`))}
		}
	}
	return t
}

func newLegacyOrder(snapshot *plan.Snapshot, m legacyMode, schema string) (o *legacyOrder, err error) {
	find := func(name string) (*fieldPath, error) {
		top, _, _ := strings.Cut(name, ".")
		if _, ok := snapshot.Field(top); !ok { // as with the default, ts, in a table that has no such column
			return nil, nil
		}
		path, err := findField(snapshot, name, "the ordering field %q ("+precombineKey+")")
		return &path, err
	}
	o = &legacyOrder{payload: m.payload, avroType: avroTypeOf(schema, m.precombine)}
	if !strings.Contains(m.precombine, ".") { // the logs' reader does not reach into structs
		if o.logs, err = find(m.precombine); err != nil {
			return nil, err
		}
	}
	if o.base, err = find(m.againstBase); err != nil || o.base == nil {
		return o, err
	}
	switch id := o.base.leaf.Type.ID(); {
	case m.payload == mysqlPayload && id != arrow.STRING:
		return nil, fault.New(fault.Unsupported, "%s of type %s is not supported with the payload %s", m.againstBase, o.base.leaf.Type, m.payload)
	case m.payload == partialPayload && o.logs == nil && id == arrow.INT32:
		return nil, fault.New(fault.Unsupported, "the nested ordering field %q is not supported with the payload %s", m.againstBase, m.payload)
	case m.payload == partialPayload && (o.logs == nil || id == arrow.DECIMAL128 || id == arrow.DATE32):
		// The payload converts only the base row's value, and lets the log win as the classes then differ.
		o.base = nil
	}
	return o, nil
}

// columns is logmerge.Rules.Ordering.
func (o *legacyOrder) columns() (names []string) {
	for _, path := range []*fieldPath{o.logs, o.base} {
		if path != nil {
			names = append(names, path.names[0])
		}
	}
	return names
}

// appendRow is logmerge.Rules.AppendOrder.
func (o *legacyOrder) appendRow(dst []byte, columns []*column.Vector, row int, _ bool) (_ []byte, err error) {
	start := len(dst)
	if o.logs != nil {
		dst = o.appendStored(dst, columns[0], row)
	}
	if o.base == nil {
		return dst, nil
	}
	length := len(dst) - start
	switch v := o.base.in(columns[len(columns)-1]); {
	case o.payload == mysqlPayload:
		dst, err = appendBinlogPosition(dst, []*column.Vector{v}, row, false)
	case !v.IsNull(row):
		dst = v.AppendOrder(dst, row)
	}
	return binary.BigEndian.AppendUint32(dst, uint32(length)), err
}

// appendStored orders values as Avro's own objects do, which know nothing of decimals. A fixed compares
// as unsigned bytes, so a negative decimal is above all others. A buffer compares as signed bytes.
func (o *legacyOrder) appendStored(dst []byte, v *column.Vector, row int) []byte {
	const sign = 0x80
	start := len(dst)
	switch id := v.Type.ID(); {
	case v.IsNull(row):
		return dst
	case id == arrow.BINARY:
		dst = append(append(dst, 0), v.Bytes(row)...)
	case id == arrow.DECIMAL128:
		dst = v.AppendOrder(dst, row)
		if dst[start] ^= sign; !o.bytes {
			return dst
		}
		dst = append(dst[:start], table.MinimalBytes(dst[start:])...)
	default:
		return v.AppendOrder(dst, row)
	}
	for i := start; i < len(dst); i++ {
		dst[i] ^= sign
	}
	return dst
}

// deleteOrderer leaves a delete unordered unless its value has the Java class that a record's has. Text, dates
// and decimals mostly come out of a delete block in another.
func (o *legacyOrder) deleteOrderer() deleteOrderer {
	if o.logs == nil {
		return orderedBy(nil)
	}
	field := o.logs.leaf
	typed := column.New(field.Type)
	return func(dst []byte, values []wrapped) ([]byte, error) {
		typed.Reset()
		if len(values) != 1 {
			return dst, nil
		}
		switch w := values[0]; {
		case w.branch == wrapLong && column.Marked(field, column.MarkMillis):
			typed.AppendInt(w.number * 1000)
		case w.branch == wrapInt && w.number == 0, w.branch == wrapString && w.utf8 == o.javaString,
			w.branch == wrapDate, w.branch == wrapDecimal, w.branch == wrapTimestamp, !w.appendTo(typed, field):
			return dst, nil
		}
		return o.appendStored(dst, typed, 0), nil
	}
}

// split returns a row's value among the logs, and that against the base.
func (o *legacyOrder) split(order []byte) (logs, base []byte) {
	if o.base == nil {
		return order, nil
	}
	end := len(order) - 4
	length := binary.BigEndian.Uint32(order[end:])
	return order[:length], order[length:end]
}

var errNullPrecombine = fault.New(fault.Unsupported,
	"two versions of a row must be compared, and the ordering field of one is null; Hudi's own reader fails on this too")

// Replaces lets any record follow a deleted key, however late it is.
func (o *legacyOrder) Replaces(kind changelog.Kind, order []byte, oldKind changelog.Kind, oldOrder []byte) (bool, error) {
	if oldKind == changelog.DeleteKey || kind == changelog.DeleteKey && len(order) == 0 {
		return true, nil
	}
	if kind != changelog.DeleteKey {
		order, _ = o.split(order)
	}
	if oldOrder, _ = o.split(oldOrder); (len(order) == 0) != (len(oldOrder) == 0) {
		return false, errNullPrecombine
	}
	return bytes.Compare(order, oldOrder) >= 0, nil
}

// Beats lets a deleted key remove the base row, however late it is.
func (o *legacyOrder) Beats(kind changelog.Kind, order, baseOrder []byte) (bool, error) {
	if kind == changelog.DeleteKey || o.base == nil {
		return true, nil
	}
	_, order = o.split(order)
	switch _, baseOrder = o.split(baseOrder); {
	case len(baseOrder) == 0:
		return true, nil
	case len(order) == 0:
		return false, errNullPrecombine
	case o.payload == mysqlPayload: // it alone leaves a tie to the base row
		return bytes.Compare(order, baseOrder) > 0, nil
	}
	return bytes.Compare(order, baseOrder) >= 0, nil
}
