package hudi

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
)

func wantError(t *testing.T, err error, kind fault.Kind, says string) {
	t.Helper()
	if err == nil || fault.KindOf(err) != kind || !strings.Contains(err.Error(), says) {
		t.Errorf("got %v of kind %d, want kind %d and %q", err, fault.KindOf(err), kind, says)
	}
}

// propertyFiles follows the documentation of java.util.Properties.load.
var propertyFiles = map[string]properties{
	"a=1\nb:2\nc 3\n d \t= \f4 \ne":   {"a": "1", "b": "2", "c": "3", "d": "4 ", "e": ""},
	"# a=1\n  ! b=2\n\nc=#3":          {"c": "#3"},
	"a=1\r\nb=2\rc=3":                 {"a": "1", "b": "2", "c": "3"},
	"a=1, \\\n   2, \\\r\n #3\nb=4\\": {"a": "1, 2, #3", "b": "4"},
	"a=1\\\\\nb=2":                    {"a": `1\`, "b": "2"},
	"a=1\\\n\nb=2":                    {"a": "1", "b": "2"},
	"# comment\\\na=1":                {"a": "1"},
	`a\:\=\ b==c\:d`:                  {"a:= b": "=c:d"},
	`a=\t\n\r\f\b\u00e9\uD83D\uDE00`:  {"a": "\t\n\r\fbé😀"},
	"a=\xe9":                          {"a": "é"},
	"\ufeffa=é":                       {"a": "é"},
	"a=1\na=2":                        {"a": "2"},
}

func TestPropertiesSyntax(t *testing.T) {
	for text, want := range propertyFiles {
		if got, err := parseProperties([]byte(text)); err != nil || !maps.Equal(got, want) {
			t.Errorf("%q: got %q, %v, want %q", text, got, err, want)
		}
	}
	for _, text := range []string{`a=\u12`, `a=\u12g4`, `\u+123=1`, `a=\u`} {
		if got, err := parseProperties([]byte(text)); err == nil {
			t.Errorf("%q: got %q", text, got)
		}
	}
}

func TestBackupStandsInForDamagedProperties(t *testing.T) {
	// The checksum is zlib's CRC-32 of ".trips".
	const good = "hoodie.table.name=trips\nhoodie.table.version=6\nhoodie.table.checksum=3761586722"
	for name, c := range map[string]struct{ main, backup, fails string }{
		"intact":        {main: good},
		"missing":       {backup: good},
		"cut":           {main: "hoodie.table.version=9", backup: good},
		"bad checksum":  {main: "hoodie.table.name=trips\nhoodie.table.version=9\nhoodie.table.checksum=1", backup: good},
		"no backup":     {main: good + "0", fails: "checksum"},
		"neither there": {fails: "hoodie.properties is missing"},
	} {
		t.Run(name, func(t *testing.T) {
			store := storage.Local(t.TempDir())
			for file, text := range map[string]string{propertiesFile: c.main, propertiesFile + ".backup": c.backup} {
				if text != "" {
					writeFile(t, store, file, []byte(text))
				}
			}
			if got, err := loadConfig(t.Context(), store); c.fails != "" {
				wantError(t, err, fault.Corrupt, c.fails)
			} else if err != nil || got.version != 6 {
				t.Errorf("got %+v, %v", got, err)
			}
		})
	}
}

func writeFile(t testing.TB, store storage.Local, name string, data []byte) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(store.Location(name)), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(store.Location(name), data, 0o600); err != nil {
		t.Fatal(err)
	}
}

// configOf takes settings without their common prefix.
func configOf(settings string) (*config, error) {
	p := properties{}
	for setting := range strings.FieldsSeq(settings) {
		key, value, _ := strings.Cut(setting, "=")
		p["hoodie."+key] = value
	}
	return newConfig(p)
}

func TestTablesAreRefusedByName(t *testing.T) {
	for _, setting := range []string{
		"table.version=4", "table.version=7", "table.version=11", "table.type=OTHER", "table.base.file.format=HFILE",
		"table.base.file.format=HFILE", "table.format=iceberg", "table.storage.layout=heap", "meta.fields.mode=KEY_ONLY",
		"bootstrap.base.path=/elsewhere", "timeline.layout.version=1",
	} {
		_, err := configOf("table.version=9 " + setting)
		wantError(t, err, fault.Unsupported, "hoodie."+setting)
	}
}

func TestOnlyAllMetaFieldsStoreTheKey(t *testing.T) {
	for settings, want := range map[string]bool{
		"": true, "populate.meta.fields=false": false, "meta.fields.mode=all populate.meta.fields=false": true,
		"meta.fields.mode=NONE": false, "meta.fields.mode=COMMIT_TIME_AND_FILE_NAME populate.meta.fields=true": false,
	} {
		if c, err := configOf("table.version=10 " + settings); err != nil || c.hasMetaFields() != want {
			t.Errorf("%q: got %+v, %v", settings, c, err)
		}
	}
}

func TestTimelineFolder(t *testing.T) {
	for settings, want := range map[string]string{
		"table.version=6": ".hoodie", "table.version=8": ".hoodie/timeline", "table.version=9 timeline.path=t": ".hoodie/t",
	} {
		if c, err := configOf(settings); err != nil || c.timelineDir != want {
			t.Errorf("%s: got %+v, %v", settings, c, err)
		}
	}
}

func FuzzProperties(f *testing.F) {
	for text := range propertyFiles {
		f.Add([]byte("hoodie.table.version=9\n" + text))
	}
	f.Fuzz(func(_ *testing.T, data []byte) {
		if p, err := parseProperties(data); err == nil {
			_, _ = newConfig(p)
		}
	})
}
