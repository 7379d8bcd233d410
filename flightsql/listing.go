package flightsql

import (
	"context"
	"math"
	"regexp"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/engine"
	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/wire"
)

// row is one row of a result that is made here and not read from a table. A nil is a null.
type row []any

// listing returns a result whose rows are made when it is read.
func listing(schema *arrow.Schema, list func(context.Context) ([]row, error)) Result {
	run := func(ctx context.Context, emit func(engine.Batch) error) (*wire.Stats, error) {
		rows, err := list(ctx)
		if err != nil {
			return nil, err
		}
		batch := engine.Batch{Rows: len(rows)}
		for i, field := range schema.Fields() {
			values := column.New(field.Type)
			for _, r := range rows {
				appendValue(values, r[i])
			}
			batch.Columns = append(batch.Columns, values)
		}
		return nil, emit(batch)
	}
	return Result{Schema: schema, Rows: -1, Bytes: -1, Run: run}
}

func appendValue(v *column.Vector, value any) {
	switch value := value.(type) {
	case string:
		v.AppendBytes([]byte(strings.ToValidUTF8(value, "\ufffd")))
	case []byte:
		v.AppendBytes(value)
	case int:
		v.AppendInt(int64(value))
	case int64:
		v.AppendInt(value)
	case float64:
		v.AppendInt(int64(math.Float64bits(value)))
	case bool:
		if value {
			v.AppendInt(1)
		} else {
			v.AppendInt(0)
		}
	case []string:
		for _, element := range value {
			appendValue(v.Children[0], element)
		}
		v.EndValue(v.Children[0].Len)
	case nil:
		v.AppendNulls(1)
	default:
		panic("flightsql: a listing has a value of an unknown type")
	}
}

// orNull returns nil for a zero value.
func orNull[T comparable](value T) any {
	if value == *new(T) {
		return nil
	}
	return value
}

// matcher returns a test for a pattern of %, _ and \ to escape them. A nil pattern matches all names.
func matcher(pattern *string) (func(name string) bool, error) {
	const longest = 4096
	if pattern == nil {
		return func(string) bool { return true }, nil
	} else if len(*pattern) > longest {
		return nil, fault.New(fault.Exhausted, "a pattern of %d bytes is past the limit of %d", len(*pattern), longest)
	}
	translated := patternPiece.ReplaceAllStringFunc(*pattern, func(piece string) string {
		switch {
		case piece == "%":
			return ".*"
		case piece == "_":
			return "."
		case len(piece) > 1 && piece[0] == '\\':
			piece = piece[1:]
		}
		return regexp.QuoteMeta(piece)
	})
	compiled, err := regexp.Compile("(?s)^" + translated + "$")
	if err != nil {
		return nil, fault.New(fault.Invalid, "the pattern %.80q is not valid", *pattern)
	}
	return compiled.MatchString, nil
}

var patternPiece = regexp.MustCompile(`(?s)\\.|.`)
