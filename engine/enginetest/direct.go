package enginetest

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakeflight/lakeflight/engine"
	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/wire"
)

// direct is the Transport of a Harness. Requests and results pass through JSON, as they do on the wire.
type direct struct {
	t      *testing.T
	engine *engine.Engine
}

// Call runs one call as a server would: it has a meter, its context ends with it, and a panic fails it alone.
func Call(ctx context.Context, do func(ctx context.Context) error) (err error) {
	defer fault.Recover(&err)
	ctx, cancel := context.WithCancel(storage.WithMeter(ctx))
	defer cancel()
	return do(ctx)
}

// decode ends the test on JSON that does not suit the type, since refusing that is the server's job.
func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	expect.NoError(t, decoder.Decode(&value))
	return value
}

func encode(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	expect.NoError(t, err)
	return string(text)
}

// Add copies the rows of a batch in the answer's schema, and frees it.
func (a *Answer) Add(batch engine.Batch) {
	a.Rows = append(a.Rows, rows.FromBatch(array.NewRecordBatch(a.Schema, column.Arrays(batch.Columns), int64(batch.Rows)))...)
	a.Messages++
	column.Free(batch.Columns...)
}

func (d direct) List(ctx context.Context) (names []string, err error) {
	err = Call(ctx, func(ctx context.Context) (err error) {
		names, err = d.engine.TableNames(ctx)
		return err
	})
	return names, err
}

func (d direct) Plan(ctx context.Context, r Request) (schema *arrow.Schema, tickets []string, err error) {
	err = Call(ctx, func(ctx context.Context) error {
		read, err := d.engine.Read(ctx, decode[wire.Request](d.t, r.String()))
		if err != nil {
			return err
		}
		schema = read.Schema()
		for _, ticket := range read.Tickets(int(d.engine.Env.MaxEndpoints)) {
			tickets = append(tickets, encode(d.t, ticket))
		}
		return nil
	})
	return schema, tickets, err
}

func (d direct) redeem(ctx context.Context, ticket string) (*engine.Read, error) {
	if strings.HasPrefix(ticket, `{"ticket":`) {
		return d.engine.Redeem(ctx, decode[engine.Ticket](d.t, ticket))
	}
	return d.engine.Read(ctx, decode[wire.Request](d.t, ticket))
}

func (d direct) Get(ctx context.Context, ticket string) (a Answer, err error) {
	err = Call(ctx, func(ctx context.Context) error {
		read, err := d.redeem(ctx, ticket)
		if err != nil {
			return err
		}
		a.Schema = read.Schema()
		stats, err := read.Run(ctx, func(batch engine.Batch) error {
			a.Add(batch)
			return nil
		})
		if err == nil {
			a.Finish(d.t, StatsOf(d.t, stats))
		}
		return err
	})
	if err != nil {
		return Answer{}, err
	}
	return a, nil
}

// Stream is a lookup in progress.
type Stream struct {
	Schema *arrow.Schema

	t      *testing.T
	ctx    context.Context
	lookup *engine.Lookup
	// checked says that the schema of the keys has been seen.
	checked bool
}

// OpenLookup starts a lookup that lasts until the harness stops.
func (h *Harness) OpenLookup(r Request) *Stream {
	h.T.Helper()
	stream, err := direct{h.T, h.Engine}.open(storage.WithMeter(h.Ctx), r)
	expect.NoError(h.T, err)
	return stream
}

func (d direct) open(ctx context.Context, r Request) (*Stream, error) {
	lookup, err := d.engine.Lookup(ctx, decode[wire.Request](d.t, r.String()))
	if err != nil {
		return nil, err
	}
	return &Stream{Schema: lookup.Schema(), t: d.t, ctx: ctx, lookup: lookup}, nil
}

// Answer looks up one batch of keys.
func (s *Stream) Answer(keys arrow.RecordBatch) (a Answer, err error) {
	s.t.Helper()
	if !s.checked {
		if err := s.lookup.CheckKeys(keys.Schema()); err != nil {
			return a, err
		}
	}
	s.checked, a.Schema = true, s.Schema
	var last *wire.Stats
	err = s.lookup.Answer(s.ctx, keys, func(batch engine.Batch, stats *wire.Stats) error {
		if last != nil {
			s.t.Error("a batch follows the one with the stats")
		}
		a.Add(batch)
		last = stats
		return nil
	})
	if err == nil {
		a.Finish(s.t, StatsOf(s.t, last))
	}
	return a, err
}

func (d direct) Lookup(ctx context.Context, r Request, batches []arrow.RecordBatch) (all []Answer, err error) {
	err = Call(ctx, func(ctx context.Context) error {
		stream, err := d.open(ctx, r)
		if err != nil {
			return err
		}
		for _, keys := range batches {
			a, err := stream.Answer(keys)
			if err != nil {
				return err
			}
			all = append(all, a)
		}
		return nil
	})
	return all, err
}

func (d direct) Act(ctx context.Context, name string, body Request) (results []string, err error) {
	err = Call(ctx, func(ctx context.Context) error {
		result, err := d.act(ctx, name, body.String(), func(progress wire.Progress) {
			results = append(results, encode(d.t, wire.IndexProgress{Progress: progress}))
		})
		if err == nil {
			results = append(results, encode(d.t, result))
		}
		return err
	})
	return results, err
}

func (d direct) act(ctx context.Context, name, body string, progress func(wire.Progress)) (any, error) {
	switch name {
	case "describe":
		return d.engine.Describe(ctx, decode[wire.DescribeRequest](d.t, body))
	case "explain":
		read, err := d.engine.Read(ctx, decode[wire.Request](d.t, body))
		if err != nil {
			return nil, err
		}
		return read.Explain(ctx)
	case "create_index", "sync_index":
		return d.engine.SyncIndex(ctx, decode[wire.IndexRequest](d.t, body), name == "create_index", progress)
	case "drop_index":
		return struct{}{}, d.engine.DropIndex(ctx, decode[wire.IndexRequest](d.t, body))
	}
	return nil, fmt.Errorf("an engine has no action %q", name)
}
