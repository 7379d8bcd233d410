package engine

import (
	"context"
	"slices"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/wire"
	"github.com/lakeflight/lakeflight/internal/work"
)

const (
	ticketVersion = 1
	// endpointBytes is the stored size that an endpoint aims at.
	endpointBytes = 128 << 20
	maxShares     = 1 << 20
)

// Ticket names one endpoint of a read. It holds no path, and is checked as a new request is.
type Ticket struct {
	Version int `json:"ticket"`
	// Request has its version and query type filled in, and no as_of.
	Request wire.Request `json:"request"`
	// First and End delimit splits of the snapshot, whose digests Digest covers.
	First  int    `json:"first"`
	End    int    `json:"end"`
	Digest string `json:"digest"`
	// Share and Shares cut a large split among several endpoints.
	Share  int `json:"share,omitempty"`
	Shares int `json:"shares,omitempty"`
}

func (r *Read) digest(first, end int) string {
	digests := []byte(r.schema.Fingerprint())
	if since := r.reader.Snapshot().Since; since != nil {
		digests = append(digests, since.Filter...)
	}
	for _, split := range r.reader.Snapshot().Splits[first:end] {
		digests = append(digests, split.Digest...)
	}
	return plan.Digest(digests)
}

// Tickets cuts the read into at most limit endpoints of about one size.
func (r *Read) Tickets(limit int) []Ticket {
	if r.request.Limit != nil {
		limit = 1
	}
	total := r.Bytes()
	count := min((total+endpointBytes-1)/endpointBytes, int64(limit))
	tickets := r.cut(max(count, 1), total)
	for ; len(tickets) > limit; tickets = r.cut(count, total) {
		count = max(count*3/4, 1)
	}
	return tickets
}

// cut groups splits into about count endpoints, and shares out those much larger than one.
func (r *Read) cut(count, total int64) (tickets []Ticket) {
	snapshot := r.reader.Snapshot()
	request := r.request
	request.Table, request.Version, request.AsOf = r.table.Name, snapshot.Version, ""
	target := total/count + 1
	var before int64
	open := int64(-1) // the endpoint that the last ticket stands for
	for _, number := range r.scan.Splits {
		size := snapshot.Splits[number].Bytes
		ticket := Ticket{Version: ticketVersion, Request: request, First: number, End: number + 1}
		endpoint := (before + size/2) / target
		before += size
		switch shares := int((size + target/2) / target); {
		case shares > 1:
			for ticket.Shares = shares; ticket.Share < shares; ticket.Share++ {
				tickets = append(tickets, ticket)
			}
			open = -1
		case endpoint == open:
			tickets[len(tickets)-1].End = ticket.End
		default:
			tickets, open = append(tickets, ticket), endpoint
		}
	}
	for i, ticket := range tickets {
		tickets[i].Digest = r.digest(ticket.First, ticket.End)
	}
	return tickets
}

// Redeem plans the part of a read that a ticket names. It gives the rows that the ticket was issued
// for, or says that the snapshot has expired.
func (e *Engine) Redeem(ctx context.Context, t Ticket) (*Read, error) {
	switch {
	case t.Version != ticketVersion:
		return nil, fault.Expired("the ticket has version %d, from another release", t.Version)
	case t.Request.Version == "" || t.First < 0 || t.End <= t.First || t.Share < 0 || t.Share >= max(t.Shares, 1) || t.Shares < 0 || t.Shares > maxShares:
		return nil, fault.New(fault.Invalid, "malformed ticket")
	}
	if _, err := e.Catalog.Table(ctx, t.Request.Table); err != nil {
		return nil, err
	}
	r, err := e.Read(ctx, t.Request)
	if fault.KindOf(err) == fault.NotFound {
		return nil, fault.Expired("%w", err)
	} else if err != nil {
		return nil, err
	}
	if t.End > len(r.reader.Snapshot().Splits) || r.digest(t.First, t.End) != t.Digest {
		return nil, fault.Expired("version %s of table %q no longer has the ticket's files", t.Request.Version, r.table.Name)
	}
	r.scan.Splits = slices.DeleteFunc(r.scan.Splits, func(split int) bool { return split < t.First || split >= t.End })
	r.scan.Share = work.Share{Index: t.Share, Of: t.Shares}
	return r, nil
}
