package server

import (
	"encoding/json"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/textual"
	"github.com/lakeflight/lakeflight/internal/wire"
)

// httpRequest is a lookup's JSON over HTTP. Package jsonkeys has taken out the keys before it is decoded.
type httpRequest struct {
	wire.Request
	Keys json.RawMessage `json:"keys"`
}

// parsedRequests keeps what recent requests, less their keys, were decoded to. A service sends the same few again
// and again, and decoding one costs as much as finding a row.
type parsedRequests struct {
	mu     sync.RWMutex
	byText map[string]*parsedFields
}

const (
	keptRequests     = 64
	keptRequestBytes = 4 << 10
)

type parsedFields struct {
	// Request is shared by calls, and must not be changed.
	wire.Request
	last atomic.Pointer[answerFormat]
}

type answerFormat struct {
	schema *arrow.Schema
	rows   *textual.Format
}

func (p *parsedRequests) get(fields []byte) (*parsedFields, error) {
	p.mu.RLock()
	parsed := p.byText[string(fields)]
	p.mu.RUnlock()
	if parsed != nil {
		return parsed, nil
	}
	request, err := decode[httpRequest](fields)
	if parsed = (&parsedFields{Request: request.Request}); err != nil || len(fields) > keptRequestBytes {
		return parsed, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byText == nil || len(p.byText) == keptRequests {
		p.byText = map[string]*parsedFields{}
	}
	p.byText[string(fields)] = parsed
	return parsed, nil
}

// formatOf returns the format of an answer's rows.
func (p *parsedFields) formatOf(schema *arrow.Schema) *textual.Format {
	last := p.last.Load()
	if last == nil || last.schema != schema {
		last = &answerFormat{schema, textual.OfRow(schema.Fields())}
		p.last.Store(last)
	}
	return last.rows
}
