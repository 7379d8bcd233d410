package server

import (
	"context"
	"strings"
	"testing"

	"google.golang.org/grpc"
)

func TestGRPCWithoutOurTransportStreamIsRefused(t *testing.T) {
	if err := checkTransport(); err != nil {
		t.Fatal(err)
	}
	err := probeTransport(func(ctx context.Context) {
		grpc.ServerTransportStreamFromContext(ctx).(interface{ Withdrawn() }).Withdrawn()
	})
	if err == nil || !strings.Contains(err.Error(), "gRPC "+grpc.Version) || !strings.Contains(err.Error(), "missing method Withdrawn") {
		t.Errorf("got %v, want an error that names the release and the method", err)
	}
}
