// Package render writes Arrow batches in the output formats of the command line.
package render

import (
	"fmt"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	columns "github.com/lakeflight/lakeflight/internal/column"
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

// ParseFormat returns the format of a name in any letter case.
func ParseFormat(name string) (Format, bool) {
	switch format := Format(strings.ToLower(name)); format {
	case Table, CSV, JSON, Arrow, Parquet, XLSX:
		return format, true
	}
	return "", false
}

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

// Value spells one value of a batch as csv does, without quotes. A null is empty.
func Value(batch arrow.RecordBatch, field, row int) string {
	c := cellsOf(batch, columnsOf(batch.Schema(), ""))[field]
	if c.isNull(row) {
		return ""
	}
	text := c.text(nil, row)
	if uuids, ok := c.values.(*array.Binary); ok && columns.Marked(batch.Schema().Field(field), columns.MarkUUID) {
		text = columns.AppendUUID(nil, uuids.Value(row))
	}
	return string(text)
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
	if spelled := withTextUUIDs(schema); spelled != nil && format != Arrow && format != Parquet {
		inner, err := New(w, format, spelled, options)
		return uuidWriter{inner, spelled}, err
	}
	switch format {
	case Table:
		return newTableWriter(w, columnsOf(schema, options.Spread), options.Width), nil
	case CSV:
		return newCSVWriter(w, columnsOf(schema, options.Spread)), nil
	case JSON:
		return newJSONWriter(w), nil
	case Arrow:
		return ipc.NewWriter(w, ipc.WithSchema(schema)), nil
	case Parquet:
		return newParquetWriter(w, schema)
	case XLSX:
		return newXLSXWriter(w, columnsOf(schema, options.Spread))
	}
	return nil, fmt.Errorf("unknown format %q", format)
}

// lineBuffer gathers whole lines into large writes.
type lineBuffer struct {
	w   io.Writer
	buf []byte
}

func (b *lineBuffer) endLine() error {
	b.buf = append(b.buf, '\n')
	if len(b.buf) < 64<<10 {
		return nil
	}
	return b.flush()
}

func (b *lineBuffer) flush() error {
	if len(b.buf) == 0 {
		return nil
	}
	_, err := b.w.Write(b.buf)
	b.buf = b.buf[:0]
	return err
}
