package keyfile

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/xuri/excelize/v2"

	"github.com/lakeflight/lakeflight/cmd/lakeflight/internal/render"
	"github.com/lakeflight/lakeflight/internal/fault"
)

// workbookSource reads one sheet of an .xlsx file. Its rows are laid out as the lines of CSV are.
type workbookSource struct {
	*builder
	sheet
	book     *excelize.File
	from1904 bool
}

// sheet has the rows that are not blank and are still to be read, as their cells' stored values.
type sheet struct {
	name   string
	rows   []record
	places []int
	headed bool
}

func openWorkbook(file io.Reader, on []arrow.Field, options Options) (source, error) {
	b, err := newBuilder(on)
	if err != nil {
		return nil, err
	}
	s := &workbookSource{builder: b}
	if err := s.open(file, on, options.Sheet); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *workbookSource) open(file io.Reader, on []arrow.Field, name string) (err error) {
	defer fault.Recover(&err)
	if s.book, err = excelize.OpenReader(file); err != nil {
		return fmt.Errorf("cannot read this as an .xlsx workbook: %w", err)
	}
	properties, err := s.book.GetWorkbookProps()
	if err != nil {
		return err
	}
	s.from1904 = properties.Date1904 != nil && *properties.Date1904
	names := s.book.GetSheetList()
	if name == "" {
		s.sheet, err = s.onlySheet(names, on)
		return err
	}
	at := fault.Match(name, names)
	if at < 0 {
		return fmt.Errorf("no sheet %q%s", name, fault.Hint(name, names))
	}
	if s.sheet, err = s.load(names[at]); err != nil {
		return err
	}
	return s.findKeys(on)
}

// onlySheet returns the one visible sheet that has rows, or else the one whose header names the key.
func (s *workbookSource) onlySheet(names []string, on []arrow.Field) (sheet, error) {
	var filled []sheet
	var filledNames []string
	for _, name := range names {
		if visible, err := s.book.GetSheetVisible(name); err != nil || !visible {
			continue
		}
		loaded, err := s.load(name)
		if err != nil {
			return sheet{}, err
		} else if len(loaded.rows) > 0 {
			filled, filledNames = append(filled, loaded), append(filledNames, name)
		}
	}
	switch len(filled) {
	case 0:
		return sheet{}, nil
	case 1:
		err := filled[0].findKeys(on)
		return filled[0], err
	}
	var headed []sheet
	for _, candidate := range filled {
		if candidate.findKeys(on) == nil && candidate.headed {
			headed = append(headed, candidate)
		}
	}
	if len(headed) != 1 {
		return sheet{}, fmt.Errorf("the keys may be on any of the sheets %q; name one with --keys-sheet", filledNames)
	}
	return headed[0], nil
}

func (s *workbookSource) load(name string) (sheet, error) {
	loaded := sheet{name: name}
	rows, err := s.book.GetRows(name, excelize.Options{RawCellValue: true})
	if err == nil && len(rows) > 0 {
		_, err = s.book.GetCellType(name, "A1") // GetRows stops quietly at damage, which this reports
	}
	if err != nil {
		return loaded, fmt.Errorf("cannot read sheet %q: %w", name, err)
	}
	for i, cells := range rows {
		row := record{fields: make([]field, len(cells)), first: i + 1, last: i + 1}
		for c, text := range cells {
			row.fields[c] = field{text, text != ""}
		}
		if row.filled() > 0 {
			loaded.rows = append(loaded.rows, row)
		}
	}
	return loaded, nil
}

// findKeys drops the header and what is above it. A sheet of one column needs none.
func (s *sheet) findKeys(on []arrow.Field) error {
	if len(s.rows) == 0 {
		return nil
	}
	table := reading{records: s.rows}
	for i := range sampleRecords {
		if l, err := table.header(i, on); err == nil {
			s.rows, s.places, s.headed = s.rows[i+1:], l.places, true
			return nil
		} else if !errors.Is(err, errNoColumn) {
			return fmt.Errorf("sheet %q: %w", s.name, err)
		}
	}
	place := slices.IndexFunc(s.rows[0].fields, field.filled)
	elsewhere := func(r record) bool { return r.filled() > 1 || slices.IndexFunc(r.fields, field.filled) != place }
	if len(on) > 1 || slices.ContainsFunc(s.rows, elsewhere) {
		_, err := table.header(0, on)
		return fmt.Errorf("sheet %q: %w. A sheet of several columns needs a header that names those of the key", s.name, err)
	}
	s.places = []int{place}
	return nil
}

func (s *workbookSource) next() (_ arrow.RecordBatch, err error) {
	defer fault.Recover(&err)
	key := make([]field, len(s.places))
	for ; len(s.rows) > 0 && !s.full(); s.rows = s.rows[1:] {
		row := s.rows[0]
		for i, place := range s.places {
			if key[i] = (field{}); place < len(row.fields) && err == nil {
				key[i], err = s.cell(row, place, s.values[i].Type)
			}
		}
		if err == nil {
			err = s.add(key)
		}
		if err != nil {
			return nil, fmt.Errorf("sheet %q, row %d: %w", s.name, row.first, err)
		}
	}
	return s.batch(), nil
}

// cell returns a cell as the text that a CSV file would have for the same key.
func (s *workbookSource) cell(row record, place int, column arrow.DataType) (field, error) {
	stored := row.fields[place]
	name, err := excelize.CoordinatesToCellName(place+1, row.first)
	if err != nil || stored.text == "" {
		return stored, err
	}
	kind, err := s.book.GetCellType(s.name, name)
	switch {
	case err != nil:
	case kind == excelize.CellTypeError:
		err = fmt.Errorf("cell %s holds the error %s", name, stored.text)
	case kind == excelize.CellTypeBool:
		stored.text = strconv.FormatBool(stored.text != "0")
	case kind == excelize.CellTypeNumber || kind == excelize.CellTypeUnset:
		if number, notNumber := strconv.ParseFloat(stored.text, 64); notNumber == nil {
			stored.text, err = s.number(name, number, column)
		}
	}
	return stored, err
}

func (s *workbookSource) number(cell string, number float64, column arrow.DataType) (string, error) {
	switch id := column.ID(); {
	case arrow.IsFloating(id):
		return strconv.FormatFloat(number, 'g', -1, 64), nil
	case id == arrow.DATE32 || id == arrow.TIMESTAMP || id == arrow.TIME64:
		return s.dateTime(number, id == arrow.TIME64)
	case math.Abs(number) >= math.Pow10(render.ExcelDigits):
		return "", fmt.Errorf("cell %s is a number of more than %d digits, of which Excel drops the rest; enter such keys as text", cell, render.ExcelDigits)
	}
	// A stored 12.499999999999998 is what Excel shows and compares as 12.5.
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(number, 'g', render.ExcelDigits, 64), 64)
	digits := strconv.FormatFloat(rounded, 'f', -1, 64)
	if column.ID() != arrow.STRING {
		return digits, nil
	}
	shown, err := s.book.GetCellValue(s.name, cell)
	switch shown = strings.TrimSpace(shown); {
	case err != nil || strings.Contains(shown, "E+"):
		return digits, err
	case strings.TrimLeft(shown, "0") == strings.TrimLeft(digits, "0"): // a format such as 000 makes 007 of 7
		return shown, nil
	}
	return "", fmt.Errorf("cell %s holds %s and shows %q, and the key may be either; enter it as text", cell, digits, shown)
}

// dateTime formats Excel's count of days, to the millisecond that Excel keeps.
func (s *workbookSource) dateTime(days float64, timeOfDay bool) (string, error) {
	whole, part := math.Modf(days)
	clock := time.Duration(math.Round(part*24*60*60*1000)) * time.Millisecond
	if timeOfDay && whole == 0 && part >= 0 {
		return time.Time{}.Add(clock).Format("15:04:05.999"), nil
	}
	day, err := excelize.ExcelDateToTime(whole, s.from1904)
	return day.Add(clock).Format("2006-01-02T15:04:05.999"), err
}

func (s *workbookSource) close() {
	if s.book != nil {
		_ = s.book.Close()
	}
}
