package flightsql

import (
	"context"
	"log/slog"
	"math"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lakeflight/lakeflight/engine"
	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/expr"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func fromJSON(t arrow.DataType, text string) arrow.Array {
	values, _, err := array.FromJSON(memory.DefaultAllocator, t, strings.NewReader(text))
	return must(values, err)
}

// retyped views integers as another type of their width.
func retyped(t arrow.DataType, integers arrow.Array) arrow.Array {
	return array.MakeFromData(array.NewData(t, integers.Len(), integers.Data().Buffers(), nil, 0, 0))
}

func TestParametersKeepTheirExactValues(t *testing.T) {
	types, fixed, text := arrow.PrimitiveTypes, arrow.FixedWidthTypes, arrow.BinaryTypes
	extremes := fromJSON(types.Int64, "[-9223372036854775808, -1, 0, 9223372036854775807]")
	floats := array.NewFloat64Builder(memory.DefaultAllocator)
	floats.AppendValues([]float64{math.NaN(), math.Inf(1), math.Inf(-1), 0.1, math.MaxFloat64, math.SmallestNonzeroFloat64, 1 << 60}, nil)
	money := &arrow.Decimal128Type{Precision: 38, Scale: 2}
	for _, c := range [][]arrow.Array{
		{extremes},
		{retyped(fixed.Timestamp_us, extremes)},
		{retyped(&arrow.TimestampType{Unit: arrow.Nanosecond}, extremes)},
		{retyped(fixed.Date32, fromJSON(types.Int32, "[-2147483648, -719529, -1, 2932897, 2147483647]"))},
		{floats.NewArray()},
		{fromJSON(types.Float32, "[0.1, 3.4e38, null]")},
		{fromJSON(fixed.Boolean, "[true, false, null]")},
		{fromJSON(fixed.Time64us, `["00:00:00", "23:59:59.999999"]`)},
		{fromJSON(money, `["-999999999999999999999999999999999999.99", "0.01"]`)},
		{fromJSON(text.String, `["", "'", "a,b", "\u0000\n"]`)},
		{fromJSON(text.Binary, `["", "/ycA"]`)},
		{retyped(text.String, fromJSON(text.Binary, `["/ycA"]`))},

		{fromJSON(types.Uint64, "[7, 18446744073709551615]"), fromJSON(types.Int64, "[7, null]")},
		{fromJSON(types.Float64, "[2, 2.5, 1152921504606846976]"), fromJSON(types.Int64, "[2, null, 1152921504606846976]")},
		{fromJSON(types.Float64, "[0.1, 0.125]"), fromJSON(money, `["0.10", null]`)},
		{fromJSON(&arrow.Decimal32Type{Precision: 5, Scale: 3}, `["1.500"]`), fromJSON(money, `["1.50"]`)},
		{fromJSON(fixed.Time32ms, `["01:02:03.004"]`), fromJSON(fixed.Time64us, `["01:02:03.004"]`)},
		{retyped(fixed.Timestamp_s, extremes), fromJSON(fixed.Timestamp_us, "[null, -1000000, 0, null]")},
		{fromJSON(text.StringView, `["longer than twelve bytes"]`), fromJSON(text.String, `["longer than twelve bytes"]`)},
		{fromJSON(&arrow.DictionaryType{IndexType: types.Int8, ValueType: text.String}, `["a", null, "b", "a"]`), fromJSON(text.String, `["a", null, "b", "a"]`)},
		{array.NewNull(1), fromJSON(types.Int64, "[null]")},
	} {
		sent, want := c[0], c[len(c)-1]
		var literals []string
		for i := range sent.Len() {
			literals = append(literals, string(appendLiteral(nil, sent, i)))
		}
		constants, err := expr.ParseConstants(strings.Join(literals, ","), sent.Len())
		if err != nil {
			t.Errorf("%s: %v", sent.DataType(), err)
			continue
		}
		got := must(expr.Equal(column.Field("c", want.DataType()), constants))
		if !array.ApproxEqual(got, want, array.WithNaNsEqual(true), array.WithAbsTolerance(0)) {
			t.Errorf("%s as %q: got %v, want %v", sent.DataType(), literals, got, want)
		}
	}
}

// FuzzHandle runs whatever a client might send as a handle, a ticket or a command.
func FuzzHandle(f *testing.F) {
	env := must(work.NewEnv(64 << 20))
	defer env.Cache.Close()
	stores := must(storage.NewConnector(storage.Config{}))
	service := New(must(engine.New(engine.Config{
		Env: env, Stores: stores, Tables: []string{"t=../internal/demo/table"},
		IndexDir: f.TempDir(), MaxStaleness: math.MaxInt32, Log: slog.New(slog.DiscardHandler),
	})))
	for _, h := range []handle{
		{SQL: "SELECT id, 1 FROM t WHERE id = ? AND fare > 2", Sets: new(2), values: []byte("'trip-001','it''s'")},
		{SQL: "SELECT count(*) FROM t$ro WHERE updated_at < ? LIMIT ?", Sets: new(1), values: []byte("TIMESTAMP'2030-01-01 00:00:00Z',1")},
		{SQL: "SELECT rider AS who FROM t WHERE fare BETWEEN 1 AND 20"},
		{SQL: "EXPLAIN SELECT * FROM t WHERE fare = ?", Sets: new(1), values: []byte("-15e-1")},
		{SQL: "SHOW TABLES LIKE '_'"},
	} {
		text := must(h.encode())
		f.Add(text)
		f.Add(must(must(service.Plan(f.Context(), text)).Tickets(1))[0].Ticket)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		ctx := storage.WithMeter(context.Background())
		result, err := service.Plan(ctx, text)
		if err == nil && result.Run != nil {
			_, err = result.Run(ctx, func(batch engine.Batch) error {
				array.NewRecordBatch(result.Schema, column.Arrays(batch.Columns), int64(batch.Rows)) // panics unless they agree
				return nil
			})
		}
		if err != nil && fault.KindOf(err) == fault.Internal {
			t.Fatal(err)
		}
	})
}
