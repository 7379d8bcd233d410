package expr

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
)

const maxDepth, maxTerms, maxTokens = 1000, 1_000_000, 8_004_000

func nest(prefix, inner, suffix string, depth int) string {
	return strings.Repeat(prefix, depth) + inner + strings.Repeat(suffix, depth)
}

func series(format, separator string, n int) string {
	terms := make([]string, n)
	for i := range terms {
		terms[i] = fmt.Sprintf(format, 2*i)
	}
	return strings.Join(terms, separator)
}

func TestLimitsRefuse(t *testing.T) {
	for name, text := range map[string]string{
		"parentheses": nest("(", "ok", ")", 1_000_000),
		"NOTs":        nest("NOT ", "ok", "", 1_000_000),
		"one too far": nest("(", "ok", ")", maxDepth+1),
		"both":        nest("NOT (", "ok", ")", maxDepth/2+1),
		"terms":       nest("ok OR ", "ok", "", maxTerms),
		"IN values":   "id IN (" + nest("1,", "1", "", maxTerms) + ")",
		"tokens":      nest("s.", "n", "", maxTokens/2),
	} {
		if _, err := parseOne(text, sample.schema); fault.KindOf(err) != fault.Exhausted {
			t.Errorf("%s: got %v, want a limit", name, err)
		}
	}
}

func TestLargeFiltersAnswer(t *testing.T) {
	data := newTable(map[string]arrow.Array{
		"id":   sequence(2, 1),
		"name": fromJSON(utf8Type, fmt.Sprintf(`["%sb", "%[1]s"]`, strings.Repeat("a", 5000))),
	})
	for name, text := range map[string]string{
		"parentheses": nest("(", "id = 0", ")", maxDepth),
		"NOTs":        nest("NOT ", "id IS NOT DISTINCT FROM 0", "", maxDepth),
		"flat NOTs":   nest("NOT (id = 1) AND ", "TRUE", "", 2*maxDepth),
		"alternation": nest("id = 7 OR (id < 5 AND (", "id = 0", "))", maxDepth/2),
		"null tests":  "id = 0 AND " + nest("(", "TRUE", ") IS NOT NULL", maxDepth),
		"ORs":         series("id = %d", " OR ", expect.Size(100_000, 10_000)),
		"IN values":   "id IN (" + series("%d", ",", expect.Size(500_000, 10_000)) + ")",
		"LIKE":        "name LIKE '" + strings.Repeat("%a", 1000) + "%b%'",
	} {
		t.Run(name, func(t *testing.T) {
			f := mustParse(t, text, data.schema)
			f.Values("id")
			if !f.MayMatch(func(string) (Bounds, bool) { return Bounds{}, false }) {
				t.Error("MayMatch is false")
			}
			if got := data.selectRows(f); len(got) != 1 || got[0] != 0 {
				t.Errorf("selected %v, want row 0", got)
			}
		})
	}
}
