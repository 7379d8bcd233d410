package fault

import (
	"strings"
	"sync"
	"sync/atomic"
	"unicode"
)

// fewNames is how many names, or how many searches, cost less than a map does.
const fewNames = 16

// Matcher is Match for many searches among the same names, such as the columns of a wide table. All searches
// together take linear time. It is safe for concurrent use.
type Matcher struct {
	names    []string
	searches atomic.Int64

	listExact, listFolded sync.Once
	exact                 map[string]int
	// folded holds -1 where several names differ only in case.
	folded map[string]int
}

// NewMatcher keeps names, which must not change.
func NewMatcher(names []string) *Matcher { return &Matcher{names: names} }

// Name returns the name at a place.
func (m *Matcher) Name(at int) string { return m.names[at] }

// Match is the function Match.
func (m *Matcher) Match(name string) int {
	if len(m.names) <= fewNames || m.searches.Add(1) <= fewNames {
		return Match(name, m.names)
	}
	m.listExact.Do(func() {
		m.exact = make(map[string]int, len(m.names))
		for i := len(m.names) - 1; i >= 0; i-- {
			m.exact[m.names[i]] = i
		}
	})
	if at, ok := m.exact[name]; ok {
		return at
	}
	m.listFolded.Do(func() {
		m.folded = make(map[string]int, len(m.names))
		for i, own := range m.names {
			key := fold(own)
			if _, taken := m.folded[key]; taken {
				i = -1
			}
			m.folded[key] = i
		}
	})
	if at, ok := m.folded[fold(name)]; ok {
		return at
	}
	return -1
}

// Index is slices.Index.
func (m *Matcher) Index(name string) int {
	if at := m.Match(name); at >= 0 && m.names[at] == name {
		return at
	}
	return -1
}

// fold gives the same text for just those names that strings.EqualFold takes for equal.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		least := r
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			least = min(least, other)
		}
		return least
	}, name)
}
