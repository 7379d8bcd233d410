package server

import (
	"strings"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/lakeflight/lakeflight/internal/fault"
)

// maxErrorBytes keeps a message within the 8 KiB of metadata that clients accept, however it is escaped.
const maxErrorBytes = 2000

var codeOfKind = map[fault.Kind]codes.Code{
	fault.Internal:        codes.Internal,
	fault.Invalid:         codes.InvalidArgument,
	fault.NotFound:        codes.NotFound,
	fault.Unsupported:     codes.Unimplemented,
	fault.Precondition:    codes.FailedPrecondition,
	fault.Corrupt:         codes.DataLoss,
	fault.Exhausted:       codes.ResourceExhausted,
	fault.Unavailable:     codes.Unavailable,
	fault.Unauthenticated: codes.Unauthenticated,
	fault.Denied:          codes.PermissionDenied,
}

func toStatus(err error) error {
	if _, isStatus := status.FromError(err); isStatus {
		return err
	}
	if fault.IsCancellation(err) {
		return status.FromContextError(err).Err()
	}
	code, message := codeOfKind[fault.KindOf(err)], err.Error()
	if at := strings.Index(message, fault.ExpiredPrefix); code == codes.FailedPrecondition && at > 0 {
		message = message[at:] // clients test how it starts
	}
	if len(message) > maxErrorBytes {
		message = message[:maxErrorBytes] + "..."
	}
	s := status.New(code, strings.ToValidUTF8(message, "\ufffd"))
	if code == codes.Unavailable {
		// Clients repeat a call whose server was lost. The detail tells them that this one has answered.
		if detailed, err := s.WithDetails(&errdetails.ErrorInfo{Domain: "lakeflight", Reason: "STORAGE"}); err == nil {
			s = detailed
		}
	}
	return s.Err()
}
