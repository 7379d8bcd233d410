package avro

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/testkit/fake"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader/internal/file/decode"
)

var opened atomic.Int64

// openFile gives each file a name of its own, as the cache expects.
func openFile(t *testing.T, env *work.Env, data []byte) (*File, error) {
	name := strconv.FormatInt(opened.Add(1), 10) + ".avro"
	return OpenFile(t.Context(), env, storage.NewReader(fake.FileOf(data), storage.Range{Path: name, Length: int64(len(data))}, storage.Data))
}

func readFile(t *testing.T, env *work.Env, data []byte) ([]*column.Vector, error) {
	f, err := openFile(t, env, data)
	if err != nil {
		return nil, err
	}
	return decode.All(t.Context(), f.env, f.src, f)
}

func writeFile(t testing.TB, schema string, records []any, options ...ocf.WriterOpt) []byte {
	t.Helper()
	var out bytes.Buffer
	w, err := ocf.NewWriter(&out, avro.MustParse(schema), append(options, ocf.WithSchema(schema))...)
	if err != nil {
		t.Fatal(err)
	}
	for _, record := range records {
		err = errors.Join(err, w.Encode(record))
	}
	if err = errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func libraryCodecs() [][]ocf.WriterOpt {
	return [][]ocf.WriterOpt{nil, {ocf.WithCodec(ocf.DeflateCodec(1))}, {ocf.WithCodec(ocf.SnappyCodec())}, {ocf.WithCodec(ocf.MustZstdCodec(nil, nil))}}
}

func TestRandomContainersReadAsWritten(t *testing.T) {
	env := fake.Env(t, 16<<20)
	for seed := range 20 {
		g := &generator{Rand: rand.New(rand.NewPCG(uint64(seed), 1))}
		size := 1 + g.IntN(8)
		m := g.record(1+g.IntN(3), size)
		records, want := make([]any, 1+g.IntN(500)), make([]any, 500)
		for i := range records {
			records[i], want[i] = m.draw()
		}
		if seed%5 == 0 {
			m.schema = `["null", ` + m.schema + `]`
		}
		padding := map[string][]byte{"note": make([]byte, 1<<seed)} // up to a header of several reads
		data := writeFile(t, m.schema, records, append(libraryCodecs()[seed%4], ocf.WithBlockCount(1+g.IntN(200)), ocf.WithMetadata(padding))...)
		f, err := openFile(t, env, data)
		if err != nil || f.Rows() != len(records) {
			t.Fatalf("seed %d: %v, or the wrong number of rows", seed, err)
		}
		for round := range 6 {
			fields, chosen := g.Perm(size)[:1+g.IntN(size)], map[uint32]bool{}
			for range 1 + g.IntN(1<<(11-2*round)) {
				chosen[uint32(g.IntN(len(records)))] = true
			}
			rows := slices.Sorted(maps.Keys(chosen))
			cursor, vectors := f.Cursor(fields, round%2 == 1), vectorsFor(f.schema, fields)
			for batch := range slices.Chunk(rows, 1+g.IntN(len(rows))) {
				if err := cursor.Read(t.Context(), batch, vectors); err != nil {
					t.Fatalf("seed %d: %v", seed, err)
				}
			}
			cursor.Close()
			for i, field := range fields {
				for k, row := range rows {
					if got, want := valueAt(vectors[i], k), want[row].([]any)[field]; !reflect.DeepEqual(got, want) {
						t.Fatalf("seed %d, round %d: row %d of %s is %q, want %q", seed, round, row, f.Fields()[field], got, want)
					}
				}
			}
		}
	}
}

const testMarker = "0123456789abcdef"

func long(n int) string { return string(binary.AppendVarint(nil, int64(n))) }

func sized(text string) string { return long(len(text)) + text }

// container returns a file with one block, whose stored bytes are given in hex.
func container(schema, codec string, records int, block string) []byte {
	stored, _ := hex.DecodeString(block)
	header := fileMagic + long(2) + sized("avro.schema") + sized(schema) + sized("avro.codec") + sized(codec) + long(0) + testMarker
	return []byte(header + long(0) + long(0) + testMarker + long(records) + sized(string(stored)) + testMarker)
}

// Python's bz2 and lzma modules compressed five times the longs 1, 2 and 3.
var rareBlocks = map[string]string{
	"bzip2": "425a6839314159265359758b671200000240001500200030cc089a49924e2ee48a70a120eb16ce24",
	"xz":    "fd377a585a000004e6d6b4460200210116000000742fe5a3e0000e00085d000101312e366cb00000896aa188ee625f020001240f1c49d1411fb6f37d010000000004595a",
}

func TestRareCodecs(t *testing.T) {
	for codec, block := range rareBlocks {
		values, err := readFile(t, fake.Env(t, 4<<20), container(oneField(`"long"`), codec, 15, block))
		if err != nil || !slices.Equal(column.Values[int64](values[0]), slices.Repeat([]int64{1, 2, 3}, 5)) {
			t.Errorf("%s: %v, or wrong values", codec, err)
		}
	}
}

func TestBadContainersAreRefused(t *testing.T) {
	env, longs := fake.Env(t, 4<<20), oneField(`"long"`)
	good := container(longs, "null", 2, "0204")
	huge := writeFile(t, oneField(`"bytes"`), []any{map[string]any{"a": make([]byte, 3<<20)}}, libraryCodecs()[3]...)
	fake.LimitAllocation(t, 64<<20)
	for _, c := range []struct {
		data    []byte
		kind    fault.Kind
		mention string
	}{
		{container(longs, "lz4", 2, "0204"), fault.Unsupported, `codec "lz4"`},
		{container(`"long"`, "null", 2, "0204"), fault.Corrupt, "not a record"},
		{container(longs, "null", 1, "0204"), fault.Corrupt, "as many records"},
		{container(longs, "null", 1<<30, "0204"), fault.Corrupt, "as many records"},
		{container(longs, "null", 1<<31, "0204"), fault.Unsupported, "more than"},
		{container(longs, "null", 2, "8204"), fault.Corrupt, "malformed"},
		{container(`["null", `+longs+`]`, "null", 2, "020200"), fault.Corrupt, "is null"},
		{container(longs, "snappy", 2, "0204020400000000"), fault.Corrupt, "checksum"},
		{container(longs, "snappy", 2, "ffffffff0700000000"), fault.Exhausted, "limit"},
		{huge, fault.Exhausted, "limit"},
		{append(slices.Clone(good[:len(good)-1]), 'x'), fault.Corrupt, "marker"},
		{good[:len(good)-1], fault.Corrupt, "EOF"},
		{good[:30], fault.Corrupt, "EOF"},
		{nil, fault.Corrupt, "not an Avro container"},
	} {
		if _, err := readFile(t, env, c.data); fault.KindOf(err) != c.kind || !strings.Contains(err.Error(), c.mention) || !strings.Contains(err.Error(), ".avro") {
			t.Errorf("got %v, want an error of kind %d that says %q", err, c.kind, c.mention)
		}
	}
}

func TestAnArrayOfPairsReadsAsAMap(t *testing.T) {
	pair := recordOf("pair", `{"name": "key", "type": ["null", "int"]}`, `{"name": "value", "type": "int"}`)
	f, err := openFile(t, fake.Env(t, 4<<20), container(oneField(`{"type": "array", "items": `+pair+`}`), "null", 2, "02020e1000"+"02001000"))
	if err != nil {
		t.Fatal(err)
	}
	small := column.Field("", arrow.PrimitiveTypes.Int8)
	cursor, maps := f.Cursor([]int{0}, false), []*column.Vector{column.New(column.MapOf(small, small))}
	defer cursor.Close()
	if err := cursor.Read(t.Context(), []uint32{0}, maps); err != nil || !reflect.DeepEqual(valueAt(maps[0], 0), map[string]any{"\x07": "\x08"}) {
		t.Fatalf("%v, or a wrong map", err)
	}
	if err := cursor.Read(t.Context(), []uint32{1}, maps); fault.KindOf(err) != fault.Unsupported {
		t.Errorf("a null key gave %v", err)
	}
}

func FuzzContainer(f *testing.F) {
	for codec, block := range rareBlocks {
		f.Add(container(oneField(`"long"`), codec, 15, block))
	}
	for _, options := range libraryCodecs() {
		f.Add(writeFile(f, oneField(`{"type": "array", "items": "string"}`), []any{map[string]any{"a": []any{"x", "yz"}}}, options...))
	}
	env := fake.Env(f, 4<<20)
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := readFile(t, env, data); err != nil && fault.KindOf(err) == fault.Internal {
			t.Fatal(err)
		}
	})
}
