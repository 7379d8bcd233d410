package column

import (
	"math/big"
	"regexp"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
)

var (
	longExponent = regexp.MustCompile(`[eE][-+]?\d{4,}$`)
	decimalText  = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?$`)
)

// FuzzParseDecimal compares with exact fractions, whose FloatString also rounds halves away from zero.
func FuzzParseDecimal(f *testing.F) {
	for _, text := range []string{"-1.255", "1E3", "99.995", "-.005", "0.0049", "1e-40", "1.2.3", "--1", "e", "99999999999999999999999999999999999999.5"} {
		f.Add(text, uint8(3), uint8(2))
		f.Add(text, uint8(37), uint8(0))
	}
	f.Fuzz(func(t *testing.T, text string, digits, places uint8) {
		precision := int32(digits%38) + 1
		scale := int32(places) % (precision + 1)
		got, ok := ParseDecimal([]byte(text), &arrow.Decimal128Type{Precision: precision, Scale: scale})
		if !decimalText.MatchString(text) {
			if ok && !longExponent.MatchString(text) {
				t.Fatalf("%q is no number, but gave %s", text, got.BigInt())
			}
			return
		}
		exact, _ := new(big.Rat).SetString(text)
		want, _ := new(big.Int).SetString(strings.Replace(exact.FloatString(int(scale)), ".", "", 1), 10)
		fits := len(new(big.Int).Abs(want).String()) <= int(precision)
		if ok != fits || ok && got.BigInt().Cmp(want) != 0 {
			t.Fatalf("%q as decimal(%d, %d): got %s, %t, want %s", text, precision, scale, got.BigInt(), ok, want)
		}
		if !ok {
			return
		}
		spelled := appendJavaDecimal(nil, got, int(scale))
		if again, _ := ParseDecimal(spelled, &arrow.Decimal128Type{Precision: precision, Scale: scale}); again != got {
			t.Fatalf("%s at scale %d is spelled %s", got.BigInt(), scale, spelled)
		}
	})
}
