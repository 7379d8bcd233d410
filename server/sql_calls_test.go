package server

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	arrowsql "github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc/metadata"

	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
)

// driver is Arrow's own Flight SQL client.
func (p *peer) driver() *arrowsql.Client {
	return &arrowsql.Client{Client: p.Client, Alloc: memory.DefaultAllocator}
}

// sending returns the peer with a header on each of its calls.
func (p *peer) sending(name, value string) *peer {
	with := *p
	with.Ctx = metadata.AppendToOutgoingContext(p.Ctx, name, value)
	return &with
}

// sqlAnswer is all the endpoints of a result.
type sqlAnswer struct {
	schema *arrow.Schema
	rows   []rows.Row
	// metadata is that of the last batch.
	metadata []byte
}

func (p *peer) drain(ctx context.Context, ticket *flight.Ticket, into *sqlAnswer) error {
	stream, err := p.DoGet(ctx, ticket)
	if err != nil {
		return err
	}
	batches, err := p.answers(stream, -1)
	if err != nil {
		return err
	}
	defer batches.Release()
	if into.schema != nil {
		expect.Equal(p.T, "the schema of an endpoint", rows.Shape(batches.Schema().Fields()...), rows.Shape(into.schema.Fields()...))
	}
	for batches.Next() {
		into.rows, into.metadata = append(into.rows, rows.FromBatch(batches.RecordBatch())...), batches.LatestAppMetadata()
	}
	if errors.Is(batches.source.err, io.EOF) {
		return nil
	}
	return cmp.Or(batches.source.err, batches.Err())
}

// tryFetch reads the endpoints with none of the peer's headers but its credentials, as another connection would.
func (p *peer) tryFetch(info *flight.FlightInfo, err error) (a sqlAnswer, _ error) {
	p.T.Helper()
	if err != nil {
		return a, err
	}
	a.schema, err = flight.DeserializeSchema(info.Schema, memory.DefaultAllocator)
	expect.NoError(p.T, err)
	if len(info.Endpoint) == 0 {
		p.T.Error("the result has no endpoint")
	}
	sent, _ := metadata.FromOutgoingContext(p.Ctx)
	ctx := metadata.NewOutgoingContext(p.Ctx, metadata.MD{"authorization": sent.Get("authorization")})
	for _, endpoint := range info.Endpoint {
		if err := p.drain(ctx, endpoint.Ticket, &a); err != nil {
			return a, err
		}
	}
	return a, nil
}

func (p *peer) fetched(info *flight.FlightInfo, err error) sqlAnswer {
	p.T.Helper()
	a, err := p.tryFetch(info, err)
	expect.NoError(p.T, err)
	return a
}

// planSQL prepares a statement, as the drivers do, and binds any parameters.
func (p *peer) planSQL(statement string, parameters ...arrow.RecordBatch) (*flight.FlightInfo, error) {
	prepared, err := p.driver().Prepare(p.Ctx, statement)
	if err != nil {
		return nil, err
	}
	defer func() { expect.NoError(p.T, prepared.Close(p.Ctx)) }()
	if len(parameters) > 0 {
		batches, err := array.NewRecordReader(parameters[0].Schema(), parameters)
		expect.NoError(p.T, err)
		prepared.SetRecordReader(batches)
	}
	return prepared.Execute(p.Ctx)
}

func (p *peer) query(statement string, parameters ...arrow.RecordBatch) sqlAnswer {
	p.T.Helper()
	a, err := p.tryFetch(p.planSQL(statement, parameters...))
	if err != nil {
		p.T.Fatalf("%.200s: %v", statement, err)
	}
	return a
}

func (p *peer) queryError(statement string, parameters ...arrow.RecordBatch) error {
	_, err := p.tryFetch(p.planSQL(statement, parameters...))
	return err
}

// values returns one column.
func (a sqlAnswer) values(name string) (values []any) {
	for _, row := range a.rows {
		values = append(values, row[name])
	}
	return values
}
