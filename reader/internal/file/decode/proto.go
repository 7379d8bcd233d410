package decode

import (
	"errors"
	"iter"

	"google.golang.org/protobuf/encoding/protowire"
)

var errMessage = errors.New("malformed metadata")

// ProtoField is one field of a Protocol Buffers message: a number, or bytes.
type ProtoField struct {
	ID     protowire.Number
	Type   protowire.Type
	Number uint64
	Bytes  []byte
}

// Packed reports whether the field holds bytes, as a packed list of numbers does.
func (m ProtoField) Packed() bool { return m.Type == protowire.BytesType }

// Proto walks Protocol Buffers messages, and remembers whether any was malformed.
type Proto struct{ Err error }

// Members yields the fields of a message, in their stored order.
func (p *Proto) Members(data []byte) iter.Seq[ProtoField] {
	return func(yield func(ProtoField) bool) {
		for len(data) > 0 && p.Err == nil {
			id, kind, n := protowire.ConsumeTag(data)
			m := ProtoField{ID: id, Type: kind}
			if n > 0 {
				switch data = data[n:]; kind {
				case protowire.VarintType:
					m.Number, n = protowire.ConsumeVarint(data)
				case protowire.Fixed64Type:
					m.Number, n = protowire.ConsumeFixed64(data)
				case protowire.BytesType:
					m.Bytes, n = protowire.ConsumeBytes(data)
				default:
					n = protowire.ConsumeFieldValue(id, kind, data)
				}
			}
			if n < 0 {
				p.Err = errMessage
				return
			}
			if data = data[n:]; !yield(m) {
				return
			}
		}
	}
}

// Numbers appends the values of a repeated field, packed or not.
func (p *Proto) Numbers(dst []uint64, m ProtoField) []uint64 {
	if !m.Packed() {
		return append(dst, m.Number)
	}
	for data := m.Bytes; len(data) > 0; {
		value, n := protowire.ConsumeVarint(data)
		if n < 0 {
			p.Err = errMessage
			break
		}
		dst, data = append(dst, value), data[n:]
	}
	return dst
}

// Record returns the first few fields of a message by their ids. An absent one has id 0.
func (p *Proto) Record(data []byte) (fields [12]ProtoField) {
	for m := range p.Members(data) {
		if int(m.ID) < len(fields) {
			fields[m.ID] = m
		}
	}
	return fields
}

// Repeated returns the messages in field 1, which is all that several kinds of message have.
func (p *Proto) Repeated(data []byte) (messages [][]byte) {
	for m := range p.Members(data) {
		if m.ID == 1 {
			messages = append(messages, m.Bytes)
		}
	}
	return messages
}
