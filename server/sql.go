package server

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/protobuf/proto"

	"github.com/lakeflight/lakeflight/engine"
	"github.com/lakeflight/lakeflight/flightsql"
	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/wire"
)

// maxEchoBytes is the longest command that a FlightInfo repeats. A longer one has parameters, which
// the ticket holds too.
const maxEchoBytes = 64 << 10

func isSQL(descriptor *flight.FlightDescriptor) bool {
	return descriptor.GetType() == flight.DescriptorCMD && flightsql.Owns(descriptor.Cmd)
}

func (s *service) sql(ctx context.Context) *flightsql.Service {
	c := callOf(ctx).connection
	c.startSQL.Do(func() { c.sql = flightsql.New(s.engine) })
	return c.sql
}

func (s *service) sqlSchema(ctx context.Context, command []byte) (*flight.SchemaResult, error) {
	schema, err := s.sql(ctx).Schema(ctx, command)
	if err != nil {
		return nil, err
	}
	return &flight.SchemaResult{Schema: flight.SerializeSchema(schema, memory.DefaultAllocator)}, nil
}

func (s *service) sqlInfo(ctx context.Context, descriptor *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	result, err := s.sql(ctx).Plan(ctx, descriptor.Cmd)
	if err != nil {
		return nil, err
	}
	info := &flight.FlightInfo{
		Schema:           flight.SerializeSchema(result.Schema, memory.DefaultAllocator),
		FlightDescriptor: descriptor, TotalRecords: result.Rows, TotalBytes: result.Bytes,
	}
	if len(descriptor.Cmd) > maxEchoBytes {
		info.FlightDescriptor = &flight.FlightDescriptor{Type: flight.DescriptorCMD}
	}
	return info, s.addEndpoints(info, len(descriptor.Cmd), result.Tickets)
}

func (s *service) sqlGet(ctx context.Context, ticket []byte, stream flight.FlightService_DoGetServer) error {
	result, err := s.sql(ctx).Plan(ctx, ticket)
	if err != nil {
		return err
	} else if result.Record != nil {
		writer := flight.NewRecordWriter(stream, ipc.WithSchema(result.Schema))
		return errors.Join(writer.Write(result.Record), writer.Close())
	}
	out, err := newSender(stream, result.Schema)
	if err != nil {
		return err
	}
	stats, err := result.Run(ctx, func(batch engine.Batch) error { return out.send(batch, nil, nil) })
	if err != nil || stats == nil {
		return err
	}
	var empty engine.Batch
	for _, field := range result.Schema.Fields() {
		empty.Columns = append(empty.Columns, column.New(field.Type))
	}
	return out.send(empty, nil, wire.ReadMetadata{Stats: *stats})
}

// DoPut takes the parameters of a prepared statement, or a statement that changes an index.
func (s *service) DoPut(stream flight.FlightService_DoPutServer) error {
	first, err := stream.Recv()
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	} else if first == nil {
		first = new(flight.FlightData)
	}
	command, limit := first.GetFlightDescriptor().GetCmd(), s.engine.Env.MaxRequestBytes
	if int64(len(command)) > limit {
		return tooLarge(int64(len(command)), limit, "--max-request-bytes")
	}
	input := startSpool(callOf(stream.Context()), first)
	defer input.discard()
	parameters := keyReader{input: input.next, check: func(*arrow.Schema) error { return nil }, limit: int(s.engine.Env.MaxMessageBytes)}
	reply, err := s.sql(stream.Context()).Put(stream.Context(), command, parameters.next)
	if err != nil {
		// A client that is still writing would report its failed write, and not this error.
		input.discard()
		select {
		case <-input.ended:
		case <-time.After(time.Second):
		}
		return err
	}
	metadata, err := proto.Marshal(reply)
	if err != nil {
		return err
	}
	return stream.Send(&flight.PutResult{AppMetadata: metadata})
}

func (s *service) sqlAction(action flightsql.Action, body []byte, stream flight.FlightService_DoActionServer) error {
	result, err := action.Run(s.sql(stream.Context()), stream.Context(), body)
	if err != nil || result == nil {
		return err
	}
	if body, err = proto.Marshal(result); err != nil {
		return err
	}
	return stream.Send(&flight.Result{Body: body})
}
