package column

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
)

const someUUID = "a198a78f-00ff-4222-8333-444455556666"

func TestUUIDText(t *testing.T) {
	const want = "\xa1\x98\xa7\x8f\x00\xff\x42\x22\x83\x33\x44\x44\x55\x55\x66\x66"
	for _, text := range []string{someUUID, strings.ToUpper(someUUID), strings.ReplaceAll(someUUID, "-", "")} {
		if got, ok := ParseUUID([]byte(text)); !ok || string(got[:]) != want {
			t.Errorf("%s: got %x, %t", text, got, ok)
		}
	}
	for _, text := range []string{"", someUUID[1:], someUUID + "6", "g" + someUUID[1:], "a198a78f0-0ff-4222-8333-444455556666", someUUID[:32], "{" + someUUID + "}", "urn:uuid:" + someUUID} {
		if got, ok := ParseUUID([]byte(text)); ok {
			t.Errorf("%q: got %x", text, got)
		}
	}
	if got := string(AppendUUID(AppendUUID(nil, []byte(want)), []byte{1, 2})); got != someUUID+"0102" {
		t.Errorf("got %s", got)
	}
}

func FuzzUUID(f *testing.F) {
	f.Add(someUUID)
	f.Fuzz(func(t *testing.T, text string) {
		value, ok := ParseUUID([]byte(text))
		if got := string(AppendUUID(nil, value[:])); ok && !strings.EqualFold(strings.ReplaceAll(got, "-", ""), strings.ReplaceAll(text, "-", "")) {
			t.Fatalf("got %s", got)
		}
	})
}

func TestClientsSeeWhatValuesMean(t *testing.T) {
	id, wait := WithID(Field("id", binaryType, MarkPromoted, MarkUUID), 3), AsDuration(Field("wait", int64Type, MarkPromoted), arrow.Millisecond)
	seen := Unmarked(Field("s", arrow.StructOf(id, wait))).Type.(*arrow.StructType)
	for i, want := range []string{"uuid", "duration[ms]"} {
		if field := seen.Field(i); TypeName(field) != want || field.Metadata.Len() != 1 {
			t.Errorf("got %s, want only %s", field, want)
		}
	}
}
