package hudi

import (
	"encoding/hex"
	"fmt"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/reader/internal/resolve/logmerge"
)

// setKey says how a snapshot's records are matched.
func (s *state) setKey(rules *logmerge.Rules, snapshot *plan.Snapshot, hasDeletes bool) error {
	if s.config.hasMetaFields() {
		rules.Key, rules.JoinKey = []string{recordKeyField}, storedKey
		return nil
	}
	names := snapshot.Key
	if len(names) == 0 {
		return fault.New(fault.Unsupported, "hoodie.populate.meta.fields=false without hoodie.table.recordkey.fields is not supported")
	}
	paths := make([]fieldPath, len(names))
	for i, name := range names {
		var err error
		if paths[i], err = findField(snapshot, name, "the key field %q (hoodie.populate.meta.fields=false)"); err != nil {
			return err
		}
		// For other types Java's writer and reader make different record key text, so a deleted key may or may not
		// match.
		t := paths[i].leaf.Type
		if t.ID() == arrow.BINARY || hasDeletes && t.ID() != arrow.STRING && !arrow.IsSignedInteger(t.ID()) {
			return fault.New(fault.Unsupported, "hoodie.populate.meta.fields=false is not supported with the key field %q of type %s", name, t)
		}
		rules.Key = append(rules.Key, paths[i].names[0])
	}
	rules.Name += fmt.Sprint(names)
	rules.JoinKey = func(columns []*column.Vector) (*column.Vector, error) {
		leaves := make([]*column.Vector, len(columns))
		for i, v := range columns {
			leaves[i] = paths[i].in(v)
		}
		return rebuildKey(names, leaves)
	}
	return nil
}

var errNullKey = fault.New(fault.Corrupt, "a row has no record key")

func storedKey(columns []*column.Vector) (*column.Vector, error) {
	if columns[0].HasNulls() {
		return nil, errNullKey
	}
	return columns[0], nil
}

// rebuildKey makes the record key text of rows that do not store it, as Java does: a lone value as it is, and several
// as name:value, joined by commas.
func rebuildKey(names []string, columns []*column.Vector) (*column.Vector, error) {
	keys := column.New(arrow.BinaryTypes.Binary)
	several := len(names) > 1
	var key []byte
	for row := range columns[0].Len {
		key = key[:0]
		for i, v := range columns {
			if i > 0 {
				key = append(key, ',')
			}
			if several {
				key = append(append(key, names[i]...), ':')
			}
			switch {
			case v.IsNull(row) && !several:
				return nil, errNullKey
			case v.IsNull(row):
				key = append(key, "__null__"...)
			case arrow.IsSignedInteger(v.Type.ID()):
				key = strconv.AppendInt(key, v.Int(row), 10)
			case v.Width > 0: // it meets only keys that were rebuilt too
				key = hex.AppendEncode(key, v.Bytes(row))
			case several && len(v.Bytes(row)) == 0:
				key = append(key, "__empty__"...)
			default:
				key = append(key, v.Bytes(row)...)
			}
		}
		keys.AppendBytes(key)
	}
	return keys, nil
}
