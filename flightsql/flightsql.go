// Package flightsql answers Flight SQL's commands by turning them into requests to the query engine.
// No answer depends on kept state: a handle, a ticket or a session cookie holds only what a client could send anew.
// docs/sql.md describes what clients see. Package server is its only caller.
package flightsql

import (
	"bytes"
	"context"
	"unicode"

	"github.com/apache/arrow-go/v18/arrow"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/lakeflight/lakeflight/engine"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/wire"
)

const typePrefix = "type.googleapis.com/arrow.flight.protocol.sql."

// Service is the Flight SQL side of one connection. It is safe for concurrent use.
type Service struct {
	engine  *engine.Engine
	pending pendingOptions
}

// New returns a service for an engine's tables.
func New(e *engine.Engine) *Service { return &Service{engine: e} }

// Result is the answer to a command, planned and not yet read.
type Result struct {
	Schema *arrow.Schema
	// Rows and Bytes are as in a FlightInfo.
	Rows, Bytes int64
	// Tickets cuts the result into at least one endpoint and at most limit.
	Tickets func(limit int) ([]Endpoint, error)
	// Run hands the rows to emit. It returns no stats unless they are a table's.
	Run func(ctx context.Context, emit func(engine.Batch) error) (*wire.Stats, error)
	// Record takes the place of Run for types that vectors cannot hold.
	Record arrow.RecordBatch
}

// Endpoint is a part of a result.
type Endpoint struct {
	Ticket []byte
	// Route is the wire.RouteHeader that suits the ticket, if any does.
	Route string
}

// Owns reports whether a command or a ticket is for this package, and not a JSON request or its ticket.
func Owns(command []byte) bool {
	if isPacked(command) || bytes.HasPrefix(command, []byte(handleStart)) {
		return true
	}
	text := bytes.TrimLeftFunc(command, func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' })
	// A lone word is no statement, and more likely a table's name in the place of a request.
	return bytes.ContainsAny(text, " \t\r\n(*/") && (unicode.IsLetter(rune(text[0])) || bytes.IndexByte([]byte("(-/"), text[0]) >= 0)
}

// isPacked looks past the first byte, which in a protobuf Any is also a line feed.
func isPacked(command []byte) bool {
	rest, tagged := bytes.CutPrefix(command, []byte{'\n'})
	_, n := protowire.ConsumeVarint(rest)
	return tagged && n > 0 && bytes.HasPrefix(rest[n:], []byte(typePrefix))
}

func unpack(command []byte) (message proto.Message, err error) {
	var packed anypb.Any
	if !isPacked(command) {
		return nil, fault.New(fault.Invalid, "the call needs a Flight SQL command")
	} else if err = proto.Unmarshal(command, &packed); err == nil {
		message, err = packed.UnmarshalNew()
	}
	if err != nil {
		return nil, fault.New(fault.Invalid, "malformed Flight SQL command: %w", err)
	}
	return message, nil
}

// decode returns a statement as a handle, or else another Flight SQL message.
func decode(command []byte) (*handle, proto.Message, error) {
	if bytes.HasPrefix(command, []byte(handleStart)) {
		h, err := parseHandle(command)
		return h, nil, err
	} else if !isPacked(command) {
		return &handle{SQL: string(command)}, nil, nil
	}
	message, err := unpack(command)
	switch m := message.(type) {
	case *pb.CommandStatementQuery:
		return &handle{SQL: m.Query}, nil, nil
	case *pb.CommandPreparedStatementQuery:
		h, err := parseHandle(m.PreparedStatementHandle)
		return h, nil, err
	}
	return nil, message, err
}

func unsupported(message proto.Message) error {
	return fault.New(fault.Unsupported, "%s is not supported in this call; tables are read-only here, and take SQL alone",
		message.ProtoReflect().Descriptor().Name())
}

// Schema returns the schema of a command's result. It changes nothing.
func (s *Service) Schema(ctx context.Context, command []byte) (*arrow.Schema, error) {
	h, message, err := decode(command)
	if err != nil {
		return nil, err
	} else if h == nil {
		result, err := s.browse(ctx, message)
		return result.Schema, err
	}
	c, err := s.start(ctx, h)
	if err != nil {
		return nil, err
	}
	result, _, err := c.describe(ctx)
	return annotated(result), err
}

// Plan plans a command or a ticket. A statement that changes an index has done so when it returns,
// since a client need not fetch the result.
func (s *Service) Plan(ctx context.Context, command []byte) (result Result, err error) {
	issueClientCookie(ctx)
	h, message, err := decode(command)
	if err != nil {
		return result, err
	} else if h == nil {
		result, err = s.browse(ctx, message)
		result.Tickets = func(int) ([]Endpoint, error) { return []Endpoint{{Ticket: command}}, nil }
		return result, err
	}
	c, err := s.start(ctx, h)
	if err != nil {
		return result, err
	}
	result, err = c.plan(ctx)
	result.Schema = annotated(result.Schema)
	return result, err
}
