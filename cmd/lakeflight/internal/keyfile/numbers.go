package keyfile

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/fault"
)

var (
	// oneGroup is a number whose dot may be a decimal point or may set off thousands.
	oneGroup = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}\.\d{3}$`)
	// grouped has, for each decimal mark, the numbers that are written with it.
	grouped = map[string]*regexp.Regexp{
		".": regexp.MustCompile(`^[+-]?(\d*|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?([eE][+-]?\d+)?$`),
		",": regexp.MustCompile(`^[+-]?(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?([eE][+-]?\d+)?$`),
	}
	plainMarks = map[string]*strings.Replacer{".": strings.NewReplacer(",", ""), ",": strings.NewReplacer(".", "", ",", ".")}
)

// plainNumber rewrites a value of a numeric column with a decimal point and no thousands separators.
// It leaves the values of other columns as they are.
func plainNumber(text string, column arrow.DataType, mark string, separator byte) (string, error) {
	id := column.ID()
	if !arrow.IsInteger(id) && !arrow.IsFloating(id) && !arrow.IsDecimal(id) || !strings.ContainsAny(text, ".,") {
		return text, nil
	}
	text = strings.TrimSpace(text)
	if mark != "" {
		if !grouped[mark].MatchString(text) {
			return "", fmt.Errorf("%q is not a number with the decimal mark %q", fault.Excerpt(text), mark)
		}
		return plainMarks[mark].Replace(text), nil
	}
	// Spreadsheets use semicolons where the comma is the decimal mark. With one column or with tabs,
	// the only sign is that the column has fewer places.
	decimal, isDecimal := column.(arrow.DecimalType)
	doubtful := separator == ';' || separator != ',' && isDecimal && decimal.GetScale() < 3
	switch {
	case doubtful && oneGroup.MatchString(text):
		return "", fmt.Errorf("%q may be %s or %s; say which with --keys-decimal-mark . or --keys-decimal-mark ,",
			text, strings.TrimSuffix(strings.TrimRight(text, "0"), "."), strings.Replace(text, ".", "", 1))
	case strings.Contains(text, ",") && (grouped["."].MatchString(text) || grouped[","].MatchString(text)):
		return "", fmt.Errorf("%q has a comma; say what it means with --keys-decimal-mark . or --keys-decimal-mark ,", fault.Excerpt(text))
	}
	return text, nil
}
