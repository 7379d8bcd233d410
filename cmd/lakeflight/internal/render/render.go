// Package render writes Arrow batches in the output formats of the command line.
package render

import (
	"bufio"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
)

// Format names an output format.
type Format string

// The output formats.
const (
	Table   Format = "table"
	CSV     Format = "csv"
	JSON    Format = "json"
	Arrow   Format = "arrow"
	Parquet Format = "parquet"
	XLSX    Format = "xlsx"
)

// Formats lists the names of the output formats.
var Formats = []string{string(Table), string(CSV), string(JSON), string(XLSX), string(Arrow), string(Parquet)}

// Binary reports whether the format is unfit for a terminal.
func (f Format) Binary() bool { return f == Arrow || f == Parquet || f == XLSX }

// Writer writes batches of one schema. It keeps no batch after Write returns.
type Writer interface {
	Write(arrow.RecordBatch) error
	// Close completes the output and leaves the destination open. After a failure, skip it: a
	// Parquet file that lacks rows then lacks its footer too.
	Close() error
}

// Discard frees what a writer holds, in the place of Close.
func Discard(w Writer) {
	if holder, ok := w.(interface{ Discard() }); ok {
		holder.Discard()
	}
}

// Value formats one value of a batch as csv does, without quotes. A null is empty.
func Value(batch arrow.RecordBatch, field, row int) string {
	c := cellsOf(batch, columnsOf(batch.Schema(), ""))[field]
	if c.isNull(row) {
		return ""
	}
	return string(c.text(nil, row))
}

// Options adjust the layout of the formats that are made of columns.
type Options struct {
	// Spread names a struct column whose fields become columns of their own in table, csv and xlsx.
	Spread string
	// Width is that of the terminal, or 0. A wider table is written as one block for each row.
	Width int
}

// New returns a writer of the given format.
func New(w io.Writer, format Format, schema *arrow.Schema, options Options) (Writer, error) {
	switch format {
	case Table:
		return newTableWriter(buffered(w), columnsOf(schema, options.Spread), options.Width), nil
	case CSV:
		return newCSVWriter(buffered(w), columnsOf(schema, options.Spread)), nil
	case JSON:
		return jsonWriter{buffered(w)}, nil
	case Arrow:
		return ipc.NewWriter(w, ipc.WithSchema(schema)), nil
	case Parquet:
		return newParquetWriter(w, schema)
	case XLSX:
		return newXLSXWriter(w, columnsOf(schema, options.Spread))
	}
	return nil, fmt.Errorf("unknown format %q", format)
}

func buffered(w io.Writer) *bufio.Writer { return bufio.NewWriterSize(w, 64<<10) }

// endLine writes a line, which is best built in out.AvailableBuffer. The next Flush reports any error.
func endLine(out *bufio.Writer, line []byte) { _, _ = out.Write(append(line, '\n')) }
