package avro

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
)

func fieldsOf(types ...string) []string {
	fields := make([]string, len(types))
	for i, t := range types {
		fields[i] = fmt.Sprintf(`{"name": "f%d", "type": %s}`, i, t)
	}
	return fields
}

// decimalNamed has a precision by which a reference to it can be told.
func decimalNamed(name string, precision int) string {
	return fmt.Sprintf(`{"type": "fixed", %s, "size": 8, "logicalType": "decimal", "precision": %d}`, name, precision)
}

// references end in a field that refers to the decimal of precision 1.
var references = map[string]string{
	"short name":    recordOf("a.r", fieldsOf(decimalNamed(`"name": "x"`, 1), `["null", "x"]`)...),
	"full name":     recordOf("r", fieldsOf(decimalNamed(`"name": "x", "namespace": "b"`, 1), decimalNamed(`"name": "c.x"`, 2), `"b.x"`)...),
	"own namespace": recordOf("a.r", fieldsOf(decimalNamed(`"name": "x"`, 1), decimalNamed(`"name": "b.x"`, 2), `"x"`)...),
	"no namespace":  recordOf("r", fieldsOf(decimalNamed(`"name": "x"`, 1), decimalNamed(`"name": "x", "namespace": "b"`, 2), `"x"`)...),
	"inherited namespace": recordOf("a.r", fieldsOf(decimalNamed(`"name": "x"`, 2),
		recordOf("b.inner", fieldsOf(decimalNamed(`"name": "x"`, 1))...), `"b.x"`)...),
	"within a reference": recordOf("a.r", fieldsOf(decimalNamed(`"name": "b.x"`, 1), decimalNamed(`"name": "x"`, 2),
		recordOf("b.inner", fieldsOf(`"x"`)...), `"b.inner"`)...),
}

func TestNamedTypes(t *testing.T) {
	for name, text := range references {
		schema, err := Compile(text)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		last := schema.Fields()[len(schema.Fields())-1].Type
		if record, ok := last.(*arrow.StructType); ok {
			last = record.Field(0).Type
		}
		if !arrow.TypeEqual(last, &arrow.Decimal128Type{Precision: 1}) {
			t.Errorf("%s: got %s", name, last)
		}
	}
}

func TestMarks(t *testing.T) {
	schema, err := Compile(recordOf("r",
		`{"name": "a", "type": ["null", "int"], "default": null}`,
		`{"name": "b", "type": "int", "default": 0}`,
		`{"name": "c", "type": {"type": "long", "logicalType": "timestamp-millis"}, "default": 1}`))
	if err != nil {
		t.Fatal(err)
	}
	a, b, c := schema.Fields()[0], schema.Fields()[1], schema.Fields()[2]
	if column.Marked(a, column.MarkDefault) || !column.Marked(b, column.MarkDefault) || !column.Marked(c, column.MarkDefault) || !column.Marked(c, column.MarkMillis) {
		t.Errorf("got %v", schema.Fields())
	}
}

func TestUnsupportedSchemas(t *testing.T) {
	doubling := `"int"`
	for i := range 40 {
		doubling = recordOf(fmt.Sprint("d", i), fieldsOf(doubling, map[bool]string{true: `"int"`, false: fmt.Sprintf(`"d%d"`, i-1)}[i == 0])...)
	}
	for _, c := range []struct{ schema, says string }{
		{`["null", "r"]`, "recursive"},
		{`{"type": "array", "items": "r"}`, "recursive"},
		{doubling, "limit"},
		{strings.Repeat(`{"type": "array", "items": `, 70) + `"int"` + strings.Repeat("}", 70), "--max-type-depth"},
		{`["int", "string"]`, "union"},
		{`["null", "int", "string"]`, "union"},
		{`[]`, "union"},
		{`{"type": "array", "items": "null"}`, "null"},
		{`{"type": "fixed", "name": "x", "size": 0}`, "fixed"},
		{recordOf("empty"), "empty"},
		{`{"type": "bytes", "logicalType": "decimal", "precision": 39}`, "decimal"},
		{`{"type": "fixed", "name": "x", "size": 8, "logicalType": "vector"}`, "vector"},
		{`{"type": "record", "name": "v", "logicalType": "variant", "fields": [{"name": "value", "type": "bytes"}]}`, "variant"},
	} {
		kind := fault.Unsupported
		if c.says == "recursive" || c.says == "--max-type-depth" {
			kind = fault.Exhausted
		}
		if _, err := Compile(oneField(c.schema)); fault.KindOf(err) != kind || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%.100s: %v", c.schema, err)
		}
	}
	deep := oneField(strings.Repeat(`{"type": "array", "items": `, 50_000) + `"int"` + strings.Repeat("}", 50_000))
	for _, text := range []string{"", deep, `"int"`, `{`, `["null", ` + oneField(`"int"`) + `]`, oneField(`"missing"`)} {
		if _, err := Compile(text); err == nil {
			t.Errorf("%.100s: no error", text)
		}
	}
}

func FuzzSchema(f *testing.F) {
	for _, text := range references {
		f.Add(text, make([]byte, 24))
	}
	for seed := range uint64(8) {
		m := (&generator{Rand: rand.New(rand.NewPCG(seed, 2))}).record(2, 3)
		data, _ := m.encode(f, 1)
		f.Add(m.schema, data[4:])
	}
	f.Fuzz(func(_ *testing.T, text string, record []byte) {
		schema, err := Compile(text)
		if err != nil {
			return
		}
		for field := range schema.Fields() {
			vectors := vectorsFor(schema, []int{field})
			if decodeOne(schema.decoder([]int{field}), record, vectors) == nil {
				valueAt(vectors[0], 0)
			}
		}
	})
}
