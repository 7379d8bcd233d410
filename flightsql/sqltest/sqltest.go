// Package sqltest runs Flight SQL statements on the engine of a test, with no gRPC. It takes a driver's steps:
// prepare, bind, plan, and read each endpoint.
package sqltest

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/lakeflight/lakeflight/engine"
	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/flightsql"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
)

// Answer is all the endpoints of a result.
type Answer struct {
	Schema *arrow.Schema
	Rows   []rows.Row
	// Stats are those of the last endpoint.
	Stats enginetest.Stats
}

// Values returns one column.
func (a Answer) Values(name string) (values []any) {
	for _, row := range a.Rows {
		values = append(values, row[name])
	}
	return values
}

// Query ends the test if the statement fails.
func Query(h *enginetest.Harness, statement string, parameters ...arrow.RecordBatch) Answer {
	h.T.Helper()
	a, err := query(h, statement, parameters)
	if err != nil {
		h.T.Fatalf("%.200s: %v", statement, err)
	}
	return a
}

// QueryError returns the error of the first step that fails.
func QueryError(h *enginetest.Harness, statement string, parameters ...arrow.RecordBatch) error {
	_, err := query(h, statement, parameters)
	return err
}

// Asking runs each kind of statement that needs a read grant.
func Asking(h *enginetest.Harness, table string) map[string]error {
	outcomes := map[string]error{}
	for _, statement := range []string{"SELECT * FROM %s", "SELECT count(*) FROM %s", "DESCRIBE %s", "EXPLAIN SELECT id FROM %s"} {
		_, outcomes[statement] = execute(h, fmt.Appendf(nil, statement, table))
	}
	_, outcomes["prepare"] = prepare(h, "SELECT * FROM "+table+" WHERE id = ?")
	return outcomes
}

func pack(t *testing.T, message proto.Message) []byte {
	packed, err := anypb.New(message)
	expect.NoError(t, err)
	data, err := proto.Marshal(packed)
	expect.NoError(t, err)
	return data
}

func query(h *enginetest.Harness, statement string, parameters []arrow.RecordBatch) (Answer, error) {
	handle, err := prepare(h, statement)
	if err == nil && len(parameters) > 0 {
		handle, err = bind(h, handle, parameters)
	}
	if err != nil {
		return Answer{}, err
	}
	return execute(h, pack(h.T, &pb.CommandPreparedStatementQuery{PreparedStatementHandle: handle}))
}

func prepare(h *enginetest.Harness, statement string) ([]byte, error) {
	action := flightsql.Actions[slices.IndexFunc(flightsql.Actions, func(a flightsql.Action) bool { return a.Name == "CreatePreparedStatement" })]
	var prepared pb.ActionCreatePreparedStatementResult
	err := enginetest.Call(h.Ctx, func(ctx context.Context) error {
		result, err := action.Run(flightsql.New(h.Engine), ctx, pack(h.T, &pb.ActionCreatePreparedStatementRequest{Query: statement}))
		if err != nil {
			return err
		}
		return result.(*anypb.Any).UnmarshalTo(&prepared)
	})
	return prepared.PreparedStatementHandle, err
}

func bind(h *enginetest.Harness, handle []byte, parameters []arrow.RecordBatch) (bound []byte, err error) {
	next := func() (batch arrow.RecordBatch, _ error) {
		if len(parameters) > 0 {
			batch, parameters = parameters[0], parameters[1:]
		}
		return batch, nil
	}
	err = enginetest.Call(h.Ctx, func(ctx context.Context) error {
		result, err := flightsql.New(h.Engine).Put(ctx, pack(h.T, &pb.CommandPreparedStatementQuery{PreparedStatementHandle: handle}), next)
		if err == nil {
			bound = result.(*pb.DoPutPreparedStatementResult).PreparedStatementHandle
		}
		return err
	})
	return bound, err
}

func execute(h *enginetest.Harness, command []byte) (a Answer, err error) {
	var tickets []flightsql.Endpoint
	err = enginetest.Call(h.Ctx, func(ctx context.Context) error {
		result, err := flightsql.New(h.Engine).Plan(ctx, command)
		if err != nil {
			return err
		}
		a.Schema = result.Schema
		if tickets, err = result.Tickets(int(h.Engine.Env.MaxEndpoints)); err == nil && len(tickets) == 0 {
			h.T.Error("the result has no endpoint")
		}
		return err
	})
	for i := 0; i < len(tickets) && err == nil; i++ {
		var part enginetest.Answer
		if part, err = a.fetch(h, tickets[i].Ticket); err == nil {
			expect.Equal(h.T, "the schema of an endpoint", rows.Shape(part.Schema.Fields()...), rows.Shape(a.Schema.Fields()...))
			a.Rows = append(a.Rows, part.Rows...)
		}
	}
	return a, err
}

// fetch reads one endpoint, and notes its stats.
func (a *Answer) fetch(h *enginetest.Harness, ticket []byte) (part enginetest.Answer, err error) {
	if !flightsql.Owns(ticket) { // a plain SELECT has the tickets of a read
		part, err = h.TryGet(string(ticket))
		a.Stats = part.Stats
		return part, err
	}
	err = enginetest.Call(h.Ctx, func(ctx context.Context) error {
		result, err := flightsql.New(h.Engine).Plan(ctx, ticket)
		if part.Schema = result.Schema; err != nil {
			return err
		} else if result.Record != nil {
			part.Rows = rows.FromBatch(result.Record)
			return nil
		}
		stats, err := result.Run(ctx, func(batch engine.Batch) error {
			part.Add(batch)
			return nil
		})
		if stats != nil {
			a.Stats = enginetest.StatsOf(h.T, stats)
		}
		return err
	})
	return part, err
}
