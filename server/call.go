package server

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/lakeflight/lakeflight/internal/work"
)

// call is a stream that has passed the gate.
type call struct {
	grpc.ServerStream
	ctx        context.Context
	raw        rawStream
	connection *connection
	env        *work.Env
	visit      *visit
	// ended belongs to the connection's lock.
	ended bool
	// releaseRequest gives back the memory of the last message that RecvMsg took.
	releaseRequest func()

	began time.Time
	// waiting says that the handler is waiting for the client. moved is when the client last read or wrote, as
	// the time since began.
	waiting atomic.Bool
	moved   atomic.Int64

	mu sync.Mutex
	// watchdog is nil once the call has ended.
	watchdog *time.Timer
	stalled  *status.Status
}

type callKey struct{}

func beginCall(stream grpc.ServerStream, raw rawStream, conn *connection) *call {
	c := &call{ServerStream: stream, raw: raw, connection: conn, env: conn.gate.env, began: time.Now(), releaseRequest: func() {}}
	c.ctx = context.WithValue(stream.Context(), callKey{}, c)
	c.visit = visitOf(c.ctx)
	conn.begin(c)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.watchdog = time.AfterFunc(c.env.StallTimeout, c.checkProgress)
	return c
}

func callOf(ctx context.Context) *call { return ctx.Value(callKey{}).(*call) }

func (c *call) Context() context.Context { return c.ctx }

func (c *call) end() {
	c.releaseRequest()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.watchdog.Stop()
	c.watchdog = nil
	c.connection.end(c, c.ctx.Err() != nil && c.stalled == nil)
}

// outcome returns why the call ended, given what its handler returned.
func (c *call) outcome(err error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stalled != nil {
		return c.stalled.Err()
	}
	return err
}

func (c *call) noteProgress() { c.moved.Store(int64(time.Since(c.began))) }

// awaitClient starts a wait that only the client can end. The handler calls done after it.
func (c *call) awaitClient() (done func()) {
	c.noteProgress()
	c.waiting.Store(true)
	return func() { c.waiting.Store(false) }
}

func (c *call) checkProgress() {
	c.mu.Lock()
	defer c.mu.Unlock()
	left := c.env.StallTimeout
	if c.waiting.Load() {
		left -= time.Since(c.began) - time.Duration(c.moved.Load())
	}
	switch {
	case c.watchdog == nil:
	case left > 0:
		c.watchdog.Reset(left)
	default:
		c.stalled = stalled(c.env.StallTimeout)
		_ = c.raw.WriteStatus(c.stalled) // which also ends the context, and any wait
	}
}

func stalled(timeout time.Duration) *status.Status {
	return status.Newf(codes.DeadlineExceeded, "the client has neither read nor written for %v; raise --stall-timeout", timeout)
}

// SendMsg counts a message's bytes in the backlog until gRPC has written them.
func (c *call) SendMsg(message any) error {
	c.releaseRequest()
	f, framed := message.(*frame)
	if !framed {
		data, err := proto.Marshal(message.(proto.Message))
		if err != nil {
			return err
		}
		f = &frame{pieces: [][]byte{data}, size: len(data)}
	}
	if size, done := int64(f.size), f.done; size > 0 {
		c.visit.noteSent(size)
		c.connection.count(c, size)
		f.done = func() {
			if c.connection.count(c, -size); done != nil {
				done()
			}
		}
	}
	defer c.awaitClient()()
	return c.ServerStream.SendMsg(f)
}
