package server

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/work"
)

// freezer is a proxy that can stop passing bytes, as a dead network does, without closing anything.
type freezer struct {
	address string
	frozen  atomic.Bool
}

func startFreezer(t *testing.T, n network, target string) *freezer {
	listener, address := n.listen(t)
	f, ended := &freezer{address: address}, make(chan struct{})
	var all sync.WaitGroup
	pass := func(to, from net.Conn) {
		defer to.Close()
		for buffer := make([]byte, 32<<10); ; {
			n, err := from.Read(buffer)
			if f.frozen.Load() {
				<-ended
				return
			}
			if _, failed := to.Write(buffer[:n]); err != nil || failed != nil {
				return
			}
		}
	}
	all.Go(func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far, err := n.dial(t.Context(), target)
			if err != nil {
				_ = near.Close()
				continue
			}
			all.Go(func() { pass(near, far) })
			all.Go(func() { pass(far, near) })
		}
	})
	t.Cleanup(func() {
		close(ended)
		_ = listener.Close()
		all.Wait()
	})
	return f
}

// stopReading starts a read, takes its schema and leaves the rest.
func (p *peer) stopReading(r enginetest.Request) *answers {
	p.T.Helper()
	stream, err := p.open(r.String())
	expect.NoError(p.T, err)
	return stream
}

func (p *peer) awaitIdle() {
	p.T.Helper()
	g := p.server.gate
	expect.Eventually(p.T, "memory and streams are given back", func() bool {
		return g.env.Budget.Used() == 0 && g.env.Backlog.Used() == 0 && g.streams.Load() == 0
	})
}

func TestStalledCallsEndByName(t *testing.T) {
	t.Parallel()
	enginetest.WithFakeClock(t, func(t *testing.T) {
		p := serveInMemory(t, bulkyTable(t), Limits{StallTimeout: 300 * time.Millisecond})
		_, err := p.finishIdle(p.exchange(p.Ctx, onID))
		wantError(t, err, codes.DeadlineExceeded, "300ms", "--stall-timeout")
		for _, method := range []string{"GetFlightInfo", "DoGet"} { // whose request never comes
			stream, err := p.conn.NewStream(p.Ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, "/arrow.flight.protocol.FlightService/"+method)
			expect.NoError(t, err)
			wantError(t, stream.RecvMsg(new(flight.FlightData)), codes.DeadlineExceeded, "--stall-timeout")
		}

		// Only the end of its connection frees what a client leaves unread.
		read := p.stopReading(tableT)
		p.awaitIdle()
		if _, err := read.rest(); err == nil || err == io.EOF { //nolint:errorlint // It is not wrapped.
			t.Errorf("a stream that was cut off ended with %v", err)
		}
	})
}

// finishIdle reads a lookup to its end, and neither writes nor closes it.
func (p *peer) finishIdle(e *exchange) ([]enginetest.Answer, error) {
	stream, err := p.answers(e, 0)
	if err != nil {
		return nil, err
	}
	return stream.rest()
}

func TestWorkingForLongIsNoStall(t *testing.T) {
	t.Parallel()
	enginetest.WithFakeClock(t, func(t *testing.T) {
		const stall = 2 * time.Second
		f := sample.NewFolder(t, 1)
		p := serveInMemory(t, f.Dir, Limits{StallTimeout: stall})
		budget := p.server.gate.env.Budget
		release, err := budget.Reserve(p.Ctx, budget.Size())
		expect.NoError(t, err)
		time.AfterFunc(stall*3/2, release)
		p.CheckRead(tableT, f.Rows)
	})
}

func TestVanishedClientsAreDropped(t *testing.T) {
	t.Parallel()
	enginetest.WithFakeClock(t, func(t *testing.T) {
		p := serveInMemory(t, bulkyTable(t), Limits{Keepalive: time.Second})
		proxy := startFreezer(t, p.network, p.address)
		for range 3 {
			dial(t, p.network, proxy.address, expect.HangAfter).stopReading(tableT)
		}
		proxy.frozen.Store(true)
		p.awaitIdle()
	})
}

func TestClientsThatStopReadingHoldLittleAndDelayNoLookup(t *testing.T) {
	t.Parallel()
	const backlog = 4 << 20
	clients := expect.Size(40, 12)
	p := serve(t, bulkyTable(t), enginetest.WithBudget(32<<20), func(env *work.Env) { env.Backlog = memory.NewBacklog(backlog) })
	env := p.server.gate.env
	var streams []*answers
	for range clients {
		streams = append(streams, dial(t, p.network, p.address, expect.HangAfter).stopReading(tableT))
	}
	expect.Equal(t, "rows looked up", len(p.Lookup(onID, sample.IDs(0, 5)).Rows), 5)
	expect.Eventually(t, "the scans have given their memory back", func() bool { return env.Budget.Used() == 0 && !env.Budget.Wanted() })
	// At their usual size, the batches of each stream would hold most of the table's 4 MB.
	if held := env.Backlog.Used(); held == 0 || held > backlog+int64(clients)*128<<10 {
		t.Errorf("%d bytes are held", held)
	}
	drainBulky(t, streams[clients-1])
}
