package server

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/work"
)

var tableT = enginetest.Request{"table": "t"}

var onID = tableT.With("on", "id")

func TestMain(m *testing.M) { enginetest.Main(m) }

// peer is a server, and a Flight client with gRPC's default limits.
type peer struct {
	enginetest.Caller
	flight.Client
	network network
	address string
	conn    *grpc.ClientConn
	server  *Server
	config  Config
	log     *enginetest.Log
	// stop shuts the server down, and checks that it gave all its memory back.
	stop func()
}

// serve starts a server of one root, with no background sync.
func serve(t *testing.T, root string, tune ...func(*work.Env)) *peer {
	t.Helper()
	return serveConfig(t, Config{Tables: []string{root}, NoBackgroundSync: true}, tune...)
}

func serveConfig(t *testing.T, config Config, tune ...func(*work.Env)) *peer {
	t.Helper()
	return serveOn(t, loopback{}, config, tune...)
}

func serveOn(t *testing.T, n network, config Config, tune ...func(*work.Env)) *peer {
	t.Helper()
	env := enginetest.NewEnv(t, tune...)
	if config.CacheDir == "" {
		config.CacheDisk = -1
	}
	if config.IndexDir == "" {
		config.IndexDir = t.TempDir()
	}
	log := new(enginetest.Log)
	config.Logger = slog.New(slog.NewTextHandler(log, nil))
	s, err := newServer(config, env)
	expect.NoError(t, err)
	listener, address := n.listen(t)
	served := make(chan error, 1)
	go func() { served <- s.Serve(listener) }()
	p := dial(t, n, address, expect.HangAfter)
	p.server, p.config, p.log = s, config, log
	hangUp := p.stop
	p.stop = sync.OnceFunc(func() {
		hangUp()
		ctx, cancel := context.WithTimeout(context.Background(), expect.HangAfter)
		defer cancel()
		if err := s.Shutdown(ctx); err != nil {
			t.Errorf("Shutdown: %v", err)
		}
		if err := <-served; err != nil {
			t.Errorf("Serve: %v", err)
		}
		p.awaitIdle()
	})
	t.Cleanup(p.stop)
	return p
}

// dial returns a client with a connection of its own, whose calls end after a time.
func dial(t *testing.T, n network, address string, timeout time.Duration) *peer {
	t.Helper()
	conn, err := grpc.NewClient("passthrough:///"+address, grpc.WithContextDialer(n.dial),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		// Fixed windows, so that a client that does not read soon holds the server up.
		grpc.WithStaticStreamWindowSize(256<<10), grpc.WithStaticConnWindowSize(16<<20))
	expect.NoError(t, err)
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	p := &peer{Caller: enginetest.Caller{T: t, Ctx: ctx}, network: n, address: address, conn: conn}
	p.use(flight.NewClientFromConn(conn, nil))
	p.stop = func() {
		cancel()
		_ = conn.Close()
	}
	t.Cleanup(p.stop)
	return p
}

// use makes the peer call through another client.
func (p *peer) use(client flight.Client) { p.Client, p.Transport = client, overFlight{p.T, client} }

// in returns the peer for use in a subtest.
func (p *peer) in(t *testing.T) *peer {
	sub := *p
	sub.T = t
	sub.use(p.Client)
	return &sub
}

func wantError(t testing.TB, err error, code codes.Code, mentions ...string) {
	t.Helper()
	if status.Code(err) != code {
		t.Errorf("got error %v, want %v mentioning %q", err, code, mentions)
		return
	}
	for _, text := range mentions {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("the error does not mention %q: %v", text, err)
		}
	}
}

// wantPrecondition checks how the message starts, which is what clients test.
func wantPrecondition(t testing.TB, err error, start string) {
	t.Helper()
	if s := status.Convert(err); s.Code() != codes.FailedPrecondition || !strings.HasPrefix(s.Message(), start) {
		t.Errorf("got error %v, want FailedPrecondition starting %q", err, start)
	}
}
