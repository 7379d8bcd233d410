package server

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lakeflight/lakeflight/engine"
	"github.com/lakeflight/lakeflight/flightsql"
	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/wire"
)

// ticketStart is how our tickets begin, and no request does.
const ticketStart = `{"ticket":`

func (s *service) ListFlights(_ *flight.Criteria, stream flight.FlightService_ListFlightsServer) error {
	names, err := s.engine.TableNames(stream.Context())
	for i := 0; i < len(names) && err == nil; i++ {
		err = stream.Send(&flight.FlightInfo{
			FlightDescriptor: &flight.FlightDescriptor{Type: flight.DescriptorPATH, Path: strings.Split(names[i], ".")},
			TotalRecords:     -1, TotalBytes: -1,
		})
	}
	return err
}

func (s *service) plan(ctx context.Context, descriptor *flight.FlightDescriptor) (*engine.Read, error) {
	request, err := requestOf(descriptor)
	if err != nil {
		return nil, err
	}
	return s.engine.Read(ctx, request)
}

func (s *service) GetSchema(ctx context.Context, descriptor *flight.FlightDescriptor) (_ *flight.SchemaResult, err error) {
	var schema *arrow.Schema
	var read *engine.Read
	if isSQL(descriptor) {
		schema, err = s.sql(ctx).Schema(ctx, descriptor.Cmd)
	} else if read, err = s.plan(ctx, descriptor); err == nil {
		schema = read.Schema()
	}
	if err != nil {
		return nil, err
	}
	return &flight.SchemaResult{Schema: flight.SerializeSchema(schema, memory.DefaultAllocator)}, nil
}

func (s *service) GetFlightInfo(ctx context.Context, descriptor *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	result, err := s.planResult(ctx, descriptor)
	if err != nil {
		return nil, err
	}
	info := &flight.FlightInfo{
		Schema:           flight.SerializeSchema(result.Schema, memory.DefaultAllocator),
		FlightDescriptor: descriptor, TotalRecords: result.Rows, TotalBytes: result.Bytes,
	}
	if len(descriptor.Cmd) > maxEchoBytes && isSQL(descriptor) {
		info.FlightDescriptor = &flight.FlightDescriptor{Type: flight.DescriptorCMD}
	}
	return info, s.addEndpoints(info, len(descriptor.Cmd), result.Tickets)
}

// planResult plans a SQL command or a JSON request, as far as a FlightInfo describes it.
func (s *service) planResult(ctx context.Context, descriptor *flight.FlightDescriptor) (flightsql.Result, error) {
	if isSQL(descriptor) {
		return s.sql(ctx).Plan(ctx, descriptor.Cmd)
	}
	read, err := s.plan(ctx, descriptor)
	if err != nil {
		return flightsql.Result{}, err
	}
	cut := func(limit int) (tickets []flightsql.Endpoint, err error) {
		for _, ticket := range read.Tickets(limit) {
			text, err := json.Marshal(ticket)
			if err != nil {
				return nil, err
			}
			tickets = append(tickets, flightsql.Endpoint{Ticket: text, Route: read.Route(ticket)})
		}
		return tickets, nil
	}
	return flightsql.Result{Schema: read.Schema(), Rows: read.Rows(), Bytes: read.Bytes(), Tickets: cut}, nil
}

// addEndpoints cuts a result into as many as fit in one message. Each ticket repeats the request, so a
// long filter leaves room for fewer of them.
func (s *service) addEndpoints(info *flight.FlightInfo, requestBytes int, cut func(limit int) ([]flightsql.Endpoint, error)) error {
	for limit := int(s.engine.Env.MaxEndpoints); ; limit = max(len(info.Endpoint)/2, 1) {
		tickets, err := cut(min(limit, max(maxMessageBytes/(requestBytes+1), 1)))
		if err != nil {
			return err
		}
		info.Endpoint = nil
		size := len(info.Schema) + len(info.FlightDescriptor.Cmd)
		for _, ticket := range tickets {
			endpoint := &flight.FlightEndpoint{Ticket: &flight.Ticket{Ticket: ticket.Ticket}}
			if ticket.Route != "" {
				if endpoint.AppMetadata, err = json.Marshal(wire.EndpointMetadata{Route: ticket.Route}); err != nil {
					return err
				}
			}
			const framing = 20
			size += len(ticket.Ticket) + len(endpoint.AppMetadata) + framing
			info.Endpoint = append(info.Endpoint, endpoint)
		}
		if size < maxMessageBytes || len(info.Endpoint) <= 1 {
			return nil
		}
	}
}

func (s *service) redeem(ctx context.Context, text []byte) (*engine.Read, error) {
	if !bytes.HasPrefix(text, []byte(ticketStart)) {
		return s.plan(ctx, &flight.FlightDescriptor{Type: flight.DescriptorCMD, Cmd: text})
	}
	ticket, err := decode[engine.Ticket](text)
	if err != nil {
		return nil, err
	}
	return s.engine.Redeem(ctx, ticket)
}

func (s *service) DoGet(ticket *flight.Ticket, stream flight.FlightService_DoGetServer) error {
	ctx := storage.WithMeter(stream.Context())
	if flightsql.Owns(ticket.GetTicket()) {
		return s.sqlGet(ctx, ticket.Ticket, stream)
	}
	read, err := s.redeem(ctx, ticket.GetTicket())
	if err != nil {
		return err
	}
	return sendResult(ctx, stream, flightsql.Result{Schema: read.Schema(), Run: read.Run})
}

// sendResult streams a result's rows and then, if it has stats, an empty batch that carries them.
func sendResult(ctx context.Context, stream flight.FlightService_DoGetServer, result flightsql.Result) error {
	out, err := newSender(stream, result.Schema)
	if err != nil {
		return err
	}
	stats, err := result.Run(ctx, func(batch engine.Batch) error { return out.send(batch, nil, nil) })
	if err != nil || stats == nil {
		return err
	}
	return out.send(engine.Batch{Columns: column.FromRows(result.Schema, nil)}, nil, wire.ReadMetadata{Stats: *stats})
}
