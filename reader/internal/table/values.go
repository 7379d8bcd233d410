package table

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

var decimalType = regexp.MustCompile(`^decimal\(\s*(\d\d?)\s*,\s*(\d\d?)\s*\)$`)

// DecimalType parses decimal(precision, scale). It returns nil for other text, and for more than 38 digits.
func DecimalType(text string) arrow.DataType {
	if match := decimalType.FindStringSubmatch(text); match != nil {
		precision, _ := strconv.Atoi(match[1])
		if scale, _ := strconv.Atoi(match[2]); precision >= 1 && precision <= 38 && scale <= precision {
			return &arrow.Decimal128Type{Precision: int32(precision), Scale: int32(scale)}
		}
	}
	return nil
}

// MinimalBytes returns the shortest form of a big-endian two's complement number, as Java's BigInteger has it.
func MinimalBytes(number []byte) []byte {
	for len(number) > 1 && int8(number[0]) == int8(number[1])>>7 {
		number = number[1:]
	}
	return number
}

// SplitList returns the items of a comma-separated property, trimmed and without the empty ones.
func SplitList(text string) (items []string) {
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// RecentVersions is how many versions a table lists.
const RecentVersions = 20

// NumberedVersions returns the most recent of the versions from first to last.
func NumberedVersions(first, last int64) []string {
	versions := []string{}
	for number := max(first, last-RecentVersions+1); number <= last; number++ {
		versions = append(versions, strconv.FormatInt(number, 10))
	}
	return versions
}
