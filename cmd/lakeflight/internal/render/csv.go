package render

import (
	"io"
	"unicode"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
)

// csvWriter writes RFC 4180 with LF line ends. A null is an empty field and an empty string is "",
// a difference that encoding/csv cannot write.
type csvWriter struct {
	lines   lineBuffer
	columns []column
	scratch []byte
}

func newCSVWriter(w io.Writer, columns []column) *csvWriter {
	c := &csvWriter{lines: lineBuffer{w: w}, columns: columns}
	for i, column := range columns {
		if i > 0 {
			c.lines.buf = append(c.lines.buf, ',')
		}
		c.lines.buf = c.quoteFrom(append(c.lines.buf, column.name...), len(c.lines.buf))
	}
	c.lines.buf = append(c.lines.buf, '\n')
	return c
}

func (w *csvWriter) Write(batch arrow.RecordBatch) error {
	columns := cellsOf(batch, w.columns)
	for row := range int(batch.NumRows()) {
		line := w.lines.buf
		for i := range columns {
			if i > 0 {
				line = append(line, ',')
			}
			if c := &columns[i]; !c.isNull(row) {
				line = w.quoteFrom(c.text(line, row), len(line))
			}
		}
		w.lines.buf = line
		if err := w.lines.endLine(); err != nil {
			return err
		}
	}
	return w.lines.flush()
}

func (w *csvWriter) Close() error { return w.lines.flush() }

// quoteFrom quotes the field that starts at line[start], if it needs that.
func (w *csvWriter) quoteFrom(line []byte, start int) []byte {
	if !needsQuotes(line[start:]) {
		return line
	}
	w.scratch = append(w.scratch[:0], line[start:]...)
	line = append(line[:start], '"')
	for _, c := range w.scratch {
		if c == '"' {
			line = append(line, '"')
		}
		line = append(line, c)
	}
	return append(line, '"')
}

var csvSpecial = [256]bool{',': true, '"': true, '\n': true, '\r': true}

func needsQuotes(field []byte) bool {
	for _, c := range field {
		if csvSpecial[c] {
			return true
		}
	}
	// Many readers trim bare fields.
	first, _ := utf8.DecodeRune(field)
	last, _ := utf8.DecodeLastRune(field)
	return len(field) == 0 || unicode.IsSpace(first) || unicode.IsSpace(last)
}
