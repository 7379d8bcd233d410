package keyfile

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// sampleRecords is how many records decide the layout.
const sampleRecords = 50

var separators = []byte{',', ';', '\t', '|'}

// layout says where a text file keeps its keys.
type layout struct {
	separator byte
	skip      int   // lines before the first key
	places    []int // the field of each key column
	fields    int   // in each record
	padded    bool  // the header has spaces around its names, so those around values mean nothing
}

// record is a record of the sample.
type record struct {
	fields      []field
	first, last int // lines
}

// reading is one way to read the start of a file: its records, as split by one separator.
type reading struct {
	separator byte
	records   []record
}

// findLayout looks at the start of a file. A header decides the separator; without one, each line is a key.
func findLayout(head []byte, on []arrow.Field) (layout, error) {
	candidates, skip := separators, 0
	if declared, line, ok := declaredSeparator(head); ok {
		candidates, skip = []byte{declared}, line
	}
	var readings []reading
	for _, separator := range append([]byte{noSeparator}, candidates...) {
		readings = append(readings, reading{separator, sample(head, separator, skip)})
	}

	for i := range sampleRecords {
		if l, found, err := headerAt(i, readings, on); found || err != nil {
			return l, err
		}
	}
	return layout{separator: noSeparator, skip: skip, places: []int{0}, fields: 1}, checkHeaderless(readings, on)
}

// headerAt returns the layout of the one reading whose record i is a header.
func headerAt(i int, readings []reading, on []arrow.Field) (_ layout, found bool, _ error) {
	var first layout
	for _, r := range readings {
		l, err := r.header(i, on)
		switch {
		case errors.Is(err, errNoColumn):
		case err != nil:
			return l, false, err
		case l.separator == noSeparator:
			return l, true, nil
		case found:
			return l, false, fmt.Errorf("line %d: the header can be split at %q or at %q; name the separator in a first line such as sep=%c",
				l.skip, first.separator, l.separator, l.separator)
		default:
			first, found = l, true
		}
	}
	return first, found, nil
}

// declaredSeparator reads the "sep=;" line that Excel understands.
func declaredSeparator(head []byte) (separator byte, line int, ok bool) {
	s := newScanner(bytes.NewReader(head), noSeparator)
	if !s.scan() {
		return 0, 0, false
	}
	const prefix = "sep="
	text := s.fields[0].text
	if len(text) <= len(prefix) || !strings.EqualFold(text[:len(prefix)], prefix) {
		return 0, 0, false
	}
	separator = text[len(prefix)]
	return separator, s.read, strings.IndexByte(",;\t|:^~ ", separator) >= 0 && strings.Trim(text[len(prefix):], string(separator)+" ") == ""
}

// sample stops quietly at an error, which may only mean that the separator is the wrong one.
func sample(head []byte, separator byte, skip int) []record {
	s := newScanner(bytes.NewReader(head), separator)
	s.skip(skip)
	var records []record
	for len(records) < sampleRecords && s.scan() {
		records = append(records, record{slices.Clone(s.fields), s.line, s.read})
	}
	return records
}

// header returns the layout that results if record i is the header.
func (r reading) header(i int, on []arrow.Field) (layout, error) {
	if i >= len(r.records) {
		return layout{}, errNoColumn
	}
	header := r.records[i]
	l := layout{separator: r.separator, skip: header.last, fields: len(header.fields)}
	names := make([]string, len(header.fields))
	for i, f := range header.fields {
		names[i] = strings.TrimSpace(f.text)
		l.padded = l.padded || !f.quoted && names[i] != f.text
	}
	var err error
	if l.places, err = locate(on, names); err != nil {
		return layout{}, fmt.Errorf("line %d: %w", header.first, err)
	}
	if !slices.ContainsFunc(r.records[:i], func(above record) bool { return !above.isTitle(header, on) }) {
		return l, nil
	} else if header.filled() > 1 {
		return layout{}, fmt.Errorf("line %d looks like the header, so the lines above it may or may not be keys; remove them", header.first)
	}
	return layout{}, errNoColumn // the name is one key among others
}

// isTitle reports whether a record above the header cannot be one of the table's.
func (r record) isTitle(header record, on []arrow.Field) bool {
	if header.filled() > 1 {
		return r.filled() < header.filled()
	}
	b, err := newBuilder(on)
	if err != nil {
		return false
	}
	return !slices.ContainsFunc(r.fields, func(f field) bool {
		err := b.addValue(0, field{f.text, true})
		return f.filled() && (err == nil || errors.Is(err, errNoMatch))
	})
}

func (r record) filled() (n int) {
	for _, f := range r.fields {
		if f.filled() {
			n++
		}
	}
	return n
}

// checkHeaderless refuses a file that has no header, unless it is plainly a key a line.
func checkHeaderless(readings []reading, on []arrow.Field) error {
	table := slices.MaxFunc(readings, func(a, b reading) int { return a.splitRecords() - b.splitRecords() })
	_, err := table.header(0, on)
	switch {
	case len(on) > 1 && len(table.records) == 0:
		return errors.New("a key of several columns needs a header that names them")
	case len(on) > 1:
		return fmt.Errorf("%w. A key of several columns needs a header that names them", err)
	case table.splitRecords()*2 > len(table.records):
		return fmt.Errorf("%w. The lines hold %q, as CSV does: name the key column in a header or, if each line is one key, put a line %q above them. "+
			"JSON needs a name that ends in .json, or --keys-format json",
			err, table.separator, on[0].Name)
	}
	return nil
}

// splitRecords counts the records that have several fields.
func (r reading) splitRecords() (n int) {
	for _, record := range r.records {
		if len(record.fields) > 1 {
			n++
		}
	}
	return n
}
