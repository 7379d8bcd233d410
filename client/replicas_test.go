package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/lakeflight/lakeflight/client"
	"github.com/lakeflight/lakeflight/internal/demo"
	"github.com/lakeflight/lakeflight/server"
)

// balancer stands between a client and a real server. It notes each try, and cuts the first ones short.
type balancer struct {
	// cuts holds, for each try that is to fail, how many messages it delivers first.
	cuts []int

	mu       sync.Mutex
	routes   []string
	requests []string
}

var errReset = status.Error(codes.Internal, "stream terminated by RST_STREAM with error code: INTERNAL_ERROR")

func (b *balancer) connect(t *testing.T, address string) *client.Client {
	t.Helper()
	unary := func(ctx context.Context, method string, in, out any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
		if b.begin(ctx) >= 0 {
			return errReset
		}
		return invoke(ctx, method, in, out, conn, options...)
	}
	streaming := func(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, options ...grpc.CallOption) (grpc.ClientStream, error) {
		ctx, cancel := context.WithCancel(ctx)
		stream, err := open(ctx, desc, conn, method, options...)
		return &cutStream{stream, b, b.begin(ctx), cancel}, err
	}
	c, err := client.Connect(address, grpc.WithUnaryInterceptor(unary), grpc.WithStreamInterceptor(streaming))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

// begin returns the try's cut, or -1.
func (b *balancer) begin(ctx context.Context) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	headers, _ := metadata.FromOutgoingContext(ctx)
	if b.routes = append(b.routes, strings.Join(headers.Get("lakeflight-route"), ",")); len(b.routes) > len(b.cuts) {
		return -1
	}
	return b.cuts[len(b.routes)-1]
}

type cutStream struct {
	grpc.ClientStream
	balancer *balancer
	left     int
	cancel   context.CancelFunc
}

func (s *cutStream) SendMsg(message any) error {
	s.balancer.mu.Lock()
	if data, ok := message.(*flight.FlightData); ok && data.FlightDescriptor != nil {
		s.balancer.requests = append(s.balancer.requests, string(data.FlightDescriptor.Cmd))
	} else if ticket, ok := message.(*flight.Ticket); ok {
		s.balancer.requests = append(s.balancer.requests, string(ticket.Ticket))
	}
	s.balancer.mu.Unlock()
	return s.ClientStream.SendMsg(message)
}

func (s *cutStream) RecvMsg(message any) error {
	err := s.ClientStream.RecvMsg(message)
	if s.left--; s.left == -1 && (err == nil || errors.Is(err, io.EOF)) {
		s.cancel()
		return errReset
	}
	return err
}

// everyCall has the calls about a table that are safe to repeat.
func everyCall(ctx context.Context, table string) map[string]func(*client.Client) error {
	request, index := client.Request{Table: table}, client.IndexRequest{Table: table, On: []string{"city"}}
	second := func(_ any, err error) error { return err }
	return map[string]func(*client.Client) error{
		"Read":     func(c *client.Client) error { return second(count(c.Read(ctx, request))) },
		"Lookup":   func(c *client.Client) error { return second(count(c.Lookup(ctx, request, nil))) },
		"Schema":   func(c *client.Client) error { return second(c.Schema(ctx, request)) },
		"Describe": func(c *client.Client) error { return second(c.Describe(ctx, table, "")) },
		"Explain":  func(c *client.Client) error { return second(c.Explain(ctx, request)) },
		"Size":     func(c *client.Client) error { _, _, err := c.Size(ctx, request); return err },
		"SQL":      func(c *client.Client) error { return second(count(c.SQL(client.WithRoute(ctx, table), "SHOW TABLES"))) },
		"CreateIndex": func(c *client.Client) error {
			return errors.Join(second(c.CreateIndex(ctx, index, nil)), second(c.SyncIndex(ctx, index, nil)), c.DropIndex(ctx, index))
		},
	}
}

func TestEveryCallNamesItsTableAsTheOtherClientsDo(t *testing.T) {
	var cases []struct{ Table, Route string }
	if text, err := os.ReadFile("testkit/routes.json"); err != nil || json.Unmarshal(text, &cases) != nil || len(cases) == 0 {
		t.Fatal("no routes", err)
	}
	for _, want := range cases {
		b := new(balancer)
		c := b.connect(t, address)
		for name, call := range everyCall(t.Context(), want.Table) {
			b.routes = nil
			if err := call(c); status.Code(err) == codes.Internal || !slices.Equal(slices.Compact(b.routes), []string{want.Route}) {
				t.Errorf("%s of %q sent %q, want %q: %v", name, want.Table, b.routes, want.Route, err)
			}
		}
	}
}

func TestEveryCallOutlivesItsServer(t *testing.T) {
	for name, call := range everyCall(t.Context(), demo.Name) {
		if err := call((&balancer{cuts: []int{0}}).connect(t, address)); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestRetriesEnd(t *testing.T) {
	b := &balancer{cuts: []int{0, 1, 1}}
	_, err := count(b.connect(t, address).Read(t.Context(), client.Request{Table: demo.Name}))
	if status.Code(err) != codes.Unavailable || len(b.routes) != 3 {
		t.Errorf("got %v after %d tries", err, len(b.routes))
	}
	b = &balancer{cuts: []int{0}}
	index := client.IndexRequest{Table: demo.Name, On: []string{"city"}}
	if _, err := connect(t, address).CreateIndex(t.Context(), index, nil); err != nil {
		t.Fatal(err)
	}
	if err := b.connect(t, address).DropIndex(t.Context(), index); status.Code(err) != codes.Unavailable || len(b.routes) != 1 {
		t.Errorf("DropIndex: got %v after %d tries", err, len(b.routes))
	}
}

func TestALookupIsRepeatedUntilItHasGivenARow(t *testing.T) {
	for _, test := range []struct {
		name                string
		key                 string
		batches, cut, tries int
		rows                int64
		code                codes.Code
	}{
		{"before the schema", "trip-001", 3, 0, 2, 3, codes.OK},
		{"after the schema", "trip-001", 3, 1, 2, 3, codes.OK},
		{"after misses", "none", 3, 3, 2, 0, codes.OK},
		{"after a row", "trip-001", 3, 2, 1, 1, codes.Unavailable},
		{"after the last row", "trip-001", 3, 4, 1, 3, codes.OK},
		{"after more keys than are kept", strings.Repeat("x", 1<<20), 20, 18, 1, 0, codes.Unavailable},
	} {
		b := &balancer{cuts: []int{test.cut}}
		answer, err := b.connect(t, address).Lookup(t.Context(), client.Request{Table: demo.Name}, newKeyStream([]string{test.key}, test.batches, nil))
		if n, err := count(answer, err); n != test.rows || status.Code(err) != test.code || len(b.routes) != test.tries {
			t.Errorf("%s: %d rows in %d tries, %v", test.name, n, len(b.routes), err)
		} else if answer.Stats().Rows != n {
			t.Errorf("%s: stats count %d rows of %d", test.name, answer.Stats().Rows, n)
		}
	}
}

func TestASecondTryKeepsTheVersionThatTheCallerSaw(t *testing.T) {
	b, request := &balancer{cuts: []int{1, -1, 1, -1, 1}}, client.Request{Table: demo.Name}
	c, keys := b.connect(t, address), func() *keyStream { return newKeyStream([]string{"trip-001"}, 1, nil) }
	rows, err := c.Read(t.Context(), request)
	if n, err := count(rows, err); n != demoRows || err != nil {
		t.Fatalf("%d rows, %v", n, err)
	}
	for _, request.Follow = range []bool{false, true} {
		if n, err := count(c.Lookup(t.Context(), request, keys())); n != 1 || err != nil {
			t.Fatalf("%d rows, %v", n, err)
		}
	}
	first, again, following := `{"table":"trips"}`, fmt.Sprintf(`{"table":"trips","version":%q}`, rows.Version()), `{"table":"trips","follow":true}`
	if want := []string{first, again, first, again, following, following}; !slices.Equal(b.requests, want) {
		t.Errorf("sent %q, want %q", b.requests, want)
	}
}

func TestAFailureThatTheServerReportsIsNotRepeated(t *testing.T) {
	catalog := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	defer catalog.Close()
	s, err := server.New(server.Config{Catalogs: []string{"down=" + catalog.URL}, IndexDir: t.TempDir(), NoBackgroundSync: true})
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go s.Serve(listener)          //nolint:errcheck // ends with Shutdown
	defer s.Shutdown(t.Context()) //nolint:errcheck // no call is running
	b := new(balancer)
	if _, err := b.connect(t, listener.Addr().String()).Tables(t.Context()); status.Code(err) != codes.Unavailable || len(b.routes) != 1 {
		t.Errorf("got %v after %d tries", err, len(b.routes))
	}
}
