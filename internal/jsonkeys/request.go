// Package jsonkeys reads the body of a lookup over HTTP: its requests, and their keys as values of the key's columns.
package jsonkeys

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lakeflight/lakeflight/internal/fault"
)

// Request is one lookup of a body.
type Request struct {
	// Fields is its JSON object without the member keys. It is the same in each of a service's calls, so what it
	// parses to is worth keeping.
	Fields []byte
	// Keys is the value of that member, which is a valid JSON list, or nil if there is none.
	Keys []byte
}

// decoder reads tokens from bytes without copying them. It refuses invalid UTF-8 and lone surrogates, which
// encoding/json would replace, and so look up another key.
type decoder struct {
	jsontext.Decoder
	data  []byte
	input bytes.Buffer
	// text is room for a request's fields, or for one key.
	text []byte
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

func newDecoder(data []byte) *decoder {
	d := decoders.Get().(*decoder)
	d.data, d.input = data, *bytes.NewBuffer(data)
	d.Reset(&d.input)
	return d
}

func (d *decoder) close() {
	d.data, d.input = nil, bytes.Buffer{}
	if d.Reset(&d.input); cap(d.text) <= 4<<10 {
		decoders.Put(d)
	}
}

// IsList reports whether a body is a list of requests.
func IsList(body []byte) bool { return bytes.HasPrefix(bytes.TrimLeft(body, " \t\r\n"), []byte("[")) }

// Each yields a body's one request, or each of its list in turn, which is valid until the next. It stops after an
// error. A list must have passed Check.
func Each(body []byte) iter.Seq2[Request, error] {
	return func(yield func(Request, error) bool) {
		d := newDecoder(body)
		defer d.close()
		if !IsList(body) {
			request, err := d.request()
			if err == nil {
				err = d.end()
			}
			yield(request, err)
			return
		}
		for _, err := d.ReadToken(); err == nil && d.PeekKind() != ']'; {
			var request Request
			if request, err = d.request(); !yield(request, err) {
				return
			}
		}
	}
}

// Check refuses a body that is not one JSON value.
func Check(body []byte) error {
	d := newDecoder(body)
	defer d.close()
	if _, err := d.ReadValue(); err != nil {
		return notJSON(err)
	}
	return d.end()
}

func notJSON(err error) error {
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fault.New(fault.Invalid, "the body is not JSON at byte %d: %w", syntax.ByteOffset, syntax.Err)
	}
	return fault.New(fault.Invalid, "the body is not JSON: %w", err)
}

func (d *decoder) end() error {
	if _, err := d.ReadValue(); !errors.Is(err, io.EOF) {
		return fault.New(fault.Invalid, "the body has text after its JSON")
	}
	return nil
}

func (d *decoder) request() (r Request, err error) {
	if open, err := d.ReadToken(); err != nil {
		return r, notJSON(err)
	} else if open.Kind() != '{' {
		return r, fault.New(fault.Invalid, `a request must be a JSON object such as {"table": "name", "keys": [1, 2]}`)
	}
	d.text = append(d.text[:0], '{')
	for d.PeekKind() != '}' {
		if err := d.member(&r); err != nil {
			return r, err
		}
	}
	if _, err := d.ReadToken(); err != nil {
		return r, notJSON(err)
	}
	d.text = append(bytes.TrimSuffix(d.text, []byte(",")), '}')
	if r.Fields = d.text; r.Keys != nil && r.Keys[0] != '[' {
		return r, fault.New(fault.Invalid, `the field "keys" must be a list, not %s`, fault.Excerpt(string(r.Keys)))
	}
	return r, nil
}

// member takes the keys, and copies any other member of an object to d.text.
func (d *decoder) member(r *Request) error {
	name, err := d.ReadValue()
	if err != nil {
		return notJSON(err)
	}
	var room [len("keys")]byte
	// Flight's requests also take a field's name in any letter case.
	isKeys, start := bytes.EqualFold(unquote(room[:0], name), []byte("keys")), len(d.text)
	d.text = append(append(d.text, name...), ':')
	value, err := d.ReadValue()
	switch {
	case err != nil:
		return notJSON(err)
	case !isKeys:
		d.text = append(append(d.text, value...), ',')
	case r.Keys != nil:
		return fault.New(fault.Invalid, `the field "keys" is given twice`)
	default:
		end := int(d.InputOffset())
		r.Keys, d.text = d.data[end-len(value):end], d.text[:start]
	}
	return nil
}

// unquote returns the text of a valid JSON string. It appends to room only if the string has escapes.
func unquote(room, quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	text, _ := jsontext.AppendUnquote(room, quoted)
	return text
}
