package plain

import (
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
)

func TestTypesUnite(t *testing.T) {
	p, text := arrow.PrimitiveTypes, arrow.BinaryTypes.String
	decimal := func(precision, scale int32) arrow.DataType {
		return &arrow.Decimal128Type{Precision: precision, Scale: scale}
	}
	list := func(t arrow.DataType) arrow.DataType { return column.ListOf(column.Field("", t)) }
	mapTo := func(t arrow.DataType) arrow.DataType {
		return column.MapOf(column.Field("", text), column.Field("", t))
	}
	x := func(t arrow.DataType) arrow.Field { return column.Field("x", t) }
	for _, c := range []struct{ a, b, want arrow.DataType }{
		{p.Int8, p.Int64, p.Int64},
		{p.Float32, p.Float64, p.Float64},
		{text, arrow.BinaryTypes.Binary, arrow.BinaryTypes.Binary},
		{decimal(5, 2), decimal(9, 3), decimal(9, 3)},
		{column.Timestamp(arrow.Millisecond, true), column.Timestamp(arrow.Millisecond, true), column.Timestamp(arrow.Microsecond, true)},
		{column.Timestamp(arrow.Microsecond, true), column.Timestamp(arrow.Nanosecond, true), column.Timestamp(arrow.Nanosecond, true)},
		{list(p.Int32), list(p.Int64), list(p.Int64)},
		{mapTo(p.Int32), mapTo(p.Int64), mapTo(p.Int64)},
		{arrow.StructOf(x(p.Int64)), arrow.StructOf(column.Field("y", text), x(p.Int8)), arrow.StructOf(x(p.Int64), column.Field("y", text))},
		{p.Int64, p.Float64, p.Float64},
		{p.Int32, p.Float32, p.Float64},
		{p.Int64, decimal(20, 0), decimal(20, 0)},
		{p.Int32, decimal(5, 2), decimal(12, 2)},
		{decimal(5, 2), decimal(5, 3), decimal(6, 3)},
		{arrow.FixedWidthTypes.Time64us, arrow.FixedWidthTypes.Time64ns, arrow.FixedWidthTypes.Time64ns},
		{decimal(5, 2), p.Float64, nil},
		{p.Int32, arrow.FixedWidthTypes.Date32, nil},
		{p.Int32, text, nil},
		{decimal(38, 2), decimal(38, 3), nil},
		{column.Timestamp(arrow.Microsecond, true), column.Timestamp(arrow.Microsecond, false), nil},
		{list(text), text, nil},
		{list(text), mapTo(text), nil},
	} {
		for _, order := range [][]arrow.DataType{{c.a, c.b}, {c.b, c.a}} {
			table, _ := unite(nil, []arrow.Field{column.Served(x(order[0]))})
			table, err := unite(table, []arrow.Field{column.Served(x(order[1]))})
			if c.want == nil {
				if fault.KindOf(err) != fault.Unsupported {
					t.Errorf("%s: got %s, %v", order, table, err)
				}
				continue
			}
			if err != nil || len(table) != 1 || order[0] == c.a && !arrow.TypeEqual(table[0].Type, c.want) {
				t.Fatalf("%s: got %s, %v, want %s", order, table, err, c.want)
			}
			for _, stored := range order {
				if _, err := column.Convert(column.New(stored), table[0]); err != nil {
					t.Error(err)
				}
			}
		}
	}
}

// Whatever the letter case, each stored column must be read as some column of the table.
func TestNoStoredColumnIsLost(t *testing.T) {
	for _, c := range []struct {
		files [][]string
		want  []string
	}{
		{[][]string{{"a", "c"}, {"c", "b", "a"}}, []string{"a", "c", "b"}},
		{[][]string{{"id"}, {"ID"}}, []string{"id"}},
		{[][]string{{"id"}, {"ID", "id"}}, []string{"id", "ID"}},
		{[][]string{{"id"}, {"ID", "Id"}}, nil},
		{[][]string{{"id"}, {"ID"}, {"id", "Id"}}, nil},
	} {
		var files [][]arrow.Field
		for _, names := range c.files {
			var fields []arrow.Field
			for _, name := range names {
				fields = append(fields, column.Field(name, arrow.PrimitiveTypes.Int32))
			}
			files = append(files, fields)
		}
		var table []arrow.Field
		var err error
		for _, fields := range files {
			if table, err = unite(table, fields); err != nil {
				t.Fatal(err)
			}
		}
		if got := column.Names(table); c.want != nil && !slices.Equal(got, c.want) {
			t.Errorf("%s: got %s, want %s", c.files, got, c.want)
		}
		for _, names := range c.files {
			for at, name := range names {
				if !slices.ContainsFunc(table, func(f arrow.Field) bool {
					return column.Stored(f.Name, fault.NewMatcher(names), arrow.StructOf(table...)) == at
				}) {
					t.Errorf("%s: no column of %s reads %s", c.files, column.Names(table), name)
				}
			}
		}
	}
}
