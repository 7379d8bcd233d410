package paimon

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lakeflight/lakeflight/internal/expr"
	"github.com/lakeflight/lakeflight/internal/limits"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/fake"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
	"github.com/lakeflight/lakeflight/internal/work"
)

// keySpellings gives, for each type that can be indexed, a value that grows with n, as both Arrow and SQL read it.
var keySpellings = map[string]func(n int) string{
	"BOOLEAN":  func(n int) string { return fmt.Sprint(n > 0) },
	"TINYINT":  func(n int) string { return fmt.Sprint(n / 2) },
	"SMALLINT": func(n int) string { return fmt.Sprint(n * 100) },
	"INT":      func(n int) string { return fmt.Sprint(n << 22) },
	"BIGINT":   func(n int) string { return fmt.Sprint(n << 50) },
	"FLOAT":    func(n int) string { return fmt.Sprint(float64(n) / 4) },
	"DOUBLE":   func(n int) string { return fmt.Sprint(float64(n) / 3) },
	"STRING": func(n int) string {
		return "'" + strings.Repeat([]string{"a", "\uff5e", "\U0001f600"}[(n+300)%3], (n+200)/3) + "'"
	},
	"DECIMAL(18, 2)":   func(n int) string { return fmt.Sprint(n, ".25") },
	"DECIMAL(38, 1)":   func(n int) string { return fmt.Sprint(n, strings.Repeat("0", n*n%30), ".5") },
	"DATE":             func(n int) string { return fmt.Sprintf("'%d-03-01'", 1970+n) },
	"TIME(3)":          func(n int) string { return fmt.Sprintf("'12:00:00.%03d'", n+200) },
	"TIMESTAMP(3)":     func(n int) string { return fmt.Sprintf("'%d-01-01 00:00:00.123'", 1970+n) },
	"TIMESTAMP(6)":     func(n int) string { return fmt.Sprintf("'1969-12-31 23:59:59.%06d'", (n+200)*77) },
	"TIMESTAMP_LTZ(9)": func(n int) string { return fmt.Sprintf("'1969-12-31 23:59:59.%09dZ'", (n+200)*77777) },
}

// keyArray returns values of a type from their SQL.
func keyArray(t testing.TB, kind arrow.DataType, spelled []string) arrow.Array {
	b := array.NewBuilder(memory.DefaultAllocator, kind)
	for _, text := range spelled {
		if text == "NULL" {
			b.AppendNull()
		} else if err := b.AppendValueFromString(strings.Trim(text, "'")); err != nil {
			t.Fatal(err)
		}
	}
	return b.NewArray()
}

// searchBytes returns what a payload gives for a filter on the column k.
func searchBytes(t testing.TB, env *work.Env, data []byte, p *payload, rows int, filter *expr.Filter) (found []uint32, err error) {
	dir := t.TempDir()
	tables.WriteFile(t, filepath.Join(dir, "payload"), data)
	src := storage.NewReader(storage.Local(dir), storage.Range{Path: "payload", Length: int64(len(data))}, storage.Index)
	defer src.Close()
	tree, err := openBTree(t.Context(), env, src, p, int64(rows))
	if err != nil {
		return nil, err
	}
	found, _ = expr.Narrower[[]uint32]{Search: func(term expr.Term) ([]uint32, bool) {
		ordinals, searchErr := tree.search(t.Context(), term, math.MaxInt64)
		if err = searchErr; err != nil {
			return nil, false
		}
		return ordinals.ToArray(), true
	}}.Narrow(filter)
	return found, err
}

func filterOn(t testing.TB, kind *dataType, text string) *expr.Filter {
	filter, err := expr.ParseAll(arrow.NewSchema([]arrow.Field{{Name: "k", Type: kind.arrow(), Nullable: true}}, nil), expr.LimitsOf(limits.Defaults()), text)
	if err != nil {
		t.Fatal(err)
	}
	return filter
}

func TestBTreeGivesTheRowsThatAScanKeeps(t *testing.T) {
	env := fake.Env(t, 64<<20)
	for name, spell := range keySpellings {
		kind, err := parseType(name, 0)
		if err != nil {
			t.Fatal(err)
		}
		for compression := range expect.Size(tables.LZO+1, 1) {
			r := rand.New(rand.NewPCG(uint64(compression), 0))
			draw := func() string { return spell(r.IntN(400) - 200) }
			var spelled []string
			for range 500 {
				spelled = append(spelled, draw())
			}
			if compression != tables.LZ4 {
				spelled[r.IntN(len(spelled))] = "NULL"
			}
			if kind.isFloat() {
				spelled = append(spelled, "NaN", "-0", "0", "-Inf")
			}
			values, stored := keyArray(t, kind.arrow(), spelled), kind.arrow()
			if name == "TIMESTAMP(3)" {
				stored = &arrow.TimestampType{Unit: arrow.Millisecond}
			}
			data, _ := tables.BTree{BlockSize: 40 + 90*int(compression), Compression: compression}.Build(t, keyArray(t, stored, spelled))
			for _, text := range []string{
				"k = $", "k = " + spell(0), "k <> $", "k < $", "k >= $", "k BETWEEN $ AND $", "k IN ($, $, $, $, $, $)", "k NOT IN ($, $)",
				"k NOT IN ($, NULL)", "k IS NULL", "k IS NOT NULL", "k > $ OR k IS NULL", "(k = $) IS NOT TRUE",
			} {
				for strings.Contains(text, "$") {
					text = strings.Replace(text, "$", draw(), 1)
				}
				filter := filterOn(t, kind, text)
				got, err := searchBytes(t, env, data, &payload{keyType: kind, hasNulls: values.NullN() > 0}, len(spelled), filter)
				if want := filter.Select([]arrow.Array{values}, values.Len(), nil); err != nil || !slices.Equal(got, want) {
					t.Errorf("%s, compression %d, %s: got %v and %v, want %v", name, compression, text, got, err, want)
				}
			}
		}
	}
}

func samplePayload(t testing.TB, compression tables.Compression) (stored []byte, p *payload, rows int) {
	kind, spelled := &dataType{root: typeInt, name: "INT"}, strings.Fields("5 NULL 3 9 3 7 1 NULL 8")
	stored, _ = tables.BTree{BlockSize: 12, Compression: compression}.Build(t, keyArray(t, kind.arrow(), spelled))
	return stored, &payload{keyType: kind, hasNulls: true}, len(spelled)
}

func TestADamagedBTreeGivesAnErrorOrTheSameRows(t *testing.T) {
	env := fake.Env(t, 64<<20)
	stored, p, rows := samplePayload(t, tables.Zstd)
	filter := filterOn(t, p.keyType, "k IS NULL OR k <> 9")
	for at := range stored {
		damaged := slices.Clone(stored)
		damaged[at] ^= 1 << (at % 8)
		for _, data := range [][]byte{damaged, stored[:at]} {
			if got, err := searchBytes(t, env, data, p, rows, filter); err == nil && !slices.Equal(got, []uint32{0, 1, 2, 4, 5, 6, 7, 8}) {
				t.Errorf("damage at %d gives the rows %v", at, got)
			}
		}
	}
	for _, text := range []string{"k = 8", "k IS NULL"} {
		if _, err := searchBytes(t, env, stored, p, rows-2, filterOn(t, p.keyType, text)); err == nil {
			t.Errorf("%s: an ordinal beyond the files passes", text)
		}
	}
}

func FuzzBTree(f *testing.F) {
	for compression := range tables.LZO + 1 {
		stored, _, _ := samplePayload(f, compression)
		f.Add(stored)
	}
	_, p, rows := samplePayload(f, tables.Uncompressed)
	env, filter := fake.Env(f, 64<<20), filterOn(f, p.keyType, "k IS NULL OR k > 2")
	f.Fuzz(func(t *testing.T, data []byte) {
		if got, _ := searchBytes(t, env, data, p, rows, filter); len(got) > 0 && int(slices.Max(got)) >= rows {
			t.Errorf("%v are not all among %d rows", got, rows)
		}
		// Checksums keep the fuzzer out of the blocks, so it gets them bare too.
		if block, err := inflateBlock(env, data, byte(len(data)%4)); err == nil {
			_ = eachEntry(block, func(key, value []byte) error {
				decodeKey(key, &dataType{root: typeTimestamp, size: 9}, 8)
				_, err := appendOrdinals(nil, value, math.MaxUint32)
				return err
			})
		}
	})
}

func encodeSources(version, level, count uint32, rest string) []byte {
	be := binary.BigEndian
	return append(be.AppendUint32(be.AppendUint32(be.AppendUint32(nil, version), level), count), rest...)
}

// oneSource has a name with a NUL and a character above U+FFFF, and 7 rows.
const oneSource = "\x00\x09a\xc0\x80\xed\xa0\xbd\xed\xb8\x80\x00\x00\x00\x00\x00\x00\x00\x07"

func TestSourceMetadata(t *testing.T) {
	m, err := parseSourceMeta(encodeSources(1, 5, 1, oneSource))
	if err != nil || m.level != 5 || !slices.Equal(m.files, []sourceFile{{"a\x00\U0001f600", 7}}) {
		t.Errorf("got %+v, %v", m, err)
	}
	for what, data := range map[string][]byte{
		"version 2": encodeSources(2, 5, 1, oneSource), "level 0": encodeSources(1, 0, 1, oneSource), "no file": encodeSources(1, 5, 0, ""),
		"too few files": encodeSources(1, 5, 2, oneSource), "trailing bytes": encodeSources(1, 5, 1, oneSource+"x"), "cut": encodeSources(1, 5, 1, oneSource[:18]),
		"negative rows": encodeSources(1, 5, 1, "\x00\x00\xff\x00\x00\x00\x00\x00\x00\x00"), "plain UTF-8": encodeSources(1, 5, 1, "\x00\x04\U0001f600"+oneSource[11:]),
	} {
		if _, err := parseSourceMeta(data); err == nil {
			t.Errorf("%s passes", what)
		}
	}
	if compareNames("\U0001f600", "\uff5e") >= 0 || compareNames("f-10", "f-2") >= 0 {
		t.Error("names are not in the order of their UTF-16 units")
	}
}

func FuzzSourceMetadata(f *testing.F) {
	f.Add(encodeSources(1, 5, 1, oneSource))
	f.Fuzz(func(t *testing.T, data []byte) {
		parseHasNulls(data)
		if m, err := parseSourceMeta(data); err == nil && (m.level <= 0 || len(m.files) == 0) {
			t.Errorf("%+v passes", m)
		}
	})
}

func TestBTreeDefinitionsAreValidated(t *testing.T) {
	const fields = `{"id": 0, "name": "id", "type": "INT"}, {"id": 1, "name": "a", "type": "STRING"}, {"id": 2, "name": "raw", "type": "BYTES"}`
	const own = `"fields.a.pk-btree.index.options": `
	for options, mention := range map[string]string{
		`"pk-btree.index.columns": " a , id"`:                                          "",
		own + `"{\"block-size\": \"1kb\", \"x\": 1}", "btree-index.block-size": "1kb"`: "",
		`"pk-btree.index.columns": "b"`:                                                "does not exist",
		`"pk-btree.index.columns": "raw"`:                                              "cannot be indexed",
		`"pk-btree.index.columns": "a,a"`:                                              "has an index already",
		`"pk-bitmap.index.columns": "a"`:                                               "has an index already",
		`"bucket": "-1"`:                                                               "fixed or postponed buckets",
		`"deletion-vectors.enabled": "false"`:                                          "deletion vectors",
		own + `"[]"`:                                                                   "not a JSON object",
		own + `"{\"block-size\": null}"`:                                               "plain value",
		own + `"{\"block-size\": \"1kb\"}", "btree-index.block-size": "2kb"`:           "the table has 2kb",
	} {
		s, err := parseSchema(schemaWith(fields, `, "primaryKeys": ["id"], "options": {"bucket": "1", "deletion-vectors.enabled": "true", "pk-btree.index.columns": "a", `+options+`}`))
		if err != nil {
			t.Fatal(err)
		}
		if columns, err := btreeColumns(s); mention == "" && (err != nil || columns[0].ID != 1) || mention != "" && (err == nil || !strings.Contains(err.Error(), mention)) {
			t.Errorf("%s: got %v, want an error that mentions %q", options, err, mention)
		}
	}
}
