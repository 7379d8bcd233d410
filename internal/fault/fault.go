// Package fault classifies errors by what a caller can do about them.
package fault

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
)

// Kind is the class of an error. The server maps each to a gRPC code.
type Kind int

// The kinds of error. An error without a kind is Internal.
const (
	Internal Kind = iota
	Invalid
	NotFound
	Unsupported
	Precondition
	Corrupt
	Exhausted
	Unavailable
	Unauthenticated
	Denied
)

type kindError struct {
	error
	kind Kind
}

func (e *kindError) Unwrap() error { return e.error }

// New formats an error of the given kind, as fmt.Errorf does.
func New(kind Kind, format string, args ...any) error {
	return &kindError{fmt.Errorf(format, args...), kind}
}

// KindOf returns the outermost kind in err's chain.
func KindOf(err error) Kind {
	if e, ok := errors.AsType[*kindError](err); ok {
		return e.kind
	}
	return Internal
}

// ExpiredPrefix starts the message of an error from Expired.
const ExpiredPrefix = "snapshot expired: "

// Expired says that a planned snapshot can no longer be read, so the caller should plan again.
func Expired(format string, args ...any) error {
	return New(Precondition, "%w"+format, append([]any{errExpired}, args...)...)
}

var errExpired = errors.New(ExpiredPrefix) //nolint:staticcheck // It starts a longer message.

// IsExpired reports whether an error comes from Expired.
func IsExpired(err error) bool { return errors.Is(err, errExpired) }

// IsPassing reports whether the same work may succeed a moment later, so that its failure must not be remembered.
func IsPassing(err error) bool {
	kind := KindOf(err)
	return kind == Unavailable || kind == Exhausted || kind == Denied || IsCancellation(err)
}

// At names the place of a decoder's error. One without a kind means that the bytes are damaged.
func At(location string, offset int64, err error) error {
	if err == nil {
		return nil
	}
	e, classified := errors.AsType[*kindError](err)
	switch {
	case !classified && !IsCancellation(err):
		return New(Corrupt, "%s is damaged at offset %d: %w", location, offset, err)
	case classified && (e.kind == Unsupported || e.kind == Exhausted):
		return fmt.Errorf("%s: %w", location, err)
	}
	return err
}

// Recover is deferred to turn a panic into an error, so that it fails one call alone. The error is
// Internal unless the panic's value came from New, which is how a hot loop reports a limit.
func Recover(err *error) {
	switch cause := recover().(type) {
	case nil:
	case *kindError:
		*err = cause
	default:
		slog.Error("recovered from a panic", "cause", cause, "stack", string(debug.Stack()))
		*err = New(Internal, "internal error: %v", cause)
	}
}

// IsCancellation reports whether err comes from a context that ended.
func IsCancellation(err error) bool {
	return errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

// OneOf refuses a value that is neither empty nor among the allowed ones.
func OneOf(field, value string, allowed ...string) error {
	if value == "" || slices.Contains(allowed, value) {
		return nil
	}
	// The copy keeps allowed, which every request has, off the heap.
	return New(Invalid, "%s must be one of %q, not %q%s", field, slices.Clone(allowed), value, Hint(value, allowed))
}
