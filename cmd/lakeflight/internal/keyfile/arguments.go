package keyfile

import (
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
)

// Arguments parses keys from a command line. A key of one column is taken as it stands, since the
// shell has dealt with quotes. A key of several columns is one line of CSV.
func Arguments(arguments []string, on []arrow.Field) (*Keys, error) {
	b, err := newBuilder(on)
	if err != nil {
		return nil, err
	}
	for i, argument := range arguments {
		key, err := splitArgument(argument, on)
		if err == nil {
			err = b.add(key)
		}
		if err != nil {
			return nil, fmt.Errorf("key %d: %w", i+1, err)
		}
	}
	return newKeys("keys", argumentSource{b}, on), nil
}

// argumentSource has one batch, which is built already.
type argumentSource struct{ *builder }

func (s argumentSource) next() (arrow.RecordBatch, error) { return s.batch(), nil }

func splitArgument(argument string, on []arrow.Field) ([]field, error) {
	if len(on) == 1 {
		return []field{{argument, true}}, nil
	}
	if records := sample([]byte(argument), ',', 0); len(records) == 1 && len(records[0].fields) == len(on) {
		return records[0].fields, nil
	}
	return nil, fmt.Errorf("%q must be %d values with commas between them: %s", fault.Excerpt(argument), len(on), strings.Join(column.Names(on), ","))
}
