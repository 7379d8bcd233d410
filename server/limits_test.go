package server

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc/codes"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

func serveWithin(t *testing.T, root string, limits Limits) *peer {
	t.Helper()
	return serveConfig(t, Config{Tables: []string{root}, NoBackgroundSync: true, Limits: limits})
}

// serveInMemory is serveWithin for a test with a fake clock.
func serveInMemory(t *testing.T, root string, limits Limits) *peer {
	t.Helper()
	return serveOn(t, new(pipes), Config{Tables: []string{root}, NoBackgroundSync: true, Limits: limits})
}

func TestEachLimitRefusesByItsFlag(t *testing.T) {
	t.Parallel()
	h := sample.NewHudi(t, 9)
	h.Begin().Base("a/g", sample.Items(0, 50, 1)).Base("b/g", sample.Items(50, 60, 1)).Commit()
	h.Begin().Log("a/g", sample.Upserts(0, 5, 2), sample.Upserts(5, 9, 2)).Commit()
	long := tableT.With("columns", []string{"id"}, "options", enginetest.Request{"branch": strings.Repeat(" ", 2000)})
	filtered := func(filter string) func(*peer) error {
		return func(p *peer) error { return p.TryPlan(tableT.With("filter", filter)) }
	}
	planning := func(p *peer) error { return p.TryPlan(tableT) }
	lookup := func(p *peer) error { return p.LookupError(tableT) }
	for _, c := range []struct {
		flag         string
		short, ample Limits
		call         func(*peer) error
	}{
		{"--max-batch-keys", Limits{MaxBatchKeys: 49}, Limits{MaxBatchKeys: 50}, lookup},
		{"--max-message-bytes", Limits{MaxMessageBytes: 500}, Limits{MaxMessageBytes: 1000}, lookup},
		{"--max-files", Limits{MaxFiles: 2}, Limits{MaxFiles: 3}, planning},
		{"--max-type-depth", Limits{MaxTypeDepth: 1}, Limits{MaxTypeDepth: 2}, planning},
		{"--max-filter-terms", Limits{MaxFilterTerms: 2}, Limits{MaxFilterTerms: 3}, filtered("size IN (1, 2) OR ts = 3")},
		{"--max-filter-depth", Limits{MaxFilterDepth: 2}, Limits{MaxFilterDepth: 3}, filtered("NOT ((size = 1))")},
		{"--max-request-bytes", Limits{MaxRequestBytes: 1000}, Limits{MaxRequestBytes: 2000}, filtered(strings.Repeat(" ", 1000))},
		{"--max-block-bytes", Limits{MaxBlockBytes: 200}, Limits{MaxBlockBytes: 1 << 20}, func(p *peer) error { return p.ReadError(tableT) }},
		{"--min-free-disk", Limits{MinFreeDisk: 1 << 58}, Limits{MinFreeDisk: 1}, func(p *peer) error { return p.ActionError("create_index", tableT) }},
	} {
		t.Run(c.flag, func(t *testing.T) {
			wantError(t, c.call(serveWithin(t, h.Dir, c.short)), codes.ResourceExhausted, c.flag)
			expect.NoError(t, c.call(serveWithin(t, h.Dir, c.ample)))
		})
	}
	p := serveWithin(t, h.Dir, Limits{MaxRequestBytes: 1000})
	for _, err := range []error{p.ReadError(long), p.LookupError(long), p.ActionError("explain", long)} {
		wantError(t, err, codes.ResourceExhausted, "1000", "--max-request-bytes")
	}
	wantError(t, serveWithin(t, sample.NewFolder(t, 3).Dir, Limits{MaxFiles: 2}).TryPlan(tableT), codes.ResourceExhausted, "--max-files")
}

func TestLimitsOutOfRangeAreRefused(t *testing.T) {
	for flag, limits := range map[string]Limits{"--max-streams": {MaxStreams: -1}, "--max-type-depth": {MaxTypeDepth: 65}, "--keepalive": {Keepalive: -1}} {
		if _, err := New(Config{Limits: limits, IndexDir: t.TempDir(), CacheDisk: -1}); err == nil || !strings.Contains(err.Error(), flag) {
			t.Errorf("%s: %v", flag, err)
		}
	}
}

func TestStreamsPastTheLimitAreRefusedNotQueued(t *testing.T) {
	t.Parallel()
	p := serveWithin(t, sample.NewFolder(t, 1).Dir, Limits{MaxStreams: 3})
	ctx, cancel := context.WithCancel(p.Ctx)
	defer cancel()
	for range 3 {
		_, err := p.answers(p.exchange(ctx, onID), 0)
		expect.NoError(t, err)
	}
	for _, err := range []error{p.TryPlan(tableT), p.ReadError(tableT), p.LookupError(onID)} {
		wantError(t, err, codes.ResourceExhausted, "3 streams", "--max-streams")
	}
	cancel()
	expect.Eventually(t, "calls are let in again", func() bool { return p.TryPlan(tableT) == nil })
}

func TestWaitingForMemoryEnds(t *testing.T) {
	t.Parallel()
	enginetest.WithFakeClock(t, func(t *testing.T) {
		p := serveInMemory(t, sample.NewFolder(t, 1).Dir, Limits{QueueTimeout: 20 * time.Millisecond})
		budget := p.server.gate.env.Budget
		release, err := budget.Reserve(p.Ctx, budget.Size())
		expect.NoError(t, err)
		wantError(t, p.ReadError(tableT), codes.ResourceExhausted, "20ms", "--queue-timeout")
		release()
		expect.NoError(t, p.ReadError(tableT))
	})
}

// spreadTable has files that each fill an endpoint, and more bytes than a stream holds unread.
func spreadTable(t *testing.T, files int) (dir string, all []rows.Row) {
	f := &sample.Folder{T: t, Dir: t.TempDir() + "/t"}
	for n := range files {
		some := sample.Items(4*n, 4*n+4, 1)
		for _, row := range some {
			row["note"] = strings.Repeat(fmt.Sprintf("%05d", row["size"]), 20_000)
		}
		all = append(all, tables.WriteParquet(t, f.Path(n), sample.Schema, some, tables.Layout{Snappy: true})...)
		inflate(t, f.Path(n), 128<<20)
	}
	return f.Dir, all
}

func checkEndpointsDrainInOrder(t *testing.T, p *peer, count int, want []rows.Row) {
	_, tickets := p.Plan(tableT.With("columns", []string{"size", "note"}))
	expect.Equal(t, "endpoints", len(tickets), count)
	streams := make([]flight.DataStreamReader, len(tickets))
	for i, ticket := range tickets {
		var err error
		streams[i], err = p.DoGet(p.Ctx, &flight.Ticket{Ticket: []byte(ticket)})
		expect.NoError(t, err)
	}
	var got []rows.Row
	for _, stream := range streams {
		opened, err := p.answers(stream, -1)
		expect.NoError(t, err)
		all, err := opened.rest()
		expect.NoError(t, err)
		got = append(got, all[0].Rows...)
	}
	rows.Same(t, "all endpoints", got, rows.Project(want, "size", "note"))
}

func TestEndpointsAreLimitedAndDrainInOrder(t *testing.T) {
	t.Parallel()
	dir, all := spreadTable(t, 24)
	config := Config{Tables: []string{dir}, NoBackgroundSync: true, Limits: Limits{MaxEndpoints: 12}}
	checkEndpointsDrainInOrder(t, serveConfig(t, config, enginetest.SmallBatches, enginetest.WithBudget(1<<20)), 12, all)
}
