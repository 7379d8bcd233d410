package changelog_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/keyset"
	"github.com/lakeflight/lakeflight/merge/changelog"
)

// A record is a letter for its kind, then its ordering value if it has one: b for a base row, u for an
// upsert, m for a row marked as deleted and d for a deleted key. The result lists the places of the
// records that are shown.
var rules = []struct{ name, records, want string }{
	{"older update", "b10 u05", "0"},
	{"equal update", "b10 u10", "1"},
	{"older delete", "b10 d05", "0"},
	{"equal delete", "b10 d10", ""},
	{"unordered delete", "b10 d", ""},
	{"insert older than a delete", "b10 d20 u15", ""},
	{"insert after an unordered delete", "d u05", "1"},
	{"the insert displaces the delete, and then loses", "b10 d u05", "0"},

	{"the later write wins a tie", "b10 u20 u20", "2"},
	{"the greatest wins", "b10 u30 u20", "1"},
	{"insert equal to a delete", "b10 d20 u20", "2"},
	{"older delete of an update", "b10 u30 d20", "1"},
	{"unordered delete of an update", "b10 u30 d", ""},
	{"older marked row", "b10 m05", "0"},
	{"unordered marked row", "b10 u30 m", ""},
	{"delete of nothing", "d10", ""},
	{"a deleted key leaves an unordered delete be", "b10 d d05", ""},
	{"a deleted key leaves an unordered marked row be", "b10 m d05", ""},
	{"a marked row displaces an unordered delete", "b10 d m05", "0"},
	{"an unordered delete displaces an ordered one", "b10 d05 d", ""},
	{"values of several lengths", "b2 u1 u1999 u3 u2999", "3"},

	{"commit time", "b u u", "2"},
	{"commit time, deleted", "b u d", ""},
	{"commit time, inserted again", "b d m u", "3"},

	{"only the first of equal keys is merged", "b10 b10 u20", "1 2"},
	{"even if it wins", "b30 b10 u20", "0 1"},
	{"or is deleted", "b10 b10 d", "1"},

	{"null base", "b u10", "refused"},
	{"null update", "b10 u", "refused"},
	{"null among updates", "u10 u", "refused"},
	{"null base, unordered delete", "b d", ""},
}

// All cases share one fold, each under its own key, and take turns.
func TestRules(t *testing.T) {
	fold := changelog.NewFold(1, changelog.Policy{})
	shown, errs := make([][]string, len(rules)), make([]error, len(rules))
	const perCase = 8
	each := func(base bool, do func(i, place int, key []byte, record string) error) {
		for place := range perCase {
			for i, c := range rules {
				if records := strings.Fields(c.records); place < len(records) && (records[place][0] == 'b') == base && errs[i] == nil {
					errs[i] = do(i, place, []byte(c.name), records[place])
				}
			}
		}
	}
	kinds := map[byte]changelog.Kind{'u': changelog.Upsert, 'm': changelog.DeleteRow, 'd': changelog.DeleteKey}
	var order []byte // used again, as the reader does
	each(false, func(i, place int, key []byte, record string) error {
		order = append(order[:0], record[1:]...)
		return fold.Add(key, keyset.Hash(key), changelog.Change{Kind: kinds[record[0]], Order: order, Place: uint64(i*perCase + place)})
	})
	each(true, func(i, place int, key []byte, record string) error {
		entry := find(fold, key)
		beats, err := fold.Beats(entry, []byte(record[1:]))
		if !fold.Meet(entry, uint64(i*perCase+place), beats) {
			shown[i] = append(shown[i], strconv.Itoa(place))
		}
		return err
	})
	if err := fold.Survivors(func(places []uint64) {
		for _, place := range places {
			shown[place/perCase] = append(shown[place/perCase], strconv.Itoa(int(place%perCase)))
		}
	}); err != nil {
		t.Fatal(err)
	}
	for i, c := range rules {
		got := strings.Join(slices.Sorted(slices.Values(shown[i])), " ")
		if fault.KindOf(errs[i]) == fault.Unsupported {
			got = "refused"
		} else if errs[i] != nil {
			t.Fatal(errs[i])
		}
		if got != c.want {
			t.Errorf("%s (%s): got %q, want %q", c.name, c.records, got, c.want)
		}
	}
	if entry := find(fold, []byte("absent")); entry != -1 {
		t.Errorf("an absent key has entry %d", entry)
	}
}

func find(fold *changelog.Fold, key []byte) int {
	for _, entry := range fold.Matches(&column.Vector{Len: 1, Width: len(key), Data: key}) {
		return entry
	}
	return -1
}
