package flightsql

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	arrowsql "github.com/apache/arrow-go/v18/arrow/flight/flightsql"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/expr"
)

// sqlType is a type as JDBC and ODBC describe it. code is that of java.sql.Types.
type sqlType struct {
	id         arrow.Type
	name       string
	code, size int
	prefix     string // of a literal
}

// sqlTypes is in order of code, as GetXdbcTypeInfo must be.
var sqlTypes = []sqlType{
	{arrow.BOOL, "BOOLEAN", -7, 1, ""},
	{arrow.INT8, "TINYINT", -6, 3, ""},
	{arrow.INT64, "BIGINT", -5, 19, ""},
	{arrow.BINARY, "VARBINARY", -3, 0, "X'"},
	{arrow.DECIMAL128, "DECIMAL", 3, 38, ""},
	{arrow.INT32, "INTEGER", 4, 10, ""},
	{arrow.INT16, "SMALLINT", 5, 5, ""},
	{arrow.FLOAT32, "REAL", 7, 7, ""},
	{arrow.FLOAT64, "DOUBLE", 8, 15, ""},
	{arrow.STRING, "VARCHAR", 12, 0, "'"},
	{arrow.DATE32, "DATE", 91, 10, "DATE '"},
	{arrow.TIME64, "TIME", 92, 15, "TIME '"},
	{arrow.TIMESTAMP, "TIMESTAMP", 93, 29, "TIMESTAMP '"},
}

// typeInfo returns the rows of GetXdbcTypeInfo, for all types or for one code.
func typeInfo(code *int32) (rows []row) {
	const nullable, withoutLike, searchable = 1, 2, 3
	for _, t := range sqlTypes {
		if code != nil && int(*code) != t.code {
			continue
		}
		var suffix, parameters, unsigned, minScale, maxScale, radix any
		search, isDecimal := withoutLike, t.id == arrow.DECIMAL128
		switch {
		case t.prefix != "":
			if suffix = "'"; t.id == arrow.STRING {
				search = searchable
			}
		case isDecimal:
			parameters, unsigned, minScale, maxScale, radix = []string{"precision", "scale"}, false, 0, t.size, 10
		case t.id != arrow.BOOL:
			unsigned, radix = false, 10
		}
		rows = append(rows, row{
			t.name, t.code, column.OrNull(t.size), column.OrNull(t.prefix), suffix, parameters, nullable, t.id == arrow.STRING, search,
			unsigned, isDecimal, false, t.name, minScale, maxScale, t.code, nil, radix, nil,
		})
	}
	return rows
}

// typeName formats a column's type in SQL.
func typeName(t arrow.DataType) string {
	switch t := t.(type) {
	case *arrow.Decimal128Type:
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision, t.Scale)
	case *arrow.Time32Type:
		return "TIME"
	case *arrow.TimestampType:
		name := "TIMESTAMP"
		if t.Unit == arrow.Nanosecond {
			name += "(9)"
		}
		if t.TimeZone != "" {
			name += " WITH TIME ZONE"
		}
		return name
	case *arrow.MapType:
		return "MAP(" + typeName(t.KeyType()) + ", " + typeName(t.ItemType()) + ")"
	case *arrow.ListType:
		return "ARRAY(" + typeName(t.Elem()) + ")"
	case *arrow.StructType:
		var fields []string
		for _, field := range t.Fields() {
			fields = append(fields, expr.QuoteName(field.Name)+" "+typeName(field.Type))
		}
		return "ROW(" + strings.Join(fields, ", ") + ")"
	}
	if at := slices.IndexFunc(sqlTypes, func(s sqlType) bool { return s.id == t.ID() }); at >= 0 {
		return sqlTypes[at].name
	}
	return strings.ToUpper(t.Name())
}

// annotated returns a schema whose fields have the metadata from which JDBC describes a column.
func annotated(schema *arrow.Schema) *arrow.Schema {
	if schema == nil {
		return nil
	}
	fields := schema.Fields()
	for i, field := range fields {
		name := typeName(field.Type)
		about := arrowsql.NewColumnMetadataBuilder().IsReadOnly(true).IsAutoIncrement(false).
			IsCaseSensitive(field.Type.ID() == arrow.STRING).IsSearchable(!arrow.IsNested(field.Type.ID()))
		if t, ok := field.Type.(*arrow.Decimal128Type); ok {
			name = "DECIMAL"
			about.Precision(t.Precision).Scale(t.Scale)
		}
		described := about.TypeName(name).Metadata()
		fields[i].Metadata = arrow.NewMetadata(append(described.Keys(), field.Metadata.Keys()...), append(described.Values(), field.Metadata.Values()...))
	}
	return arrow.NewSchema(fields, new(schema.Metadata()))
}

// parameterType returns the type to ask for where a parameter meets one of type t, which may be nil.
// Times are in milliseconds, because the JDBC driver writes those whatever the unit is.
func parameterType(t arrow.DataType) arrow.DataType {
	switch t := t.(type) {
	case *arrow.TimestampType:
		return &arrow.TimestampType{Unit: arrow.Millisecond, TimeZone: t.TimeZone}
	case *arrow.Time64Type:
		return arrow.FixedWidthTypes.Time32ms
	}
	return cmp.Or[arrow.DataType](t, arrow.BinaryTypes.String)
}
