package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow/flight"

	"github.com/lakeflight/lakeflight/internal/wire"
)

// Describe describes a table at a version, or at its latest if version is empty.
func (c *Client) Describe(ctx context.Context, table, version string) (Description, error) {
	return c.DescribeWith(ctx, table, version, nil)
}

// DescribeWith is Describe with a request's options, such as a Paimon branch.
func (c *Client) DescribeWith(ctx context.Context, table, version string, options map[string]string) (Description, error) {
	return ask[Description](WithRoute(ctx, table), c, wire.ActionDescribe, wire.DescribeRequest{Table: table, Version: version, Options: options}, nil)
}

// Explain says which files a read would touch, and by which access path.
func (c *Client) Explain(ctx context.Context, request Request) (Explanation, error) {
	return ask[Explanation](WithRoute(ctx, request.Table), c, wire.ActionExplain, request, nil)
}

// CreateIndex builds an index and returns its state. If progress is not nil, it is called on the
// caller's goroutine as the build advances.
func (c *Client) CreateIndex(ctx context.Context, request IndexRequest, progress func(Progress)) (IndexState, error) {
	return ask[IndexState](WithRoute(ctx, request.Table), c, wire.ActionCreateIndex, request, progress)
}

// SyncIndex brings an index up to date with its table, and reports as CreateIndex does.
func (c *Client) SyncIndex(ctx context.Context, request IndexRequest, progress func(Progress)) (IndexState, error) {
	return ask[IndexState](WithRoute(ctx, request.Table), c, wire.ActionSyncIndex, request, progress)
}

// DropIndex deletes an index. Lookups give the same answers without it, at a higher cost.
func (c *Client) DropIndex(ctx context.Context, request IndexRequest) error {
	// It is not repeated, since a second try could not tell whether there had been an index.
	_, err := c.act(WithRoute(ctx, request.Table), wire.ActionDropIndex, request, nil)
	return err
}

// ServerStats returns the server's release and its use of resources.
func (c *Client) ServerStats(ctx context.Context) (ServerStats, error) {
	return ask[ServerStats](ctx, c, wire.ActionServerStats, struct{}{}, nil)
}

// ask runs an action that is safe to repeat, and decodes its result.
func ask[T any](ctx context.Context, c *Client, action string, request any, progress func(Progress)) (T, error) {
	var result T
	body, err := retrying(ctx, func() ([]byte, error) { return c.act(ctx, action, request, progress) })
	if err != nil {
		return result, err
	}
	if err := json.Unmarshal(body, &result); err != nil {
		return result, fmt.Errorf("decoding the result of %s: %w", action, err)
	}
	return result, nil
}

// act runs an action and returns its last result that is not a progress message.
func (c *Client) act(ctx context.Context, action string, request any, progress func(Progress)) ([]byte, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	stream, err := c.flight.DoAction(ctx, &flight.Action{Type: action, Body: body})
	if err != nil {
		return nil, plain(err)
	}
	var last []byte
	for {
		result, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return last, nil
		}
		if err != nil {
			return nil, plain(err)
		}
		var message struct {
			Progress *Progress `json:"progress"`
		}
		if json.Unmarshal(result.GetBody(), &message) != nil || message.Progress == nil {
			last = result.GetBody()
		} else if progress != nil {
			progress(*message.Progress)
		}
	}
}
