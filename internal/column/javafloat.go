package column

import (
	"bytes"
	"math"
	"math/big"
	"strconv"
)

// AppendJavaFloat formats a float of 32 or 64 bits as Java 8 to 18 do: 0.1, 100.0, 1.0E10.
func AppendJavaFloat(dst []byte, f float64, bits int) []byte {
	if math.IsNaN(f) {
		return append(dst, "NaN"...)
	}
	if math.Signbit(f) {
		dst, f = append(dst, '-'), -f
	}
	switch {
	case f == 0:
		return append(dst, "0.0"...)
	case math.IsInf(f, 0):
		return append(dst, "Infinity"...)
	}
	n, power := javaDigits(f, bits)
	var buffer [24]byte
	digits := strconv.AppendUint(buffer[:0], n, 10)
	exponent := power + len(digits) - 1
	digits = bytes.TrimRight(digits, "0")
	scientific, whole := exponent < -3 || exponent >= 7, exponent+1
	switch {
	case scientific:
		whole = 1
	case exponent < 0:
		return append(append(dst, "0.00"[:1-exponent]...), digits...)
	}
	for len(digits) <= whole {
		digits = append(digits, '0')
	}
	if dst = append(append(append(dst, digits[:whole]...), '.'), digits[whole:]...); scientific {
		dst = strconv.AppendInt(append(dst, 'E'), int64(exponent), 10)
	}
	return dst
}

// javaDigits returns the n × 10^power that Java prints for a positive float. For very large and very
// small ones and for powers of two, that may have more digits than are needed.
func javaDigits(f float64, bits int) (n uint64, power int) {
	precision, least := 53, -1074
	if bits == 32 {
		precision, least = 24, -149
	}
	fraction, exponent := math.Frexp(f)
	gap := max(exponent-precision, least) // the next float is 2^gap away
	switch {
	case f < 1<<63 && f == math.Floor(f):
		// A whole number loses only the digits that lie within a quarter of the gap.
		unit := uint64(1)
		for gap > 2 && unit*10 <= 1<<(gap-2) {
			unit, power = unit*10, power+1
		}
		return (uint64(f) + unit/2) / unit, power
	case fraction == 0.5:
		return digitsWithin(f, gap-2)
	case f >= 1<<63 || gap == least:
		return digitsWithin(f, gap-1)
	}
	var buffer [32]byte
	digits, tail, _ := bytes.Cut(strconv.AppendFloat(buffer[:0], f, 'e', -1, bits), []byte("e"))
	power, _ = strconv.Atoi(string(tail))
	for _, digit := range digits {
		if digit != '.' {
			n, power = n*10+uint64(digit-'0'), power-1
		}
	}
	return n, power + 1
}

// digitsWithin returns the first decimal of two or more digits that is within 2^margin of f.
func digitsWithin(f float64, margin int) (n uint64, power int) {
	one, ten := big.NewRat(1, 1), big.NewRat(10, 1)
	power = firstPower(f)
	scale, _ := new(big.Rat).SetString("1e" + strconv.Itoa(-power))
	slack, _ := new(big.Rat).SetString("0x1p" + strconv.Itoa(margin))
	rest := new(big.Rat).SetFloat64(f)
	rest.Mul(rest, scale)
	slack.Mul(slack, scale)
	for count := 0; ; power-- {
		digit := new(big.Int).Quo(rest.Num(), rest.Denom())
		n = n*10 + digit.Uint64()
		rest.Sub(rest, new(big.Rat).SetInt(digit))
		down, up := roundings(f, rest, slack)
		if n > 0 || up {
			count++
		}
		if count >= 2 && (down || up) {
			if nearer := rest.Cmp(new(big.Rat).Sub(one, rest)); up && (!down || nearer > 0 || nearer == 0 && n%2 == 1) {
				n++
			}
			return n, power
		}
		rest.Mul(rest, ten)
		slack.Mul(slack, ten)
	}
}

// firstPower is Java's estimate of the power of ten of f's first digit. It approximates the logarithm by its
// tangent at 1.5, and so can be one too high.
func firstPower(f float64) int {
	fraction, exponent := math.Frexp(f)
	return int(math.Floor(math.Log10(1.5) + (2*fraction-1.5)/(1.5*math.Ln10) + float64(exponent-1)*math.Log10(2)))
}

// roundings reports which ways the last digit so far may be rounded. What is left of f and the margin
// are in units of that digit.
func roundings(f float64, rest, slack *big.Rat) (down, up bool) {
	reach := new(big.Rat).Add(rest, slack)
	down, past := rest.Cmp(slack) < 0, reach.Cmp(big.NewRat(1, 1))
	power := firstPower(f)
	if f < 1<<63 || power > 25 || f >= math.Ldexp(1, 63+power) {
		return down, past >= 0
	}
	// For these Java counts in 64 bits, which can overflow, and leaves out the boundary.
	overflows := func(units *big.Rat) bool {
		n, _ := units.Float64()
		return n*10*math.Pow(5, float64(power)) >= 1<<63
	}
	if overflows(slack) {
		return true, true
	}
	return down, past > 0 && !overflows(reach)
}
