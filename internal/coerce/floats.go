package coerce

import (
	"fmt"
	"math"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/float16"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
)

// floatsOf widens floats of any width, and returns how many bits of precision they had.
func floatsOf(keys arrow.Array) (values []float64, bits int) {
	if keys.DataType().ID() == arrow.FLOAT64 {
		return arrow.GetValues[float64](keys.Data(), 1), 53
	}
	values = make([]float64, keys.Len())
	if keys.DataType().ID() == arrow.FLOAT32 {
		column.Cast(values, arrow.GetValues[float32](keys.Data(), 1))
		return values, 24
	}
	for i, v := range arrow.GetValues[float16.Num](keys.Data(), 1) {
		values[i] = float64(v.Float32())
	}
	return values, 11
}

// toFloats converts floats to another width. One that is too large for it does not become infinity.
func toFloats(keys arrow.Array, to arrow.DataType) arrow.Array {
	values, _ := floatsOf(keys)
	valid := validityOf(keys)
	if to.ID() == arrow.FLOAT64 {
		return valid.finish(to, arrow.GetBytes(values))
	}
	out := make([]float32, len(values))
	for i, v := range values {
		if out[i] = float32(v); float64(out[i]) == v || math.IsNaN(v) {
			continue
		}
		// A filter rounds the digits, which decides a float64 that lies halfway between two of float32.
		rounded, err := strconv.ParseFloat(strconv.FormatFloat(v, 'e', -1, 64), 32)
		if out[i] = float32(rounded); err != nil {
			valid.drop(i)
		}
	}
	return valid.finish(to, arrow.GetBytes(out))
}

// checkExact refuses a float to which several integers round, as the one that the client meant is lost.
func checkExact(f float64, bits int) error {
	if math.Abs(f) >= float64(int64(1)<<bits) {
		return fmt.Errorf("it is %v, but from 2^%d a float is too large to be exact; send integers", f, bits)
	}
	return nil
}

// floatsToIntegers undoes what pandas does to an integer column that has nulls.
func floatsToIntegers(keys arrow.Array, to arrow.DataType) (arrow.Array, error) {
	values, bits := floatsOf(keys)
	out, valid := make([]int64, keys.Len()), validityOf(keys)
	for i, f := range values {
		if !valid.has(i) {
			continue
		}
		if err := checkExact(f, bits); err != nil {
			return nil, fault.New(fault.Invalid, "key %d: %w", i, err)
		}
		if out[i] = int64(f); f != math.Trunc(f) {
			valid.drop(i)
		}
	}
	return narrowed(out, valid, to), nil
}
