package render

import (
	"bufio"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/textual"
)

// jsonWriter writes one object a line.
type jsonWriter struct{ out *bufio.Writer }

func (w jsonWriter) Write(batch arrow.RecordBatch) error {
	fields, values := vectorsOf(batch.Schema().Fields(), batch.Column)
	format := textual.OfRow(fields)
	for row := range int(batch.NumRows()) {
		endLine(w.out, format.AppendObject(w.out.AvailableBuffer(), values, row, nil))
	}
	return w.out.Flush()
}

func (w jsonWriter) Close() error { return nil }
