package keyfile

import (
	"errors"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakeflight/lakeflight/internal/column"
)

// parserFor is parserOf, but it knows a column of UUIDs from one of other bytes.
func parserFor(field arrow.Field, values array.Builder) parser {
	if b, ok := values.(*array.BinaryBuilder); ok && column.Marked(field, column.MarkUUID) {
		return into(b.Append, parseUUID)
	}
	return parserOf(values)
}

func parseUUID(text string) ([]byte, error) {
	value, ok := column.ParseUUID([]byte(strings.TrimPrefix(text, "0x")))
	if text == "" {
		return nil, errNoMatch
	} else if !ok {
		return nil, errors.New("is not a UUID such as 123e4567-e89b-12d3-a456-426614174000")
	}
	return value[:], nil
}
