package parquet

import (
	"bytes"
	"context"
	"encoding/binary"
	"hash/crc32"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/testkit/fake"
	"github.com/lakeflight/lakeflight/internal/work"
)

// readAll reads a file's first rows, and its last.
func readAll(env *work.Env, data []byte, sparse bool) ([][]any, error) {
	f, err := open(env, data)
	if err != nil || len(f.Fields()) == 0 {
		return nil, err
	}
	rows := upTo[uint32](min(f.Rows(), 200))
	if f.Rows() > len(rows) {
		rows = append(rows, uint32(f.Rows()-1))
	}
	fields := upTo[int](len(f.Fields()))
	if err := f.Prune(context.Background(), roaring.BitmapOf(rows...), fields, func(stats func(int) (Stats, bool)) bool {
		for _, field := range fields {
			stats(field)
		}
		return true
	}); err != nil {
		return nil, err
	}
	return read(f, seeded(1), fields, rows, sparse)
}

func TestTruncatedFilesAreCorrupt(t *testing.T) {
	env, data := fake.Env(t, 8<<20), layouts()["rows that span pages"].file()
	footer := len(data) - 8 - int(binary.LittleEndian.Uint32(data[len(data)-8:]))
	for n := range len(data) {
		cuts := [][]byte{data[:n]}
		if n < footer { // the footer survives, and some pages do not
			cuts = append(cuts, slices.Concat(data[:n], data[footer:]))
		} else if n < len(data)-8 {
			cuts = append(cuts, withFooter(data[:footer], data[footer:n]))
		}
		for _, cut := range cuts {
			if _, err := readAll(env, cut, n%2 == 0); fault.KindOf(err) != fault.Corrupt {
				t.Fatalf("cut at %d: %v", n, err)
			}
		}
	}
}

func TestBadFilesAreRefused(t *testing.T) {
	simple := func(change func(h *handmade, p *rawPage)) []byte {
		h := handmade{schema: elements(number("a", optional)), rows: 2, chunks: oneColumn(numbers("", "11", 1, 2))}
		change(&h, &h.chunks[0][0])
		return h.bytes()
	}
	meta := func(edit func(m *format.FileMetaData, c *format.ColumnChunk)) []byte {
		return simple(func(h *handmade, _ *rawPage) {
			h.edit = func(m *format.FileMetaData) { edit(m, &m.RowGroups[0].Columns[0]) }
		})
	}
	dictionary := func(values int32, codes ...byte) []byte {
		return simple(func(h *handmade, p *rawPage) {
			*p = dataPage(2, append(numbers("", "11").body, codes...))
			p.header.DataPageHeader.V.Encoding = format.RLEDictionary
			h.chunks = oneColumn(rawPage{format.PageHeader{
				Type: format.DictionaryPage, CompressedPageSize: 4, UncompressedPageSize: 4,
				DictionaryPageHeader: some(format.DictionaryPageHeader{NumValues: values}),
			}, make([]byte, 4)}, *p)
		})
	}
	aMap := elements(group("a", optional, 1, deprecated.Map), group("map", repeated, 2), number("k", optional), number("v", optional))
	for name, c := range map[string]struct {
		data []byte
		kind fault.Kind
		says string
	}{
		"checksum": {simple(func(_ *handmade, p *rawPage) {
			p.header.CRC = int32(crc32.ChecksumIEEE(p.body))
			p.body[len(p.body)-1]++
		}), fault.Corrupt, "checksum"},
		"huge stored page": {simple(func(_ *handmade, p *rawPage) { p.header.CompressedPageSize = math.MaxInt32 }), fault.Corrupt, "sizes"},
		"negative page":    {simple(func(_ *handmade, p *rawPage) { p.header.CompressedPageSize = -20 }), fault.Corrupt, "sizes"},
		"huge inflated page": {simple(func(h *handmade, p *rawPage) {
			h.codec, p.header.UncompressedPageSize = format.Snappy, math.MaxInt32
		}), fault.Exhausted, "limit"},
		"inflates to another size": {simple(func(h *handmade, p *rawPage) {
			h.codec, *p = format.Snappy, dataPage(2, s2.EncodeSnappy(nil, p.body))
		}), fault.Corrupt, "declared size"},
		"huge count of values": {simple(func(h *handmade, p *rawPage) {
			h.rows, p.header.DataPageHeader.V.NumValues = math.MaxInt32, math.MaxInt32
		}), fault.Exhausted, "limit"},
		"too few values":     {simple(func(_ *handmade, p *rawPage) { *p = numbers("", "11", 1) }), fault.Corrupt, "EOF"},
		"level out of range": {simple(func(_ *handmade, p *rawPage) { *p = numbers("", "12", 1, 2) }), fault.Corrupt, "run-length"},
		"unknown encoding":   {simple(func(_ *handmade, p *rawPage) { p.header.DataPageHeader.V.Encoding = 77 }), fault.Unsupported, "77"},
		"no dictionary":      {simple(func(_ *handmade, p *rawPage) { p.header.DataPageHeader.V.Encoding = format.RLEDictionary }), fault.Corrupt, "dictionary"},
		"LZO":                {simple(func(h *handmade, _ *rawPage) { h.codec = format.LZO }), fault.Unsupported, "LZO"},
		"too few rows in a list": {simple(func(h *handmade, p *rawPage) {
			h.schema, *p = elements(number("a", repeated)), numbers("01", "11", 1, 2)
		}), fault.Corrupt, "ends before"},
		"an element of an empty list": {simple(func(h *handmade, p *rawPage) {
			h.schema, *p = elements(number("a", repeated)), numbers("001", "101", 1, 2)
		}), fault.Corrupt, ""},
		"a list that starts mid-row": {simple(func(h *handmade, p *rawPage) {
			h.schema, *p = elements(number("a", repeated)), numbers("100", "111", 1, 2, 3)
		}), fault.Corrupt, ""},
		"repeated code past the dictionary": {dictionary(1, 1, 4, 1), fault.Corrupt, "out of range"},
		"packed code past the dictionary":   {dictionary(1, 1, 3, 2), fault.Corrupt, "out of range"},
		"huge dictionary":                   {dictionary(math.MaxInt32, 1, 4, 0), fault.Exhausted, "limit"},
		"null key": {
			handmade{schema: aMap, rows: 1, chunks: [][]rawPage{{numbers("0", "2")}, {numbers("0", "3", 1)}}}.bytes(), fault.Corrupt, "null key",
		},
		"more values than keys": {
			handmade{schema: aMap, rows: 1, chunks: [][]rawPage{{numbers("0", "3", 1)}, {numbers("01", "33", 1, 2)}}}.bytes(), fault.Corrupt, "disagree",
		},
		"deep schema": {simple(func(h *handmade, _ *rawPage) {
			h.schema = append(slices.Repeat(elements(group("g", optional, 1)), 300), h.schema...)
		}), fault.Exhausted, "nest"},
		"huge count of children": {meta(func(m *format.FileMetaData, _ *format.ColumnChunk) { m.Schema[0].NumChildren.V = math.MaxInt32 }), fault.Corrupt, "schema"},
		"counts disagree":        {meta(func(m *format.FileMetaData, _ *format.ColumnChunk) { m.NumRows = 3 }), fault.Corrupt, "rows"},
		"huge count of rows":     {meta(func(m *format.FileMetaData, _ *format.ColumnChunk) { m.RowGroups[0].NumRows = math.MaxInt64 }), fault.Unsupported, "rows"},
		"huge column":            {meta(func(_ *format.FileMetaData, c *format.ColumnChunk) { c.MetaData.TotalCompressedSize = math.MaxInt64 }), fault.Corrupt, "outside"},
		"column elsewhere":       {meta(func(_ *format.FileMetaData, c *format.ColumnChunk) { c.FilePath = "other" }), fault.Unsupported, "other"},
		"wide decimal": {meta(func(m *format.FileMetaData, _ *format.ColumnChunk) {
			m.Schema[1].LogicalType.Value = &format.DecimalType{Precision: 39}
		}), fault.Unsupported, "DECIMAL"},
		"encrypted":    {[]byte("PARE\x00\x00\x00\x00\x00\x00\x00\x00PARE"), fault.Unsupported, "encryption"},
		"huge footer":  {[]byte("PAR1\x00\x00\x00\x00\xff\xff\xff\xffPAR1"), fault.Corrupt, "footer"},
		"huge list":    {withFooter([]byte("PAR1"), []byte("\x29\xfc\xff\xff\xff\xff\x07\x00")), fault.Corrupt, "footer"},
		"deep structs": {withFooter([]byte("PAR1"), bytes.Repeat([]byte{0x1c}, 100_000)), fault.Corrupt, "footer"},
	} {
		t.Run(name, func(t *testing.T) {
			fake.LimitAllocation(t, 256<<20)
			for _, sparse := range []bool{false, true} {
				got, err := readAll(fake.Env(t, 8<<20), c.data, sparse)
				if err == nil || fault.KindOf(err) != c.kind || !strings.Contains(err.Error(), c.says) || !strings.Contains(err.Error(), ".parquet") {
					t.Errorf("sparse=%t: got %q and %v of kind %d", sparse, got, err, fault.KindOf(err))
				}
			}
		})
	}
}

func TestFooterThatWouldDecodeHugeIsRefused(t *testing.T) {
	const chunks = 1 << 20
	// One row group whose column chunks are empty structs, a byte each.
	footer := binary.AppendUvarint([]byte{0x49, 0x1c, 0x19, 0xfc}, chunks)
	file := withFooter([]byte("PAR1"), append(footer, make([]byte, chunks+2)...))
	env := fake.Env(t, 8<<20)
	env.MaxBlock, env.MaxBytesPage = 64<<20, 64<<20
	fake.LimitAllocation(t, 256<<20)
	if _, err := open(env, file); fault.KindOf(err) != fault.Exhausted {
		t.Errorf("got %v", err)
	}
}
