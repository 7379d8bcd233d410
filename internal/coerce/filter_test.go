package coerce

import (
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/expr"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/limits"
)

const (
	someUUID = "a198a78f-00ff-4222-8333-444455556666"
	// someUUIDJSON is its bytes in base 64.
	someUUIDJSON = `"oZinjwD/QiKDM0REVVVmZg=="`
)

// Each key is given in Arrow and as a literal. Both must find the rows that the case lists.
func TestAKeyFindsWhatItsLiteralFinds(t *testing.T) {
	uuid := column.Field("x", varying.Binary, column.MarkUUID)
	floats := `[0.1, 16777216, 0, "NaN", "Inf", 1.0000001]`
	for _, c := range []struct {
		column       arrow.Field
		values       string
		keyType      arrow.DataType
		key, literal string
		want         []uint32
	}{
		{columnOf(primitive.Float32), floats, primitive.Float64, `0.1`, `0.1`, []uint32{0}},
		{columnOf(primitive.Float32), floats, primitive.Float64, `1e300`, `1e300`, nil},
		{columnOf(primitive.Float32), floats, primitive.Float64, `1e-300`, `1e-300`, []uint32{2}},
		{columnOf(primitive.Float32), floats, primitive.Float64, `1.0000000596046448`, `1.0000000596046448`, []uint32{5}},
		{columnOf(primitive.Float32), floats, primitive.Float64, `"NaN"`, `'NaN'`, []uint32{3}},
		{columnOf(primitive.Float32), floats, primitive.Int64, `16777217`, `16777217`, []uint32{1}},
		{columnOf(primitive.Float32), floats, decimal(5, 2), `"0.10"`, `0.10`, []uint32{0}},
		{columnOf(primitive.Float64), `[-3, 0.5]`, primitive.Int8, `-3`, `-3`, []uint32{0}},
		{columnOf(primitive.Float64), `[-3, 0.5]`, fixed.Float16, `0.5`, `0.5`, []uint32{1}},
		{columnOf(decimal(5, 2)), `["0.10", "0.11"]`, primitive.Float64, `0.1`, `0.1`, []uint32{0}},
		{columnOf(decimal(5, 2)), `["0.10", "0.11"]`, primitive.Float64, `0.105`, `0.105`, nil},
		{columnOf(fixed.Date32), `[-1, 0]`, local, `"1969-12-31 00:00:00"`, `TIMESTAMP '1969-12-31 00:00:00'`, []uint32{0}},
		{columnOf(fixed.Date32), `[-1, 0]`, local, `"1970-01-01 00:00:01"`, `TIMESTAMP '1970-01-01 00:00:01'`, nil},
		{columnOf(fixed.Date32), `[-1, 0]`, varying.String, `"1970-01-01"`, `'1970-01-01'`, []uint32{1}},
		{columnOf(fixed.Timestamp_us), `[86400000000, 1]`, fixed.Date32, `1`, `DATE '1970-01-02'`, []uint32{0}},
		{columnOf(fixed.Timestamp_us), `[0, 1]`, varying.LargeString, `"1970-01-01 01:00+01:00"`, `'1970-01-01 01:00+01:00'`, []uint32{0}},
		{columnOf(fixed.Time64us), `[0, 1500000]`, varying.String, `"00:00:01.5"`, `'00:00:01.5'`, []uint32{1}},
		{columnOf(varying.Binary), `["YQ==", ""]`, varying.String, `"a"`, `'a'`, []uint32{0}},
		{columnOf(varying.String), `["a", ""]`, varying.Binary, `"YQ=="`, `X'61'`, []uint32{0}},
		{column.AsDuration(columnOf(primitive.Int64), arrow.Millisecond), `[2, 2000]`, fixed.Duration_s, `2`, `2000`, []uint32{1}},
		{uuid, `["", ` + someUUIDJSON + `]`, varying.String, `"` + someUUID + `"`, `'` + someUUID + `'`, []uint32{1}},
		{uuid, `["", ` + someUUIDJSON + `]`, varying.StringView, `"` + strings.ToUpper(someUUID) + `"`, `'` + strings.ToUpper(someUUID) + `'`, []uint32{1}},
		{uuid, `["", ` + someUUIDJSON + `]`, varying.Binary, someUUIDJSON, `X'` + strings.ReplaceAll(someUUID, "-", "") + `'`, []uint32{1}},
		{uuid, `["", ` + someUUIDJSON + `]`, extensions.NewUUIDType(), `"` + someUUID + `"`, `UUID '` + someUUID + `'`, []uint32{1}},
		{columnOf(varying.Binary), `["", ` + someUUIDJSON + `]`, extensions.NewUUIDType(), `"` + someUUID + `"`, `UUID '` + someUUID + `'`, []uint32{1}},
		{columnOf(varying.String), `["", "` + someUUID + `"]`, extensions.NewUUIDType(), `"` + someUUID + `"`, `uuid '` + strings.ToUpper(someUUID) + `'`, []uint32{1}},
	} {
		values := []arrow.Array{fromJSON(c.column.Type, c.values)}
		filter, err := expr.ParseAll(arrow.NewSchema([]arrow.Field{c.column}, nil), expr.LimitsOf(limits.Defaults()), "x IN ("+c.literal+")")
		if err != nil {
			t.Fatal(err)
		}
		keys, err := Keys(tail(fromJSON(c.keyType, "[null, null, "+c.key+"]")), c.column)
		if err != nil || array.ValidateFull(keys) != nil || !keys.IsNull(0) {
			t.Fatalf("%s %s: got %v, %v", c.keyType, c.key, keys, err)
		}
		byKey, byLiteral := expr.In(c.column, keys).Select(values, values[0].Len(), nil), filter.Select(values, values[0].Len(), nil)
		if !slices.Equal(byKey, c.want) || !slices.Equal(byLiteral, c.want) {
			t.Errorf("%s in %s: the key finds %v and the literal %v, want %v", c.literal, c.column.Type, byKey, byLiteral, c.want)
		}
	}
}

func TestTextThatIsNoUUIDIsRefused(t *testing.T) {
	uuid := column.Field("x", varying.Binary, column.MarkUUID)
	if _, err := Keys(fromJSON(varying.String, `["a198"]`), uuid); fault.KindOf(err) != fault.Invalid || !strings.Contains(err.Error(), `"a198" is not a valid UUID`) {
		t.Errorf("a key: %v", err)
	}
	schema := arrow.NewSchema([]arrow.Field{uuid, column.Field("text", varying.String)}, nil)
	for _, filter := range []string{"x = 'a198'", "text = UUID 'a198'", "x = text"} {
		if _, err := expr.ParseAll(schema, expr.LimitsOf(limits.Defaults()), filter); fault.KindOf(err) != fault.Invalid {
			t.Errorf("%s: %v", filter, err)
		}
	}
}
