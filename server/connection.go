package server

import (
	"net"
	"sync"
	"time"

	"github.com/lakeflight/lakeflight/flightsql"
	"github.com/lakeflight/lakeflight/internal/priority"
)

// gateListener wraps each connection that it accepts, so that its unsent bytes can be counted.
type gateListener struct {
	net.Listener
	gate *gate
}

func (l gateListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &connection{Conn: conn, gate: l.gate, unsent: map[*call]int64{}}, nil
}

// connection counts what its calls have handed to gRPC and gRPC has not yet written. A call's last
// messages outlive it, and only its client or the end of the connection can free them.
type connection struct {
	net.Conn
	gate *gate
	// pacer is that of the goroutine that writes.
	pacer priority.Pacer

	startSQL sync.Once
	sql      *flightsql.Service

	mu sync.Mutex
	// unsent has the bytes of each call that is running or has any. Each counts as an open stream.
	unsent  map[*call]int64
	running int
	closed  bool
	// drop is set while no call is running and some are unsent.
	drop *time.Timer
}

// connectionAddr is how a call finds its connection, even beneath TLS.
type connectionAddr struct {
	net.Addr
	connection *connection
}

func (c *connection) LocalAddr() net.Addr { return connectionAddr{c.Conn.LocalAddr(), c} }

// Write gives way to lookups between the pieces of a large answer, which can keep a core busy.
func (c *connection) Write(p []byte) (int, error) {
	const large = 128 << 10
	if len(p) >= large {
		c.pacer.Yield()
	}
	return c.Conn.Write(p)
}

func (c *connection) Close() error {
	c.mu.Lock()
	c.closed = true
	for call := range c.unsent {
		if call.ended {
			c.forget(call)
		}
	}
	c.mu.Unlock()
	return c.Conn.Close()
}

func (c *connection) begin(call *call) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unsent[call] = 0
	c.running++
	c.watch()
}

// count adds to a call's unsent bytes.
func (c *connection) count(call *call, n int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, known := c.unsent[call]; !known {
		return
	}
	c.gate.env.Backlog.Add(n)
	if c.unsent[call] += n; call.ended && c.unsent[call] == 0 {
		c.forget(call)
	}
}

// end takes a call whose handler has returned. gRPC drops the messages of one that was reset, and
// does not always say so.
func (c *connection) end(call *call, reset bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running--
	if call.ended = true; reset || c.closed || c.unsent[call] == 0 {
		c.forget(call)
	}
	c.watch()
}

func (c *connection) forget(call *call) {
	c.gate.env.Backlog.Add(-c.unsent[call])
	c.gate.streams.Add(-1)
	delete(c.unsent, call)
	c.watch()
}

// watch drops the connection once it has done nothing but hold unread messages for too long.
func (c *connection) watch() {
	switch stuck := c.running == 0 && len(c.unsent) > 0; {
	case stuck && c.drop == nil:
		c.drop = time.AfterFunc(c.gate.env.StallTimeout, func() { _ = c.Close() })
	case !stuck && c.drop != nil:
		c.drop.Stop()
		c.drop = nil
	}
}
