package keyfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// headBytes is how much of a text file is read to find its layout.
const headBytes = 256 << 10

// textSource reads CSV, of which a key a line is the case with one field.
type textSource struct {
	*builder
	layout  layout
	scanner *scanner
	key     []field
	// decimalMark is that of Options.
	decimalMark string
}

// decoded turns UTF-16 with a byte-order mark into UTF-8, and drops the mark of either.
func decoded(raw io.Reader) io.Reader {
	return transform.NewReader(raw, unicode.BOMOverride(transform.Nop))
}

func openText(raw io.Reader, on []arrow.Field, options Options) (source, error) {
	text := decoded(raw)
	head, err := io.ReadAll(io.LimitReader(text, headBytes))
	if err != nil {
		return nil, err
	}
	// Later lines may have NULs in their values.
	if first, _, _ := bytes.Cut(bytes.TrimLeft(head, "\r\n"), []byte("\n")); bytes.IndexByte(first, 0) >= 0 {
		return nil, errors.New("the first line has NUL bytes, so this file is binary, or UTF-16 without a byte-order mark; " +
			"save it as UTF-8 text, or name its kind with --keys-format, such as xlsx or csv.gz")
	}
	l, err := findLayout(head, on)
	if err != nil {
		return nil, err
	}
	b, err := newBuilder(on)
	if err != nil {
		return nil, err
	}
	s := newScanner(io.MultiReader(bytes.NewReader(head), text), l.separator)
	s.skip(l.skip)
	return &textSource{builder: b, layout: l, scanner: s, key: make([]field, len(on)), decimalMark: options.DecimalMark}, nil
}

func (s *textSource) next() (arrow.RecordBatch, error) {
	for !s.full() && s.scanner.scan() {
		if err := s.addRecord(s.scanner.fields); err != nil {
			return nil, fmt.Errorf("line %d: %w", s.scanner.line, err)
		}
	}
	if s.scanner.err != nil {
		return nil, s.scanner.err
	}
	return s.batch(), nil
}

func (s *textSource) addRecord(fields []field) (err error) {
	for len(fields) > s.layout.fields && fields[len(fields)-1].blank() {
		fields = fields[:len(fields)-1]
	}
	// A stray or missing separator shifts the columns.
	if len(fields) != s.layout.fields {
		return fmt.Errorf("the header has %d fields but this line has %d; quote any value that holds %q",
			s.layout.fields, len(fields), s.layout.separator)
	}
	for i, place := range s.layout.places {
		key := fields[place]
		if s.layout.padded && !key.quoted {
			key.text = strings.TrimSpace(key.text)
		}
		if key.text, err = plainNumber(key.text, s.values[i].Type, s.decimalMark, s.layout.separator); err != nil {
			return err
		}
		s.key[i] = key
	}
	return s.add(s.key)
}
