package server

import (
	"errors"
	"net/http"
	"strconv"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/lakeflight/lakeflight/internal/textual"
)

// statusOfCode is the mapping of Google's APIs, except that the only deadline here is the client's to meet. Any other
// code is a 500.
var statusOfCode = map[codes.Code]int{
	codes.InvalidArgument:    http.StatusBadRequest,
	codes.FailedPrecondition: http.StatusBadRequest,
	codes.Unauthenticated:    http.StatusUnauthorized,
	codes.PermissionDenied:   http.StatusForbidden,
	codes.NotFound:           http.StatusNotFound,
	codes.DeadlineExceeded:   http.StatusRequestTimeout,
	codes.ResourceExhausted:  http.StatusTooManyRequests,
	codes.Unimplemented:      http.StatusNotImplemented,
	codes.Unavailable:        http.StatusServiceUnavailable,
	codes.Canceled:           499,
}

// statusError is an error for which HTTP has a more exact status than that of its code.
type statusError struct {
	error
	status int
}

func (e *statusError) Unwrap() error { return e.error }

func withStatus(status int, err error) error { return &statusError{err, status} }

func httpStatus(err error, code codes.Code) int {
	if exact, ok := errors.AsType[*statusError](err); ok {
		return exact.status
	} else if usual, ok := statusOfCode[code]; ok {
		return usual
	}
	return http.StatusInternalServerError
}

// appendError appends the body of a failure. member is the failing request's place in a list, or negative.
func appendError(dst []byte, outcome *status.Status, member int) []byte {
	dst = textual.AppendString(append(dst, `{"error":{"code":`...), codeName(outcome.Code()))
	dst = textual.AppendString(append(dst, `,"message":`...), outcome.Message())
	if member >= 0 {
		dst = strconv.AppendInt(append(dst, `,"request":`...), int64(member), 10)
	}
	return append(dst, "}}\n"...)
}
