package orc

import (
	"errors"
	"iter"

	"google.golang.org/protobuf/encoding/protowire"
)

var errMessage = errors.New("malformed metadata")

// member is one field of a Protocol Buffers message: a number, or bytes.
type member struct {
	id     protowire.Number
	number uint64
	bytes  []byte
	packed bool
}

// parser walks messages, and remembers whether any was malformed.
type parser struct{ err error }

func (p *parser) members(data []byte) iter.Seq[member] {
	return func(yield func(member) bool) {
		for len(data) > 0 && p.err == nil {
			id, kind, n := protowire.ConsumeTag(data)
			m := member{id: id}
			if n > 0 {
				switch data = data[n:]; kind {
				case protowire.VarintType:
					m.number, n = protowire.ConsumeVarint(data)
				case protowire.Fixed64Type:
					m.number, n = protowire.ConsumeFixed64(data)
				case protowire.BytesType:
					m.bytes, n = protowire.ConsumeBytes(data)
					m.packed = true
				default:
					n = protowire.ConsumeFieldValue(id, kind, data)
				}
			}
			if n < 0 {
				p.err = errMessage
				return
			}
			if data = data[n:]; !yield(m) {
				return
			}
		}
	}
}

// numbers appends the values of a repeated field, packed or not.
func (p *parser) numbers(dst []uint64, m member) []uint64 {
	if !m.packed {
		return append(dst, m.number)
	}
	for data := m.bytes; len(data) > 0; {
		value, n := protowire.ConsumeVarint(data)
		if n < 0 {
			p.err = errMessage
			break
		}
		dst, data = append(dst, value), data[n:]
	}
	return dst
}

// record returns the first few fields of a message by their ids. An absent one has id 0.
func (p *parser) record(data []byte) (fields [12]member) {
	for m := range p.members(data) {
		if int(m.id) < len(fields) {
			fields[m.id] = m
		}
	}
	return fields
}

// repeated returns the messages in field 1, which is all that several kinds of message have.
func (p *parser) repeated(data []byte) (messages [][]byte) {
	for m := range p.members(data) {
		if m.id == 1 {
			messages = append(messages, m.bytes)
		}
	}
	return messages
}
