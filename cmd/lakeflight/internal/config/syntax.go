package config

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"sort"
	"unicode/utf8"
)

// slips are the usual mistakes in a line that is not YAML, the most telling first.
var slips = []struct {
	pattern *regexp.Regexp
	hint    string
}{
	{regexp.MustCompile(`^[ -]*\t`), "indent with spaces, not tabs"},
	{regexp.MustCompile(valueStart + "[@%`]"), "remove any ``` fence; put quotes around a value that starts with @, % or `"},
	{regexp.MustCompile(valueStart + `[*&]`), "put quotes around a value that starts with * or &"},
	{regexp.MustCompile(valueStart + `"[^"]*\\`), "put single quotes around a value that has a backslash"},
	{regexp.MustCompile(valueStart + `("[^"]*|'[^']*)$`), "close the quote"},
	{regexp.MustCompile(valueStart + `\[`), closeList},
}

const (
	valueStart = `^([^#]*([:-]\s|[\[{,]))?\s*`
	closeList  = "close the list with ], and put quotes around each of its values"
)

// diagnose returns the line at which a file stops being YAML, and what to do about it. It goes by the file's text.
// The library's message is never read or shown: its line may be that of the enclosing block, and it may repeat a secret.
func diagnose(data []byte) (line int, hint string) {
	lines := slices.Collect(bytes.Lines(data))
	if at := slices.IndexFunc(lines, notText); at >= 0 {
		return at + 1, "save the file as UTF-8, without control characters"
	}
	// The mistake is in the first line with which the file fails just as the whole does. The blank line in
	// front keeps that failure the same however much follows, which the library's first line does not.
	failure := func(count int) string {
		_, err := decode(slices.Concat([]byte("\n"), slices.Concat(lines[:count]...)))
		return fmt.Sprint(err)
	}
	whole := failure(len(lines))
	at := sort.Search(len(lines)-1, func(i int) bool { return failure(i+1) == whole })
	for _, slip := range slips {
		if slip.pattern.Match(lines[at]) {
			return at + 1, slip.hint
		}
	}
	if above := slices.Concat(lines[:at]...); bytes.Count(above, []byte("[")) > bytes.Count(above, []byte("]")) {
		return at + 1, closeList
	}
	return at + 1, `write this line and the one above as "name: value" or "- value", indented as those beside them; put quotes around a value that has ": "`
}

func notText(line []byte) bool {
	return !utf8.Valid(line) || bytes.ContainsFunc(line, func(r rune) bool { return r < ' ' && r != '\t' && r != '\r' && r != '\n' })
}
