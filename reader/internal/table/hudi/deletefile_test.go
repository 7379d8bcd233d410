package hudi

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/testkit/fake"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/reader/internal/resolve/logmerge"
)

var (
	deleteKeyField = arrow.Field{Name: recordKeyField, Type: stringType}
	tsField        = rows.Field("ts", int64Type)
	nameField      = rows.Field("name", stringType)
	orderedTable   = &plan.Snapshot{Fields: []arrow.Field{tsField, structField("a", nameField, structField("b", nameField, tsField))}}
)

func structField(name string, members ...arrow.Field) arrow.Field {
	return rows.Field(name, arrow.StructOf(members...))
}

func flatField(n int, t arrow.DataType) arrow.Field {
	return rows.Field(fmt.Sprint(flatOrderingPrefix, n), t)
}

// deleteFileReader writes a delete file of orderedTable, and returns a function that reads it.
func deleteFileReader(t testing.TB, orderBy []string, fields []arrow.Field, all []rows.Row) func() (keys, orders *column.Vector, err error) {
	t.Helper()
	by, err := newOrdering(orderedTable, orderBy)
	if err != nil {
		t.Fatal(err)
	}
	store, file := writeStored(t, "deletes", rows.Schema(fields...), all)
	s := &state{env: fake.Env(t, 64<<20), store: store}
	return func() (keys, orders *column.Vector, err error) {
		return s.readDeletes(t.Context(), &logmerge.Block{Part: plan.Part{Range: file}, DeleteEncoding: deleteFile}, by)
	}
}

// deleteForms holds one ordering value, n, in each form.
var deleteForms = []struct {
	name, orderBy string
	field         arrow.Field
	value         func(n int64) any
}{
	{"top-level", "ts", tsField, func(n int64) any { return n }},
	{"flat", "a.b.ts", flatField(0, int64Type), func(n int64) any { return n }},
	{"projected", "a.b.ts", structField("a", structField("b", tsField)), func(n int64) any { return rows.Row{"b": rows.Row{"ts": n}} }},
}

func numberedDeletes(n int, name string, value func(int64) any) (all []rows.Row) {
	for i := range int64(n) {
		all = append(all, rows.Row{recordKeyField: fmt.Sprint("key-", i), name: value(i)})
	}
	return all
}

func TestDeleteFileOfSeveralBatches(t *testing.T) {
	const n = deleteBatchRows + 2
	for _, form := range deleteForms {
		keys, orders, err := deleteFileReader(t, []string{form.orderBy}, []arrow.Field{deleteKeyField, form.field}, numberedDeletes(n, form.field.Name, form.value))()
		if err != nil || keys.Len != n || orders.Len != n {
			t.Fatalf("%s: %v", form.name, err)
		}
		for _, i := range []int{0, n - 3, n - 2, n - 1} {
			if string(keys.Bytes(i)) != fmt.Sprint("key-", i) || !bytes.Equal(orders.Bytes(i), orderOf(t, fieldsOf(int64Type), fmt.Sprint(i))) {
				t.Errorf("%s: delete %d is %q at %x", form.name, i, keys.Bytes(i), orders.Bytes(i))
			}
		}
	}
}

func TestDeleteFileOrders(t *testing.T) {
	projected := []arrow.Field{structField("a", nameField, structField("b", tsField)), tsField}
	for name, c := range map[string]struct {
		orderBy []string
		fields  []arrow.Field
		row     rows.Row
		want    string
	}{
		"configured order": {
			[]string{"a.b.ts", "ts", "a.name"}, projected,
			rows.Row{"ts": int64(1), "a": rows.Row{"name": "x", "b": rows.Row{"ts": int64(2)}}}, `2;1;"x"`,
		},
		"null grandparent":      {[]string{"a.b.ts", "a.name"}, projected, rows.Row{}, ""},
		"null parent":           {[]string{"a.b.ts"}, projected, rows.Row{"a": rows.Row{"name": "x"}}, ""},
		"widened since":         {[]string{"a.b.ts"}, []arrow.Field{flatField(0, int32Type)}, rows.Row{flatOrderingPrefix + "0": int64(7)}, "7"},
		"ordered only since":    {[]string{"ts"}, nil, rows.Row{}, ""},
		"merged by commit time": {nil, []arrow.Field{flatField(0, int64Type)}, rows.Row{flatOrderingPrefix + "0": int64(7)}, ""},
	} {
		c.row[recordKeyField] = "k"
		keys, orders, err := deleteFileReader(t, c.orderBy, append(c.fields, deleteKeyField), []rows.Row{c.row})()
		if want := orderOf(t, fieldsOf(int64Type, int64Type, stringType), c.want); err != nil || string(keys.Data) != "k" || !bytes.Equal(orders.Data, want) {
			t.Errorf("%s: got %+v, %v, want %x", name, orders, err, want)
		}
	}
}

func TestBadDeleteFilesAreRefused(t *testing.T) {
	first, second := flatField(0, int64Type), flatField(1, int64Type)
	for says, c := range map[string]struct {
		fields []arrow.Field
		kind   fault.Kind
	}{
		"no record key":                        {[]arrow.Field{first, second}, fault.Corrupt},
		`none for the ordering field "ts"`:     {[]arrow.Field{deleteKeyField, first}, fault.Unsupported},
		`none for the ordering field "a.b.ts"`: {[]arrow.Field{deleteKeyField, tsField, rows.Field("a", arrow.ListOf(int64Type))}, fault.Unsupported},
		"more ordering columns":                {[]arrow.Field{deleteKeyField, first, second, flatField(2, int64Type)}, fault.Unsupported},
		"is stored as bool":                    {[]arrow.Field{deleteKeyField, first, flatField(1, arrow.FixedWidthTypes.Boolean)}, fault.Unsupported},
		"several ordering fields is null":      {[]arrow.Field{deleteKeyField, first, second}, fault.Unsupported},
	} {
		_, _, err := deleteFileReader(t, []string{"a.b.ts", "ts"}, c.fields, []rows.Row{{recordKeyField: "k", first.Name: int64(1)}})()
		wantError(t, err, c.kind, says)
	}
	_, _, err := deleteFileReader(t, nil, []arrow.Field{rows.Field(recordKeyField, stringType)}, []rows.Row{{}})()
	wantError(t, err, fault.Corrupt, "no record key")
}

func BenchmarkDeleteFile(b *testing.B) {
	const n = 100_000
	for _, form := range deleteForms {
		b.Run(form.name, func(b *testing.B) {
			read := deleteFileReader(b, []string{form.orderBy}, []arrow.Field{deleteKeyField, form.field}, numberedDeletes(n, form.field.Name, form.value))
			for b.Loop() {
				keys, orders, err := read()
				if err != nil {
					b.Fatal(err)
				}
				column.Free(keys, orders)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/delete")
		})
	}
}
