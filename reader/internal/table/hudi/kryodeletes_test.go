package hudi

import (
	"bytes"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/testkit/fake"
)

// kryoSample is a list that a release of Hudi serialized. KryoDeletes.java, in testdata/generate, says of what.
type kryoSample struct {
	release, name string
	version       int
	data          []byte
}

func kryoSamples(t testing.TB) (samples []kryoSample) {
	files, err := filepath.Glob("../../../../testdata/kryo/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatalf("no samples: %v", err)
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(text)) {
			name, digits, _ := strings.Cut(strings.TrimSpace(line), " ")
			sample := kryoSample{release: strings.TrimSuffix(filepath.Base(file), ".txt"), name: name, version: kryoDeletes}
			if strings.HasPrefix(sample.release, "hudi-0.10") {
				sample.version = kryoKeys
			}
			if sample.data, err = hex.DecodeString(digits); err != nil {
				t.Fatal(err)
			}
			samples = append(samples, sample)
		}
	}
	return samples
}

const wideJSON = `"Zürich 東京 🚀 \u0000"`

// kryoValues gives, for each sample, the rows in JSON that its deletes tie with, and "" for an unordered delete.
var kryoValues = map[string]struct {
	of   arrow.DataType
	rows []string
}{
	"empty":        {int64Type, nil},
	"keys":         {int64Type, make([]string, 8)},
	"int":          {int32Type, []string{"7", "", "-2147483648", ""}},
	"long":         {int64Type, []string{"7", "", "0", "", `"-9223372036854775808"`, `"9223372036854775807"`}},
	"float":        {arrow.PrimitiveTypes.Float32, []string{"1.5", "", "-0.25"}},
	"double":       {arrow.PrimitiveTypes.Float64, []string{"1.5", "", "-1e300"}},
	"boolean":      {arrow.FixedWidthTypes.Boolean, []string{"true", "", "false"}},
	"string":       {stringType, []string{`"twice"`, "", wideJSON, `"twice"`, `""`, `"p"`}},
	"utf8":         {stringType, []string{`"twice"`, "", wideJSON, `"twice"`, `""`, `"used"`, `"last"`}},
	"spark-string": {stringType, []string{wideJSON, "", `""`}},
	"decimal":      {centsType, []string{`"12.34"`, "", `"-1.50"`, `"12.34"`, `"0.00"`, `"1000.00"`}},
	"date":         {dateType, []string{`"2024-02-29"`, "", `"1969-12-31"`}},
	"timestamp":    {microsType, []string{`"2024-02-29T01:02:03.456Z"`, "", `"1969-12-31T23:59:59.999Z"`}},
}

func TestKryoDeletesOfEachRelease(t *testing.T) {
	unusualKeys := []string{"ascii", "p", "", "Zürich 東京 🚀 \x00", strings.Repeat("x", 63), strings.Repeat("y", 200), "shared", "shared"}
	env := fake.Env(t, 1<<20)
	for _, sample := range kryoSamples(t) {
		t.Run(sample.release+"/"+sample.name, func(t *testing.T) {
			want, known := kryoValues[sample.name]
			if !known {
				_, _, err := decodeKryoDeletes(sample.data, sample.version, orderedBy(nil))
				wantError(t, err, fault.Unsupported, "class java.sql.Date")
				return
			}
			log, err := scanLog(env, deletesBlock(sample.version, sample.data))
			if err != nil || log.blocks[0].records != len(want.rows) {
				t.Fatalf("got %+v, %v, want %d records", log, err, len(want.rows))
			}
			keys, orders, err := decodeKryoDeletes(sample.data, sample.version, orderedBy(fieldsOf(want.of)))
			if err != nil || keys.Len != len(want.rows) {
				t.Fatalf("got %+v, %v", keys, err)
			}
			for i, row := range want.rows {
				key := "k" + strconv.Itoa(i)
				if sample.name == "keys" {
					key = unusualKeys[i]
				}
				if order := orderOf(t, fieldsOf(want.of), row); string(keys.Bytes(i)) != key || !bytes.Equal(orders.Bytes(i), order) {
					t.Errorf("got %q at %x, want %q at %s, which is %x", keys.Bytes(i), orders.Bytes(i), key, row, order)
				}
			}
			for n := range len(sample.data) {
				if _, _, err := decodeKryoDeletes(sample.data[:n], sample.version, orderedBy(nil)); err == nil {
					t.Errorf("no error when cut at %d", n)
				}
			}
			if _, _, err := decodeKryoDeletes(append(slices.Clone(sample.data), 0), sample.version, orderedBy(nil)); err == nil {
				t.Error("no error for a byte left over")
			}
		})
	}
}

func FuzzKryoDeletes(f *testing.F) {
	for _, sample := range kryoSamples(f) {
		f.Add(sample.data, sample.version == kryoKeys, sample.name)
	}
	f.Fuzz(func(t *testing.T, data []byte, keysOnly bool, like string) {
		fake.LimitAllocation(t, 128<<20)
		version := kryoDeletes
		if keysOnly {
			version = kryoKeys
		}
		var ordering []arrow.Field
		if values, ok := kryoValues[like]; ok {
			ordering = fieldsOf(values.of)
		}
		n, countErr := countDeletes(data, version, len(data))
		if keys, orders, err := decodeKryoDeletes(data, version, orderedBy(ordering)); err == nil && (countErr != nil || keys.Len != n || orders.Len != n) {
			t.Fatalf("%d keys and %d orders, but a count of %d, %v", keys.Len, orders.Len, n, countErr)
		}
	})
}
