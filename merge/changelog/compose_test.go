package changelog_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/keyset"
	"github.com/lakeflight/lakeflight/merge/changelog"
)

// Records are written as in the table of rules, with p for one that has only some columns. The result
// lists the places of the row's records by rank.
func TestRecordsOfARowAreRanked(t *testing.T) {
	all, partial := changelog.Policy{Fill: true}, changelog.Policy{Partial: true}
	both := changelog.Policy{Fill: true, Partial: true}
	for _, c := range []struct {
		policy        changelog.Policy
		records, want string
	}{
		{all, "b10 u20 u30", "2 1 0"},
		{all, "b10 u30 u20", "1 2 0"},
		{all, "b10 u05 u20", "2 1 0"}, // the late record has joined the winner before the base is met
		{all, "b10 u05 u07", "0 2 1"},
		{all, "b10 u20 d30 u40", "3 0"},
		{all, "b10 u20 d15 u40", "3 1 0"},
		{all, "b10 u20 d30 u25", ""},
		{all, "b10 d05", "0"},
		{all, "u u u", "2 1 0"},
		{partial, "b10 p20 p30", "2 1 0"},
		{partial, "b10 p30 u20", "1 2"},
		{partial, "b10 p20 u30", "2"},
		{partial, "b10 p05", "0"},
		{partial, "b10 d p20", "2 0"},
		{partial, "p20", "refused"},
		{both, "b10 u20 u30 p40", "3 2 1"},
		{both, "b10 p20 u30", "2"},
		{changelog.Policy{NullLoses: true}, "b u10", "1"},
		{changelog.Policy{NullLoses: true}, "b10 u", "refused"},
	} {
		got, err := rank(c.policy, strings.Fields(c.records))
		if fault.KindOf(err) == fault.Unsupported {
			got, err = "refused", nil
		}
		if err != nil || got != c.want {
			t.Errorf("%+v, %s: got %q, %v, want %q", c.policy, c.records, got, err, c.want)
		}
	}
}

func rank(policy changelog.Policy, records []string) (shown string, err error) {
	fold, key := changelog.NewFold(1, policy), []byte("key")
	for place, record := range records {
		change := changelog.Change{Order: []byte(record[1:]), Place: uint64(place)}
		switch record[0] {
		case 'b':
			continue
		case 'd':
			change.Kind = changelog.DeleteKey
		case 'p':
			change.Partial = true
			fold.BeginPartial()
		}
		if err := fold.Add(key, keyset.Hash(key), change); err != nil {
			return "", err
		}
	}
	if base := records[0]; base[0] == 'b' {
		beats, err := fold.Beats(0, []byte(base[1:]))
		if err != nil {
			return "", err
		}
		if !fold.Meet(0, 0, beats) {
			shown = "0"
		}
	}
	err = fold.Survivors(func(places []uint64) { shown += strings.Trim(fmt.Sprint(places), "[]") })
	return shown, err
}
