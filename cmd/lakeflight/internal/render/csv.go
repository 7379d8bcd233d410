package render

import (
	"bufio"
	"unicode"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
)

// csvWriter writes RFC 4180 with LF line ends. A null is an empty field and an empty string is "",
// a difference that encoding/csv cannot write.
type csvWriter struct {
	out     *bufio.Writer
	columns []column
	scratch []byte
}

func newCSVWriter(out *bufio.Writer, columns []column) *csvWriter {
	w := &csvWriter{out: out, columns: columns}
	var header []byte
	for i, c := range columns {
		if i > 0 {
			header = append(header, ',')
		}
		header = w.quoteFrom(append(header, c.Name...), len(header))
	}
	endLine(out, header)
	return w
}

func (w *csvWriter) Write(batch arrow.RecordBatch) error {
	columns := cellsOf(batch, w.columns)
	for row := range int(batch.NumRows()) {
		line := w.out.AvailableBuffer()
		for i := range columns {
			if i > 0 {
				line = append(line, ',')
			}
			if c := &columns[i]; !c.isNull(row) {
				line = w.quoteFrom(c.text(line, row), len(line))
			}
		}
		endLine(w.out, line)
	}
	return w.out.Flush()
}

func (w *csvWriter) Close() error { return w.out.Flush() }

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
