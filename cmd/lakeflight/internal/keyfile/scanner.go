package keyfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/lakeflight/lakeflight/internal/fault"
)

// maxRecordBytes stops a quote that is never closed from swallowing the memory.
const maxRecordBytes = 16 << 20

// noSeparator makes each line one field.
const noSeparator = '\n'

// field is one value of a record. Whether it was quoted tells an empty string from a null and
// meant spaces from stray ones, which is why encoding/csv does not serve.
type field struct {
	text   string
	quoted bool
}

func (f field) blank() bool { return !f.quoted && strings.TrimSpace(f.text) == "" }

func (f field) filled() bool { return strings.TrimSpace(f.text) != "" }

// scanner splits text into records. Lines end with LF, CRLF or CR.
type scanner struct {
	lines     *bufio.Scanner
	searched  int // bytes known to hold no line end, so that a long line is searched once
	separator byte

	fields     []field // of the current record; valid until the next scan
	line, read int     // the line where the record starts, and the last line read
	rest, end  string  // what is left of the last line read, and its line end
	err        error
}

func newScanner(text io.Reader, separator byte) *scanner {
	s := &scanner{lines: bufio.NewScanner(text), separator: separator}
	s.lines.Buffer(nil, maxRecordBytes)
	s.lines.Split(s.splitLines)
	return s
}

// splitLines keeps the line ends, since inside quotes they are part of the key.
func (s *scanner) splitLines(data []byte, atEOF bool) (int, []byte, error) {
	n := s.searched
	for n < len(data) && data[n] != '\n' && data[n] != '\r' {
		n++
	}
	complete := n+1 < len(data) || n < len(data) && data[n] == '\n' // a CR may be half of a CRLF
	if !complete && !atEOF || len(data) == 0 {
		s.searched = n
		return 0, nil, nil
	}
	if bytes.HasPrefix(data[n:], []byte("\r\n")) {
		n++
	}
	n, s.searched = min(n+1, len(data)), 0
	return n, data[:n], nil
}

// scan advances to the next record that is not blank. It returns false at the end or on an error.
func (s *scanner) scan() bool {
	for s.nextLine() {
		s.line = s.read
		if !s.splitRecord() {
			return false
		}
		for _, f := range s.fields {
			if !f.blank() {
				return true
			}
		}
	}
	return false
}

func (s *scanner) nextLine() bool {
	if s.err != nil {
		return false
	}
	more := s.lines.Scan()
	// bufio hands over the cut line that precedes a failed read, which must not pass for a key.
	if s.err = s.lines.Err(); errors.Is(s.err, bufio.ErrTooLong) {
		s.err = fmt.Errorf("line %d is longer than %d MiB", s.read+1, maxRecordBytes>>20)
	}
	if !more || s.err != nil {
		return false
	}
	s.read++
	line := s.lines.Text()
	s.rest = strings.TrimRight(line, "\r\n")
	s.end = line[len(s.rest):]
	s.rest = strings.TrimPrefix(s.rest, "\ufeff") // where files were joined
	return true
}

func (s *scanner) splitRecord() bool {
	s.fields = s.fields[:0]
	for more := true; more; {
		var f field
		if opened, ok := strings.CutPrefix(strings.TrimLeft(s.rest, " "), `"`); ok {
			s.rest = opened
			if f = (field{s.unquote(), true}); s.err != nil {
				return false
			}
		}
		var bare string
		bare, s.rest, more = strings.Cut(s.rest, string(rune(s.separator)))
		if !f.quoted {
			f.text = bare
		} else if strings.TrimSpace(bare) != "" {
			s.err = fmt.Errorf("line %d: %q follows a closing quote; write a quote inside quotes as two", s.read, fault.Excerpt(bare))
			return false
		}
		s.fields = append(s.fields, f)
	}
	return true
}

// unquote consumes a field up to its closing quote, which may be on a later line.
func (s *scanner) unquote() string {
	var text strings.Builder
	for {
		before, after, found := strings.Cut(s.rest, `"`)
		switch {
		case !found:
			text.WriteString(before)
			text.WriteString(s.end)
			if text.Len() > maxRecordBytes || !s.nextLine() {
				if s.err == nil {
					s.err = fmt.Errorf("line %d: a quote is never closed", s.line)
				}
				return ""
			}
		case strings.HasPrefix(after, `"`):
			text.WriteString(s.rest[:len(before)+1])
			s.rest = after[1:]
		default:
			s.rest = after
			if text.Len() == 0 {
				return before
			}
			return text.String() + before
		}
	}
}

func (s *scanner) skip(lines int) {
	for range lines {
		s.nextLine()
	}
}
