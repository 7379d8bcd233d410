package catalog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lakeflight/lakeflight/internal/access"
	"github.com/lakeflight/lakeflight/internal/fault"
)

// Fold returns the same text for all names that differ only in letter case.
func Fold(name string) string { return strings.ToLower(strings.ToUpper(name)) }

// spelling is a table's name, and what Fold makes of it.
type spelling struct{ folded, name string }

// spellings returns the listing's names in the order of their folded forms.
func (l *listing) spellings() []spelling {
	l.sortNames.Do(func() {
		for name := range l.tables {
			l.sorted = append(l.sorted, spelling{Fold(name), name})
		}
		slices.SortFunc(l.sorted, func(a, b spelling) int {
			return cmp.Or(strings.Compare(a.folded, b.folded), strings.Compare(a.name, b.name))
		})
	})
	return l.sorted
}

// splitAt returns the spellings that sort before a folded name, and the rest.
func (l *listing) splitAt(folded string) (before, rest []spelling) {
	all := l.spellings()
	at, _ := slices.BinarySearchFunc(all, folded, func(s spelling, folded string) int { return strings.Compare(s.folded, folded) })
	return all[:at], all[at:]
}

// alike returns the names that have a folded form.
func (l *listing) alike(folded string) (names []string) {
	for _, rest := l.splitAt(folded); len(rest) > 0 && rest[0].folded == folded; rest = rest[1:] {
		names = append(names, rest[0].name)
	}
	return names
}

// match returns the name of the table that a user means by one in any letter case, or "".
func (l *listing) match(name string, user *access.User) string {
	names := slices.DeleteFunc(l.alike(Fold(name)), func(name string) bool { return !user.MayRead(name) })
	if at := fault.Match(name, names); at >= 0 {
		return names[at]
	}
	return ""
}

// hint is fault.Hint among the names that a user may know of, and that sort near a wrong one.
func (l *listing) hint(name string, user *access.User) string {
	const eachSide = 256
	var near []string
	before, rest := l.splitAt(Fold(name))
	for i := len(before) - 1; i >= 0 && len(near) < eachSide; i-- {
		if user.MayRead(before[i].name) {
			near = append(near, before[i].name)
		}
	}
	slices.Reverse(near)
	for i := 0; i < len(rest) && len(near) < 2*eachSide; i++ {
		if user.MayRead(rest[i].name) {
			near = append(near, rest[i].name)
		}
	}
	return fault.Hint(name, near)
}
