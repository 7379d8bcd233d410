package render

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/xuri/excelize/v2"
)

// ExcelDigits is how many digits of a number Excel keeps.
const ExcelDigits = 15

const (
	columnWidth = 20
	otherFormat = "use --format csv or parquet"
)

// xlsxWriter writes a workbook of one sheet. A value that a cell of Excel's own types would change is text.
type xlsxWriter struct {
	out     io.Writer
	book    *excelize.File
	sheet   *excelize.StreamWriter
	columns []column
	rows    int
	// text is the style that keeps Excel from parsing a cell again when it is edited.
	text int
	// styles has that of each column's numbers or dates.
	styles []int
}

func newXLSXWriter(w io.Writer, columns []column) (Writer, error) {
	if len(columns) > excelize.MaxColumns {
		return nil, fmt.Errorf("the result has %d columns, and an Excel sheet holds %d; %s", len(columns), excelize.MaxColumns, otherFormat)
	}
	x := &xlsxWriter{out: w, book: excelize.NewFile(), columns: columns, styles: make([]int, len(columns))}
	if err := x.start(); err != nil {
		x.Discard()
		return nil, err
	}
	return x, nil
}

func (x *xlsxWriter) start() (err error) {
	const textFormat = 49
	if x.text, err = x.book.NewStyle(&excelize.Style{NumFmt: textFormat}); err != nil {
		return err
	}
	if x.sheet, err = x.book.NewStreamWriter(x.book.GetSheetName(0)); err != nil {
		return err
	}
	if err := x.sheet.SetColWidth(1, max(len(x.columns), 1), columnWidth); err != nil {
		return err
	}
	header := make([]any, len(x.columns))
	for i, c := range x.columns {
		if format := numberFormat(c.Type); format != "" {
			if x.styles[i], err = x.book.NewStyle(&excelize.Style{CustomNumFmt: &format}); err != nil {
				return err
			}
		}
		if header[i], err = x.textCell(c.Name); err != nil {
			return fmt.Errorf("the name of column %d %w", i+1, err)
		}
	}
	return x.addRow(header)
}

// numberFormat shows every digit, where Excel's default would show 1.23457E+11.
func numberFormat(t arrow.DataType) string {
	const mostPlaces = 30 // that Excel shows
	switch decimal, isDecimal := t.(arrow.DecimalType); {
	case isDecimal && decimal.GetScale() > 0:
		return "0." + strings.Repeat("0", min(int(decimal.GetScale()), mostPlaces))
	case isDecimal || arrow.IsInteger(t.ID()):
		return "0"
	case t.ID() == arrow.DATE32:
		return "yyyy-mm-dd"
	}
	return ""
}

func (x *xlsxWriter) Write(batch arrow.RecordBatch) (err error) {
	if x.rows+int(batch.NumRows()) > excelize.TotalRows {
		return fmt.Errorf("the result has more than the %d rows that an Excel sheet holds under its header; %s", excelize.TotalRows-1, otherFormat)
	}
	columns, values := cellsOf(batch, x.columns), make([]any, len(x.columns))
	var scratch []byte
	for row := range int(batch.NumRows()) {
		for i := range columns {
			if values[i] = nil; columns[i].isNull(row) {
				continue
			}
			scratch = columns[i].text(scratch[:0], row)
			text := string(scratch)
			if value := nativeValue(text, x.columns[i].Type.ID()); value != nil {
				values[i] = excelize.Cell{StyleID: x.styles[i], Value: value}
			} else if values[i], err = x.textCell(text); err != nil {
				return fmt.Errorf("row %d, column %q: the value %w", x.rows, x.columns[i].Name, err)
			}
		}
		if err := x.addRow(values); err != nil {
			return err
		}
	}
	return nil
}

func (x *xlsxWriter) addRow(values []any) error {
	x.rows++
	return x.sheet.SetRow("A"+strconv.Itoa(x.rows), values)
}

// nativeValue returns a value as one of Excel's own types, or nil if none holds it exactly.
func nativeValue(text string, id arrow.Type) any {
	switch {
	case id == arrow.BOOL:
		return text == "true"
	case id == arrow.DATE32:
		// Excel's calendar has a 29 February 1900, and nothing before that year.
		if day, err := time.Parse(time.DateOnly, text); err == nil && text >= "1900-03-01" {
			return day
		}
	case arrow.IsInteger(id) || arrow.IsDecimal(id) || arrow.IsFloating(id):
		const smallest, largest = 1e-307, 1e307
		number, err := strconv.ParseFloat(text, 64)
		if size := math.Abs(number); err != nil || math.IsNaN(size) || size > largest || size != 0 && size < smallest {
			return nil
		}
		// A float is stored as the double that it is, though Excel shows fewer of its digits.
		if arrow.IsFloating(id) || countDigits(text) <= ExcelDigits {
			return number
		}
	}
	return nil
}

// countDigits leaves out the zeros that start a number, and those that end its fraction.
func countDigits(number string) int {
	whole, fraction, _ := strings.Cut(number, ".")
	return len(strings.TrimLeft(whole+strings.TrimRight(fraction, "0"), "-0"))
}

// textCell refuses what the library would cut short or replace without a word.
func (x *xlsxWriter) textCell(text string) (excelize.Cell, error) {
	if !utf8.ValidString(text) {
		return excelize.Cell{}, fmt.Errorf("is not UTF-8, as an Excel cell must be; %s", otherFormat)
	}
	length := 0
	for _, r := range text {
		if r < ' ' && r != '\t' && r != '\n' && r != '\r' || r == 0xfffe || r == 0xffff {
			return excelize.Cell{}, fmt.Errorf("has the character %U, which the XML of an Excel workbook cannot hold; %s", r, otherFormat)
		}
		length += utf16.RuneLen(r)
	}
	if length > excelize.TotalCellChars {
		return excelize.Cell{}, fmt.Errorf("has %d characters, and an Excel cell holds %d; %s", length, excelize.TotalCellChars, otherFormat)
	}
	return excelize.Cell{StyleID: x.text, Value: text}, nil
}

func (x *xlsxWriter) Close() error {
	defer x.Discard()
	if err := x.sheet.Flush(); err != nil {
		return err
	}
	return x.book.Write(x.out)
}

// Discard removes the temporary file that a large sheet has.
func (x *xlsxWriter) Discard() { _ = x.book.Close() }
