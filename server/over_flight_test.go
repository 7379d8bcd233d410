package server

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc/status"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
)

// overFlight carries the calls of an enginetest.Caller, and checks the framing of each answer.
type overFlight struct {
	t      *testing.T
	client flight.Client
}

func (f overFlight) peer(ctx context.Context) *peer {
	return &peer{Caller: enginetest.Caller{T: f.t, Ctx: ctx}, Client: f.client}
}

// callError is a gRPC status that also has the fault.Kind of its code.
type callError struct {
	error
	status *status.Status
}

func (e callError) Unwrap() error              { return e.error }
func (e callError) GRPCStatus() *status.Status { return e.status }

// withKind takes the end of a stream for no error.
func withKind(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	for kind, code := range codeOfKind {
		if status.Code(err) == code {
			return callError{fault.New(kind, "%w", err), status.Convert(err)}
		}
	}
	return err
}

func (f overFlight) List(ctx context.Context) (names []string, err error) {
	stream, err := f.client.ListFlights(ctx, &flight.Criteria{})
	for err == nil {
		var info *flight.FlightInfo
		if info, err = stream.Recv(); err == nil {
			names = append(names, strings.Join(info.FlightDescriptor.Path, "."))
		}
	}
	return names, withKind(err)
}

func (f overFlight) Plan(ctx context.Context, r enginetest.Request) (schema *arrow.Schema, tickets []string, err error) {
	info, err := f.client.GetFlightInfo(ctx, command(r.String()))
	if err != nil {
		return nil, nil, withKind(err)
	}
	for _, endpoint := range info.Endpoint {
		expect.Equal(f.t, "locations of an endpoint", len(endpoint.Location), 0)
		tickets = append(tickets, string(endpoint.Ticket.Ticket))
	}
	schema, err = flight.DeserializeSchema(info.Schema, memory.DefaultAllocator)
	return schema, tickets, err
}

func (f overFlight) Get(ctx context.Context, ticket string) (enginetest.Answer, error) {
	f.t.Helper()
	var all []enginetest.Answer
	stream, err := f.peer(ctx).open(ticket)
	if err == nil {
		all, err = stream.rest()
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return enginetest.Answer{}, withKind(err)
	} else if len(all) != 1 {
		f.t.Fatalf("a read had stats %d times", len(all))
	}
	return all[0], nil
}

// Lookup writes all the keys before it reads anything.
func (f overFlight) Lookup(ctx context.Context, r enginetest.Request, batches []arrow.RecordBatch) ([]enginetest.Answer, error) {
	f.t.Helper()
	p := f.peer(ctx)
	e := p.exchange(ctx, r)
	e.write(batches...)
	all, err := p.finish(e)
	if errors.Is(err, io.EOF) {
		f.t.Fatal("a lookup ended without its schema")
	}
	return all, withKind(err)
}

func (f overFlight) Act(ctx context.Context, name string, body enginetest.Request) (results []string, err error) {
	stream, err := f.client.DoAction(ctx, &flight.Action{Type: name, Body: []byte(body.String())})
	for err == nil {
		var result *flight.Result
		if result, err = stream.Recv(); err == nil {
			results = append(results, string(result.Body))
		}
	}
	return results, withKind(err)
}
