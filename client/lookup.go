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
	call := &exchange{flight: c.flight, request: request, opened: make(chan struct{})}
	r := &Reader{source: call, follows: request.Follow}
	r.ctx, r.cancel = context.WithCancelCause(WithRoute(ctx, request.Table))
	call.ended = r.ctx.Done()
	if keys == nil {
		call.closed.Store(true)
		return r.start()
	}
	keys.Retain()
	go func() {
		defer keys.Release()
		if err := sendKeys(call, keys); err != nil {
			// Closing instead would make the answer to some keys pass for the answer to all.
			r.cancel(&keysError{err})
		}
	}()
	return r.start()
}

// keysError is the cause for which a lookup is cancelled when its keys cannot be read or sent.
type keysError struct{ error }

// sendKeys returns nil if the call ends first, because the receiving side then has the reason.
func sendKeys(call *exchange, keys array.RecordReader) error {
	writer := flight.NewRecordWriter(call, ipc.WithSchema(keys.Schema()))
	for keys.Next() {
		if err := writer.Write(keys.RecordBatch()); err != nil {
			return unlessEnded(err)
		}
		call.batches.Add(1)
	}
	if err := keys.Err(); err != nil {
		return err
	}
	if err := writer.Close(); err != nil {
		return unlessEnded(err)
	}
	call.closeSend()
	return nil
}

func unlessEnded(sendErr error) error {
	if errors.Is(sendErr, io.EOF) {
		return nil
	}
	return plain(sendErr)
}
