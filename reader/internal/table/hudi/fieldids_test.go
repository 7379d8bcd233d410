package hudi

import (
	"reflect"
	"strings"
	"testing"

	"github.com/lakeflight/lakeflight/internal/plan"
)

const twoSchemas = `{"schemas":[
	{"version_id":20260101000000001,"type":"record","fields":[{"id":1,"name":"a","type":
		{"type":"array","element_id":2,"element":{"type":"map","key_id":3,"key":"string","value_id":4,"value":
			{"type":"record","fields":[{"id":5,"name":"x","type":"decimal(4, 2)"}]}}}}]},
	{"version_id":0,"type":"record","fields":[{"id":0,"name":"b","type":"int"}]}]}`

func TestSchemaHistoryAscends(t *testing.T) {
	got, err := parseSchemaHistory([]byte(twoSchemas))
	value := plan.Identity{Name: "value", Members: []plan.Identity{{ID: 5, Name: "x"}}}
	want := []idSchema{
		{0, []plan.Identity{{Name: "b"}}},
		{20260101000000001, []plan.Identity{{ID: 1, Name: "a", Members: []plan.Identity{{Name: "element", Members: []plan.Identity{value}}}}}},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestMalformedFieldIDs(t *testing.T) {
	deep := strings.Repeat(`{"type":"array","element":`, 100) + `"int"` + strings.Repeat("}", 100)
	for _, fields := range []string{
		``, `{"name":"a","type":"int"}`, `{"id":1,"type":"int"}`, `{"id":1,"name":"a"}`, `{"id":1,"name":"a","type":{"type":"set"}}`,
		`{"id":1,"name":"a","type":"int"},{"id":1,"name":"b","type":"int"}`,
		`{"id":1,"name":"a","type":"int"},{"id":2,"name":"a","type":"int"}`,
		`{"id":1,"name":"a","type":` + deep + `}`,
	} {
		if _, err := parseIDSchema([]byte(`{"type":"record","fields":[` + fields + `]}`)); err == nil {
			t.Errorf("%.80s: no error", fields)
		}
	}
}

func FuzzSchemaHistory(f *testing.F) {
	f.Add(twoSchemas)
	f.Fuzz(func(t *testing.T, text string) {
		history, err := parseSchemaHistory([]byte(text))
		if err != nil {
			return
		}
		for _, schema := range history {
			if layout := plan.NewLayout(schema.fields, schema.fields); layout != nil {
				t.Fatalf("a schema differs from itself by %s", layout)
			}
		}
	})
}
