package server

import (
	"context"
	"net"
	"strconv"
	"sync"
	"testing"

	"google.golang.org/grpc/test/bufconn"

	"github.com/lakeflight/lakeflight/internal/testkit/expect"
)

// network joins the servers and the clients of a test.
type network interface {
	listen(t *testing.T) (listener net.Listener, address string)
	dial(ctx context.Context, address string) (net.Conn, error)
}

type loopback struct{}

func (loopback) listen(t *testing.T) (net.Listener, string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	return listener, listener.Addr().String()
}

func (loopback) dial(ctx context.Context, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

// pipes is a network in memory. Tests with a fake clock need it, since waiting on a socket stops that clock.
type pipes struct {
	mu        sync.Mutex
	listeners map[string]*bufconn.Listener
}

func (n *pipes) listen(*testing.T) (net.Listener, string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.listeners == nil {
		n.listeners = map[string]*bufconn.Listener{}
	}
	address := "pipe:" + strconv.Itoa(len(n.listeners))
	n.listeners[address] = bufconn.Listen(1 << 20)
	return n.listeners[address], address
}

func (n *pipes) dial(ctx context.Context, address string) (net.Conn, error) {
	n.mu.Lock()
	listener := n.listeners[address]
	n.mu.Unlock()
	return listener.DialContext(ctx)
}
