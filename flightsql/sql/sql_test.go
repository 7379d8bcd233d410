package sql

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lakeflight/lakeflight/internal/expr"
	"github.com/lakeflight/lakeflight/internal/fault"
)

const maxTerms = 1000

// summary spells the parts of a statement that are set.
func summary(s *Statement) string {
	text := fmt.Sprintf("%d %q", s.Kind, s.Table.Parts)
	add := func(set bool, format string, value any) {
		if set {
			text += fmt.Sprintf(" "+format, value)
		}
	}
	add(s.Alias != "", "as %s", s.Alias)
	add(s.Version != "", "version %s", s.Version)
	add(s.AsOf != "", "at %s", s.AsOf)
	add(s.On != nil, "on %s", s.On)
	add(s.Include != nil, "include %q", s.Include)
	add(s.IfExists, "%s", "if exists")
	if s.Where != nil {
		add(true, "where %s", strings.Join(strings.Fields(rewritten(s, "NULL").Text), " "))
	}
	if s.Limit != nil {
		add(true, "limit %d", *s.Limit)
	}
	add(s.Parameters > 0, "with %d", s.Parameters)
	return text
}

func rewritten(s *Statement, parameter string) *Filter {
	return s.Where.Filter(func(parts []string) []string { return parts }, func(int) string { return parameter })
}

var statements = map[string]string{
	`select * from "a""b".` + "`c d`" + ` "x y"`:                                 `0 ["a\"b" "c d"] as x y`,
	"SELECT 1 FROM '/data/a.b'":                                                  `0 ["/data/a.b"]`,
	"SELECT version FROM version version":                                        `0 ["version"] as version`,
	"SELECT * FROM s.in$ro VERSION AS OF 'tag' AS left":                          `0 ["s" "in$ro"] as left version tag`,
	"SELECT * FROM t FOR TIMESTAMP AS OF '2026-01-31 09:30:00.5+01:00'":          `0 ["t"] at 2026-01-31T08:30:00.5Z`,
	"SELECT * FROM t WHERE limit = ? OR t.null IS DISTINCT FROM order LIMIT ?":   `0 ["t"] where limit = NULL OR "t"."null" IS DISTINCT FROM order with 2`,
	"SELECT * FROM t WHERE a$b = {ts '2026-01-01 00:00:00'} FETCH NEXT ROW ONLY": `0 ["t"] where "a$b" = TIMESTAMP '2026-01-01 00:00:00' limit 1`,
	"EXPLAIN SELECT a FROM t WHERE a IN (-1, +2) /* c */ LIMIT 5 OFFSET 0;":      `1 ["t"] where a IN (-1, +2) limit 5`,
	"DESCRIBE TABLE t FOR VERSION AS OF 3":                                       `2 ["t"] version 3`,
	"DESC table":                                                                 `2 ["table"]`,
	"SHOW COLUMNS IN t":                                                          `2 ["t"]`,
	"SHOW DATABASES":                                                             `3 []`,
	"SHOW TABLES FROM a.b LIKE '%'":                                              `4 ["a" "b"]`,
	"SHOW INDEX ON t":                                                            `5 ["t"]`,
	`CREATE INDEX name ON t (a, "b c")`:                                          `6 ["t"] on [a b c]`,
	`CREATE INDEX ON t (a) INCLUDE (b, "c d")`:                                   `6 ["t"] on [a] include ["b" "c d"]`,
	"CREATE INDEX ON t INCLUDE (*)":                                              `6 ["t"] include ["*"]`,
	"REFRESH INDEX ON t (a) INCLUDE ()":                                          `7 ["t"] on [a] include []`,
	"REFRESH INDEX ON t":                                                         `7 ["t"]`,
	"DROP INDEX IF EXISTS ON t (a)":                                              `8 ["t"] on [a] if exists`,
}

func TestStatements(t *testing.T) {
	for text, want := range statements {
		if s, err := Parse(text, maxTerms); err != nil {
			t.Errorf("%s: %v", text, err)
		} else if summary(s) != want {
			t.Errorf("%s: got %s, want %s", text, summary(s), want)
		}
	}
}

// mistakes has a ^ where each error should point.
var mistakes = map[string]string{
	"^":                             "unexpected end",
	"^SELCT 1":                      `the nearest is "SELECT"`,
	"SHOW ^TABELS":                  `the nearest is "TABLES"`,
	"SELECT 'é', ^'open":            "not closed",
	"SELECT 1 ^/* open":             "not closed",
	"SELECT 1; ^SELECT 2":           "one statement",
	"SELECT a, ^FROM t":             "expected a column",
	"SELECT * ^FORM t":              "expected a comma or FROM",
	"SELECT ^a":                     "no FROM",
	"SELECT ^?":                     "only in WHERE and LIMIT",
	"SELECT ^TOP 5 * FROM t":        "LIMIT",
	"SELECT * FROM my^-table":       "double quotes",
	`SELECT * FROM ^""`:             "empty",
	"SELECT * FROM t WERE ^a = 1":   `after the alias "WERE"`,
	"SELECT * FROM t WHERE ^":       "a condition",
	"SELECT * FROM t WHERE a = ^$1": "as ?",
	"SELECT * FROM t LIMIT ^-1":     "number of rows",
	"SELECT * FROM t LIMIT ^99999999999999999999":   "number of rows",
	"SELECT * FROM t FOR VERSION AS OF ^''":         "a version",
	"SELECT * FROM t FOR TIMESTAMP AS OF ^'today'":  "not a valid timestamp",
	"SELECT * FROM t FOR TIMESTAMP AS OF ^17000000": "not a timestamp",
	"DROP INDEX ^by_id ON t":                        "an index has no name",
	"DROP INDEX ^by_id":                             "an index has no name",
	"CREATE INDEX ON t INCLUDE (*^, a)":             ")",
	"CREATE INDEX ON t (a^":                         "unexpected end",
	"^INSERT INTO t VALUES (1)":                     "read-only",
	"^SET query_type = 'snapshot'":                  "session options",

	"SELECT * FROM a^, b":                       "a join is not supported; select the rows and do it in the client",
	"SELECT * FROM a ^LEFT JOIN b ON a.x = b.x": "a join",
	"SELECT a FROM t ^GROUP BY a":               "grouping",
	"SELECT ^a, count(*) FROM t GROUP BY a":     "grouping",
	"SELECT ^sum(a) FROM t":                     "in the client",
	"SELECT ^count(a) FROM t":                   "in the client",
	"SELECT ^DISTINCT a FROM t":                 "in the client",
	"SELECT a ^+ 1 FROM t":                      "in the client",
	"SELECT a FROM t WHERE a ^* 2 = 4":          "in the client",
	"SELECT a FROM t WHERE a = 1 ^ORDER BY a":   "sorting",
	"SELECT a FROM t LIMIT 5 ^OFFSET 5":         "in the client",
	"SELECT 1 ^UNION SELECT 2":                  "in the client",
	"SELECT * FROM ^(SELECT 1) q":               "a subquery",
	"SELECT * FROM t WHERE a IN ^(SELECT 1)":    "a subquery",
	"^WITH q AS (SELECT 1) SELECT * FROM q":     "a subquery",
}

func TestMistakes(t *testing.T) {
	for marked, mention := range mistakes {
		before, after, _ := strings.Cut(marked, "^")
		_, err := Parse(before+after, maxTerms)
		place := fmt.Sprintf("SQL at 1:%d,", len([]rune(before))+1)
		if fault.KindOf(err) != fault.Invalid || !strings.HasPrefix(err.Error(), place) || !strings.Contains(err.Error(), mention) {
			t.Errorf("%s: got %v, want %s and %q", marked, err, place, mention)
		}
	}
}

func TestLongStatementsAreRefused(t *testing.T) {
	for _, text := range []string{
		"SELECT a" + strings.Repeat(".a", maxNameParts) + " FROM t",
		"SELECT 1" + strings.Repeat(",1", MaxColumns),
		"SELECT 1 WHERE " + strings.Repeat("?", 3*maxTerms+1),
	} {
		if _, err := Parse(text, maxTerms); fault.KindOf(err) != fault.Exhausted {
			t.Errorf("%.40s: got %v", text, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for text := range statements {
		f.Add(text)
	}
	for text := range mistakes {
		f.Add(strings.Replace(text, "^", "", 1))
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := Parse(text, maxTerms)
		if kind := fault.KindOf(err); err != nil && kind != fault.Invalid && kind != fault.Exhausted {
			t.Fatalf("an error of kind %d: %v", kind, err)
		}
		if err != nil || s.Where == nil {
			return
		}
		// Whatever surrounds it, a parameter is one token of the filter.
		const parameter = `'--''/*"?'`
		filter := rewritten(s, parameter)
		starts := map[int]string{}
		for tokens := expr.NewTokenizer(filter.Text); ; {
			token, err := tokens.Next()
			if err != nil {
				t.Fatalf("%q: %v", filter.Text, err)
			} else if starts[token.Offset] = token.Text; token.Kind == expr.End {
				break
			}
		}
		for _, slot := range filter.Slots {
			if starts[slot] != parameter {
				t.Fatalf("%q has no parameter at %d", filter.Text, slot)
			}
		}
		if err := filter.Locate(&expr.Mistake{Offset: len(filter.Text) / 2}); !strings.HasPrefix(err.Error(), "SQL at") {
			t.Fatal(err)
		}
	})
}
