package client

import (
	"context"
	"strconv"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// callError is a gRPC status that prints as its message alone.
type callError struct {
	status *status.Status
}

// plain strips gRPC's framing from the text of an error and keeps its code.
func plain(err error) error {
	s, ok := status.FromError(err)
	if !ok || err == nil {
		return err
	}
	if s.Code() == codes.Internal && strings.HasPrefix(s.Message(), "stream terminated by RST_STREAM") {
		// This is how a balancer ends the calls of a replica that has died.
		s = status.New(codes.Unavailable, "the server was lost during the call: "+s.Message())
	}
	return &callError{s}
}

func (e *callError) Error() string {
	message := e.status.Message()
	if quoted, ok := strings.CutPrefix(message, "connection error: desc = "); ok {
		if cause, err := strconv.Unquote(quoted); err == nil {
			cause = strings.TrimPrefix(cause, "transport: ")
			return "cannot connect to the server: " + strings.TrimPrefix(cause, "Error while dialing: ")
		}
	}
	return message
}

func (e *callError) GRPCStatus() *status.Status { return e.status }

// Is lets callers test for the end of their context in the usual way.
func (e *callError) Is(target error) bool {
	code := e.status.Code()
	return target == context.Canceled && code == codes.Canceled ||
		target == context.DeadlineExceeded && code == codes.DeadlineExceeded
}
