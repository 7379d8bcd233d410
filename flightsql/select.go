package flightsql

import (
	"cmp"
	"context"
	"encoding/json"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakeflight/lakeflight/engine"
	"github.com/lakeflight/lakeflight/flightsql/sql"
	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/expr"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/wire"
)

// selection is a SELECT, tied to one snapshot of its table.
type selection struct {
	*call
	// table has no columns if there is no FROM.
	table engine.Outline
	// names holds those of table.Schema.
	names   []string
	matcher *fault.Matcher
	shape   shape
}

func (c *call) bind(ctx context.Context) (s *selection, err error) {
	s = &selection{call: c, table: engine.Outline{Schema: arrow.NewSchema(nil, nil)}}
	if c.Table.Parts != nil {
		if s.table, err = c.outline(ctx); err != nil {
			return nil, err
		}
	}
	s.names = column.Names(s.table.Schema.Fields())
	s.matcher = fault.NewMatcher(s.names)
	c.handle.Version, c.handle.Session.QueryType = s.table.Request.Version, s.table.Request.QueryType
	return s, s.bindItems()
}

// filter returns the WHERE clause with a row of parameters in it, or with NULL for each if that is nil.
func (s *selection) filter(parameters []expr.Constant) *sql.Filter {
	return s.Where.Filter(s.unqualified, func(i int) string {
		if parameters == nil {
			return "NULL"
		}
		return parameters[i].Text
	})
}

func (s *selection) parse(filter *sql.Filter) (*expr.Filter, error) {
	parsed, err := expr.ParseAll(s.table.Schema, expr.LimitsOf(s.engine.Env.Limits), filter.Text)
	return parsed, cmp.Or(s.table.Unreadable.Refusal(expr.UnknownColumn(err)), filter.Locate(err))
}

// slots checks the WHERE clause, and describes its parameters as expr.Slots does.
func (s *selection) slots() (slots []expr.Slot, more bool, err error) {
	if s.Where == nil {
		return nil, false, nil
	}
	filter := s.filter(nil)
	if _, err := s.parse(filter); err != nil || len(filter.Slots) == 0 {
		return nil, true, err
	}
	return expr.Slots(filter.Text, s.table.Schema, expr.LimitsOf(s.engine.Env.Limits), filter.Slots)
}

func (s *selection) parameterFields() (fields []arrow.Field, err error) {
	slots, _, err := s.slots()
	if s.LimitOffset > 0 {
		slots = append(slots, expr.Slot{Type: arrow.PrimitiveTypes.Int64})
	}
	for i, slot := range slots {
		fields = append(fields, column.Field("parameter_"+strconv.Itoa(i+1), parameterType(slot.Type)))
	}
	return fields, err
}

// execution is a selection with one row of parameters.
type execution struct {
	*selection
	// read is nil if there is no FROM, and then rows says whether the one row passes.
	read  *engine.Read
	rows  int64
	limit *int64
}

func (s *selection) limitOf(parameters []expr.Constant) (*int64, error) {
	if s.LimitOffset == 0 {
		return s.Limit, nil
	}
	last := parameters[len(parameters)-1:]
	limit, err := expr.Equal(column.Field("limit", arrow.PrimitiveTypes.Int64), last)
	if err != nil || limit.IsNull(0) || limit.(*array.Int64).Value(0) < 0 {
		return nil, s.Errorf(s.LimitOffset, "the limit must be a number of rows, not %.80s", last[0].Text)
	}
	return new(limit.(*array.Int64).Value(0)), nil
}

// execute plans the native read for a row of parameters, or the part of it that endpoint names.
func (s *selection) execute(ctx context.Context, parameters []expr.Constant, endpoint *engine.Ticket) (e *execution, err error) {
	e = &execution{selection: s, rows: 1}
	if e.limit, err = s.limitOf(parameters); err != nil {
		return nil, err
	}
	request := s.table.Request
	if request.Columns = s.shape.sources; !s.shape.counts {
		request.Limit = e.limit
	}
	var filter *sql.Filter
	if s.Where != nil {
		filter = s.filter(parameters)
		request.Filter = filter.Text
	}
	switch {
	case s.Table.Parts != nil && endpoint != nil:
		ticket := *endpoint
		ticket.Request = request
		e.read, err = s.engine.Redeem(ctx, ticket)
	case s.Table.Parts != nil:
		e.read, err = s.engine.Read(ctx, request)
	case filter != nil:
		var condition *expr.Filter
		if condition, err = s.parse(filter); err == nil {
			e.rows = int64(len(condition.Select(nil, 1, nil)))
		}
		return e, err
	}
	if filter != nil {
		err = filter.Locate(err)
	}
	return e, err
}

// only returns the execution of a statement that has one row of parameters, or needs none.
func (s *selection) only(ctx context.Context) (e *execution, err error) {
	var parameters []expr.Constant
	if s.Parameters > 0 {
		if parameters, err = s.parameters(); err != nil {
			return nil, err
		}
	}
	return s.execute(ctx, parameters, s.handle.Endpoint)
}

func (s *selection) isBatch() bool { return s.Parameters > 0 && *s.handle.Sets != 1 }

func (s *selection) plan(ctx context.Context) (Result, error) {
	if s.isBatch() {
		return s.planBatch()
	}
	e, err := s.only(ctx)
	if err != nil {
		return Result{}, err
	}
	result := Result{Schema: s.shape.schema, Rows: -1, Bytes: -1, Tickets: s.oneTicket, Run: e.run}
	if e.read != nil && !s.shape.counts && s.handle.Endpoint == nil {
		result.Rows, result.Bytes, result.Tickets = e.read.Rows(), e.read.Bytes(), e.tickets
	}
	return result, nil
}

// tickets returns the read's own, wrapped only if the select list changes its columns.
func (e *execution) tickets(limit int) (tickets []Endpoint, err error) {
	for _, native := range e.read.Tickets(limit) {
		var ticket []byte
		if e.shape.native {
			ticket, err = json.Marshal(native)
		} else {
			h := e.handle
			h.Endpoint, native.Request = &native, wire.Request{}
			ticket, err = h.encode()
		}
		if err != nil {
			return nil, err
		}
		tickets = append(tickets, Endpoint{Ticket: ticket, Route: e.read.Route(native)})
	}
	if len(tickets) == 0 {
		return e.oneTicket(1) // JDBC learns the columns of a result only from a stream
	}
	return tickets, nil
}

func (e *execution) run(ctx context.Context, emit func(engine.Batch) error) (stats *wire.Stats, err error) {
	if e.read != nil && !e.shape.counts {
		return e.read.Run(ctx, func(batch engine.Batch) error { return e.shape.apply(batch, emit) })
	}
	stats, rows := &wire.Stats{Version: e.table.Request.Version}, e.rows
	if e.limit != nil && *e.limit == 0 {
		return stats, nil
	}
	if e.read != nil {
		if rows = e.read.Rows(); rows < 0 {
			if stats, err = e.read.Run(ctx, func(engine.Batch) error { return nil }); err != nil {
				return nil, err
			}
			rows = stats.Rows
		}
	}
	batch := engine.Batch{Rows: int(rows)}
	if e.shape.counts {
		batch = engine.Batch{Rows: 1, Columns: []*column.Vector{column.New(arrow.PrimitiveTypes.Int64)}}
		batch.Columns[0].AppendInt(rows)
	}
	stats.Rows = int64(batch.Rows)
	return stats, e.shape.apply(batch, emit)
}
