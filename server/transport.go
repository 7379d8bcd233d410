package server

import (
	"context"
	"net"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/mem"
	grpcpeer "google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"

	"github.com/lakeflight/lakeflight/internal/fault"
)

// rawStream is what gRPC's transport stream can do beyond its public interface, which takes a message
// only whole, before its size is known, and cannot end a call that is waiting.
type rawStream interface {
	ReadMessageHeader(header []byte) error
	Read(n int) (mem.BufferSlice, error)
	WriteStatus(*status.Status) error
}

// transportOf returns the stream and the connection beneath a call. It panics unless checkTransport has passed.
func transportOf(ctx context.Context) (rawStream, *connection) {
	client, _ := grpcpeer.FromContext(ctx)
	return grpc.ServerTransportStreamFromContext(ctx).(rawStream), client.LocalAddr.(connectionAddr).connection
}

// checkTransport fails if the program was built with a release of gRPC in which transportOf does not work.
var checkTransport = sync.OnceValue(func() error { return probeTransport(func(ctx context.Context) { transportOf(ctx) }) })

// probeTransport runs use within a call through memory, since only a call shows gRPC's internal types.
func probeTransport(use func(context.Context)) error {
	probe := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) (err error) {
		defer fault.Recover(&err)
		use(stream.Context())
		return stream.SendMsg(&flight.Empty{})
	}))
	defer probe.Stop()
	listener := bufconn.Listen(1 << 10)
	go probe.Serve(gateListener{Listener: listener}) //nolint:errcheck // a failure shows in the call
	conn, err := grpc.NewClient("passthrough:probe", grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) }))
	if err == nil {
		defer conn.Close()
		err = conn.Invoke(context.Background(), "/probe/transport", &flight.Empty{}, &flight.Empty{})
	}
	if err != nil {
		return fault.New(fault.Internal, "lakeflight cannot serve with gRPC %s; build it with the release in its go.mod: %v", grpc.Version, err)
	}
	return nil
}
