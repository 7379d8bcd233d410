package expr

import (
	"errors"
	"strconv"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"

	"github.com/lakeflight/lakeflight/internal/fault"
)

// errorAt reports a mistake at a byte offset of the filter's text.
func errorAt(offset int, format string, args ...any) error {
	return participle.Errorf(lexer.Position{Offset: offset}, format, args...)
}

// unknownColumnError is the mistake of naming a column that the schema lacks.
type unknownColumnError struct {
	error
	name string
}

func (e unknownColumnError) Unwrap() error { return e.error }

// UnknownColumn returns the name of the top-level column for lack of which a filter was refused, or "".
func UnknownColumn(err error) string {
	if m, ok := errors.AsType[*Mistake](err); ok {
		return m.unknown
	}
	return ""
}

// locate turns an error that has an offset into a fault that shows the place. Others pass through.
func locate(text string, err error) error {
	if m, ok := errors.AsType[*Mistake](asMistake(text, err)); ok {
		return fault.New(fault.Invalid, "filter %w", m)
	}
	return err
}

func describe(token lexer.Token) string {
	if token.EOF() {
		return "end of the filter"
	}
	return quote(token.Value)
}

// quote quotes a client's text for a message, cut to a readable length.
func quote(text string) string { return strconv.Quote(fault.Excerpt(text)) }
