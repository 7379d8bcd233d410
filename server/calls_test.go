package server

import (
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
)

func command(text string) *flight.FlightDescriptor {
	return &flight.FlightDescriptor{Type: flight.DescriptorCMD, Cmd: []byte(text)}
}

type appMetadata struct {
	Batch *int
	Last  *bool
	Stats *enginetest.Stats
}

// watched keeps a stream's own error, which Arrow's reader would wrap.
type watched struct {
	flight.DataStreamReader
	err error
}

func (w *watched) Recv() (*flight.FlightData, error) {
	data, err := w.DataStreamReader.Recv()
	if err == nil && len(data.DataHeader) == 0 {
		err = errors.New("a message holds metadata alone")
	}
	w.err = err
	return data, err
}

// answers reads a stream.
type answers struct {
	*flight.Reader
	peer   *peer
	source *watched
	// batch is the number of the next key batch, or -1 in a read.
	batch int
}

func (p *peer) answers(stream flight.DataStreamReader, batch int) (*answers, error) {
	source := &watched{DataStreamReader: stream}
	r, err := flight.NewRecordReader(source)
	if err != nil && source.err != nil {
		err = source.err
	}
	return &answers{r, p, source, batch}, err
}

// next reads up to the next stats. At the end of the stream it returns io.EOF.
func (s *answers) next() (a enginetest.Answer, err error) {
	t := s.peer.T
	t.Helper()
	for a.Schema = s.Schema(); s.Next(); {
		a.Rows, a.Messages = append(a.Rows, rows.FromBatch(s.RecordBatch())...), a.Messages+1
		var metadata appMetadata
		if text := s.LatestAppMetadata(); len(text) > 0 {
			expect.NoError(t, json.Unmarshal(text, &metadata))
		}
		if s.batch >= 0 && (metadata.Batch == nil || *metadata.Batch != s.batch || metadata.Last == nil || *metadata.Last != (metadata.Stats != nil)) {
			t.Fatalf("key batch %d is answered with the metadata %q", s.batch, s.LatestAppMetadata())
		}
		if metadata.Stats == nil {
			continue
		}
		a.Finish(t, *metadata.Stats)
		if s.batch >= 0 {
			s.batch++
		}
		return a, nil
	}
	if s.source.err == nil || errors.Is(s.source.err, io.EOF) && a.Messages > 0 {
		t.Fatalf("the stream ended without stats: %v", s.Err())
	}
	return a, s.source.err
}

// rest reads to the end of the stream.
func (s *answers) rest() (all []enginetest.Answer, err error) {
	s.peer.T.Helper()
	for {
		a, err := s.next()
		if errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return all, err
		}
		all = append(all, a)
	}
}

// open starts a read, and waits for its schema.
func (p *peer) open(ticket string) (*answers, error) {
	stream, err := p.DoGet(p.Ctx, &flight.Ticket{Ticket: []byte(ticket)})
	if err != nil {
		return nil, err
	}
	return p.answers(stream, -1)
}

// exchange is a lookup in progress.
type exchange struct {
	flight.FlightService_DoExchangeClient
	writer *flight.Writer
}

func (p *peer) exchange(ctx context.Context, r enginetest.Request) *exchange {
	p.T.Helper()
	stream, err := p.DoExchange(ctx)
	expect.NoError(p.T, err)
	expect.NoError(p.T, stream.Send(&flight.FlightData{FlightDescriptor: command(r.String())}))
	return &exchange{FlightService_DoExchangeClient: stream}
}

// write ignores errors: if the server has ended the call, reading tells why.
func (e *exchange) write(batches ...arrow.RecordBatch) {
	for _, batch := range batches {
		if e.writer == nil {
			e.writer = flight.NewRecordWriter(e, ipc.WithSchema(batch.Schema()))
		}
		if e.writer.Write(batch) != nil {
			return
		}
	}
}

// finish stops writing, and reads all answers.
func (p *peer) finish(e *exchange) ([]enginetest.Answer, error) {
	p.T.Helper()
	expect.NoError(p.T, e.CloseSend())
	stream, err := p.answers(e, 0)
	if err != nil {
		return nil, err
	}
	return stream.rest()
}
