package flightsql

import (
	"bytes"
	"encoding/json"

	"github.com/lakeflight/lakeflight/engine"
	"github.com/lakeflight/lakeflight/internal/expr"
	"github.com/lakeflight/lakeflight/internal/fault"
)

// handleStart is how a handle begins, and no request or native ticket does.
const handleStart = `{"sql":`

// handle is a prepared statement, and with the fields that planning adds, a ticket. It is a line of
// JSON followed by the parameters, which would be slow to escape again.
type handle struct {
	SQL string `json:"sql"`
	// Sets counts the rows of parameters, and is nil if none were bound.
	Sets *int `json:"sets,omitempty"`
	// Bytes is the length of values. It tells a cut handle from one with a shorter last value.
	Bytes int `json:"bytes,omitempty"`
	// values holds the parameters row by row, as literals with commas between them.
	values []byte

	// Session is nil until planning fixes it, since a ticket may be read on another connection.
	Session *session `json:"session,omitempty"`
	Version string   `json:"version,omitempty"`
	// Endpoint is a native ticket without its request, which the statement gives.
	Endpoint *engine.Ticket `json:"endpoint,omitempty"`
}

func (h handle) encode() ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	h.Bytes = len(h.values)
	if err := encoder.Encode(h); err != nil {
		return nil, err
	}
	text.Write(h.values)
	return text.Bytes(), nil
}

func malformed(cause any) error {
	return fault.New(fault.Invalid, "malformed SQL handle or ticket: %v", cause)
}

func parseHandle(text []byte) (*handle, error) {
	line, values, _ := bytes.Cut(text, []byte("\n"))
	h := &handle{values: values}
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.DisallowUnknownFields()
	switch err := decoder.Decode(h); {
	case err != nil:
		return nil, malformed(err)
	case decoder.InputOffset() != int64(len(line)) || h.Bytes != len(values):
		return nil, malformed("it is not of the length that it declares")
	case h.Sets != nil && (*h.Sets < 0 || *h.Sets > len(values)):
		return nil, malformed("it does not hold the parameters that it declares")
	}
	return h, nil
}

// parameters returns those of the handle, row by row.
func (c *call) parameters() (constants []expr.Constant, err error) {
	h := c.handle
	count := int64(*h.Sets) * int64(c.Parameters)
	if count > c.engine.Env.MaxFilterTerms {
		return nil, c.tooManyParameters()
	} else if len(h.values) > 0 {
		if constants, err = expr.ParseConstants(string(h.values), int(count)); err != nil {
			return nil, malformed(err)
		}
	}
	if int64(len(constants)) != count {
		return nil, malformed("it does not hold the parameters that it declares")
	}
	return constants, nil
}
