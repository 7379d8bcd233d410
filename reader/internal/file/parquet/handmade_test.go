package parquet

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/lakeflight/lakeflight/internal/testkit/fake"
)

// handmade is a file of one row group, in a form that no Go writer makes.
type handmade struct {
	schema []format.SchemaElement // without the root, which has one child
	rows   int
	codec  format.CompressionCodec
	chunks [][]rawPage
	edit   func(*format.FileMetaData)
}

type rawPage struct {
	header format.PageHeader
	body   []byte
}

func some[T any](value T) thrift.Null[T] { return thrift.Null[T]{V: value, Valid: true} }

func marshal(value any) []byte {
	data, err := thrift.Marshal(new(thrift.CompactProtocol), value)
	if err != nil {
		panic(err)
	}
	return data
}

func (h handmade) bytes() []byte {
	out := []byte("PAR1")
	rows := format.RowGroup{NumRows: int64(h.rows)}
	for _, pages := range h.chunks {
		meta := format.ColumnMetaData{Codec: h.codec, DataPageOffset: int64(len(out))}
		for _, p := range pages {
			out = append(append(out, marshal(&p.header)...), p.body...)
			meta.NumValues += int64(p.header.DataPageHeader.V.NumValues)
		}
		meta.TotalCompressedSize = int64(len(out)) - meta.DataPageOffset
		rows.Columns = append(rows.Columns, format.ColumnChunk{MetaData: meta})
	}
	meta := format.FileMetaData{
		NumRows: int64(h.rows), RowGroups: []format.RowGroup{rows},
		Schema: append([]format.SchemaElement{group("root", format.Required, 1)}, h.schema...),
	}
	if h.edit != nil {
		h.edit(&meta)
	}
	return withFooter(out, marshal(&meta))
}

func withFooter(pages, footer []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(slices.Concat(pages, footer), uint32(len(footer))), "PAR1"...)
}

func group(name string, repetition format.FieldRepetitionType, children int32, converted ...deprecated.ConvertedType) format.SchemaElement {
	e := format.SchemaElement{Name: name, RepetitionType: some(repetition), NumChildren: some(children)}
	if len(converted) > 0 {
		e.ConvertedType = some(converted[0])
	}
	return e
}

func stored(name string, repetition format.FieldRepetitionType, t format.Type) format.SchemaElement {
	return format.SchemaElement{Name: name, RepetitionType: some(repetition), Type: some(t)}
}

func number(name string, repetition format.FieldRepetitionType) format.SchemaElement {
	return stored(name, repetition, format.Int32)
}

func dataPage(values int, body []byte) rawPage {
	return rawPage{format.PageHeader{
		Type: format.DataPage, UncompressedPageSize: int32(len(body)), CompressedPageSize: int32(len(body)),
		DataPageHeader: some(format.DataPageHeader{NumValues: int32(values), DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE}),
	}, body}
}

// numbers returns a page with the levels given as digits, each in a run of its own.
func numbers(rep, def string, values ...int32) rawPage {
	var body []byte
	for _, digits := range []string{rep, def} {
		if digits != "" {
			body = binary.LittleEndian.AppendUint32(body, uint32(2*len(digits)))
		}
		for _, digit := range []byte(digits) {
			body = append(body, 2, digit-'0')
		}
	}
	return dataPage(max(len(def), len(values)), append(body, littleEndian(values)...))
}

// list spells a list or a struct, whose ints are 32-bit values.
func list(items ...any) []any {
	for i, item := range items {
		if n, ok := item.(int); ok {
			items[i] = littleEndian(int32(n))
		}
	}
	return append([]any{}, items...)
}

func elements(e ...format.SchemaElement) []format.SchemaElement { return e }

func oneColumn(pages ...rawPage) [][]rawPage { return [][]rawPage{pages} }

const (
	required = format.Required
	optional = format.Optional
	repeated = format.Repeated
)

type layout struct {
	schema []format.SchemaElement
	chunks [][]rawPage
	want   []any
}

func (l layout) file() []byte {
	return handmade{schema: l.schema, chunks: l.chunks, rows: len(l.want)}.bytes()
}

// layouts follows the backward-compatibility rules in the format's LogicalTypes.md.
func layouts() map[string]layout {
	aList := group("a", optional, 1, deprecated.List)
	twoLevels := oneColumn(numbers("01000", "22012", 1, 2, 3))
	ofStructs := list(list(list(1), list(2)), nil, list(), list(list(3)))
	pairs := [][]rawPage{{numbers("0100", "2201", 1, 2)}, {numbers("0100", "3201", 10)}}
	ofPairs := list(list(list(1, 10), list(2, nil)), nil, list())
	packed := dataPage(5, append([]byte{0b01000_000, 0b10_10_00_01, 0b10_000000}, littleEndian([]int32{1, 2, 3})...))
	packed.header.DataPageHeader.V.RepetitionLevelEncoding = format.BitPacked
	packed.header.DataPageHeader.V.DefinitionLevelEncoding = format.BitPacked
	int96 := func(day int32, since time.Duration) string { return littleEndian(since) + littleEndian(day) }
	micros := func(year int, month time.Month, day, nanos int) string {
		return littleEndian(time.Date(year, month, day, 0, 0, 0, nanos, time.UTC).UnixMicro())
	}
	half := stored("a", required, format.FixedLenByteArray)
	half.TypeLength, half.LogicalType.Value = some[int32](2), &format.Float16Type{}
	return map[string]layout{
		"repeated scalar": {elements(number("a", repeated)), oneColumn(numbers("0100", "1101", 1, 2, 3)), list(list(1, 2), list(), list(3))},
		"repeated group":  {elements(group("a", repeated, 1), number("x", optional)), oneColumn(numbers("010", "210", 1)), list(list(list(1), list(nil)), list())},
		"two levels":      {elements(aList, number("element", repeated)), twoLevels, list(list(1, 2), nil, list(), list(3))},
		"group array":     {elements(aList, group("array", repeated, 1), number("x", required)), twoLevels, ofStructs},
		"group a_tuple":   {elements(aList, group("a_tuple", repeated, 1), number("x", required)), twoLevels, ofStructs},
		"three levels, other names": {
			elements(aList, group("bag", repeated, 1), number("array_element", required)), twoLevels, list(list(1, 2), nil, list(), list(3)),
		},
		"group of two fields": {elements(aList, group("element", repeated, 2), number("x", required), number("y", optional)), pairs, ofPairs},
		"two levels, twice": {
			elements(aList, group("array", repeated, 1, deprecated.List), number("array", repeated)),
			oneColumn(numbers("02110", "33230", 1, 2, 3)), list(list(list(1, 2), list(), list(3)), nil),
		},
		"MAP_KEY_VALUE outside": {
			elements(group("a", optional, 1, deprecated.MapKeyValue), group("map", repeated, 2), number("k", required), number("v", optional)), pairs, ofPairs,
		},
		"MAP_KEY_VALUE inside": {
			elements(group("a", optional, 1, deprecated.Map), group("map", repeated, 2, deprecated.MapKeyValue), number("k", required), number("v", optional)),
			pairs, ofPairs,
		},
		"map without values": {
			elements(group("a", optional, 1, deprecated.Map), group("key_value", repeated, 1), number("key", required)),
			twoLevels, list(list(1, 2), nil, list(), list(3)),
		},
		"rows that span pages": {
			elements(number("a", repeated)),
			oneColumn(numbers("001", "111", 1, 2, 3), numbers("11", "11", 4, 5), dataPage(0, nil), numbers("100", "101", 6, 7),
				numbers("0", "1", 8), numbers("1", "1", 9)),
			list(list(1), list(2, 3, 4, 5, 6), list(), list(7), list(8, 9)),
		},
		"BIT_PACKED levels": {elements(aList, number("element", repeated)), oneColumn(packed), list(list(1, 2), nil, list(), list(3))},
		"INT96": {
			elements(stored("a", required, format.Int96)),
			oneColumn(dataPage(4, []byte(int96(2440588, 0)+int96(2451545, 1999)+int96(5373484, time.Second)+int96(1721426, 0)))),
			list(micros(1970, 1, 1, 0), micros(2000, 1, 1, 1000), micros(9999, 12, 31, 1e9), micros(1, 1, 1, 0)),
		},
		"extreme halves": {
			elements(half), oneColumn(dataPage(4, []byte(littleEndian([]uint16{0x0001, 0x7bff, 0xfc00, 0x8000})))),
			list(littleEndian(float32(0x1p-24)), littleEndian(float32(65504)), littleEndian(float32(math.Inf(-1))), littleEndian(uint32(1<<31))),
		},
	}
}

func TestLegacyLayouts(t *testing.T) {
	env := fake.Env(t, 8<<20)
	for name, l := range layouts() {
		t.Run(name, func(t *testing.T) { checkReads(t, mustOpen(t, env, l.file()), seeded(1), 60, [][]any{l.want}) })
	}
}

func TestDeprecatedLZ4(t *testing.T) {
	values, want := make([]int32, 300), make([]any, 300)
	for i := range values {
		values[i], want[i] = int32(i%7), littleEndian(int32(i%7))
	}
	plain := []byte(littleEndian(values))
	block := func(data []byte) []byte {
		out := make([]byte, lz4.CompressBlockBound(len(data)))
		n, err := lz4.CompressBlock(data, out, nil)
		if err != nil {
			t.Fatal(err)
		}
		return out[:n]
	}
	hadoop := func(pieces ...[]byte) []byte {
		out := binary.BigEndian.AppendUint32(nil, uint32(len(slices.Concat(pieces...))))
		for _, piece := range pieces {
			out = append(binary.BigEndian.AppendUint32(out, uint32(len(block(piece)))), block(piece)...)
		}
		return out
	}
	var framed bytes.Buffer
	w := lz4.NewWriter(&framed)
	if _, err := w.Write(plain); err != nil || w.Close() != nil {
		t.Fatal("writing an LZ4 frame failed: ", err)
	}
	env := fake.Env(t, 8<<20)
	for name, body := range map[string][]byte{
		"bare block": block(plain),
		"LZ4 frame":  framed.Bytes(),
		"one frame":  hadoop(plain),
		"two frames": append(hadoop(plain[:500]), hadoop(plain[500:])...),
		"two blocks": hadoop(plain[:500], plain[500:]),
	} {
		t.Run(name, func(t *testing.T) {
			p := dataPage(len(values), body)
			p.header.UncompressedPageSize, p.header.CRC = int32(len(plain)), int32(crc32.ChecksumIEEE(body))
			h := handmade{schema: elements(number("a", required)), rows: len(values), codec: format.Lz4, chunks: oneColumn(p)}
			checkReads(t, mustOpen(t, env, h.bytes()), seeded(1), 2, [][]any{want})
		})
	}
}

// Old writers compared all bytes and integers as signed, so their bounds of other orders are wrong.
func TestUntrustworthyBoundsAreIgnored(t *testing.T) {
	unsigned := number("a", required)
	unsigned.ConvertedType = some(deprecated.Uint32)
	ordered := []format.ColumnOrder{{Value: &format.TypeDefinedOrder{}}}
	one, nan := []byte{1, 0, 0, 0}, []byte(littleEndian(float32(math.NaN())))
	for name, c := range map[string]struct {
		element format.SchemaElement
		stats   format.Statistics
		orders  []format.ColumnOrder
		trusted bool
	}{
		"old, signed":   {number("a", required), format.Statistics{Min: one, Max: one}, nil, true},
		"new, unsigned": {unsigned, format.Statistics{MinValue: one, MaxValue: one}, ordered, true},
		"old, unsigned": {unsigned, format.Statistics{Min: one, Max: one}, nil, false},
		"old, bytes":    {stored("a", required, format.ByteArray), format.Statistics{Min: one, Max: one}, nil, false},
		"no order":      {unsigned, format.Statistics{MinValue: one, MaxValue: one}, nil, false},
		"one bound":     {number("a", required), format.Statistics{MinValue: one}, ordered, false},
		"short":         {number("a", required), format.Statistics{MinValue: one[:2], MaxValue: one}, ordered, false},
		"NaN":           {stored("a", required, format.Float), format.Statistics{MinValue: one, MaxValue: nan}, ordered, false},
		"INT96":         {stored("a", required, format.Int96), format.Statistics{MinValue: make([]byte, 12), MaxValue: []byte(strings.Repeat("x", 12))}, ordered, false},
	} {
		f := mustOpen(t, fake.Env(t, 8<<20), handmade{schema: elements(c.element), rows: 1, chunks: oneColumn(numbers("", "", 1)), edit: func(m *format.FileMetaData) {
			m.ColumnOrders, m.RowGroups[0].Columns[0].MetaData.Statistics = c.orders, c.stats
		}}.bytes())
		chunk := f.groups[0].chunks[0]
		if s := f.leaves[0].stats(chunk.min, chunk.max, chunk.allNull); (s.MinMax != nil) != c.trusted || !s.MayBeValue {
			t.Errorf("%s: got %+v", name, s)
		}
	}
}
