package flightsql

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	arrowsql "github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/lakeflight/lakeflight/internal/fault"
)

// Action is one of Flight SQL's. Run returns its one result, or nil if it has none.
type Action struct {
	Name, About string
	Run         func(s *Service, ctx context.Context, body []byte) (proto.Message, error)
}

// Actions lists those that a Service answers.
var Actions = []Action{
	{arrowsql.CreatePreparedStatementActionType, "Flight SQL: check a statement, and return a handle for it", (*Service).prepare},
	{arrowsql.ClosePreparedStatementActionType, "Flight SQL: nothing, as a handle has no state here", (*Service).closePrepared},
	{flight.SetSessionOptionsActionType, "Flight SQL: set options such as query_type, in a cookie", (*Service).setOptions},
	{flight.GetSessionOptionsActionType, "Flight SQL: the options in effect", (*Service).getOptions},
	{flight.CloseSessionActionType, "Flight SQL: expire the cookie", (*Service).closeSession},
}

func (s *Service) prepare(ctx context.Context, body []byte) (proto.Message, error) {
	message, err := unpack(body)
	if err != nil {
		return nil, err
	}
	request, ok := message.(*pb.ActionCreatePreparedStatementRequest)
	if !ok {
		return nil, unsupported(message)
	}
	h := &handle{SQL: request.Query}
	text, err := h.encode()
	if err != nil {
		return nil, err
	}
	c, err := s.start(ctx, h)
	if err != nil {
		return nil, err
	}
	result, parameters, err := c.describe(ctx)
	if err != nil {
		return nil, err
	}
	if c.Kind.Updates() {
		result = arrow.NewSchema(nil, nil) // which is how JDBC drivers before is_update tell
	}
	return anypb.New(&pb.ActionCreatePreparedStatementResult{
		PreparedStatementHandle: text, IsUpdate: new(c.Kind.Updates()),
		DatasetSchema:   flight.SerializeSchema(annotated(result), memory.DefaultAllocator),
		ParameterSchema: flight.SerializeSchema(annotated(arrow.NewSchema(parameters, nil)), memory.DefaultAllocator),
	})
}

func (*Service) closePrepared(context.Context, []byte) (proto.Message, error) { return nil, nil }

// Put binds parameters to a prepared statement, or runs a statement that changes an index. It returns
// the metadata of its reply. next gives the client's batches, and then nil.
func (s *Service) Put(ctx context.Context, command []byte, next func() (arrow.RecordBatch, error)) (proto.Message, error) {
	message, err := unpack(command)
	if err != nil {
		return nil, err
	}
	switch m := message.(type) {
	case *pb.CommandPreparedStatementQuery:
		return s.bind(ctx, m.PreparedStatementHandle, next)
	case *pb.CommandStatementUpdate:
		return s.update(ctx, &handle{SQL: m.Query})
	case *pb.CommandPreparedStatementUpdate:
		h, err := parseHandle(m.PreparedStatementHandle)
		if err == nil {
			_, err = next() // drivers send a batch even with no parameters, and fail if the call is over by then
		}
		if err != nil {
			return nil, err
		}
		return s.update(ctx, h)
	}
	return nil, unsupported(message)
}

func (s *Service) bind(ctx context.Context, text []byte, next func() (arrow.RecordBatch, error)) (proto.Message, error) {
	prepared, err := parseHandle(text)
	if err != nil {
		return nil, err
	}
	c, err := s.start(ctx, &handle{SQL: prepared.SQL, Sets: new(0)}) // without the parameters of its last use
	if err != nil {
		return nil, err
	}
	for {
		batch, err := next()
		if err != nil {
			return nil, err
		} else if batch == nil {
			break
		}
		if batch, err = c.inParameterOrder(ctx, batch); err != nil {
			return nil, err
		} else if err := c.addParameters(batch); err != nil {
			return nil, err
		}
	}
	c.handle.Session = nil // each execution brings its own session
	text, err = c.handle.encode()
	return &pb.DoPutPreparedStatementResult{PreparedStatementHandle: text}, err
}

func (s *Service) update(ctx context.Context, h *handle) (proto.Message, error) {
	c, err := s.start(ctx, h)
	if err != nil {
		return nil, err
	} else if !c.Kind.Updates() {
		return nil, fault.New(fault.Invalid, "the statement returns rows, so run it as a query; for many sets of parameters, "+
			"pass one Arrow batch to execute, not a list to executemany")
	}
	_, err = c.changeIndex(ctx)
	return &pb.DoPutUpdateResult{}, err
}
