package iceberg

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
)

// spec is a partition spec.
type spec []partitionField

type partitionField struct {
	ID        int    `json:"field-id"`
	SourceID  int    `json:"source-id"`
	Transform string `json:"transform"`

	// kind is the transform less its parameter, which is a count of buckets or a width.
	kind      string
	parameter int64
}

// numbered fills in what the JSON leaves implied.
func (s spec) numbered() spec {
	const firstID = 1000
	for i := range s {
		f := &s[i]
		if f.ID == 0 { // version 1 need not record it
			f.ID = firstID + i
		}
		var parameter string
		f.kind, parameter, _ = strings.Cut(strings.ToLower(f.Transform), "[")
		if n, err := strconv.ParseInt(strings.TrimSuffix(parameter, "]"), 10, 32); err == nil {
			f.parameter = n
		}
	}
	return s
}

// unpartitioned is also true of a spec whose fields have all been dropped, as version 1 does it.
func (s spec) unpartitioned() bool {
	return !slices.ContainsFunc(s, func(f partitionField) bool { return f.kind != "void" })
}

// partitionValues returns the vector in whose f.row the value of one field of f's spec lies, or nil.
func (f *liveFile) partitionValues(at int) *column.Vector {
	stored := f.from.partitions
	t := stored.Type.(*arrow.StructType)
	for i := range t.NumFields() {
		if id, ok := column.ID(t.Field(i)); ok && id == f.spec[at].ID {
			return stored.Children[i]
		}
	}
	if len(stored.Children) == len(f.spec) {
		return stored.Children[at]
	}
	return nil
}

// constants returns the values of those columns by which the file's partition is named.
func (f *liveFile) constants(columns []*field) (map[string]*column.Vector, error) {
	var constants map[string]*column.Vector
	for i, by := range f.spec {
		at := indexByID(columns, by.SourceID)
		if by.kind != "identity" || at < 0 || columns[at].scalar == nil {
			continue
		}
		source, values := columns[at], f.partitionValues(i)
		if values == nil {
			return nil, f.damaged(fmt.Errorf("it has no partition value for %q", source.name))
		}
		value := values.Repeated(f.row, 1)
		if source.kind == "uuid" && value.Type.ID() == arrow.STRING && !value.IsNull(0) { // as older releases of PyIceberg wrote it
			if packed, err := hex.DecodeString(strings.ReplaceAll(string(value.Bytes(0)), "-", "")); err == nil {
				value.Reset()
				value.AppendBytes(packed)
			}
		}
		value, err := column.Convert(value, column.Field(source.name, source.scalar, column.MarkPromoted))
		if err != nil {
			return nil, f.damaged(err)
		}
		if constants == nil {
			constants = map[string]*column.Vector{}
		}
		constants[source.name] = value.Exact()
		column.Free(value)
	}
	return constants, nil
}
