package server

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/flight"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/wire"
)

// decode reads one JSON object that has no unknown fields.
func decode[T any](data []byte) (value T, err error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err = decoder.Decode(&value); err == nil {
		if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
			return value, fault.New(fault.Invalid, "the request has text after its JSON object")
		}
		return value, nil
	}
	if quoted, unknown := strings.CutPrefix(err.Error(), "json: unknown field "); unknown {
		name, _ := strconv.Unquote(quoted)
		return value, fault.New(fault.Invalid, "unknown field %q%s", name, fault.Hint(name, fieldNames(reflect.TypeFor[T]())))
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		name := strings.TrimPrefix(mismatch.Field, "Request.") // which is the Go name of an embedded wire.Request
		return value, fault.New(fault.Invalid, "the field %q cannot be a JSON %s; it is of type %s", name, mismatch.Value, mismatch.Type)
	}
	return value, fault.New(fault.Invalid, `the request must be a JSON object such as {"table": "name"}: %w`, err)
}

func fieldNames(t reflect.Type) (names []string) {
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); !field.Anonymous {
			names = append(names, name)
		}
	}
	return names
}

func requestOf(descriptor *flight.FlightDescriptor) (wire.Request, error) {
	switch descriptor.GetType() {
	case flight.DescriptorPATH:
		return wire.Request{Table: strings.Join(descriptor.Path, ".")}, nil
	case flight.DescriptorCMD:
		return decode[wire.Request](descriptor.Cmd)
	default:
		return wire.Request{}, fault.New(fault.Invalid, "the call needs a descriptor: a JSON command, or a path that names a table")
	}
}
