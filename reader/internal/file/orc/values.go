package orc

import (
	"bytes"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/memory"
)

type booleanDecoder struct{ *flags }

func (d booleanDecoder) read(dst *column.Vector, n int) { d.flags.read(column.Extend[byte](dst, n)) }

type byteDecoder struct{ *runs[byte] }

func (d byteDecoder) read(dst *column.Vector, n int) { d.runs.read(column.Extend[byte](dst, n)) }

// integerDecoder takes integers for milliseconds if it is handed a vector of times, which ORC has no type for.
type integerDecoder struct {
	*runs[int64]
	numbers *scratch
}

func (d integerDecoder) read(dst *column.Vector, n int) {
	if dst.Width == 8 {
		values := column.Extend[int64](dst, n)
		if d.runs.read(values); dst.Type.ID() == arrow.TIME64 {
			for i := range values {
				values[i] *= 1000
			}
		}
		return
	}
	if d.runs.read(d.numbers[:n]); dst.Width == 4 {
		column.Cast(column.Extend[int32](dst, n), d.numbers[:n])
	} else {
		column.Cast(column.Extend[int16](dst, n), d.numbers[:n])
	}
}

type floatDecoder struct {
	data  *stream
	width int
}

func (d floatDecoder) read(dst *column.Vector, n int) { d.data.read(column.Extend[byte](dst, n)) }
func (d floatDecoder) skip(n int)                     { d.data.skip(n * d.width) }

type stringDecoder struct {
	data    *stream
	lengths *runs[int64]
	numbers *scratch
	// padded says that the writer filled each value up with spaces, which are not part of it.
	padded bool
}

func (d stringDecoder) read(dst *column.Vector, n int) {
	// The vector grows only as the bytes turn out to be there.
	for left := appendLengths(dst, d.lengths, d.numbers[:n]); left > 0 && d.data.err == nil; {
		data := d.data.some(left)
		left -= copy(dst.Grow(len(data)), data)
	}
	if d.padded && d.data.err == nil {
		trimLast(dst, n)
	}
}

func (d stringDecoder) skip(n int) { d.data.skip(readLengths(d.lengths, d.numbers[:n])) }

// trimLast removes the spaces from the ends of a vector's last n strings.
func trimLast(v *column.Vector, n int) {
	from := v.Offsets[v.Len-n]
	to := from
	for i := v.Len - n + 1; i <= v.Len; i++ {
		to += int32(copy(v.Data[to:], bytes.TrimRight(v.Data[from:v.Offsets[i]], " ")))
		from, v.Offsets[i] = v.Offsets[i], to
	}
	v.Data = v.Data[:to]
}

type dictionaryDecoder struct {
	*runs[int64]
	values  *column.Vector
	numbers *scratch
}

func (d dictionaryDecoder) read(dst *column.Vector, n int) {
	codes, rows := d.numbers[:n], memory.Cast[uint32](d.numbers[blockValues:])[:n]
	d.runs.read(codes)
	size := uint64(d.values.Len)
	for i, code := range codes {
		if uint64(code) >= size {
			d.damaged(errors.New("a code is past the end of its dictionary"))
			return
		}
		rows[i] = uint32(code)
	}
	dst.Take(d.values, rows)
}
