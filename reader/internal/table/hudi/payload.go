package hudi

import (
	"bytes"
	"encoding/binary"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/reader/internal/resolve/logmerge"
)

// followPayload adjusts rules to what a payload's own code does. That runs before version 9, which
// has merge modes of nearly the same meaning instead.
func (s *state) followPayload(rules *logmerge.Rules, m mode, by ordering) error {
	rules.Policy.NullLoses = true
	if m.payload == partialPayload {
		rules.LastWritten = metaFields
		for _, leaf := range by.leaves {
			if column.Marked(leaf, column.MarkMillis) {
				return fault.New(fault.Unsupported, "an ordering field in milliseconds (%s) is not supported with the payload %s", leaf.Name, m.payload)
			}
			// The payload compares Spark's object for one value with Avro's for the other, and lets the
			// later write win if their classes differ.
			if id := leaf.Type.ID(); id == arrow.STRING || id == arrow.DECIMAL128 || id == arrow.DATE32 {
				rules.Ordering = nil
			}
		}
	}
	if m.payload == mysqlPayload {
		if t := by.leaves[0].Type; t.ID() != arrow.STRING {
			return fault.New(fault.Unsupported, "%s of type %s is not supported with the payload %s", m.ordering[0], t, m.payload)
		}
		rules.AppendOrder = appendBinlogPosition
	}
	if m.payload == partialPayload || m.payload == nonDefaultsPayload {
		refuseMarkedRows(rules, m.payload)
	}
	// Whether a delete is ordered goes by the table's own ordering fields, even if the payload has others.
	if len(s.config.orderingFields()) == 0 {
		appendOrder := rules.AppendOrder
		rules.Name += " unordered deletes"
		rules.AppendOrder = func(dst []byte, columns []*column.Vector, row int, deleted bool) ([]byte, error) {
			if deleted {
				return dst, nil
			}
			return appendOrder(dst, columns, row, false)
		}
	}
	return nil
}

// refuseMarkedRows is for a payload under which Java would fill a later row from the deleted one, its mark
// included. Writers make delete blocks instead.
func refuseMarkedRows(rules *logmerge.Rules, payload string) {
	isDelete := rules.IsDelete
	rules.IsDelete = func(columns []*column.Vector, row int) (bool, error) {
		if deleted, err := isDelete(columns, row); !deleted {
			return false, err
		}
		return true, fault.New(fault.Unsupported, "a log row that is marked as deleted is not supported with the payload %s", payload)
	}
}

// appendBinlogPosition orders by a text such as 000002.154: the number of a file, then an offset in it.
func appendBinlogPosition(dst []byte, columns []*column.Vector, row int, _ bool) ([]byte, error) {
	if columns[0].IsNull(row) {
		return dst, nil
	}
	file, offset, _ := bytes.Cut(columns[0].Bytes(row), []byte("."))
	offset, _, _ = bytes.Cut(offset, []byte("."))
	for _, digits := range [][]byte{file, offset} {
		n, err := strconv.ParseUint(string(digits), 10, 63)
		if err != nil {
			return nil, fault.New(fault.Unsupported, "an _event_seq that is not two numbers with a dot between them is not supported")
		}
		dst = binary.BigEndian.AppendUint64(dst, n)
	}
	return dst, nil
}
