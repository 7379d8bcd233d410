package client

import (
	"context"

	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"
)

// SQL runs one statement of docs/sql.md and streams its result. Release the reader when done.
// For parameters, use a Flight SQL driver. Behind a load balancer, name the statement's table with [WithRoute].
func (c *Client) SQL(ctx context.Context, statement string) (*Reader, error) {
	packed, err := anypb.New(&pb.CommandStatementQuery{Query: statement})
	if err != nil {
		return nil, err
	}
	ticket, err := proto.Marshal(packed)
	if err != nil {
		return nil, err
	}
	return newReader(ctx, &read{c.flight, func(string) ([]byte, error) { return ticket, nil }})
}
