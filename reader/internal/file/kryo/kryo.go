// Package kryo reads the primitives of Kryo 4, the Java serializer, as it writes them with references on.
package kryo

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"unicode/utf16"
	"unicode/utf8"
)

var errMalformed = errors.New("malformed Kryo value")

// Input reads values from a buffer. After an error it gives zeros, so a caller may read straight on and
// check Err once.
type Input struct {
	data []byte
	err  error
	// names holds the unregistered classes so far. Kryo writes each name once, and then refers to it by number.
	names []string
}

// NewInput returns an Input at the start of data.
func NewInput(data []byte) *Input { return &Input{data: data} }

// Err returns the first error.
func (in *Input) Err() error { return in.err }

// Left returns how many bytes are unread.
func (in *Input) Left() int { return len(in.data) }

// Fail sets the error, unless there is one.
func (in *Input) Fail(err error) {
	in.err, in.data = cmp.Or(in.err, err), nil
}

// Fixed reads n bytes, or none after an error.
func (in *Input) Fixed(n int64) []byte {
	if uint64(n) > uint64(len(in.data)) {
		in.Fail(io.ErrUnexpectedEOF)
		return nil
	}
	value := in.data[:n:n]
	in.data = in.data[n:]
	return value
}

// Byte reads one byte.
func (in *Input) Byte() byte {
	if value := in.Fixed(1); value != nil {
		return value[0]
	}
	return 0
}

// Int32 reads four big-endian bytes.
func (in *Input) Int32() int32 {
	if value := in.Fixed(4); value != nil {
		return int32(binary.BigEndian.Uint32(value))
	}
	return 0
}

// Unsigned reads a variable-length number that is stored as it is. Its ninth byte has eight bits.
func (in *Input) Unsigned() int64 {
	var value uint64
	for shift := 0; shift < 56; shift += 7 {
		b := in.Byte()
		if value |= uint64(b&0x7f) << shift; b < 0x80 {
			return int64(value)
		}
	}
	return int64(value | uint64(in.Byte())<<56)
}

// Signed reads a variable-length number in zigzag form.
func (in *Input) Signed() int64 {
	value := uint64(in.Unsigned())
	return int64(value>>1) ^ -int64(value&1)
}

// Length reads the length of an array that is not null.
func (in *Input) Length() int64 {
	n := in.Unsigned() - 1
	if n < 0 {
		in.Fail(errMalformed)
		return 0
	}
	return n
}

// Text reads a string that is not null, and returns it in UTF-8.
func (in *Input) Text() (text []byte) {
	first := in.Byte()
	if first < 0x80 { // ASCII, in which the high bit marks the last character
		n := 0
		for n < len(in.data) && in.data[n] < 0x80 {
			n++
		}
		text = append(append(make([]byte, 0, n+2), first), in.Fixed(int64(n+1))...)
		text[len(text)-1] &= 0x7f
		return text
	}
	units := int64(first&0x3f) - 1
	if first&0x40 != 0 {
		units += in.Unsigned() << 6
	}
	if units < 0 || units > int64(len(in.data)) {
		in.Fail(errMalformed)
		return nil
	}
	text = make([]byte, 0, units)
	for ; units > 0; units-- {
		r := in.unit()
		if utf16.IsSurrogate(r) {
			rest := *in
			if r = utf16.DecodeRune(r, rest.unit()); units > 1 && r != utf8.RuneError {
				in.data, units = rest.data, units-1
			} else {
				r = '?' // what Java stores for half a pair
			}
		}
		text = utf8.AppendRune(text, r)
	}
	return text
}

// unit reads one UTF-16 unit, which takes one to three bytes.
func (in *Input) unit() rune {
	switch first := rune(in.Byte()); {
	case first < 0x80:
		return first
	case first>>5 == 0b110:
		return first&0x1f<<6 | rune(in.Byte()&0x3f)
	case first>>4 == 0b1110:
		return first&0x0f<<12 | rune(in.Byte()&0x3f)<<6 | rune(in.Byte()&0x3f)
	}
	in.Fail(errMalformed)
	return 0
}

// Class is the class of the next object.
type Class struct {
	// ID is that of a registered class, or Null, or Named.
	ID   int64
	Name string
}

// The ids that need no registration.
const (
	Null    = -2
	Named   = -1
	Int     = 0
	String  = 1
	Float   = 2
	Boolean = 3
	Long    = 7
	Double  = 8
	// FirstID is the id of the first class that a program registers.
	FirstID = 10
)

// Class reads what precedes an object whose class the reader cannot know.
func (in *Input) Class() Class {
	c := Class{ID: in.Unsigned() + Null}
	if c.ID != Named {
		return c
	}
	switch at := uint64(in.Unsigned()); {
	case at < uint64(len(in.names)):
		c.Name = in.names[at]
	case at == uint64(len(in.names)):
		c.Name = string(in.Text())
		in.names = append(in.names, c.Name)
	default:
		in.Fail(errMalformed)
	}
	return c
}

// Objects holds what has been read so far, which later objects may refer to.
type Objects[T any] struct{ all []T }

// Read returns an object other than a boxed primitive: an earlier one, the zero T for null, or else
// the one that read decodes.
func (o *Objects[T]) Read(in *Input, read func() T) (object T) {
	const null, first, earlier = 0, 1, 2
	switch marker := uint64(in.Unsigned()); {
	case marker == null:
	case marker == first:
		at := len(o.all)
		o.all = append(o.all, object) // it is numbered before its members
		object = read()
		o.all[at] = object
	case marker-earlier < uint64(len(o.all)):
		object = o.all[marker-earlier]
	default:
		in.Fail(errMalformed)
	}
	return object
}
