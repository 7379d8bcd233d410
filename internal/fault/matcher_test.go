package fault

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestMatcherAgreesWithMatch(t *testing.T) {
	random, letters := rand.New(rand.NewPCG(1, 2)), []string{"", "a", "A", "k", "K", "\u212a", "σ", "ς", "Σ", "ß", "\xff", "\ufffd"}
	word := func() string {
		return letters[random.IntN(len(letters))] + letters[random.IntN(len(letters))] + letters[random.IntN(len(letters))]
	}
	for range 50 {
		names := make([]string, random.IntN(200))
		for i := range names {
			names[i] = word()
		}
		m := NewMatcher(names)
		for range 200 {
			if name := word(); m.Match(name) != Match(name, names) || m.Index(name) != slices.Index(names, name) {
				t.Fatalf("%q among %q: got %d, want %d", name, names, m.Match(name), Match(name, names))
			}
		}
	}
}

func TestMatcherStopsGoingThroughTheNames(t *testing.T) {
	names := make([]string, 100)
	for i := range names {
		names[i] = fmt.Sprint("c", i)
	}
	m := NewMatcher(names)
	for range fewNames + 1 {
		m.Match("absent")
	}
	if clear(names); m.Match("c99") != 99 || m.Match("C98") != 98 {
		t.Error("it searched the list")
	}
}
