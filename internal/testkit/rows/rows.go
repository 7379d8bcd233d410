// Package rows holds table rows as plain Go values, for tests to build and compare. It uses none of
// the product's decoders.
package rows

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// Row maps column names to values: nil, bool, int64 (times too), float64, string (bytes and decimals
// too), []any or Row.
type Row = map[string]any

// Format spells a value so that only equal values of one type are spelled alike.
func Format(value any) string { return string(appendValue(nil, value)) }

func appendValue(dst []byte, value any) []byte {
	switch v := value.(type) {
	case nil:
		return append(dst, "null"...)
	case string:
		return strconv.AppendQuote(dst, v)
	case int64:
		return strconv.AppendInt(dst, v, 10)
	case bool:
		return strconv.AppendBool(dst, v)
	case []any:
		dst = append(dst, '[')
		for _, item := range v {
			dst = append(appendValue(dst, item), ' ')
		}
		return append(dst, ']')
	case Row:
		dst = append(dst, '{')
		for _, name := range slices.Sorted(maps.Keys(v)) {
			dst = append(appendValue(append(append(dst, name...), ':'), v[name]), ' ')
		}
		return append(dst, '}')
	}
	return fmt.Appendf(dst, "%T(%[1]v)", value)
}

// Pick returns some columns of a row. Those that it lacks are null.
func Pick(row Row, names ...string) Row {
	picked := make(Row, len(names))
	for _, name := range names {
		picked[name] = row[name]
	}
	return picked
}

// Project returns some columns of each row.
func Project(all []Row, names ...string) []Row {
	projected := make([]Row, len(all))
	for i, row := range all {
		projected[i] = Pick(row, names...)
	}
	return projected
}

// Where returns the rows that pass a test.
func Where(all []Row, passes func(Row) bool) []Row {
	return slices.DeleteFunc(slices.Clone(all), func(row Row) bool { return !passes(row) })
}

// Subtract returns, spelled out, the rows of a that b lacks, counting repeats.
func Subtract(a, b []Row) (left []string) {
	counts := make(map[string]int, len(b))
	for _, row := range b {
		counts[Format(row)]++
	}
	for _, row := range a {
		text := Format(row)
		if counts[text]--; counts[text] < 0 {
			left = append(left, text)
		}
	}
	return left
}

// Same ends the test unless both lists hold the same rows, in any order.
func Same(t testing.TB, what string, got, want []Row) {
	t.Helper()
	extra := Subtract(got, want)
	if len(extra) == 0 && len(got) == len(want) {
		return
	}
	missing := Subtract(want, got)
	some := func(lines []string) string { return strings.Join(lines[:min(len(lines), 3)], "\n") }
	t.Fatalf("%s: got %d rows, want %d\n%d extra:\n%.3000s\n%d missing:\n%.3000s",
		what, len(got), len(want), len(extra), some(extra), len(missing), some(missing))
}
