package expr

import (
	"cmp"
	"math"
	"math/big"
	"math/bits"
)

// pair compares two columns.
type pair struct {
	left, right *reference
	accepts     order
	// comparer returns a function that gives -1, 0 or 1 for a row of the window.
	comparer func(w *window) func(row int) int
}

func compareColumns(left *reference, accepts order, right *reference) (node, error) {
	switch {
	case left.class == classNested || left.class.family() != right.class.family(),
		left.class != right.class && (left.uuid || right.uuid):
		return nil, errMismatch
	case left.class == classTimestamp && right.class == classTimestamp && left.zoned != right.zoned:
		return nil, errZones
	case right.class == classFloat && left.class != classFloat:
		left, accepts, right = right, accepts.mirrored(), left
	}
	p := &pair{left: left, right: right, accepts: accepts}
	// What to multiply each side by to count in a unit that they share.
	scale := max(left.scale, right.scale)
	leftUnit := new(big.Int).Mul(big.NewInt(left.step), powerOfTen(scale-left.scale))
	rightUnit := new(big.Int).Mul(big.NewInt(right.step), powerOfTen(scale-right.scale))
	sameKeys := leftUnit.Cmp(rightUnit) == 0 && left.wide == right.wide &&
		(left.class == classFloat) == (right.class == classFloat)
	switch {
	case sameKeys && left.textual():
		p.comparer = byKeys(left, right, cmp.Compare[string])
	case sameKeys:
		p.comparer = byKeys(left, right, cmp.Compare[int64])
	case left.class == classFloat && !right.wide && right.scale == 0:
		p.comparer = byKeys(left, right, compareFloatWithInt)
	case left.class != classFloat && !left.wide && !right.wide && leftUnit.IsInt64() && rightUnit.IsInt64():
		m, n := leftUnit.Int64(), rightUnit.Int64()
		p.comparer = byKeys(left, right, func(a, b int64) int { return compareProducts(a, m, b, n) })
	default:
		p.comparer = byBigInts(left, leftUnit, right, rightUnit)
	}
	return p, nil
}

func (p *pair) eval(w *window, rows mask) (yes, no mask) {
	live := rows.and(w.load(p.left).valid).and(w.load(p.right).valid)
	compare := p.comparer(w)
	return live.partition(live.where(func(row int) bool { return orderOf(compare(row))&p.accepts != 0 }))
}

func (p *pair) possible(s *statistics) (result truth) {
	left, right := s.of(p.left), s.of(p.right)
	if left.MayBeNull || right.MayBeNull {
		result |= isNull
	}
	if left.MayBeValue && right.MayBeValue {
		result |= isTrue | isFalse
	}
	return result
}

func byKeys[K key](left, right *reference, compare func(a, b K) int) func(*window) func(int) int {
	return func(w *window) func(int) int {
		a, _ := keysOf[K](w, left, mask{})
		b, _ := keysOf[K](w, right, mask{})
		return func(row int) int { return compare(a[row], b[row]) }
	}
}

func compareFloatWithInt(k, n int64) int {
	// Rounding keeps order, so only a tie needs a closer look.
	if sign := cmp.Compare(k, floatKey(float64(n))); sign != 0 {
		return sign
	}
	if f := floatOfKey(k); f < 1<<63 {
		return cmp.Compare(int64(f), n)
	}
	return 1
}

// compareProducts compares a×m with b×n in 128 bits, for positive m and n.
func compareProducts(a, m, b, n int64) int {
	aHigh, aLow := bits.Mul64(uint64(a), uint64(m))
	bHigh, bLow := bits.Mul64(uint64(b), uint64(n))
	return cmp.Or(cmp.Compare(int64(aHigh)-a>>63&m, int64(bHigh)-b>>63&n), cmp.Compare(aLow, bLow))
}

// byBigInts is the general case. Only the left side may be a float.
func byBigInts(left *reference, leftUnit *big.Int, right *reference, rightUnit *big.Int) func(*window) func(int) int {
	return func(w *window) func(int) int {
		var a, b, count big.Int // reused from row to row
		readRight := countReader(w, right)
		if left.class != classFloat {
			readLeft := countReader(w, left)
			return func(row int) int {
				a.Mul(readLeft(&count, row), leftUnit)
				return a.Cmp(b.Mul(readRight(&count, row), rightUnit))
			}
		}
		keys, _ := keysOf[int64](w, left, mask{})
		return func(row int) int {
			f := floatOfKey(keys[row])
			if math.IsNaN(f) || math.IsInf(f, 0) {
				return cmp.Compare(keys[row], 0)
			}
			fraction, exponent := math.Frexp(f)
			a.Mul(count.SetInt64(int64(fraction*(1<<53))), leftUnit)
			b.Mul(readRight(&count, row), rightUnit)
			return a.Lsh(&a, uint(max(0, exponent-53))).Cmp(b.Lsh(&b, uint(max(0, 53-exponent))))
		}
	}
}

// countReader returns a function that sets z to the count that a row stores.
func countReader(w *window, r *reference) func(z *big.Int, row int) *big.Int {
	if !r.wide {
		keys, _ := keysOf[int64](w, r, mask{})
		return func(z *big.Int, row int) *big.Int { return z.SetInt64(keys[row]) }
	}
	keys, _ := keysOf[string](w, r, mask{})
	bias := new(big.Int).Lsh(big.NewInt(1), 127) // what flipping the sign bit added
	return func(z *big.Int, row int) *big.Int { return z.Sub(z.SetBytes([]byte(keys[row])), bias) }
}
