package flightsql

import (
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakeflight/lakeflight/flightsql/sql"
	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
)

// inParameterOrder gives each `column = ?` the batch's column of that name, as a lookup does with its
// keys. The other parameters keep their places.
func (c *call) inParameterOrder(ctx context.Context, batch arrow.RecordBatch) (arrow.RecordBatch, error) {
	names, text := column.Names(batch.Schema().Fields()), strings.ToLower(c.handle.SQL)
	mentioned := func(name string) bool { return name != "" && strings.Contains(text, strings.ToLower(name)) }
	if c.Kind != sql.Select && c.Kind != sql.Explain || len(names) != c.Parameters || len(names) < 2 || !slices.ContainsFunc(names, mentioned) {
		return batch, nil
	}
	unpinned := *c // since binding fixes the version in the handle
	s, err := unpinned.bind(ctx)
	if err != nil {
		return nil, err
	}
	slots, _, err := s.slots()
	if err != nil {
		return nil, err
	}
	places := make(map[string]int, len(names)) // by exact name, or else in lower case
	for i, name := range names {
		places[strings.ToLower(name)] = i
	}
	for i, name := range names {
		places[name] = i
	}
	columns, taken := slices.Clone(batch.Columns()), make([]bool, len(names))
	fields := batch.Schema().Fields()
	for i := range names {
		from := i
		if i < len(slots) && slots[i].Key != "" && slots[i].Key != names[i] {
			if at, ok := places[slots[i].Key]; ok {
				from = at
			} else if at, ok := places[strings.ToLower(slots[i].Key)]; ok {
				from = at
			}
		}
		if taken[from] {
			return nil, fault.New(fault.Invalid, "the parameters' column %q fits one ? by its name and another by its place; "+
				"name each column after the one that its ? must equal, or none of them", names[from])
		}
		columns[i], fields[i], taken[from] = batch.Column(from), batch.Schema().Field(from), true
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, batch.NumRows()), nil
}
