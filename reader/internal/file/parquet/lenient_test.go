package parquet

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"math"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/testkit/fake"
)

// valuelessFile has a key without a value for the file, one with a boolean, and one without for its column.
func valuelessFile() []byte {
	file := handmade{schema: elements(number("n", required)), rows: 2, chunks: oneColumn(numbers("", "", 4, 5)), edit: func(meta *format.FileMetaData) {
		meta.KeyValueMetadata = []format.KeyValue{{Key: "bare", Value: "cut"}, {Key: "flag", Value: "cut!"}, {Key: "full", Value: "kept"}}
		meta.RowGroups[0].Columns[0].MetaData.KeyValueMetadata = []format.KeyValue{{Key: "bare", Value: "cut"}}
	}}.bytes()
	start := len(file) - 8 - int(binary.LittleEndian.Uint32(file[len(file)-8:]))
	footer := bytes.ReplaceAll(file[start:len(file)-8], []byte("\x18\x03cut"), nil)
	return withFooter(file[:start], bytes.ReplaceAll(footer, []byte("\x18\x04cut!"), []byte{0x11}))
}

func TestKeysWithoutAValue(t *testing.T) {
	data := valuelessFile()
	if bytes.Contains(data, []byte("cut")) {
		t.Fatal("a value is left")
	}
	f := mustOpen(t, fake.Env(t, 8<<20), data)
	checkReads(t, f, seeded(1), 5, [][]any{list(4, 5)})
	for key, want := range map[string]string{"bare": "", "flag": "", "full": "kept"} {
		if at, ok := f.Metadata(key); !ok || string(data[at.Offset:][:at.Length]) != want {
			t.Errorf("%s: got %v, %t, want %q", key, at, ok, want)
		}
	}
}

func FuzzValuelessKeys(f *testing.F) {
	file := valuelessFile()
	f.Add(file[len(file)-8-int(binary.LittleEndian.Uint32(file[len(file)-8:])):])
	f.Fuzz(func(t *testing.T, footer []byte) {
		walk := thriftWalk{rest: footer}
		if walk.skip(thrift.STRUCT, 0); walk.err != nil {
			return
		}
		once := withEmptyValues(footer)
		if twice := withEmptyValues(once); !bytes.Equal(once, twice) {
			t.Fatalf("%x became %x, and then %x", footer, once, twice)
		}
	})
}

func TestDeltasWiderThanTheirValues(t *testing.T) {
	const width, miniBlock = 33, 32
	want := []int32{math.MinInt32, math.MaxInt32, math.MinInt32, 7}
	least := int64(math.MinInt32) - math.MaxInt32
	data := binary.AppendVarint([]byte{0x80, 1, 4, byte(len(want))}, int64(want[0])) // blocks of 128 in 4
	data = append(binary.AppendVarint(data, least), width, 0, 0, 0)
	packed := make([]byte, width*miniBlock/8)
	for i := range len(want) - 1 {
		for bit, delta := 0, int64(want[i+1])-int64(want[i])-least; bit < width; bit++ {
			packed[(i*width+bit)/8] |= byte(delta>>bit&1) << ((i*width + bit) % 8)
		}
	}
	got := make([]int32, len(want))
	if _, err := decodeDeltas(got, append(data, packed...)); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v, want %v", got, err, want)
	}
}

// describedExample returns the fields that a file stores, and the Arrow schema that they were written from.
func describedExample() (stored []arrow.Field, message []byte) {
	build := func(seconds, nanos, id arrow.DataType) []arrow.Field {
		return []arrow.Field{
			column.Field("n", arrow.PrimitiveTypes.Int64), column.Field("wait", seconds), column.Field("id", id),
			column.Field("s", arrow.StructOf(column.Field("laps", column.ListOf(column.Field("", nanos))))),
			column.Field("m", column.MapOf(column.Field("", arrow.BinaryTypes.String), column.Field("", seconds))),
		}
	}
	written := build(arrow.FixedWidthTypes.Duration_s, arrow.FixedWidthTypes.Duration_ns, extensions.NewUUIDType())
	return build(arrow.PrimitiveTypes.Int64, arrow.PrimitiveTypes.Int64, arrow.BinaryTypes.Binary),
		flight.SerializeSchema(arrow.NewSchema(written, nil), memory.DefaultAllocator)
}

func TestArrowSchemaShowsDurationsAndUUIDs(t *testing.T) {
	stored, message := describedExample()
	var got []string
	for _, field := range describe(stored, message) {
		column.Rewrite(field, func(f arrow.Field) arrow.Field {
			if !arrow.IsNested(f.Type.ID()) {
				got = append(got, column.TypeName(f))
			}
			return f
		})
	}
	if want := []string{"int64", "duration[s]", "uuid", "duration[ns]", "utf8", "duration[s]"}; !slices.Equal(got, want) {
		t.Errorf("got %s, want %s", got, want)
	}
	file := handmade{schema: elements(number("n", required)), rows: 1, chunks: oneColumn(numbers("", "", 4)), edit: func(meta *format.FileMetaData) {
		meta.KeyValueMetadata = []format.KeyValue{{Key: "ARROW:schema", Value: base64.StdEncoding.EncodeToString(message[:20])}}
	}}.bytes()
	if fields, err := mustOpen(t, fake.Env(t, 8<<20), file).DescribedFields(t.Context()); err != nil || len(fields) != 1 {
		t.Errorf("with a damaged schema: got %v, %v", fields, err)
	}
}

func FuzzArrowSchema(f *testing.F) {
	stored, message := describedExample()
	f.Add(message)
	f.Fuzz(func(t *testing.T, message []byte) {
		if got := describe(stored, message); !arrow.TypeEqual(arrow.StructOf(got...), arrow.StructOf(stored...)) {
			t.Fatalf("the types became %s", got)
		}
	})
}
