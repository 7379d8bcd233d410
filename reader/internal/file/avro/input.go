package avro

import (
	"encoding/binary"
	"errors"
	"io"
)

var errMalformed = errors.New("malformed Avro value")

// Input reads Avro's primitive values from a buffer. After an error it gives zeros, so a caller may
// read straight on and check Err once.
type Input struct {
	data []byte
	at   int
	err  error
}

// NewInput returns an Input at the start of data.
func NewInput(data []byte) *Input { return &Input{data: data} }

// Err returns the first error.
func (in *Input) Err() error { return in.err }

// Left returns how many bytes are unread.
func (in *Input) Left() int { return len(in.data) - in.at }

func (in *Input) fail(err error) {
	if in.err == nil {
		in.err = err
	}
	in.at = len(in.data)
}

// Long reads an int or a long.
func (in *Input) Long() int64 {
	if at := in.at; at < len(in.data) && in.data[at] < 0x80 {
		in.at++
		return int64(in.data[at]>>1) ^ -int64(in.data[at]&1)
	}
	return in.wideLong()
}

func (in *Input) wideLong() int64 {
	value, n := binary.Varint(in.data[in.at:])
	if n <= 0 {
		in.fail(errMalformed)
		return 0
	}
	in.at += n
	return value
}

// Fixed reads n bytes, or none after an error.
func (in *Input) Fixed(n int64) []byte {
	if uint64(n) > uint64(len(in.data)-in.at) {
		in.fail(io.ErrUnexpectedEOF)
		return nil
	}
	in.at += int(n)
	return in.data[in.at-int(n) : in.at]
}

// Bytes reads a string or bytes.
func (in *Input) Bytes() []byte { return in.Fixed(in.Long()) }

// Items reads how many items the next block of an array or a map has. 0 ends the value.
func (in *Input) Items() int {
	n := in.Long()
	if n < 0 {
		n = -n
		in.Long() // the block's size in bytes
	}
	if uint64(n) > uint64(in.Left()) {
		in.fail(io.ErrUnexpectedEOF)
		return 0
	}
	return int(n)
}
