package avro

import (
	"errors"

	"github.com/lakeflight/lakeflight/internal/column"
)

// decoder decodes some fields of records, skips those between them and ignores those after.
// It is for one goroutine.
type decoder struct {
	steps []step
	slots []int // for each step, its place among the chosen fields, or -1
	whole bool
	in    Input
}

// decoder returns a decoder of the given fields, which must differ.
func (s *Schema) decoder(fields []int) *decoder {
	d := new(decoder)
	for slot, field := range fields {
		for len(d.slots) <= field {
			d.slots = append(d.slots, -1)
		}
		d.slots[field] = slot
	}
	d.steps = s.steps[:len(d.slots)]
	d.whole = len(d.steps) == len(s.steps)
	return d
}

// span is the part of a buffer that one record has left.
type span struct{ at, end int }

// decode appends records that lie in data to a vector for each field. It goes a field at a time through
// all of them, so that each loop is short and its branches are predictable. After an error it says
// which record is at fault, and the vectors are of no use.
func (d *decoder) decode(data []byte, records []span, dst []*column.Vector) (int, error) {
	for i, slot := range d.slots {
		var v *column.Vector
		if slot >= 0 {
			v = dst[slot]
		}
		step := &d.steps[i]
		for done := 0; ; done++ {
			if done += step.run(data, records[done:], v); done == len(records) {
				break
			}
			r := &records[done]
			d.in = Input{data: data[:r.end], at: r.at}
			if v == nil {
				step.skip(&d.in)
			} else {
				step.decode(&d.in, v)
			}
			if r.at = d.in.at; d.in.err != nil {
				return done, d.in.err
			}
		}
	}
	for i, r := range records {
		if d.whole && r.at < r.end {
			return i, errors.New("a record is longer than its schema says")
		}
	}
	return 0, nil
}

// isNull reads the branch of a union.
func (s *step) isNull(in *Input) bool {
	branch := in.Long()
	if uint64(branch) >= uint64(s.branches) {
		in.fail(errMalformed)
	}
	return branch != int64(s.valueBranch)
}

func (s *step) decode(in *Input, dst *column.Vector) {
	if s.branches > 0 && s.isNull(in) {
		dst.AppendNulls(1)
		return
	}
	switch s.kind {
	case kindBytes:
		dst.AppendBytes(in.Bytes())
	case kindInt, kindLong:
		dst.AppendInt(in.Long())
	case kindFloat, kindFixed:
		dst.AppendBytes(in.Fixed(int64(s.size)))
	case kindBoolean:
		if value := in.Fixed(1); value != nil {
			dst.AppendInt(int64(min(value[0], 1)))
		}
	case kindTimeMillis:
		dst.AppendInt(in.Long() * 1000)
	case kindDecimalBytes:
		appendDecimal(in, dst, in.Bytes())
	case kindDecimalFixed:
		appendDecimal(in, dst, in.Fixed(int64(s.size)))
	case kindEnum:
		if symbol := in.Long(); uint64(symbol) < uint64(len(s.symbols)) {
			dst.AppendBytes([]byte(s.symbols[symbol]))
		} else {
			in.fail(errMalformed)
		}
	case kindRecord:
		for i := range s.children {
			s.children[i].decode(in, dst.Children[i])
		}
		dst.Len++
	case kindArray, kindMap:
		for n := in.Items(); n > 0; n = in.Items() {
			dst.Spend(8 * n) // numbers and offsets are added without Grow
			for ; n > 0 && in.err == nil; n-- {
				s.children[0].decode(in, dst.Children[0])
			}
		}
		dst.EndValue(dst.Children[0].Len)
	}
}

func appendDecimal(in *Input, dst *column.Vector, stored []byte) {
	words, ok := column.DecimalFromBigEndian(stored)
	if !ok {
		in.fail(errMalformed)
	}
	column.Extend[[2]uint64](dst, 1)[0] = words
}

func (s *step) skip(in *Input) {
	if s.branches > 0 && s.isNull(in) {
		return
	}
	switch s.kind {
	case kindBytes, kindDecimalBytes:
		in.Bytes()
	case kindInt, kindLong, kindTimeMillis, kindEnum:
		in.Long()
	case kindFloat, kindFixed, kindDecimalFixed:
		in.Fixed(int64(s.size))
	case kindBoolean:
		in.Fixed(1)
	case kindRecord:
		for i := range s.children {
			s.children[i].skip(in)
		}
	case kindArray, kindMap:
		for n := in.Items(); n > 0; n = in.Items() {
			for ; n > 0 && in.err == nil; n-- {
				s.children[0].skip(in)
			}
		}
	}
}
