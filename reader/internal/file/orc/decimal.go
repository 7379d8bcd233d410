package orc

import (
	"encoding/binary"
	"errors"
	"math/big"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/lakeflight/lakeflight/internal/column"
)

const (
	maxDigits = 38
	// maxDecimalBytes is the size of the longest varint of 128 bits.
	maxDecimalBytes = 19
)

var errDecimal = errors.New("a decimal does not fit its type")

var powersOfTen = func() (powers [19]int64) {
	powers[0] = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = 10 * powers[i-1]
	}
	return powers
}()

// decimalDecoder reads zigzag varints of any length. Each has its own scale, as Java drops final zeros.
type decimalDecoder struct {
	digits  *stream
	scales  *runs[int64]
	numbers *scratch
}

func (d decimalDecoder) read(dst *column.Vector, n int) {
	scales, values := d.numbers[:n], column.Extend[[2]uint64](dst, n)
	d.scales.read(scales)
	wanted := int64(dst.Type.(*arrow.Decimal128Type).Scale)
	for done := 0; d.digits.err == nil; done++ {
		if done += d.readShort(values[done:], scales[done:], wanted); done == n {
			return
		}
		value, ok := rescale(d.next(), wanted-scales[done])
		if values[done] = [2]uint64{value.LowBits(), uint64(value.HighBits())}; !ok {
			d.digits.damaged(errDecimal)
		}
	}
}

// readShort decodes values for as long as they take at most 8 bytes and scale up by a single word,
// which cannot overflow. It returns how many those were.
func (d decimalDecoder) readShort(dst [][2]uint64, scales []int64, wanted int64) (n int) {
	const continued = 0x8080808080808080
	data, at := d.digits.unread, 0
	for ; n < len(dst) && at+8 <= len(data); n++ {
		word, up := binary.LittleEndian.Uint64(data[at:]), uint64(wanted-scales[n])
		stops := ^word & continued
		if stops == 0 || up >= uint64(len(powersOfTen)) {
			break
		}
		at += bits.TrailingZeros64(stops)/8 + 1
		// Cut the word after the varint's last byte, and close the gaps between its groups of seven bits.
		word &= (stops ^ (stops - 1)) &^ continued
		word = word&0x007f007f007f007f | word&0x7f007f007f007f00>>1
		word = word&0x00003fff00003fff | word&0x3fff00003fff0000>>2
		word = word&0x000000000fffffff | word&0x0fffffff00000000>>4
		value, factor := unzigzag(word), uint64(powersOfTen[up])
		high, low := bits.Mul64(uint64(value), factor)
		dst[n] = [2]uint64{low, high - factor&uint64(value>>63)}
	}
	d.digits.unread = data[at:]
	return n
}

func (d decimalDecoder) next() decimal128.Num {
	s := d.digits
	s.fill(maxDecimalBytes)
	var low, high uint64
	for i, b := range s.unread[:min(len(s.unread), maxDecimalBytes)] {
		group, shift := uint64(b&0x7f), uint(7*i)
		low |= group << shift
		high |= group>>(64-shift) | group<<(shift-64) // a shift that wraps around gives 0
		if b < 0x80 && (i < maxDecimalBytes-1 || b < 4) {
			s.unread = s.unread[i+1:]
			sign := -(low & 1)
			return decimal128.New(int64(high>>1^sign), (low>>1|high<<63)^sign)
		}
	}
	s.damaged(errDecimal)
	return decimal128.Num{}
}

// rescale multiplies by a power of ten, rounding halves away from zero. It reports whether 38 digits hold the result.
func rescale(value decimal128.Num, up int64) (decimal128.Num, bool) {
	switch {
	case up == 0 || value.Sign() == 0:
		return value, true
	case up >= maxDigits || up < -maxDigits:
		return value, false
	case up > 0:
		return value.Mul(decimal128.GetScaleMultiplier(int(up))), value.FitsInPrecision(int32(maxDigits - up))
	}
	divisor := decimal128.GetScaleMultiplier(int(-up)).BigInt()
	half := new(big.Int).Quo(divisor, big.NewInt(int64(2*value.Sign())))
	return decimal128.FromBigInt(half.Quo(half.Add(half, value.BigInt()), divisor)), true
}

func (d decimalDecoder) skip(n int) {
	d.scales.skip(n)
	for s := d.digits; n > 0 && s.need(1); {
		at := 0
		for ; n > 0 && at < len(s.unread); at++ {
			n -= int(^s.unread[at] >> 7)
		}
		s.unread = s.unread[at:]
	}
}
