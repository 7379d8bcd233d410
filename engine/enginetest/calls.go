package enginetest

import (
	"context"
	"encoding/json"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
)

// Transport carries calls to an engine. Its errors have a fault.Kind, and its answers have passed Finish.
type Transport interface {
	List(ctx context.Context) (names []string, err error)
	Plan(ctx context.Context, r Request) (schema *arrow.Schema, tickets []string, err error)
	// Get takes a ticket of Plan, or a request as JSON.
	Get(ctx context.Context, ticket string) (Answer, error)
	// Lookup returns the answers that came before any error.
	Lookup(ctx context.Context, r Request, batches []arrow.RecordBatch) ([]Answer, error)
	// Act returns an action's results as JSON.
	Act(ctx context.Context, name string, body Request) (results []string, err error)
}

// Caller makes the calls of one test. A method ends the test on an error, unless it returns it.
type Caller struct {
	T         *testing.T
	Ctx       context.Context
	Transport Transport
}

func (p *Caller) caller() *Caller { return p }

// TryGet reads a ticket, or a request as JSON.
func (p *Caller) TryGet(ticket string) (Answer, error) {
	p.T.Helper()
	return p.Transport.Get(p.Ctx, ticket)
}

// TryLookup answers batches of keys in one lookup.
func (p *Caller) TryLookup(r Request, batches ...arrow.RecordBatch) ([]Answer, error) {
	p.T.Helper()
	all, err := p.Transport.Lookup(p.Ctx, r, batches)
	if err == nil && len(all) != len(batches) {
		p.T.Fatalf("%d batches of keys got %d answers", len(batches), len(all))
	}
	return all, err
}

// TryAct runs an action, decodes its last result, and returns the earlier ones.
func (p *Caller) TryAct(name string, body Request, into any) (earlier []string, err error) {
	results, err := p.Transport.Act(p.Ctx, name, body)
	if err != nil {
		return results, err
	}
	last := len(results) - 1
	return results[:last], json.Unmarshal([]byte(results[last]), into)
}

// Explain returns the splits of a read, and how each would be read.
func (p *Caller) Explain(r Request) Explanation {
	p.T.Helper()
	return Act[Explanation](p, "explain", r)
}

// Get reads with the request itself as the ticket.
func (p *Caller) Get(r Request) Answer {
	p.T.Helper()
	a, err := p.TryGet(r.String())
	if err != nil {
		p.T.Fatalf("%v: %v", r, err)
	}
	return a
}

// TryPlan returns the error of planning a read.
func (p *Caller) TryPlan(r Request) error {
	_, _, err := p.Transport.Plan(p.Ctx, r)
	return err
}

// Plan returns the schema and the tickets of a read.
func (p *Caller) Plan(r Request) (schema *arrow.Schema, tickets []string) {
	p.T.Helper()
	schema, tickets, err := p.Transport.Plan(p.Ctx, r)
	if err != nil {
		p.T.Fatalf("%v: %v", r, err)
	}
	return schema, tickets
}

// Read plans, and then reads the endpoints, the last one first.
func (p *Caller) Read(r Request) Answer {
	p.T.Helper()
	schema, tickets := p.Plan(r)
	whole := Answer{Schema: schema}
	for _, ticket := range slices.Backward(tickets) {
		a, err := p.TryGet(ticket)
		if err != nil {
			p.T.Fatalf("%s: %v", ticket, err)
		}
		if !a.Schema.Equal(schema) || VersionOf(a.Schema) != VersionOf(schema) {
			p.T.Fatalf("an endpoint has %v, and the plan %v", a.Schema, schema)
		}
		whole.Rows = append(whole.Rows, a.Rows...)
	}
	return whole
}

// Lookup answers one batch of keys.
func (p *Caller) Lookup(r Request, keys arrow.RecordBatch) Answer {
	p.T.Helper()
	all, err := p.TryLookup(r, keys)
	if err != nil {
		p.T.Fatalf("%v: %v", r, err)
	}
	return all[0]
}

// Act runs an action, and returns its last result.
func Act[T any](by interface{ caller() *Caller }, name string, body Request) (result T) {
	p := by.caller()
	p.T.Helper()
	if _, err := p.TryAct(name, body, &result); err != nil {
		p.T.Fatalf("%s %v: %v", name, body, err)
	}
	return result
}

// ActionError returns the error of an action.
func (p *Caller) ActionError(name string, body Request) error {
	_, err := p.TryAct(name, body, new(any))
	return err
}

// CreateIndex builds an index.
func (p *Caller) CreateIndex(r Request) IndexState {
	p.T.Helper()
	return Act[IndexState](p, "create_index", r)
}

// SyncIndex brings an index in step with its table.
func (p *Caller) SyncIndex(r Request) IndexState {
	p.T.Helper()
	return Act[IndexState](p, "sync_index", r)
}

// Describe describes the table "t".
func (p *Caller) Describe() Description {
	p.T.Helper()
	return Act[Description](p, "describe", tableT)
}

// Listed returns the names of the tables.
func (p *Caller) Listed() []string {
	p.T.Helper()
	names, err := p.Transport.List(p.Ctx)
	expect.NoError(p.T, err)
	return names
}

// Reading makes each kind of call that needs a read grant.
func (p *Caller) Reading(table string) map[string]error {
	r := Request{"table": table}
	outcomes := map[string]error{"plan": p.TryPlan(r), "describe": p.ActionError("describe", r), "explain": p.ActionError("explain", r)}
	_, outcomes["get"] = p.TryGet(r.String())
	_, outcomes["lookup"] = p.TryLookup(r.With("on", "id"), sample.IDs(0, 2))
	return outcomes
}

// Indexing makes each kind that needs an index grant.
func (p *Caller) Indexing(table string) map[string]error {
	outcomes := map[string]error{}
	for _, action := range []string{"create_index", "sync_index", "drop_index"} {
		outcomes[action] = p.ActionError(action, Request{"table": table, "on": "id"})
	}
	return outcomes
}

// ReadError returns the error of a read.
func (p *Caller) ReadError(r Request) error {
	_, err := p.TryGet(r.String())
	return err
}

// LookupError returns the error of looking up 50 items.
func (p *Caller) LookupError(r Request) error {
	_, err := p.TryLookup(r, sample.IDs(0, 50))
	return err
}

// ListingError returns the error of listing the tables.
func (p *Caller) ListingError() error {
	_, err := p.Transport.List(p.Ctx)
	return err
}
