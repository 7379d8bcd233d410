package parquet

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/parquet-go/parquet-go/encoding/bytestreamsplit"
	"github.com/parquet-go/parquet-go/format"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/memory"
)

// decodePhysical appends n values in their physical layout to an empty vector.
func (l *leaf) decodePhysical(dst *column.Vector, encoding format.Encoding, data []byte, n int) error {
	isInt := l.physical == format.Int32 || l.physical == format.Int64
	isBytes := l.physical == format.ByteArray || l.physical == format.FixedLenByteArray
	switch {
	case n == 0:
		return nil
	case encoding == format.Plain && l.physical == format.Boolean:
		if len(data) < (n+7)/8 {
			return io.ErrUnexpectedEOF
		}
		unpackBits(column.Extend[byte](dst, n), data)
		return nil
	case encoding == format.RLE && l.physical == format.Boolean:
		runs, _, err := cutPrefixed(data)
		if err != nil {
			return err
		}
		return decodeLevels(column.Extend[byte](dst, n), runs, 1)
	case encoding == format.Plain && l.width == 0:
		return decodePlainBytes(dst, data, n)
	case encoding == format.Plain:
		if len(data)/l.width < n {
			return io.ErrUnexpectedEOF
		}
		copy(column.Extend[byte](dst, n), data)
		return nil
	case encoding == format.ByteStreamSplit && l.width > 0 && l.physical != format.Boolean:
		if len(data) != n*l.width {
			return errors.New("byte streams of the wrong length")
		}
		return joinByteStreams(column.Extend[byte](dst, n), data, l.width)
	case encoding == format.DeltaBinaryPacked && isInt && l.width == 4:
		_, err := decodeDeltas(column.Extend[int32](dst, n), data)
		return err
	case encoding == format.DeltaBinaryPacked && isInt:
		_, err := decodeDeltas(column.Extend[int64](dst, n), data)
		return err
	case (encoding == format.DeltaLengthByteArray || encoding == format.DeltaByteArray) && isBytes:
		return decodeDeltaBytes(dst, data, n, encoding == format.DeltaByteArray)
	}
	return fault.New(fault.Unsupported, "Parquet encoding %d (%s) of %s is not supported", encoding, encoding, l.physical)
}

// cutPrefixed splits off a section that starts with its length.
func cutPrefixed(data []byte) (section, rest []byte, err error) {
	if len(data) < 4 || int64(binary.LittleEndian.Uint32(data)) > int64(len(data)-4) {
		return nil, nil, io.ErrUnexpectedEOF
	}
	end := 4 + int(binary.LittleEndian.Uint32(data))
	return data[4:end], data[end:], nil
}

func decodePlainBytes(dst *column.Vector, data []byte, n int) error {
	if len(data)/4 < n {
		return io.ErrUnexpectedEOF
	}
	dst.Offsets = memory.Resize(dst.Offsets, n+1)
	ends, out := dst.Offsets[1:], dst.Grow(len(data))
	from, at := 0, 0
	for i := range ends {
		if from+4 > len(data) {
			return io.ErrUnexpectedEOF
		}
		length := int(binary.LittleEndian.Uint32(data[from : from+4]))
		from += 4
		if length > len(data)-from {
			return io.ErrUnexpectedEOF
		}
		if !column.CopyShort(out, at, data, from, length) {
			copy(out[at:], data[from:from+length])
		}
		from += length
		at += length
		ends[i] = int32(at)
	}
	dst.Data, dst.Len = out[:at], n
	return nil
}

func joinByteStreams(dst, data []byte, width int) (err error) {
	var streams bytestreamsplit.Encoding
	switch width {
	case 4:
		_, err = streams.DecodeInt32(memory.Cast[int32](dst), data)
	case 8:
		_, err = streams.DecodeInt64(memory.Cast[int64](dst), data)
	default:
		_, err = streams.DecodeFixedLenByteArray(dst, data, width)
	}
	return err
}
