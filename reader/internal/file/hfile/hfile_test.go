package hfile

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/testkit/fake"
)

// HBase wrote these, from testdata/generate/HFiles.java.
var deepFiles = []string{"testdata/deep-gzip.hfile", "testdata/deep-none.hfile"}

func deepKeys() (keys []string) {
	for prefix, end := range map[string]int{"a": 160, "long" + strings.Repeat("-", 130): 20, "\uff5e": 160, "\U0001f600": 160} {
		for n := 0; n < end; n += 2 {
			keys = append(keys, fmt.Sprintf("%s%03d", prefix, n))
		}
	}
	slices.Sort(keys)
	return keys
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func load(t testing.TB, name string) []byte {
	data, err := os.ReadFile(name)
	check(t, err)
	return data
}

func open(t testing.TB, data []byte) (*File, *storage.Reader, error) {
	src := storage.NewReader(fake.FileOf(data), storage.Range{Path: "f", Length: int64(len(data))}, storage.Index)
	f, err := Open(t.Context(), fake.Env(t, 16<<20), src)
	return f, src, err
}

func scan(t testing.TB, f *File, src *storage.Reader) (cells []string, err error) {
	c := f.Scan(src)
	for c.Next(t.Context()) {
		cells = append(cells, fmt.Sprintf("%s=%s", c.Key(), c.Value()))
	}
	return cells, c.Err()
}

func TestScanningADeepIndex(t *testing.T) {
	var want []string
	for _, key := range deepKeys() {
		want = append(want, key+"=value of "+key)
	}
	for _, name := range deepFiles {
		f, src, err := open(t, load(t, name))
		check(t, err)
		got, err := scan(t, f, src)
		if err != nil || !slices.Equal(got, want) || f.levels < 3 || string(f.Info("schema")) != "none" {
			t.Errorf("%s: %d levels, %v, %q", name, f.levels, err, got)
		}
		if got := string(f.LastKey()); got != "\U0001f600158" {
			t.Errorf("%s: the last key is %q", name, got)
		}
		f.cells = 0 // as some writers leave it
		if n, err := f.Count(t.Context(), src); err != nil || n != len(want) {
			t.Errorf("%s: counted %d, %v", name, n, err)
		}
	}
}

func checkSearches(t *testing.T, f *File, src *storage.Reader, keys []string) {
	t.Helper()
	probes := []string{"", "\x00", "b", "\ue000", "\U00010000", "\xff"}
	for _, key := range keys {
		probes = append(probes, key, key+"0", key[:len(key)-1], key[:len(key)-1]+"1", key[:1], string([]rune(key)[0]))
	}
	probes = slices.DeleteFunc(probes, func(probe string) bool { return probe != "\xff" && strings.ToValidUTF8(probe, "") != probe })
	slices.Sort(probes)
	probes = slices.Compact(probes)
	for _, match := range []Match{Whole, Prefix} {
		for range 2 { // and then backwards
			got := make([][]string, len(probes))
			check(t, f.Search(t.Context(), src, probes, match, func(probe int, key, _ []byte) error {
				got[probe] = append(got[probe], string(key))
				return nil
			}))
			for i, probe := range probes {
				want := slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
					return key != probe && (match == Whole || !strings.HasPrefix(key, probe))
				})
				if !slices.Equal(got[i], want) {
					t.Errorf("%q, whole %t: got %q, want %q", probe, match, got[i], want)
				}
			}
			slices.Reverse(probes)
		}
	}
}

func TestSearchingComparesBytesAboveAndBelowTheSurrogates(t *testing.T) {
	for _, name := range deepFiles {
		f, src, err := open(t, load(t, name))
		check(t, err)
		checkSearches(t, f, src, deepKeys())
	}
}

func hudiFiles(t testing.TB) []string {
	names, _ := filepath.Glob("../../../../testdata/hudi/v6_mor_metadata_mixed/table/.hoodie/metadata/record_index/*.hfile")
	if len(names) == 0 {
		t.Fatal("no files")
	}
	return names
}

func TestSearchingAFileThatHudiSortedInUTF16(t *testing.T) {
	var misordered bool
	for _, name := range hudiFiles(t) {
		f, src, err := open(t, load(t, name))
		check(t, err)
		var keys []string
		for c := f.Scan(src); c.Next(t.Context()); {
			keys = append(keys, string(c.Key()))
		}
		misordered = misordered || !slices.IsSorted(keys)
		checkSearches(t, f, src, keys)
	}
	if !misordered {
		t.Error("the files are in the order of bytes")
	}
}

func TestASearchReadsOnlyItsPath(t *testing.T) {
	data := load(t, deepFiles[1])
	f, src, err := open(t, data)
	check(t, err)
	ctx := storage.WithMeter(t.Context())
	check(t, f.Search(ctx, src, []string{"a080"}, Whole, func(int, []byte, []byte) error { return nil }))
	if read, _ := storage.MeterOf(ctx).Take(); read[storage.Index] == 0 || read[storage.Index] > int64(len(data)/10) {
		t.Errorf("read %d of %d bytes", read[storage.Index], len(data))
	}
}

func TestDamageIsAnErrorOrChangesNothing(t *testing.T) {
	for _, name := range append(hudiFiles(t)[:1], deepFiles...) {
		data := load(t, name)
		f, src, err := open(t, data)
		check(t, err)
		want, _ := scan(t, f, src)
		env := fake.Env(t, 16<<20)
		for at := 0; at < len(data); at += 53 {
			data[at] ^= 0x10
			src := storage.NewReader(fake.FileOf(data), storage.Range{Path: fmt.Sprint(at), Length: int64(len(data))}, storage.Index)
			f, err := Open(t.Context(), env, src)
			var got []string
			if err == nil {
				got, err = scan(t, f, src)
			}
			if err == nil && !slices.Equal(got, want) || err != nil && fault.KindOf(err) == fault.Internal {
				t.Errorf("%s at %d: %d cells, %v", name, at, len(got), err)
			}
			data[at] ^= 0x10
		}
	}
}

func TestRefusals(t *testing.T) {
	for want, change := range map[string]func([]byte){
		"the HFile codec SNAPPY is not supported": func(trailer []byte) {
			trailer[bytes.LastIndex(trailer, []byte{trailerCodec << 3, codecNone})+1] = 3
		},
		"HFile version 2 is not supported": func(trailer []byte) { trailer[trailerSize-1] = 2 },
	} {
		data := load(t, deepFiles[1])
		change(data[len(data)-trailerSize:])
		if _, _, err := open(t, data); fault.KindOf(err) != fault.Unsupported || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzFile(f *testing.F) {
	for _, name := range append(hudiFiles(f), deepFiles...) {
		f.Add(load(f, name), "a0")
	}
	f.Fuzz(func(t *testing.T, data []byte, probe string) {
		fake.LimitAllocation(t, 256<<20)
		if file, src, err := open(t, data); err == nil {
			_, _ = scan(t, file, src)
			_ = file.Search(t.Context(), src, []string{probe}, Prefix, func(int, []byte, []byte) error { return nil })
		}
	})
}

// FuzzBlocks reaches the parsers that checksums keep FuzzFile from.
func FuzzBlocks(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x03\x00\x00\x00\x01\x00\x01kv\x00"))
	f.Add([]byte("\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00\x0foffset..size\x00\x01k"))
	f.Add([]byte("offset..size\x8f\x03\x00\x01k"))
	f.Fuzz(func(_ *testing.T, data []byte) {
		_ = (&File{info: map[string][]byte{}}).parseInfo(data)
		for _, parse := range []func([]byte) (*block, error){parseCells, parseIndex, func(data []byte) (*block, error) { return parseRoot(data, 1) }} {
			if b, err := parse(data); err == nil {
				for i := range b.entries {
					_, _ = b.key(i), b.value(i)
				}
			}
		}
	})
}
