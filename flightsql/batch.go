package flightsql

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakeflight/lakeflight/engine"
	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/expr"
	"github.com/lakeflight/lakeflight/internal/keyset"
	"github.com/lakeflight/lakeflight/internal/wire"
)

// The places of columns in the answer to a lookup.
const (
	answerFile = 1
	answerRow  = 3
)

// planBatch plans a statement with several rows of parameters, or none. Its result is the rows that
// it gives for each of them, all from one snapshot.
func (s *selection) planBatch() (Result, error) {
	slots, more, err := s.slots()
	run := func(ctx context.Context, emit func(engine.Batch) error) (*wire.Stats, error) {
		parameters, err := s.parameters()
		if err != nil {
			return nil, err
		} else if on := s.lookupColumns(slots); on != nil {
			return s.lookUp(ctx, on, more, parameters, emit)
		}
		return s.runEach(ctx, parameters, emit)
	}
	return Result{Schema: s.shape.schema, Rows: -1, Bytes: -1, Tickets: s.oneTicket, Run: run}, err
}

func (s *selection) runEach(ctx context.Context, parameters []expr.Constant, emit func(engine.Batch) error) (*wire.Stats, error) {
	total := &wire.Stats{Version: s.table.Request.Version}
	for set := range slices.Chunk(parameters, s.Parameters) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		e, err := s.execute(ctx, set, nil)
		if err != nil {
			return nil, err
		}
		stats, err := e.run(ctx, emit)
		if err != nil {
			return nil, err
		}
		total.Add(*stats)
	}
	return total, nil
}

// lookupColumns returns the column that each parameter must equal, or nil if one lookup cannot answer.
func (s *selection) lookupColumns(slots []expr.Slot) (on []string) {
	if s.shape.counts || s.Limit != nil || s.LimitOffset > 0 {
		return nil
	}
	for _, slot := range slots {
		if slot.Key == "" || arrow.IsNested(slot.Type.ID()) || slices.Contains(on, slot.Key) || !slices.Contains(s.names[:s.table.Columns], slot.Key) {
			return nil
		}
		on = append(on, slot.Key)
	}
	return on
}

// keys converts the parameters by the rules for literals, so that a batch finds what each row of it would.
func (s *selection) keys(on []string, parameters []expr.Constant) (arrow.RecordBatch, error) {
	fields, arrays := make([]arrow.Field, len(on)), make([]arrow.Array, len(on))
	constants := make([]expr.Constant, len(parameters)/len(on))
	for i, name := range on {
		for row := range constants {
			constants[row] = parameters[row*len(on)+i]
		}
		var err error
		fields[i] = s.table.Schema.Field(slices.Index(s.names, name))
		if arrays[i], err = expr.Equal(fields[i], constants); err != nil {
			return nil, s.Errorf(s.filter(nil).Places[i], "%v", err)
		}
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), arrays, int64(len(constants))), nil
}

func hasRepeats(keys arrow.RecordBatch) bool {
	values := column.FromArrays(keys.Columns())
	encoded := column.Keys(values)
	defer column.Free(append(values, encoded)...)
	distinct := keyset.NewBatch(encoded)
	defer distinct.Free()
	present := 0
	for _, number := range distinct.Numbers {
		if number != keyset.None {
			present++
		}
	}
	return present > distinct.Len()
}

// lookUp answers with one lookup. If the WHERE clause has more than its keys, the rows found are filtered.
func (s *selection) lookUp(ctx context.Context, on []string, more bool, parameters []expr.Constant, emit func(engine.Batch) error) (*wire.Stats, error) {
	keys, err := s.keys(on, parameters)
	if err != nil {
		return nil, err
	}
	request := s.table.Request
	// A repeated key must be answered each time, which takes Align. Without it, rows can be fetched faster, in their stored order.
	request.On, request.Columns, request.Align = on, slices.Clone(s.shape.sources), hasRepeats(keys)
	var rest *expr.Filter
	if more {
		// The lookup has tested each `column = ?` already, so that becomes `column = column`.
		if rest, err = s.parse(s.Where.Filter(s.unqualified, func(i int) string { return expr.QuoteName(on[i]) })); err != nil {
			return nil, err
		}
		for _, name := range rest.Columns() {
			if !slices.Contains(request.Columns, name) {
				request.Columns = append(request.Columns, name)
			}
		}
	}
	lookup, err := s.engine.Lookup(ctx, request)
	if err != nil {
		return nil, err
	}
	var total wire.Stats
	var rows int64
	err = lookup.Answer(ctx, keys, func(answer engine.Batch, stats *wire.Stats) error {
		if stats != nil {
			total = *stats
		}
		batch := s.passing(answer, request.Columns, rest)
		rows += int64(batch.Rows)
		return s.shape.apply(batch, emit)
	})
	total.Rows = rows
	return &total, err
}

// passing consumes a batch of a lookup's answer. It returns the source columns of the rows that were found and pass rest.
func (s *selection) passing(answer engine.Batch, names []string, rest *expr.Filter) engine.Batch {
	defer column.Free(answer.Columns...)
	var fetched []*column.Vector
	if len(names) > 0 {
		fetched = answer.Columns[answerRow].Children
	}
	var rows []uint32
	if rest == nil {
		rows = make([]uint32, answer.Rows)
		column.Count(rows, 0)
	} else {
		var tested []arrow.Array
		for _, name := range rest.Columns() {
			tested = append(tested, fetched[slices.Index(names, name)].Array())
		}
		rows = rest.Select(tested, answer.Rows, nil)
	}
	rows = slices.DeleteFunc(rows, func(row uint32) bool { return answer.Columns[answerFile].IsNull(int(row)) })
	batch := engine.Batch{Rows: len(rows)}
	for _, values := range fetched[:len(s.shape.sources)] {
		batch.Columns = append(batch.Columns, values.Taken(rows))
	}
	return batch
}
