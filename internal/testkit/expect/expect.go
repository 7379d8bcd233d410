// Package expect holds the assertions that tests share.
package expect

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/lakeflight/lakeflight/internal/fault"
)

// HangAfter only turns a hang into a failure. No test depends on speed.
const HangAfter = 2 * time.Minute

// NoError ends the test on an error.
func NoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal compares deeply and with types: 1 is neither int64(1) nor "1", and a nil slice is not an empty one.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if reflect.DeepEqual(got, want) {
		return
	}
	if fmt.Sprint(got) == fmt.Sprint(want) {
		t.Errorf("%s: got %#v (%[2]T), want %#v (%[3]T)", what, got, want)
	} else {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

// Error wants an error of one kind, whose message has each of some texts.
func Error(t testing.TB, err error, kind fault.Kind, mentions ...string) {
	t.Helper()
	if err == nil || fault.IsCancellation(err) || fault.KindOf(err) != kind {
		t.Errorf("got error %v of kind %d, want one of kind %d that mentions %q", err, fault.KindOf(err), kind, mentions)
		return
	}
	for _, text := range mentions {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("the error does not mention %q: %v", text, err)
		}
	}
}

// Precondition wants an error of that kind, and checks how its message starts, which is what clients test.
func Precondition(t testing.TB, err error, start string) {
	t.Helper()
	message := fmt.Sprint(err)
	if at := strings.Index(message, fault.ExpiredPrefix); at > 0 {
		message = message[at:] // as the server cuts it
	}
	if fault.KindOf(err) != fault.Precondition || fault.IsCancellation(err) || !strings.HasPrefix(message, start) {
		t.Errorf("got error %v, want a failed precondition that starts with %q", err, start)
	}
}

// Eventually waits for a condition that no channel announces. It asks ever less often.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for began := time.Now(); !holds(); time.Sleep(time.Millisecond + time.Since(began)/8) {
		if time.Since(began) > HangAfter/4 {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Size returns how many seeds or rows a test should take: fewer under -short.
func Size[T any](full, short T) T {
	if testing.Short() {
		return short
	}
	return full
}
