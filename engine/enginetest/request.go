package enginetest

import (
	"encoding/json"
	"maps"
	"slices"
)

// Request is a request as JSON. Its fields are spelled out, not taken from package wire, so that renaming one fails a test.
type Request map[string]any

var tableT = Request{"table": "t"}

// With returns a copy with more fields, given as names and values.
func (r Request) With(pairs ...any) Request {
	more := maps.Clone(r)
	for pair := range slices.Chunk(pairs, 2) {
		more[pair[0].(string)] = pair[1]
	}
	return more
}

func (r Request) String() string {
	text, err := json.Marshal(r)
	if err != nil {
		panic(err)
	}
	return string(text)
}

var trusting = tableT.With("access", "native_index")

// Named returns a request for all of a table.
func Named(table string) Request { return Request{"table": table} }
