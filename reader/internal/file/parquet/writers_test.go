package parquet

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	apq "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	pq "github.com/parquet-go/parquet-go"
	pqcompress "github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding"
)

// writer is an independent Parquet writer, which chooses its settings at random.
type writer struct {
	name  string
	types []scalarType
	write func(t testing.TB, r *rand.Rand, table randomTable) []byte
}

var writers = []writer{
	{"arrow-go", scalarTypes, writeWithArrow},
	{"parquet-go", slices.DeleteFunc(slices.Clone(scalarTypes), func(t scalarType) bool { return t.node == nil }), writeWithParquetGo},
}

func appendTo(b array.Builder, value any) {
	if value == nil {
		b.AppendNull()
		return
	}
	switch b := b.(type) {
	case *array.StructBuilder:
		b.Append(true)
		for i, member := range value.([]any) {
			appendTo(b.FieldBuilder(i), member)
		}
	case *array.MapBuilder:
		b.Append(true)
		for _, pair := range value.([]any) {
			appendTo(b.KeyBuilder(), pair.([]any)[0])
			appendTo(b.ItemBuilder(), pair.([]any)[1])
		}
	case *array.ListBuilder:
		b.Append(true)
		for _, element := range value.([]any) {
			appendTo(b.ValueBuilder(), element)
		}
	default:
		method := reflect.ValueOf(b).MethodByName("Append")
		method.Call([]reflect.Value{reflect.ValueOf(value.(sample).logical).Convert(method.Type().In(0))})
	}
}

func writeWithArrow(t testing.TB, r *rand.Rand, table randomTable) []byte {
	t.Helper()
	var fields []arrow.Field
	for _, s := range table.shapes {
		fields = append(fields, s.field(false))
	}
	schema := arrow.NewSchema(fields, nil)
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	for i, values := range table.columns {
		for _, value := range values {
			appendTo(builder.Field(i), value)
		}
	}
	codecs, encodings := compress.Codecs, apq.Encodings
	options := []apq.WriterProperty{
		apq.WithCompression(pick(r, codecs.Uncompressed, codecs.Uncompressed, codecs.Snappy, codecs.Snappy, codecs.Gzip, codecs.Brotli, codecs.Zstd, codecs.Lz4Raw)),
		apq.WithCompressionLevel(1),
		apq.WithDataPageVersion(pick(r, apq.DataPageV1, apq.DataPageV2)),
		apq.WithDataPageSize(pick[int64](r, 64, 256, 1<<20)),
		apq.WithBatchSize(pick[int64](r, 13, 50, 1024)),
		apq.WithDictionaryPageSizeLimit(pick[int64](r, 100, 1<<20)),
		apq.WithMaxRowGroupLength(pick[int64](r, 70, 1<<20)),
		apq.WithPageIndexEnabled(r.IntN(4) > 0),
		apq.WithStoreDecimalAsInteger(r.IntN(2) == 0),
	}
	stored, err := pqarrow.ToParquet(schema, apq.NewWriterProperties(options...), pqarrow.DefaultWriterProps())
	if err != nil {
		t.Fatal(err)
	}
	for i := range stored.NumColumns() {
		leaf := stored.Column(i)
		choices := map[apq.Type][]apq.Encoding{
			apq.Types.Boolean:           {encodings.RLE},
			apq.Types.Int32:             {encodings.DeltaBinaryPacked, encodings.ByteStreamSplit},
			apq.Types.Int64:             {encodings.DeltaBinaryPacked, encodings.ByteStreamSplit},
			apq.Types.Float:             {encodings.ByteStreamSplit},
			apq.Types.Double:            {encodings.ByteStreamSplit},
			apq.Types.ByteArray:         {encodings.DeltaLengthByteArray, encodings.DeltaByteArray},
			apq.Types.FixedLenByteArray: {encodings.ByteStreamSplit},
		}[leaf.PhysicalType()]
		options = append(options, apq.WithDictionaryFor(leaf.Path(), r.IntN(2) == 0),
			apq.WithDictionaryCostFallbackFor(leaf.Path(), false),
			apq.WithEncodingFor(leaf.Path(), pick(r, append(choices, encodings.Plain)...)))
	}
	var out bytes.Buffer
	w, err := pqarrow.NewFileWriter(schema, &out, apq.NewWriterProperties(options...), pqarrow.DefaultWriterProps())
	if err == nil {
		err = errors.Join(w.Write(builder.NewRecordBatch()), w.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func (s *shape) node(r *rand.Rand) (node pq.Node) {
	switch {
	case s.scalar != nil:
		choices := map[pq.Kind][]encoding.Encoding{
			pq.Boolean:           {&pq.Plain},
			pq.Int32:             {&pq.DeltaBinaryPacked},
			pq.Int64:             {&pq.DeltaBinaryPacked},
			pq.Float:             {&pq.ByteStreamSplit},
			pq.Double:            {&pq.ByteStreamSplit},
			pq.ByteArray:         {&pq.DeltaLengthByteArray, &pq.DeltaByteArray},
			pq.FixedLenByteArray: {&pq.DeltaByteArray},
		}[s.scalar.node.Type().Kind()]
		node = pq.Encoded(s.scalar.node, pick(r, append(choices, &pq.Plain, &pq.RLEDictionary)...))
	case s.kind == arrow.LIST:
		node = pq.List(s.children[0].node(r))
	case s.kind == arrow.MAP:
		node = pq.Map(s.children[0].node(r), s.children[1].node(r))
	default:
		group := pq.Group{}
		for _, child := range s.children {
			group[child.name] = child.node(r)
		}
		node = group
	}
	if s.optional {
		return pq.Optional(node)
	}
	return node
}

// shred adds a value's levels to the leaves from the given one on, and returns the leaf after them.
func (s *shape) shred(leaves [][]pq.Value, leaf int, value any, rep, def, depth int) int {
	if s.optional && value != nil {
		def++
	}
	items, _ := value.([]any)
	switch {
	case s.scalar != nil:
		var stored pq.Value
		if value != nil {
			stored = pq.ValueOf(value.(sample).physical)
			if s.scalar.node.Type().Kind() == pq.FixedLenByteArray {
				stored = pq.FixedLenByteArrayValue(stored.ByteArray())
			}
		}
		leaves[leaf] = append(leaves[leaf], stored.Level(rep, def, leaf))
		return leaf + 1
	case len(items) == 0:
		items = make([]any, len(s.children))
		fallthrough
	case s.kind == arrow.STRUCT:
		for i, child := range s.children {
			leaf = child.shred(leaves, leaf, items[i], rep, def, depth)
		}
		return leaf
	}
	element, end := s.children[0], 0
	if s.kind == arrow.MAP {
		element = &shape{kind: arrow.STRUCT, children: s.children}
	}
	for _, item := range items {
		end, rep = element.shred(leaves, leaf, item, rep, def+1, depth+1), depth+1
	}
	return end
}

func writeWithParquetGo(t testing.TB, r *rand.Rand, table randomTable) []byte {
	t.Helper()
	root := &shape{kind: arrow.STRUCT, children: table.shapes}
	schema := pq.NewSchema("table", root.node(r))
	var out bytes.Buffer
	w := pq.NewWriter(&out, schema,
		pq.Compression(pick[pqcompress.Codec](r, &pq.Uncompressed, &pq.Uncompressed, &pq.Snappy, &pq.Snappy, &pq.Gzip, &pq.Brotli, &pq.Zstd, &pq.Lz4Raw)),
		pq.DataPageVersion(pick(r, 1, 2)), pq.PageBufferSize(pick(r, 128, 512, 8<<10)), pq.DictionaryMaxBytes(pick[int64](r, 100, 0)),
		pq.MaxRowsPerRowGroup(pick[int64](r, 70, 1<<20)), pq.DataPageStatistics(r.IntN(2) == 0))
	for row := range table.columns[0] {
		var members []any
		for _, values := range table.columns {
			members = append(members, values[row])
		}
		leaves := make([][]pq.Value, len(schema.Columns()))
		root.shred(leaves, 0, members, 0, 0, 0)
		if _, err := w.WriteRows([]pq.Row{slices.Concat(leaves...)}); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}
