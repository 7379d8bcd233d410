package parquet

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
)

const maxThriftDepth = 32

var errThrift = errors.New("malformed metadata")

// unmarshal decodes the Thrift struct that data starts with, and returns its length. The library
// trusts list sizes and depth, so the struct is walked first. The result refers to data.
func unmarshal(data []byte, into any) (int, error) {
	walk := thriftWalk{rest: data}
	walk.skip(thrift.STRUCT, 0)
	if walk.err != nil {
		return 0, walk.err
	}
	length := len(data) - len(walk.rest)
	return length, thrift.NewDecoder(new(thrift.CompactProtocol).NewReaderFromBytes(data[:length])).Decode(into)
}

// decodedSize estimates the memory that unmarshalling a footer takes. Most goes to its schema elements
// and column chunks, which can be hundreds of times their stored size.
func decodedSize(footer []byte) int64 {
	const bytesPerStruct = 600
	walk := thriftWalk{rest: footer}
	walk.skip(thrift.STRUCT, 0)
	return walk.listed * bytesPerStruct
}

// thriftWalk steps over values in the compact protocol, and remembers its first error.
type thriftWalk struct {
	rest []byte
	err  error
	// listed counts the items of the outer two levels of lists.
	listed int64
}

func (w *thriftWalk) fail(err error) {
	w.err, w.rest = cmp.Or(w.err, err), nil
}

func (w *thriftWalk) take(n uint64) []byte {
	if n > uint64(len(w.rest)) {
		w.fail(io.ErrUnexpectedEOF)
		return []byte{0}
	}
	taken := w.rest[:n]
	w.rest = w.rest[n:]
	return taken
}

func (w *thriftWalk) varint() uint64 {
	value, n := binary.Uvarint(w.rest)
	switch {
	case n == 0:
		w.fail(io.ErrUnexpectedEOF)
	case n < 0:
		w.fail(errThrift)
	default:
		w.rest = w.rest[n:]
	}
	return value
}

func (w *thriftWalk) listHeader() (element thrift.Type, size uint64) {
	header := w.take(1)[0]
	if size = uint64(header >> 4); size == 15 {
		size = w.varint()
	}
	return thrift.Type(header & 15), size
}

func (w *thriftWalk) skip(t thrift.Type, depth int) {
	if depth > maxThriftDepth {
		w.fail(errThrift)
		return
	}
	switch t {
	case thrift.TRUE, thrift.FALSE, thrift.I8:
		w.take(1)
	case thrift.I16, thrift.I32, thrift.I64:
		w.varint()
	case thrift.DOUBLE:
		w.take(8)
	case thrift.BINARY:
		w.take(w.varint())
	case thrift.LIST:
		for element, size := w.listHeader(); size > 0 && w.err == nil; size-- {
			if w.skip(element, depth+1); depth <= 3 {
				w.listed++
			}
		}
	case thrift.STRUCT:
		for header := w.take(1)[0]; header != 0; header = w.take(1)[0] {
			if header>>4 == 0 {
				w.varint()
			}
			// A boolean field is all in its header.
			if field := thrift.Type(header & 15); field != thrift.TRUE && field != thrift.FALSE {
				w.skip(field, depth+1)
			}
		}
	default:
		w.fail(errThrift)
	}
}
