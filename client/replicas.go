package client

import (
	"context"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/lakeflight/lakeflight/internal/wire"
)

// WithRoute makes a context's calls name a table in the header that load balancers hash on. Only [Client.SQL]
// needs it, since the other calls name their own table.
func WithRoute(ctx context.Context, table string) context.Context {
	if table == "" {
		return ctx
	}
	headers, ok := metadata.FromOutgoingContext(ctx)
	if !ok {
		headers = metadata.MD{}
	}
	headers.Set(wire.RouteHeader, wire.Route(table))
	return metadata.NewOutgoingContext(ctx, headers)
}

// retryWaits come before the second try and the third.
var retryWaits = [...]time.Duration{50 * time.Millisecond, 500 * time.Millisecond}

// retries counts how often a call has been repeated. gRPC's own retries would not do, as they end with the
// first message of an answer, and a server sends the schema before it starts to work.
type retries int

// allow reports whether to try again after err, and waits if so.
func (r *retries) allow(ctx context.Context, err error) bool {
	if !isLost(err) || int(*r) == len(retryWaits) {
		return false
	}
	select {
	case <-time.After(retryWaits[*r]):
		*r++
		return true
	case <-ctx.Done():
		return false
	}
}

// isLost reports whether a server died or could not be reached. One that reports a failure of its storage adds
// a detail, and has tried enough itself.
func isLost(err error) bool {
	s, _ := status.FromError(err)
	return s.Code() == codes.Unavailable && len(s.Proto().GetDetails()) == 0
}

// retrying makes a call that is safe to repeat.
func retrying[T any](ctx context.Context, call func() (T, error)) (T, error) {
	for tried := retries(0); ; {
		result, err := call()
		if err = plain(err); !tried.allow(ctx, err) {
			return result, err
		}
	}
}

// pinned binds a request to a version, unless that is empty.
func pinned(request Request, version string) Request {
	if version != "" {
		request.Version, request.AsOf = version, ""
	}
	return request
}
