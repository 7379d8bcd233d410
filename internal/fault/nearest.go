package fault

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Match finds name among names: exactly, or else in any letter case if that is unambiguous.
// It returns -1 if there is no such name.
func Match(name string, names []string) int {
	found, folded := -1, 0
	for i, candidate := range names {
		if candidate == name {
			return i
		}
		if strings.EqualFold(candidate, name) {
			found = i
			folded++
		}
	}
	if folded != 1 {
		return -1
	}
	return found
}

// Hint returns a suffix for an error message that names the valid name nearest to a wrong one.
func Hint(name string, names []string) string {
	const longest = 256 // bounds the quadratic comparison
	if len(names) == 0 {
		return ""
	}
	wrong := strings.ToLower(name[:min(len(name), longest)])
	nearest, least := "", -1
	for _, candidate := range names {
		d := levenshtein.ComputeDistance(wrong, strings.ToLower(candidate[:min(len(candidate), longest)]))
		if least < 0 || d < least {
			nearest, least = candidate, d
		}
	}
	return fmt.Sprintf("; the nearest is %q", nearest)
}

// Excerpt shortens a client's text for an error message.
func Excerpt(text string) string {
	const longest = 80
	if len(text) <= longest {
		return text
	}
	return strings.ToValidUTF8(text[:longest], "") + "..."
}
