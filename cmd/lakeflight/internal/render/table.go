package render

import (
	"bufio"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/rivo/uniseg"
)

const (
	// sampleRows is how many rows decide the layout. Later ones stream, and widen a column if they must.
	sampleRows = 1000
	gap        = "  "
)

// tableWriter aligns columns for people to read. It never cuts a value short.
type tableWriter struct {
	out      *bufio.Writer
	columns  []column
	names    []string
	widths   []int
	maxWidth int

	sample  [][]string
	started bool
	blocks  bool // whether each row is a block of "name  value" lines
	rows    int
}

func newTableWriter(out *bufio.Writer, columns []column, maxWidth int) *tableWriter {
	t := &tableWriter{out: out, columns: columns, widths: make([]int, len(columns)), maxWidth: maxWidth}
	for _, c := range columns {
		t.names = append(t.names, Escape(c.Name))
	}
	t.fit(t.names)
	return t
}

func (t *tableWriter) Write(batch arrow.RecordBatch) error {
	columns := cellsOf(batch, t.columns)
	var scratch []byte
	for row := range int(batch.NumRows()) {
		values := make([]string, len(columns))
		for i := range columns {
			values[i] = "NULL"
			if c := &columns[i]; !c.isNull(row) {
				scratch = c.text(scratch[:0], row)
				values[i] = Escape(string(scratch))
			}
		}
		t.add(values)
	}
	return t.out.Flush()
}

func (t *tableWriter) Close() error {
	if !t.started {
		t.start()
	}
	return t.out.Flush()
}

func (t *tableWriter) add(values []string) {
	if t.fit(values); t.started {
		t.writeRow(values)
	} else if t.sample = append(t.sample, values); len(t.sample) == sampleRows {
		t.start()
	}
}

func (t *tableWriter) fit(values []string) {
	for i, value := range values {
		t.widths[i] = max(t.widths[i], displayWidth(value))
	}
}

// start chooses the layout, and writes the header and the rows held back.
func (t *tableWriter) start() {
	rules := make([]string, len(t.widths))
	for i, width := range t.widths {
		rules[i] = strings.Repeat("-", width)
	}
	rows := t.sample
	t.started, t.sample = true, nil
	t.blocks = t.maxWidth > 0 && len(strings.Join(rules, gap)) > t.maxWidth && len(t.columns) > 1 && len(rows) > 0
	if !t.blocks {
		rows = append([][]string{t.names, rules}, rows...)
	}
	for _, values := range rows {
		t.writeRow(values)
	}
}

func (t *tableWriter) writeRow(values []string) {
	if t.blocks {
		t.writeBlock(values)
		return
	}
	line := t.out.AvailableBuffer()
	for i, value := range values {
		if i > 0 {
			line = append(line, gap...)
		}
		padding := t.widths[i] - displayWidth(value)
		switch id := t.columns[i].Type.ID(); {
		case arrow.IsInteger(id) || arrow.IsFloating(id) || arrow.IsDecimal(id):
			line = append(appendSpaces(line, padding), value...)
		case i < len(values)-1:
			line = appendSpaces(append(line, value...), padding)
		default:
			line = append(line, value...)
		}
	}
	endLine(t.out, line)
}

func (t *tableWriter) writeBlock(values []string) {
	nameWidth := 0
	for _, name := range t.names {
		nameWidth = max(nameWidth, displayWidth(name))
	}
	t.rows++
	block := fmt.Appendf(t.out.AvailableBuffer(), "-- row %d --", t.rows)
	for i, name := range t.names {
		block = appendSpaces(append(append(block, '\n'), name...), nameWidth-displayWidth(name)+len(gap))
		block = append(block, values[i]...)
	}
	endLine(t.out, block)
}

func appendSpaces(dst []byte, n int) []byte { return append(dst, strings.Repeat(" ", n)...) }

func displayWidth(s string) int {
	if isPrintableASCII(s) {
		return len(s)
	}
	return uniseg.StringWidth(s)
}

func isPrintableASCII(s string) bool {
	for i := range len(s) {
		if s[i] < ' ' || s[i] > '~' {
			return false
		}
	}
	return true
}

// Escape makes text safe on one line of a terminal. Control characters, marks that reorder text and
// invalid UTF-8 are spelled as in Go source, and everything else is kept.
func Escape(s string) string {
	if isPrintableASCII(s) {
		return s
	}
	var escaped strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		char := s[:size]
		if r == utf8.RuneError && size == 1 || unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			char = strings.Trim(strconv.QuoteToASCII(char), `"`)
		}
		escaped.WriteString(char)
		s = s[size:]
	}
	return escaped.String()
}
