package client

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow/flight"
)

// maxKeptBytes bounds the keys that a lookup keeps for another try.
const maxKeptBytes = 16 << 20

// exchange is the source of a lookup. One goroutine sends keys while another reads the answer and opens each
// try. Until the call is committed it keeps what was sent, and sends that again to a new try.
type exchange struct {
	flight  flight.FlightServiceClient
	request Request
	// opened is closed once there is a stream, and ended when the call is over.
	opened chan struct{}
	ended  <-chan struct{}

	// batches counts the batches of keys, of which there are no more once closed is set.
	batches           atomic.Int64
	closed, committed atomic.Bool

	// mu is held while sending, which lasts until the server takes the message or the stream ends.
	mu        sync.Mutex
	stream    flight.FlightService_DoExchangeClient
	kept      []*flight.FlightData
	keptBytes int
}

func (e *exchange) open(ctx context.Context, version string) (flight.DataStreamReader, error) {
	e.mu.Lock()
	stream, err := e.start(ctx, version)
	if err != nil {
		e.mu.Unlock()
		return nil, err
	}
	if e.stream == nil {
		close(e.opened)
	}
	e.stream = stream
	go func() { // since the server may take the keys only as its answers are read
		defer e.mu.Unlock()
		for _, data := range e.kept {
			if stream.Send(data) != nil {
				return // receiving gives the reason
			}
		}
		if e.closed.Load() {
			_ = stream.CloseSend() // always nil
		}
	}()
	return stream, nil
}

func (e *exchange) start(ctx context.Context, version string) (flight.FlightService_DoExchangeClient, error) {
	if e.committed.Load() {
		return nil, errNotRepeatable
	}
	descriptor, err := command(pinned(e.request, version))
	if err != nil {
		return nil, err
	}
	stream, err := e.flight.DoExchange(ctx)
	if err != nil {
		return nil, err
	}
	return stream, unlessEnded(stream.Send(&flight.FlightData{FlightDescriptor: descriptor}))
}

// Send returns io.EOF once no try will take the message.
func (e *exchange) Send(data *flight.FlightData) error {
	select {
	case <-e.opened:
	case <-e.ended:
		return io.EOF
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.keptBytes += len(data.DataHeader) + len(data.DataBody); e.keptBytes > maxKeptBytes {
		e.commit()
	}
	if e.committed.Load() {
		e.kept = nil
		return e.stream.Send(data)
	}
	// Arrow's writer uses the message's buffers again.
	data = &flight.FlightData{DataHeader: bytes.Clone(data.DataHeader), DataBody: bytes.Clone(data.DataBody)}
	e.kept = append(e.kept, data)
	if err := e.stream.Send(data); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// closeSend follows at least one Send.
func (e *exchange) closeSend() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.closed.Store(true)
	_ = e.stream.CloseSend() // always nil
}

func (e *exchange) commit() { e.committed.Store(true) }

func (e *exchange) endsAfter(stats int) bool {
	return e.closed.Load() && e.batches.Load() == int64(stats)
}
