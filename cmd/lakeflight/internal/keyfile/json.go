package keyfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/fault"
)

// jsonSource reads values that follow each other, as in JSON Lines, or that stand in an array.
// Each is a key: an object with the key's columns, a list of their values, or one value.
type jsonSource struct {
	*builder
	on      []arrow.Field
	decoder *json.Decoder
	inArray bool
	count   int
	// names has the lone member of the first object, if that is not named as the key is.
	names []string
}

func openJSON(file io.Reader, on []arrow.Field) (source, error) {
	b, err := newBuilder(on)
	if err != nil {
		return nil, err
	}
	return &jsonSource{builder: b, on: on, decoder: json.NewDecoder(decoded(file))}, nil
}

func (s *jsonSource) next() (arrow.RecordBatch, error) {
	for !s.full() {
		value, err := s.value()
		if errors.Is(err, io.EOF) && !s.inArray {
			break
		} else if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		if s.count++; err != nil {
			return nil, fmt.Errorf("key %d: cannot read this as JSON: %w", s.count, err)
		}
		if err := s.addJSON(value); err != nil {
			return nil, fmt.Errorf("key %d: %w", s.count, err)
		}
	}
	return s.batch(), nil
}

// value steps into and out of the outermost arrays, so that a long one is never held whole.
func (s *jsonSource) value() (value json.RawMessage, err error) {
	for {
		more := s.decoder.More()
		if more && (s.inArray || !s.atArray()) {
			err = s.decoder.Decode(&value)
			return value, err
		}
		if _, err := s.decoder.Token(); err != nil {
			return nil, err
		}
		s.inArray = more
	}
}

// atArray looks at the byte that More has just found.
func (s *jsonSource) atArray() bool {
	var first [1]byte
	_, _ = s.decoder.Buffered().Read(first[:])
	return first[0] == '['
}

func (s *jsonSource) addJSON(value json.RawMessage) (err error) {
	if !utf8.Valid(value) { // which the decoder would replace without a word
		return errors.New("the text is not UTF-8; save the keys in that encoding")
	}
	values := []json.RawMessage{value}
	switch value[0] {
	case '{':
		values, err = s.members(value)
	case '[':
		values = nil
		err = json.Unmarshal(value, &values)
	}
	if err != nil {
		return err
	} else if len(values) != len(s.on) {
		return fmt.Errorf("%s has %d values, and the key has %d columns; write each key as an object that names them",
			fault.Excerpt(string(value)), len(values), len(s.on))
	}
	key := make([]field, len(values))
	for i, value := range values {
		if key[i], err = jsonField(value); err != nil {
			return fmt.Errorf("column %q: %w", s.on[i].Name, err)
		}
	}
	return s.add(key)
}

// members returns an object's values for the key's columns. A lone member needs no name, so long as
// every object has just that one.
func (s *jsonSource) members(value json.RawMessage) ([]json.RawMessage, error) {
	var object map[string]json.RawMessage
	if err := json.Unmarshal(value, &object); err != nil {
		return nil, err
	}
	names := slices.Sorted(maps.Keys(object))
	if s.count == 1 && len(names) == 1 && len(s.on) == 1 && !fitsAny(s.on, names) {
		s.names = names
	}
	if s.names != nil {
		if !slices.Equal(names, s.names) {
			return nil, fmt.Errorf("the first object has %q in place of %q, and this one has %q", fault.Excerpt(s.names[0]), s.on[0].Name, excerpts(names))
		}
		return []json.RawMessage{object[names[0]]}, nil
	}
	places, err := locate(s.on, names)
	values := make([]json.RawMessage, len(places))
	for i, place := range places {
		values[i] = object[names[place]]
	}
	return values, err
}

// jsonField keeps a number's own digits, which a float would round.
func jsonField(value json.RawMessage) (f field, err error) {
	switch {
	case value[0] == '"':
		f.quoted = true
		err = json.Unmarshal(value, &f.text)
	case value[0] == '{' || value[0] == '[':
		err = fmt.Errorf("%s is not a single value", fault.Excerpt(string(value)))
	case !bytes.Equal(value, []byte("null")):
		f.text = string(value)
	}
	return f, err
}
