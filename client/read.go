package client

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Read streams the rows of one snapshot of a table, in no defined order. Release the reader when done.
func (c *Client) Read(ctx context.Context, request Request) (*Reader, error) {
	return newReader(WithRoute(ctx, request.Table), &read{c.flight, func(version string) ([]byte, error) {
		return json.Marshal(pinned(request, version))
	}})
}

// read is a source whose rows come from one DoGet.
type read struct {
	flight flight.FlightServiceClient
	ticket func(version string) ([]byte, error)
}

func (r *read) open(ctx context.Context, version string) (flight.DataStreamReader, error) {
	ticket, err := r.ticket(version)
	if err != nil {
		return nil, err
	}
	return r.flight.DoGet(ctx, &flight.Ticket{Ticket: ticket})
}

func (*read) commit()                  {}
func (*read) endsAfter(stats int) bool { return stats == 1 }

// Schema returns the schema that Read would return.
func (c *Client) Schema(ctx context.Context, request Request) (*arrow.Schema, error) {
	descriptor, err := command(request)
	if err != nil {
		return nil, err
	}
	ctx = WithRoute(ctx, request.Table)
	result, err := retrying(ctx, func() (*flight.SchemaResult, error) { return c.flight.GetSchema(ctx, descriptor) })
	if err != nil {
		return nil, err
	}
	return flight.DeserializeSchema(result.GetSchema(), memory.DefaultAllocator)
}

// Size plans a read and returns its number of rows and the stored size of its files.
// The number of rows is -1 unless the server knows it exactly without reading them.
func (c *Client) Size(ctx context.Context, request Request) (rows, bytes int64, err error) {
	descriptor, err := command(request)
	if err != nil {
		return 0, 0, err
	}
	ctx = WithRoute(ctx, request.Table)
	info, err := retrying(ctx, func() (*flight.FlightInfo, error) { return c.flight.GetFlightInfo(ctx, descriptor) })
	if err != nil {
		return 0, 0, err
	}
	return info.GetTotalRecords(), info.GetTotalBytes(), nil
}

// Tables returns the names of the server's tables.
func (c *Client) Tables(ctx context.Context) ([]string, error) {
	return retrying(ctx, func() ([]string, error) { return c.listTables(ctx) })
}

func (c *Client) listTables(ctx context.Context) ([]string, error) {
	stream, err := c.flight.ListFlights(ctx, &flight.Criteria{})
	if err != nil {
		return nil, err
	}
	var names []string
	for {
		info, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return names, nil
		}
		if err != nil {
			return nil, err
		}
		names = append(names, strings.Join(info.GetFlightDescriptor().GetPath(), "."))
	}
}

func command(request Request) (*flight.FlightDescriptor, error) {
	body, err := json.Marshal(request)
	return &flight.FlightDescriptor{Type: flight.DescriptorCMD, Cmd: body}, err
}
