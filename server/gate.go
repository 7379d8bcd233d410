package server

import (
	"math"
	"slices"
	"sync/atomic"

	flightproto "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/keepalive"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/work"
)

// gate stands between gRPC and the handlers. It limits how many calls are open, what they may send,
// and how long they may keep the server waiting.
type gate struct {
	env     *work.Env
	streams atomic.Int64
}

// options returns the limits that gRPC enforces itself.
func (g *gate) options() []grpc.ServerOption {
	return []grpc.ServerOption{
		// Clients queue calls past this number, so it lies well above that at which they are refused.
		grpc.MaxConcurrentStreams(uint32(min(2*g.env.MaxStreams+100, math.MaxInt32))),
		grpc.MaxHeaderListSize(64 << 10),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: g.env.Keepalive, Timeout: g.env.Keepalive / 3}),
	}
}

// service returns the Flight service with each of its methods behind attend, and then the gate. The
// unary ones become streams of one message each way.
func (g *gate) service(attend func(string, grpc.ServerStream, func(grpc.ServerStream) error) error) *grpc.ServiceDesc {
	service := flightproto.FlightService_ServiceDesc
	service.Streams = slices.Clone(service.Streams)
	for _, method := range service.Methods {
		service.Streams = append(service.Streams, grpc.StreamDesc{StreamName: method.MethodName, Handler: func(server any, stream grpc.ServerStream) error {
			reply, err := method.Handler(server, stream.Context(), stream.RecvMsg, nil)
			if err != nil {
				return err
			}
			return stream.SendMsg(reply)
		}})
	}
	service.Methods = nil
	for i, method := range service.Streams {
		service.Streams[i].Handler = func(server any, stream grpc.ServerStream) error {
			return attend(method.StreamName, stream, func(stream grpc.ServerStream) error {
				return g.pass(stream, func(c *call) error { return method.Handler(server, c) })
			})
		}
	}
	return &service
}

func (g *gate) pass(stream grpc.ServerStream, handle func(*call) error) error {
	raw, conn := transportOf(stream.Context())
	if err := g.enter(); err != nil {
		return err
	}
	c := beginCall(stream, raw, conn)
	defer c.end()
	return c.outcome(handle(c))
}

// enter counts one more open stream, which the caller must take off again.
func (g *gate) enter() error {
	if g.streams.Add(1) > g.env.MaxStreams {
		g.streams.Add(-1)
		return fault.New(fault.Exhausted, "the server has its limit of %d streams open; try again, or raise --max-streams", g.env.MaxStreams)
	}
	return nil
}
