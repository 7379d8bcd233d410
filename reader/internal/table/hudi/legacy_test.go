package hudi

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/keyset"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/merge/changelog"
)

func TestReleaseIsToldByTheStatisticsOfAWrite(t *testing.T) {
	for text, want := range map[string]string{
		`{"fileId": "f", "numWrites": 3, "numUpdateWrites": 3}`: release0,
		`{"numWrites": 3, "prevBaseFile": null}`:                release1,
		`{"numUpdates": 0, "numWrites": 3}`:                     release1,
		`{"fileId": "f"}`:                                       "",
	} {
		var stat writeStat
		if err := json.Unmarshal([]byte(text), &stat); err != nil || stat.release() != want {
			t.Errorf("%s: got %q, %v, want %q", text, stat.release(), err, want)
		}
	}
}

// A record is a letter, then its ordering value: b for the base row, u for an upsert, m for a row marked as
// deleted, and for a deleted key d, or k if Kryo wrote its text. The result is the row's records by rank.
// Each follows from the payload's code and that of HoodieMergedLogRecordScanner in Hudi 0.15.0.
func TestLegacyRules(t *testing.T) {
	const fixed, buffer, javaString = `{"type": "fixed"}`, `{"type": "bytes"}`, `{"type": "string", "avro.java.string": "String"}`
	for _, c := range []struct{ payload, field, avro, records, want string }{
		{"", "long", "", "b10 u30 u20", "1"},
		{overwritePayload, "long", "", "b10 u5", "1"},
		{overwritePayload, "long", "", "b10 u20 u20", "2"},
		{overwritePayload, "long", "", "b10 u30 d20", "1"},
		{overwritePayload, "long", "", "b10 u30 d30", ""},
		{overwritePayload, "long", "", "b10 u30 d0", "1"},
		{overwritePayload, "int", "", "b10 u30 d0", ""},
		{overwritePayload, "long", "", "b10 d30 u5", "2"},
		{overwritePayload, "long", "", "b10 m30 u5", ""},
		{overwritePayload, "absent", "", "b10 u30 u20", "2"},
		{overwritePayload, "nested.long", "", "b10 u30 u20", "2"},
		{overwritePayload, "text", "", "b10 u30 u20", "1"},
		{overwritePayload, "text", "", "b10 u30 d20", ""},
		{overwritePayload, "text", "", "b10 u30 k20", "1"},
		{overwritePayload, "text", javaString, "b10 u30 d20", "1"},
		{overwritePayload, "date", "", "b10 u30 d20", ""},
		{overwritePayload, "millis", "", "b10 u30 d20", "1"},
		{overwritePayload, "millis", "", "b10 u30 d40", ""},
		{overwritePayload, "decimal", fixed, "b10 u30 d20", ""},
		{overwritePayload, "decimal", fixed, "b10 u-5 u20", "1"},
		{overwritePayload, "decimal", buffer, "b10 u-5 u20", "2"},
		{overwritePayload, "decimal", buffer, "b10 u20 u300", "1"},

		{defaultPayload, "long", "", "b10 u5", "0"},
		{defaultPayload, "long", "", "b10 u10", "1"},
		{defaultPayload, "long", "", "b10 d5", ""},
		{defaultPayload, "long", "", "b10 m5", "0"},
		{defaultPayload, "long", "", "b10 d20 u15", "2"},
		{defaultPayload, "long", "", "b10 d20 u5", "0"},
		{defaultPayload, "int", "", "b u-5", "1"},
		{defaultPayload, "decimal", fixed, "b10 u-5 u20", "0"},
		{defaultPayload, "nested.long", "", "b10 u30 u20", "2"},
		{eventTimePayload, "nested.long", "", "b10 u30 u5", "0"},

		{nonDefaultsPayload, "long", "", "b40 u30 u20", "1 0"},
		{partialPayload, "long", "", "b10 u30 u20", "1 2 0"},
		{partialPayload, "text", "", "b40 u20 u30", "0 2 1"},
		{partialPayload, "date", "", "b40 u20", "1 0"},
		{partialPayload, "long", "", "b10 u30 d40 u20", "3 0"},

		{postgresPayload, "_event_lsn", "", "b10 u30 u20", "1 0"},
		{postgresPayload, "_event_lsn", "", "b40 u30", "0"},
		{mysqlPayload, "_event_seq", "", "b9 u10", "1"},
		{mysqlPayload, "_event_seq", "", "b10 u10", "0"},
		{mysqlPayload, "_event_seq", "", "b1 u9 u10", "1"},
	} {
		config, err := configOf("table.version=6 table.precombine.field=" + c.field)
		if err != nil {
			t.Fatal(err)
		}
		if c.payload != "" {
			config.properties["hoodie.compaction.payload.class"] = payloadPackage + c.payload
		}
		if c.avro != "" {
			config.properties["hoodie.table.create.schema"] = `{"fields": [{"name": "` + c.field + `", "type": ` + c.avro + `}]}`
		}
		if got := foldLegacy(t, config, strings.Fields(c.records)); got != c.want {
			t.Errorf("%s by %s %s, %s: got %q, want %q", c.payload, c.field, c.avro, c.records, got, c.want)
		}
	}
}

var legacyColumns = &plan.Snapshot{Fields: []arrow.Field{
	column.Field("int", arrow.PrimitiveTypes.Int32), column.Field("long", arrow.PrimitiveTypes.Int64),
	column.Field("text", arrow.BinaryTypes.String), column.Field("date", arrow.FixedWidthTypes.Date32),
	column.Field("decimal", &arrow.Decimal128Type{Precision: 9}),
	{Name: "millis", Type: &arrow.TimestampType{Unit: arrow.Microsecond}, Metadata: arrow.MetadataFrom(map[string]string{column.MarkMillis: "true"})},
	column.Field("nested", arrow.StructOf(column.Field("long", arrow.PrimitiveTypes.Int64))),
	column.Field("_event_lsn", arrow.PrimitiveTypes.Int64), column.Field("_event_seq", arrow.BinaryTypes.String),
	column.Field(debeziumOperation, arrow.BinaryTypes.String),
}}

func foldLegacy(t *testing.T, c *config, records []string) string {
	t.Helper()
	must := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	s := &state{config: c, timeline: new(timeline)}
	rules, err := s.legacyRules(s.timeline.latest(), legacyColumns, nil)
	must(err)
	orderOf := func(record string) (order []byte) {
		var columns []*column.Vector
		for _, name := range rules.Ordering {
			field, _ := legacyColumns.Field(name)
			columns = append(columns, legacyValue(field, record[1:]))
		}
		if record[0] == 'd' || record[0] == 'k' {
			order, err = rules.Policy.Judge.(*legacyOrder).deleteOrderer()(nil, []wrapped{legacyDelete(rules.Ordering[0], record)})
		} else {
			order, err = rules.AppendOrder(nil, columns, 0, record[0] == 'm')
		}
		must(err)
		return order
	}
	fold, key := changelog.NewFold(1, rules.Policy), []byte("key")
	kinds := map[byte]changelog.Kind{'u': changelog.Upsert, 'm': changelog.DeleteRow, 'd': changelog.DeleteKey, 'k': changelog.DeleteKey}
	for i, record := range records[1:] {
		must(fold.Add(key, keyset.Hash(key), changelog.Change{Kind: kinds[record[0]], Order: orderOf(record), Place: uint64(i + 1)}))
	}
	beats, err := fold.Beats(0, orderOf(records[0]))
	must(err)
	var shown []string
	if !fold.Meet(0, 0, beats) {
		shown = append(shown, "0")
	}
	must(fold.Survivors(func(places []uint64) {
		for _, place := range places {
			shown = append(shown, strconv.FormatUint(place, 10))
		}
	}))
	return strings.Join(shown, " ")
}

func legacyValue(field arrow.Field, digits string) *column.Vector {
	v := column.New(field.Type)
	switch n, _ := strconv.ParseInt(digits, 10, 64); {
	case digits == "":
		v.AppendNulls(1)
	case field.Name == "nested":
		v.Len, v.Children[0] = 1, legacyValue(field.Type.(*arrow.StructType).Field(0), digits)
	case field.Name == "text":
		v.AppendBytes([]byte(digits))
	case field.Name == "_event_seq":
		v.AppendBytes([]byte("01." + digits))
	case field.Name == "decimal":
		v.AppendDecimal(decimal128.FromI64(n))
	case field.Name == "millis":
		v.AppendInt(1000 * n)
	default:
		v.AppendInt(n)
	}
	return v
}

func legacyDelete(field, record string) wrapped {
	n, _ := strconv.ParseInt(record[1:], 10, 64)
	switch field {
	case "int":
		return wrapped{branch: wrapInt, number: n}
	case "date":
		return wrapped{branch: wrapDate, number: n}
	case "decimal":
		return wrapped{branch: wrapDecimal, bytes: []byte{byte(n)}}
	case "text":
		return wrapped{branch: wrapString, bytes: []byte(record[1:]), utf8: record[0] == 'k'}
	}
	return wrapped{branch: wrapLong, number: n}
}
