package server

import (
	"encoding/json"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc"

	"github.com/lakeflight/lakeflight/engine"
	"github.com/lakeflight/lakeflight/internal/column"
)

// maxMessageBytes is what gRPC clients accept by default.
const maxMessageBytes = 4 << 20

// sender writes a stream of batches. It is for one goroutine.
type sender struct {
	stream grpc.ServerStream
	schema *arrow.Schema
	// queued counts the batches that gRPC holds and has not yet written.
	queued atomic.Int64
}

// newSender sends the schema at once.
func newSender(stream grpc.ServerStream, schema *arrow.Schema) (*sender, error) {
	payload := ipc.GetSchemaPayload(schema, memory.DefaultAllocator)
	f, err := newFrame(&payload, nil)
	if err != nil {
		return nil, err
	}
	return &sender{stream: stream, schema: schema}, stream.SendMsg(f)
}

// send consumes a batch, and cuts it into several messages if it is too large. The final message has last as
// its app_metadata, and those before it have earlier. Either may be nil.
func (s *sender) send(batch engine.Batch, earlier, last any) error {
	var metadata []byte
	if last != nil {
		var err error
		if metadata, err = json.Marshal(last); err != nil {
			return err
		}
	}
	payload, err := ipc.GetRecordBatchPayload(array.NewRecordBatch(s.schema, column.Arrays(batch.Columns), int64(batch.Rows)))
	if err != nil {
		return err
	}
	f, err := newFrame(&payload, metadata)
	if err != nil {
		return err
	}
	if f.size <= maxMessageBytes || batch.Rows <= 1 {
		s.queued.Add(1)
		f.done = func() {
			column.Free(batch.Columns...)
			s.queued.Add(-1)
		}
		return s.stream.SendMsg(f)
	}
	defer column.Free(batch.Columns...)
	cuts := min(f.size/(maxMessageBytes*3/4)+1, batch.Rows)
	for i := range cuts - 1 {
		if err := s.send(batch.Slice(batch.Rows*i/cuts, batch.Rows*(i+1)/cuts), earlier, earlier); err != nil {
			return err
		}
	}
	return s.send(batch.Slice(batch.Rows*(cuts-1)/cuts, batch.Rows), earlier, last)
}
