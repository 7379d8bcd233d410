package client

import (
	"context"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"
)

// Lookup finds the rows with the given keys in one snapshot or, with request.Follow, those of each batch in
// the latest. The answer has the columns key, file and position, then row if the request has Columns and
// input if it has Align. Release the reader when done.
//
// The keys have one column for each name in request.On, or for each column of the table's key. They are
// matched by name, in any letter case, and by position if no name fits. Lookup retains them and
// sends them from a goroutine of its own while the caller reads, so there may be any
// number. An error from keys ends the answer with that error. Nil keys give the answer's schema alone.
func (c *Client) Lookup(ctx context.Context, request Request, keys array.RecordReader) (*Reader, error) {
	descriptor, err := command(request)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	exchange, err := c.flight.DoExchange(ctx)
	if err == nil {
		err = exchange.Send(&flight.FlightData{FlightDescriptor: descriptor})
	}
	if err != nil && !errors.Is(err, io.EOF) { // after EOF, receiving gives the server's reason
		cancel()
		return nil, plain(err)
	}

	answer := &answerStream{source: exchange, cancel: cancel}
	if keys == nil {
		_ = exchange.CloseSend() // always nil
		return newReader(answer)
	}
	keys.Retain()
	go func() {
		defer keys.Release()
		if err := sendKeys(exchange, keys); err != nil {
			// Closing instead would make the answer to some keys pass for the answer to all.
			answer.keysErr.Store(&err)
			cancel()
		}
	}()
	return newReader(answer)
}

// sendKeys returns nil if the call ends first, because the receiving side then has the reason.
func sendKeys(exchange flight.FlightService_DoExchangeClient, keys array.RecordReader) error {
	writer := flight.NewRecordWriter(exchange, ipc.WithSchema(keys.Schema()))
	for keys.Next() {
		if err := writer.Write(keys.RecordBatch()); err != nil {
			return unlessEnded(err)
		}
	}
	if err := keys.Err(); err != nil {
		return err
	}
	if err := writer.Close(); err != nil {
		return unlessEnded(err)
	}
	return exchange.CloseSend()
}

func unlessEnded(sendErr error) error {
	if errors.Is(sendErr, io.EOF) {
		return nil
	}
	return plain(sendErr)
}
