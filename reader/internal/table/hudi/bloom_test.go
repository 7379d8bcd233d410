package hudi

import (
	"encoding/base64"
	"maps"
	"testing"
)

// bloomFooter has a simple filter of 16 bits, all of them as given.
func bloomFooter(bits byte, first, last string) map[string]string {
	filter := []byte{0xff, 0xff, 0xff, 0xff, 0, 0, 0, 2, 1, 0, 0, 0, 16, bits, bits}
	return map[string]string{bloomKey: base64.StdEncoding.EncodeToString(filter), minKeyKey: first, maxKeyKey: last}
}

func TestAKeyFilterInDoubtPassesEveryKey(t *testing.T) {
	sound := bloomFooter(0xff, "b", "d")
	if f := parseKeyFilter(sound); len(f.blooms) != 1 || f.mayHold("a") || !f.mayHold("c") || f.mayHold("e") {
		t.Errorf("a sound filter is read as %+v", f)
	}
	stitched := maps.Clone(sound)
	stitched[stitchedKey] = "parquet-mr"
	for what, footer := range map[string]map[string]string{
		"bits that lack its own keys": bloomFooter(0, "b", "d"),
		"no keys added":               bloomFooter(0, "", ""),
		"bounds in UTF-16 order":      bloomFooter(0xff, "\U0001f600", "\uff5e"),
		"a bound that UTF-16 raises":  bloomFooter(0xff, "b", "\uff5e"),
		"stitched from other files":   stitched,
	} {
		if f := parseKeyFilter(footer); !f.mayHold("a") || !f.mayHold("\U0001f601") {
			t.Errorf("%s: it is read as %+v", what, f)
		}
	}
}

func FuzzKeyFilter(f *testing.F) {
	simple, _ := base64.StdEncoding.DecodeString(bloomFooter(0xff, "a", "z")[bloomKey])
	f.Add(simple, "SIMPLE", "a", "z")
	f.Add(append(append(make([]byte, bloomHeaderBytes+11), 1), simple...), "DYNAMIC_V0", "a", "é")
	f.Fuzz(func(t *testing.T, data []byte, kind, first, last string) {
		filter := parseKeyFilter(map[string]string{
			bloomKey: base64.StdEncoding.EncodeToString(data), bloomTypeKey: kind, minKeyKey: first, maxKeyKey: last,
		})
		if !filter.mayHold(first) || !filter.mayHold(last) {
			t.Errorf("%+v rules out its own bounds", filter)
		}
	})
}
