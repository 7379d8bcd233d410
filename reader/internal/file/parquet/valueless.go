package parquet

import (
	"errors"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// unmarshalFooter decodes a file's metadata. The format lets a key have no value and the library does
// not, so such keys are given an empty one. So are those for which fastparquet wrote a number or a boolean.
func unmarshalFooter(data []byte) (*format.FileMetaData, error) {
	meta := new(format.FileMetaData)
	_, err := unmarshal(data, meta)
	if _, missing := errors.AsType[*thrift.MissingField](err); missing {
		meta = new(format.FileMetaData)
		_, err = unmarshal(withEmptyValues(data), meta)
	}
	return meta, err
}

// keyValuePaths holds the ids of the fields that lead to the keys and values of a file, and of a column chunk.
var keyValuePaths = [][]int{{5}, {4, 1, 3, 8}}

// withEmptyValues takes a footer that is well-formed Thrift.
func withEmptyValues(footer []byte) []byte {
	f := valueFiller{thriftWalk: thriftWalk{rest: footer}, uncopied: footer}
	f.value(thrift.STRUCT, nil)
	return append(f.out, f.uncopied...)
}

type valueFiller struct {
	thriftWalk
	out, uncopied []byte
}

// value steps over a value at the end of a path of field ids.
func (f *valueFiller) value(t thrift.Type, path []int) {
	leadsOn := slices.ContainsFunc(keyValuePaths, func(whole []int) bool { return len(path) <= len(whole) && slices.Equal(whole[:len(path)], path) })
	switch {
	case leadsOn && t == thrift.STRUCT:
		f.fields(path)
	case leadsOn && t == thrift.LIST:
		for element, size := f.listHeader(); size > 0 && f.err == nil; size-- {
			f.value(element, path)
		}
	default:
		f.skip(t, 0)
	}
}

func (f *valueFiller) fields(path []int) {
	id, afterKey, hasValue := 0, 0, false
	for header := f.take(1)[0]; header != 0; header = f.take(1)[0] {
		if id += int(header >> 4); header>>4 == 0 {
			id = int(f.varint() >> 1)
		}
		t := thrift.Type(header & 15)
		if t != thrift.TRUE && t != thrift.FALSE {
			f.value(t, append(path, id))
		}
		if hasValue = hasValue || id == 2 && t == thrift.BINARY; id == 1 {
			afterKey = len(f.rest)
		}
	}
	if f.err == nil && afterKey > 0 && !hasValue && slices.ContainsFunc(keyValuePaths, func(whole []int) bool { return slices.Equal(whole, path) }) {
		f.out = append(append(f.out, f.uncopied[:len(f.uncopied)-afterKey]...), 1<<4|byte(thrift.BINARY), 0, byte(thrift.STOP))
		f.uncopied = f.rest
	}
}
