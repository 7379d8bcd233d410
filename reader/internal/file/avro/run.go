package avro

import (
	"encoding/binary"
	"math/bits"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/memory"
)

// run is the fast path. It decodes the field into dst, or skips it if dst is nil, while records hold the usual form of
// a common type, and returns how many did. The general decoder takes the next one, be it null, long, nested or
// malformed.
func (s *step) run(data []byte, records []span, dst *column.Vector) int {
	switch s.kind {
	case kindBytes:
		return s.runBytes(data, records, dst)
	case kindInt, kindLong:
		if dst == nil {
			return s.skipVarints(data, records)
		}
		return s.runNumbers(data, records, dst)
	case kindFloat:
		return s.runNumbers(data, records, dst)
	}
	return 0
}

// valueAt returns where a record's value starts, if it is not null and eight bytes can be loaded there.
func (s *step) valueAt(data []byte, r span) (int, bool) {
	if r.at+9 > len(data) {
		return 0, false
	}
	if s.branches == 0 {
		return r.at, true
	}
	return r.at + 1, data[r.at] == byte(2*s.valueBranch)
}

func (s *step) runBytes(data []byte, records []span, dst *column.Vector) int {
	for i := range records {
		r := &records[i]
		at, ok := s.valueAt(data, *r)
		if !ok {
			return i
		}
		length, start := uint(data[at]), at+1
		if length >= 0x80 {
			length, start = length&0x7f|uint(data[at+1])<<7, at+2
		}
		n := int(length >> 1)
		if length&1 != 0 || length >= 1<<14 || start+n > r.end {
			return i
		}
		if r.at = start + n; dst == nil {
			continue
		}
		size := len(dst.Data)
		if column.CopyShort(dst.Data, size, data, start, n) && dst.Len+2+memory.Slack <= cap(dst.Offsets) {
			dst.Len++
			dst.Data, dst.Offsets = dst.Data[:size+n], append(dst.Offsets, int32(size+n))
		} else {
			dst.AppendBytes(data[start : start+n])
		}
	}
	return len(records)
}

// continued has the bit of each byte that says that a varint goes on.
const continued = 0x8080808080808080

// skipVarints takes nulls too, since a read of a few columns of a wide table does little else than skip.
func (s *step) skipVarints(data []byte, records []span) int {
	var branchMask, value, null uint64
	if s.branches > 0 {
		branchMask, value = 0xff, uint64(2*s.valueBranch)
	}
	if null = value; s.branches == 2 {
		null = 2 - value
	}
	lastBytes := continued &^ branchMask
	for i := range records {
		r := &records[i]
		at := r.at
		if at+8 > len(data) {
			return i
		}
		word := binary.LittleEndian.Uint64(data[at : at+8])
		ends := ^word & lastBytes
		if branch := word & branchMask; branch != value {
			if branch != null {
				return i
			}
			ends = 0x80
		}
		if at += bits.TrailingZeros64(ends)>>3 + 1; ends == 0 || at > r.end {
			return i
		}
		r.at = at
	}
	return len(records)
}

func (s *step) runNumbers(data []byte, records []span, dst *column.Vector) int {
	for i := range records {
		r := &records[i]
		at, ok := s.valueAt(data, *r)
		if !ok {
			return i
		}
		word, size := binary.LittleEndian.Uint64(data[at:]), s.size
		if s.kind != kindFloat {
			// Cut the word after the varint's last byte, and close the gaps between its groups of seven bits.
			size = bits.TrailingZeros64(^word&continued)/8 + 1
			word &= ^uint64(continued) & (1<<(8*size) - 1)
			word = word&0x007f007f007f007f | word&0x7f007f007f007f00>>1
			word = word&0x00003fff00003fff | word&0x3fff00003fff0000>>2
			word = word&0x000000000fffffff | word&0x0fffffff00000000>>4
			word = word>>1 ^ -(word & 1)
		}
		if size > 8 || at+size > r.end {
			return i
		}
		if r.at = at + size; dst != nil {
			dst.AppendInt(int64(word))
		}
	}
	return len(records)
}
