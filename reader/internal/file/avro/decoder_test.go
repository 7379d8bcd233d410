package avro

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"math/big"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/twmb/avro"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/testkit/fake"
)

func newBlock(t *testing.T, schema string, records int, data []byte) *Block {
	t.Helper()
	env := fake.Env(t, 4<<20)
	compiled, err := Compile(schema)
	if err != nil {
		t.Fatal(err)
	}
	source := storage.NewReader(fake.FileOf(data), storage.Range{Path: "log", Length: int64(len(data))}, storage.Data)
	return &Block{Env: env, Source: source, Schema: compiled, Records: records}
}

// valueAt returns nil for a null, a scalar's bytes as a string, a map for a map, and otherwise a []any.
func valueAt(v *column.Vector, row int) any {
	items := []any{}
	switch {
	case v.IsNull(row):
		return nil
	case !arrow.IsNested(v.Type.ID()):
		return string(v.Bytes(row))
	case v.Offsets == nil:
		for _, child := range v.Children {
			items = append(items, valueAt(child, row))
		}
		return items
	}
	for i := v.Offsets[row]; i < v.Offsets[row+1]; i++ {
		items = append(items, valueAt(v.Children[0], int(i)))
	}
	if v.Type.ID() == arrow.LIST {
		return items
	}
	entries := map[string]any{}
	for _, pair := range items {
		entries[pair.([]any)[0].(string)] = pair.([]any)[1]
	}
	return entries
}

func littleEndian(value any) string {
	data, err := binary.Append(nil, binary.LittleEndian, value)
	if err != nil {
		panic(err)
	}
	return string(data)
}

// model is an Avro type. It draws a value for the encoder, and what valueAt must then give.
type model struct {
	schema string
	read   arrow.DataType
	draw   func() (written, want any)
}

type generator struct {
	*rand.Rand
	names int
}

func (g *generator) name() string {
	g.names++
	return "n" + strconv.Itoa(g.names)
}

func (g *generator) integer() int64 { return int64(g.Uint64()) >> g.IntN(64) }

func (g *generator) text(n int) []byte {
	text := make([]byte, n)
	for i := range text {
		text[i] = byte(g.IntN(128))
	}
	return text
}

func (g *generator) scalars() []model {
	same := func(value any) (any, any) { return value, littleEndian(value) }
	anInt, aLong := func() (any, any) { return same(int32(g.integer())) }, func() (any, any) { return same(g.integer()) }
	raw := func(b []byte) (any, any) { return b, string(b) }
	decimal := func() (any, any) {
		n := g.integer()
		return big.NewRat(n, 100), littleEndian([]int64{n, n >> 63})
	}
	logical := func(stored, name string) string { return fmt.Sprintf(`{"type": %q, "logicalType": %q}`, stored, name) }
	const cents = `"logicalType": "decimal", "precision": 20, "scale": 2}`
	return []model{
		{`"boolean"`, arrow.FixedWidthTypes.Boolean, func() (any, any) { return same(g.IntN(2) == 0) }},
		{`"int"`, arrow.PrimitiveTypes.Int32, anInt},
		{`"long"`, arrow.PrimitiveTypes.Int64, aLong},
		{`"float"`, arrow.PrimitiveTypes.Float32, func() (any, any) { return same(float32(g.NormFloat64())) }},
		{`"double"`, arrow.PrimitiveTypes.Float64, func() (any, any) { return same(math.Float64frombits(g.Uint64())) }},
		{`"bytes"`, arrow.BinaryTypes.Binary, func() (any, any) { return raw(g.text(g.IntN(200))) }},
		{`{"type": "string", "avro.java.string": "String"}`, arrow.BinaryTypes.String, func() (any, any) {
			s := string(g.text(g.IntN(20)))
			return s, s
		}},
		{`{"type": "enum", "name": "` + g.name() + `", "symbols": ["A", "B", "C"]}`, arrow.BinaryTypes.String, func() (any, any) {
			s := string(rune('A' + g.IntN(3)))
			return s, s
		}},
		{`{"type": "fixed", "name": "` + g.name() + `", "size": 3}`, arrow.BinaryTypes.Binary, func() (any, any) { return raw(g.text(3)) }},
		{`{"type": "fixed", "name": "` + g.name() + `", "size": 20, ` + cents, &arrow.Decimal128Type{Precision: 20, Scale: 2}, decimal},
		{`{"type": "bytes", ` + cents, &arrow.Decimal128Type{Precision: 20, Scale: 2}, decimal},
		{logical("int", "date"), arrow.FixedWidthTypes.Date32, anInt},
		{logical("int", "time-millis"), arrow.FixedWidthTypes.Time64us, func() (any, any) {
			n := g.Int32N(86_400_000)
			return n, littleEndian(int64(n) * 1000)
		}},
		{logical("long", "time-micros"), arrow.FixedWidthTypes.Time64us, func() (any, any) { return same(g.Int64N(86_400_000_000)) }},
		{logical("long", "timestamp-millis"), arrow.FixedWidthTypes.Timestamp_ms, aLong},
		{logical("long", "timestamp-micros"), arrow.FixedWidthTypes.Timestamp_us, aLong},
		{logical("long", "local-timestamp-micros"), &arrow.TimestampType{Unit: arrow.Microsecond}, aLong},
		{logical("long", "local-timestamp-nanos"), &arrow.TimestampType{Unit: arrow.Nanosecond}, aLong},
		{logical("long", "unheard-of"), arrow.PrimitiveTypes.Int64, aLong},
	}
}

func (g *generator) record(depth, size int) model {
	var members []model
	var schemas []string
	var fields []arrow.Field
	for i := range size {
		member, name := g.value(depth-1), "f"+strconv.Itoa(i)
		members, schemas = append(members, member), append(schemas, fmt.Sprintf(`{"name": %q, "type": %s}`, name, member.schema))
		fields = append(fields, arrow.Field{Name: name, Type: member.read, Nullable: true})
	}
	return model{recordOf(g.name(), schemas...), arrow.StructOf(fields...), func() (any, any) {
		written, want := map[string]any{}, make([]any, size)
		for i, member := range members {
			written[fields[i].Name], want[i] = member.draw()
		}
		return written, want
	}}
}

func recordOf(name string, fields ...string) string {
	return fmt.Sprintf(`{"type": "record", "name": %q, "fields": [%s]}`, name, strings.Join(fields, ", "))
}

func (g *generator) bare(depth int) model {
	switch kind := g.IntN(6); {
	case depth == 0 || kind > 2:
		scalars := g.scalars()
		return scalars[g.IntN(len(scalars))]
	case kind == 0:
		item := g.value(depth - 1)
		return model{`{"type": "array", "items": ` + item.schema + `}`, arrow.ListOfField(arrow.Field{Name: "element", Type: item.read, Nullable: true}), func() (any, any) {
			n := g.IntN(4)
			written, want := make([]any, n), make([]any, n)
			for i := range n {
				written[i], want[i] = item.draw()
			}
			return written, want
		}}
	case kind == 1:
		item := g.value(depth - 1)
		return model{`{"type": "map", "values": ` + item.schema + `}`, arrow.MapOf(arrow.BinaryTypes.String, item.read), func() (any, any) {
			written, want := map[string]any{}, map[string]any{}
			for range g.IntN(4) {
				key := string(g.text(g.IntN(4)))
				written[key], want[key] = item.draw()
			}
			return written, want
		}}
	}
	return g.record(depth, 1+g.IntN(3))
}

func (g *generator) value(depth int) model {
	bare := g.bare(depth)
	form := g.IntN(4)
	return model{fmt.Sprintf([]string{`%s`, `[%s]`, `["null", %s]`, `[%s, "null"]`}[form], bare.schema), bare.read, func() (any, any) {
		if form >= 2 && g.IntN(4) == 0 {
			return nil, nil
		}
		return bare.draw()
	}}
}

// encode returns the bytes of a block, and the values of each record's fields.
func (m model) encode(t testing.TB, records int) (data []byte, want [][]any) {
	t.Helper()
	schema := avro.MustParse(m.schema)
	for range records {
		written, values := m.draw()
		record, err := schema.Encode(written)
		if err != nil {
			t.Fatal(err)
		}
		data, want = append(binary.BigEndian.AppendUint32(data, uint32(len(record))), record...), append(want, values.([]any))
	}
	return data, want
}

func vectorsFor(s *Schema, fields []int) (vectors []*column.Vector) {
	for _, field := range fields {
		vectors = append(vectors, column.New(s.Fields()[field].Type))
	}
	return vectors
}

func TestRandomRecordsReadAsWritten(t *testing.T) {
	for seed := range uint64(40) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
			size := 1 + g.IntN(8)
			m := g.record(1+g.IntN(4), size)
			data, want := m.encode(t, 1+g.IntN(60))
			if seed%8 == 0 { // many pieces, and more than one read
				times := readAhead/len(data) + 2
				data, want = bytes.Repeat(data, times), slices.Repeat(want, times)
			}
			block := newBlock(t, m.schema, len(want), data)
			if got := column.Unmarked(column.Field("", arrow.StructOf(block.Fields()...))).Type; !arrow.TypeEqual(got, m.read) {
				t.Fatalf("type %s, want %s", got, m.read)
			}
			for round := range 8 {
				fields, chosen := g.Perm(size), map[uint32]bool{}
				if round >= 2 {
					fields = fields[:g.IntN(size+1)]
				}
				for range 1 + g.IntN(1<<(9-round)) {
					chosen[uint32(g.IntN(len(want)))] = true
				}
				rows, sparse := slices.Sorted(maps.Keys(chosen)), round%2 == 1
				cursor, vectors := block.Cursor(fields, sparse), vectorsFor(block.Schema, fields)
				for batch := range slices.Chunk(rows, 1+g.IntN(len(rows))) {
					if err := cursor.Read(t.Context(), batch, vectors); err != nil {
						t.Fatal(err)
					}
				}
				cursor.Close()
				for i, field := range fields {
					for k, row := range rows {
						if got := valueAt(vectors[i], k); !reflect.DeepEqual(got, want[row][field]) {
							t.Fatalf("sparse=%t: row %d of %s is %q, want %q", sparse, row, block.Fields()[field], got, want[row][field])
						}
					}
				}
			}
		})
	}
}

func oneField(schema string) string { return recordOf("r", `{"name": "a", "type": `+schema+`}`) }

func TestArraysInSizedBlocks(t *testing.T) {
	schema, err := Compile(recordOf("r", `{"name": "a", "type": {"type": "array", "items": "boolean"}}`, `{"name": "b", "type": "string"}`))
	if err != nil {
		t.Fatal(err)
	}
	want := []any{[]any{"\x01", "\x00", "\x01"}, "x"}
	for _, fields := range [][]int{{0, 1}, {1}} {
		vectors := vectorsFor(schema, fields)
		if err := decodeOne(schema.decoder(fields), []byte("\x03\x04\x01\x00"+"\x02\x01"+"\x00"+"\x02x"), vectors); err != nil {
			t.Fatal(err)
		}
		for i, field := range fields {
			if got := valueAt(vectors[i], 0); !reflect.DeepEqual(got, want[field]) {
				t.Errorf("got %q, want %q", got, want[field])
			}
		}
	}
}

func TestDamagedRecordsAreCorrupt(t *testing.T) {
	huge := string(binary.AppendVarint(nil, math.MaxInt64))
	sized := func(record string) string {
		return string(binary.BigEndian.AppendUint32(nil, uint32(len(record)))) + record
	}
	for name, c := range map[string]struct{ schema, data string }{
		"no record":       {`"int"`, ""},
		"cut length":      {`"int"`, "\x00\x00"},
		"huge record":     {`"int"`, "\xff\xff\xff\xff\x00"},
		"bytes left over": {`"int"`, sized("\x00\x00")},
		"cut number":      {`"long"`, sized("\x80")},
		"long number":     {`"long"`, sized(strings.Repeat("\xff", 10) + "\x01")},
		"cut double":      {`"double"`, sized("1234567")},
		"huge string":     {`"string"`, sized(huge)},
		"negative string": {`"string"`, sized("\x01")},
		"huge array":      {`{"type": "array", "items": "int"}`, sized(huge)},
		"endless array":   {`{"type": "array", "items": "int"}`, sized("\x02\x00")},
		"third branch":    {`["null", "int"]`, sized("\x04")},
		"negative branch": {`["null", "int"]`, sized("\x01")},
		"unknown symbol":  {`{"type": "enum", "name": "e", "symbols": ["A"]}`, sized("\x02")},
		"wide decimal":    {`{"type": "bytes", "logicalType": "decimal", "precision": 38}`, sized("\x22" + strings.Repeat("\x01", 17))},
	} {
		for _, sparse := range []bool{false, true} {
			block := newBlock(t, oneField(c.schema), 1, []byte(c.data))
			err := block.Cursor([]int{0}, sparse).Read(t.Context(), []uint32{0}, vectorsFor(block.Schema, []int{0}))
			if fault.KindOf(err) != fault.Corrupt {
				t.Errorf("%s, sparse=%t: %v", name, sparse, err)
			}
		}
	}
}

func TestDamagedNumbersAreNotSkipped(t *testing.T) {
	const text = "\x14abcdefghij"
	for name, c := range map[string]struct{ schema, record string }{
		"long number":     {`"long"`, strings.Repeat("\xff", 10) + "\x01" + text},
		"third branch":    {`["null", "int"]`, "\x04\x00" + text},
		"negative branch": {`["int", "null"]`, "\x01\x00" + text},
		"second of one":   {`["int"]`, "\x02" + text},
	} {
		schema, err := Compile(recordOf("r", `{"name": "a", "type": `+c.schema+`}`, `{"name": "b", "type": "string"}`))
		if err != nil {
			t.Fatal(err)
		}
		if decodeOne(schema.decoder([]int{1}), []byte(c.record), vectorsFor(schema, []int{1})) == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

func FuzzRecords(f *testing.F) {
	var schemas []*Schema
	for seed := range uint64(8) {
		m := (&generator{Rand: rand.New(rand.NewPCG(seed, 1))}).record(3, 5)
		schema, err := Compile(m.schema)
		if err != nil {
			f.Fatal(err)
		}
		schemas = append(schemas, schema)
		data, _ := m.encode(f, 1)
		f.Add(uint8(seed), data[4:])
	}
	f.Fuzz(func(t *testing.T, which uint8, record []byte) {
		schema, all := schemas[int(which)%len(schemas)], []int{0, 1, 2, 3, 4}
		whole, last := vectorsFor(schema, all), vectorsFor(schema, all[4:])
		skipErr := decodeOne(schema.decoder(all[4:]), record, last)
		if decodeOne(schema.decoder(all), record, whole) != nil {
			return
		}
		for _, v := range whole {
			if valueAt(v, 0); v.Len != 1 {
				t.Fatalf("%d values of %s", v.Len, v.Type)
			}
		}
		if skipErr != nil || !reflect.DeepEqual(valueAt(last[0], 0), valueAt(whole[4], 0)) {
			t.Fatalf("skipping gives %q, %v, and decoding %q", valueAt(last[0], 0), skipErr, valueAt(whole[4], 0))
		}
	})
}

func decodeOne(d *decoder, record []byte, dst []*column.Vector) error {
	_, err := d.decode(record, []span{{0, len(record)}}, dst)
	return err
}
