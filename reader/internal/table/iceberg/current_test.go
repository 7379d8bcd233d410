package iceberg

import (
	"bytes"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
)

// committed spells a metadata file as far as finding the current one reads it.
func committed(uuid string, millis int, earlier ...string) string {
	var log []string
	for _, stem := range earlier {
		log = append(log, fmt.Sprintf(`{"metadata-file": "s3://b/t/metadata/%s.metadata.json"}`, stem))
	}
	return fmt.Sprintf(`{"properties": {"table-uuid": "%d"}, "table-uuid": %q, "last-updated-ms": %d, "metadata-log": [%s]}`,
		millis, uuid, millis, strings.Join(log, ","))
}

// found returns the stem of the current one of some metadata files, or the text of the refusal.
func found(t *testing.T, hint string, guess bool, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	write := func(name, text string) {
		if err := os.WriteFile(filepath.Join(dir, metadataFolder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Mkdir(filepath.Join(dir, metadataFolder), 0o700); err != nil {
		t.Fatal(err)
	}
	for stem, text := range files {
		write(stem+".metadata.json", text)
	}
	if hint != "" {
		write(path.Base(hintFile), hint)
	}
	document, err := inFolder(&work.Env{MaxBlock: 1 << 20}, storage.Local(dir), guess, nil)(t.Context())
	if fault.KindOf(err) == fault.Unsupported {
		return err.Error()
	} else if err != nil {
		t.Fatal(err)
	}
	return "reads " + strings.TrimSuffix(path.Base(document.Location), ".metadata.json")
}

func TestHintThatACatalogHasLeftBehind(t *testing.T) {
	const refused = "--guess-iceberg-version"
	for name, c := range map[string]struct {
		hint          string
		files         map[string]string
		want, guessed string
	}{
		"registered": {"2", map[string]string{"v1": committed("a", 1), "v2": committed("a", 2, "v1"), "00000-x": committed("a", 3, "v1", "v2")}, refused, "reads 00000-x"},
		"slow clock": {"1", map[string]string{"v1": committed("a", 5), "00002-x": committed("a", 3, "v1")}, refused, "reads 00002-x"},
		"log cut":    {"1", map[string]string{"v1": committed("a", 1), "00200-x": committed("a", 9, "00199-w")}, refused, "reads 00200-x"},
		"stem":       {"00001-x", map[string]string{"00001-x": committed("a", 1), "00002-y": committed("a", 2, "00001-x")}, refused, "reads 00002-y"},
		"no number":  {"1", map[string]string{"v1": committed("a", 1), "x": committed("a", 2, "v1")}, "no numbers", "no numbers"},
		"no hint":    {"", map[string]string{"v1": committed("a", 1), "x": committed("a", 2, "v1")}, "no numbers", "no numbers"},
		"lost race":  {"00002-x", map[string]string{"00002-x": committed("a", 1), "00002-y": committed("a", 2)}, "reads 00002-x", "reads 00002-x"},
		"exported":   {"1", map[string]string{"00007-x": committed("a", 1), "v1": committed("a", 1, "00007-x")}, "reads v1", "reads v1"},
		"backup":     {"1", map[string]string{"v1": committed("a", 1), "copy": committed("a", 1)}, "reads v1", "reads v1"},
	} {
		for guess, want := range map[bool]string{false: c.want, true: c.guessed} {
			if got := found(t, c.hint, guess, c.files); !strings.Contains(got, want) {
				t.Errorf("%s, guess %t: got %q, want %q", name, guess, got, want)
			}
		}
	}
}

func TestFolderOfTwoTablesIsRefused(t *testing.T) {
	var packed bytes.Buffer
	out := gzip.NewWriter(&packed)
	if _, err := out.Write([]byte(byteOrderMark + committed("b", 9))); err != nil || out.Close() != nil {
		t.Fatal(err)
	}
	a, b := committed("a", 1), committed("b", 9)
	for name, files := range map[string]map[string]string{
		"made again":       {"00000-x": a, "00001-x": a, "00002-x": a, "00000-y": b, "00001-y": b},
		"old ones removed": {"00002-x": a, "00003-x": a, "00000-y": b, "00001-y": b},
		"in the middle":    {"00000-x": a, "00001-x": a, "00002-x": a, "00001-y": b},
		"compressed":       {"00000-x": a, "00001-x": a, "00000-y.gz": packed.String()},
		"by a catalog":     {"v1": a, "v2": a, "00000-y": b},
		"copied over":      {"v1": b, "v2": a},
	} {
		for _, hint := range []string{"", "1"} {
			if got := found(t, hint, true, files); !strings.Contains(got, "more than one Iceberg table") {
				t.Errorf("%s, hint %q: got %q", name, hint, got)
			}
		}
	}
	if got := found(t, "", true, map[string]string{"00000-x": a, "00001-x": a, "00001-y": `{"table-`, "00002-x": a}); got != "reads 00002-x" {
		t.Errorf("beside half of a failed commit: got %q", got)
	}
}

func FuzzLineage(f *testing.F) {
	f.Add([]byte(committed("a", 2, "v1")))
	f.Fuzz(func(_ *testing.T, data []byte) { decodeLineage(bytes.NewReader(data), 1<<20, false) })
}
