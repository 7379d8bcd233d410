package flightsql

import (
	"cmp"
	"context"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/engine"
	"github.com/lakeflight/lakeflight/flightsql/sql"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/wire"
)

const defaultSchema = "default"

// call is one use of a statement.
type call struct {
	*sql.Statement
	engine *engine.Engine
	// handle has its session filled in.
	handle handle
}

func (s *Service) start(ctx context.Context, h *handle) (c *call, err error) {
	c = &call{engine: s.engine, handle: *h}
	if c.Statement, err = sql.Parse(h.SQL, s.engine.Env.MaxFilterTerms); err == nil && h.Session == nil {
		c.handle.Session, err = s.sessionOf(ctx)
	}
	return c, err
}

// describe returns the result's schema and the parameters' fields. It checks what it can without their values.
func (c *call) describe(ctx context.Context) (*arrow.Schema, []arrow.Field, error) {
	if c.Kind != sql.Select && c.Kind != sql.Explain {
		return listingSchema(c.Kind), nil, nil
	}
	s, err := c.bind(ctx)
	if err != nil {
		return nil, nil, err
	}
	parameters, err := s.parameterFields()
	if c.Kind == sql.Explain {
		return listingSchema(c.Kind), parameters, err
	}
	return s.shape.schema, parameters, err
}

func (c *call) plan(ctx context.Context) (Result, error) {
	if c.Parameters > 0 && c.handle.Sets == nil {
		return Result{}, fault.New(fault.Invalid, "the statement has %d parameters and no values for them; prepare it and bind at least one row", c.Parameters)
	}
	if c.Kind == sql.Select {
		s, err := c.bind(ctx)
		if err != nil {
			return Result{}, err
		}
		return s.plan(ctx)
	}
	if c.Kind.Updates() {
		show, err := c.changeIndex(ctx)
		if err != nil {
			return Result{}, err
		}
		c = show
	}
	rows, err := c.list(ctx)
	result := listing(listingSchema(c.Kind), func(context.Context) ([]row, error) { return rows, nil })
	result.Tickets = c.oneTicket
	return result, err
}

func (c *call) oneTicket(int) ([]Endpoint, error) {
	ticket, err := c.handle.encode()
	return []Endpoint{{Ticket: ticket}}, err
}

// splitName returns the schema and the table that a table's name has in SQL.
func splitName(name string) (schema, table string) {
	dot := strings.LastIndexByte(name, '.')
	if dot < 0 {
		return defaultSchema, name
	}
	return name[:dot], name[dot+1:]
}

// candidateNames returns the names that a table may have if SQL calls it name. The schema default holds
// both the tables that are in none, and those of a folder such as Paimon's default.db.
func candidateNames(name, currentSchema string) []string {
	schema, table := splitName(name)
	if table == name {
		schema = cmp.Or(currentSchema, defaultSchema)
	}
	switch {
	case !strings.EqualFold(schema, defaultSchema):
		return []string{schema + "." + table}
	case table == name:
		return []string{table, defaultSchema + "." + table}
	}
	return []string{name, table}
}

// request finds the statement's table, and returns a request for the view of it that is meant.
func (c *call) request(ctx context.Context) (wire.Request, error) {
	written := c.Table.String()
	names := candidateNames(written, c.handle.Session.Schema)
	views := 0
	if base := len(written) - len(sql.OptimizedSuffix); base > 0 && strings.EqualFold(written[base:], sql.OptimizedSuffix) {
		bases := candidateNames(written[:base], c.handle.Session.Schema)
		names, views = append(bases, names...), len(bases)
	}
	name, place, err := c.engine.ChooseTable(ctx, names)
	request := wire.Request{Table: name, QueryType: c.handle.Session.QueryType, Version: c.Version, AsOf: c.AsOf, MaxStaleness: c.handle.Session.MaxStaleness}
	if place < views {
		request.QueryType = wire.ReadOptimized
	}
	return request, c.At(c.Table.Offset, err)
}

// outline plans the statement's snapshot, or the one that its ticket was issued for.
func (c *call) outline(ctx context.Context) (engine.Outline, error) {
	request, err := c.request(ctx)
	if err != nil {
		return engine.Outline{}, err
	}
	if c.handle.Version != "" {
		request.Version, request.AsOf = c.handle.Version, ""
	}
	outline, err := c.engine.Outline(ctx, request)
	if c.handle.Version != "" && fault.KindOf(err) == fault.NotFound {
		return outline, fault.Expired("%w", err)
	}
	return outline, c.At(c.Table.Offset, err)
}
