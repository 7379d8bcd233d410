package server

import (
	"context"
	"net/http"
	"os"
	"strconv"
	"sync"

	"google.golang.org/grpc/status"

	"github.com/lakeflight/lakeflight/engine"
	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/textual"
)

const (
	// heldBytes is how much of an answer is held back, so that a failure up to then gets its own status. It is less
	// while the backlog is full.
	heldBytes = 1 << 20
	// writeBytes is the most that a client must read within one --stall-timeout.
	writeBytes = 256 << 10
)

// answerText is the part of an answer that has not been sent.
type answerText struct {
	text []byte
	// begun says that the status has been sent.
	begun bool
	// counted is how much of text the backlog knows of.
	counted int64
	// failure is that of a write. What is written after it is dropped.
	failure error
}

var answerBuffers = sync.Pool{New: func() any { return new([]byte) }}

// appendRows consumes a batch. Its first row needs a comma unless it is the answer's first.
func (c *httpCall) appendRows(batch engine.Batch, format *textual.Format, first bool) error {
	defer column.Recycle(batch.Columns...)
	size := int64(column.Size(batch.Columns))
	c.env.Backlog.Add(size)
	defer c.env.Backlog.Add(-size)
	drain := textual.Drain{From: int(min(c.env.Backlog.Share(), heldBytes)), Take: c.send}
	for row := 0; row < batch.Rows && c.failure == nil; row++ {
		if row > 0 || !first {
			c.text = append(c.text, ',')
		}
		c.text = format.AppendObject(c.text, batch.Columns, row, &drain)
	}
	c.count(len(c.text))
	return c.failure
}

// count tells the backlog how much text is held.
func (c *httpCall) count(bytes int) {
	c.env.Backlog.Add(int64(bytes) - c.counted)
	c.counted = int64(bytes)
}

// The values of headers that every answer has. net/http does not change them.
var jsonHeader, closeHeader = []string{jsonType}, []string{"close"}

// begin sends the status and the headers.
func (c *httpCall) begin(status int) {
	header := c.response.Header()
	if header["Content-Type"] = jsonHeader; c.server.draining.Load() {
		header["Connection"] = closeHeader // so that the next request goes to another replica
	}
	c.response.WriteHeader(status)
	c.begun = true
}

// send writes some of a successful answer.
func (c *httpCall) send(text []byte) {
	if !c.begun {
		c.begin(http.StatusOK)
	}
	c.count(len(text))
	for len(text) > 0 && c.failure == nil {
		c.extend(c.control.SetWriteDeadline)
		n, err := c.response.Write(text[:min(len(text), writeBytes)])
		c.noteSent(int64(n))
		text = text[n:]
		c.noteWrite(err)
	}
}

func (c *httpCall) noteWrite(err error) {
	switch {
	case err == nil || c.failure != nil:
	case os.IsTimeout(err):
		c.failure = stalled(c.env.StallTimeout).Err()
	default:
		c.failure = context.Canceled
	}
}

// finish sends the last of a body, and the status if that has not been sent.
func (c *httpCall) finish(status int) error {
	// net/http sends a small body, with its length, once the handler has returned.
	const smallBody = 1 << 10
	small := !c.begun && len(c.text) <= smallBody
	if !c.begun {
		if !small {
			c.response.Header()["Content-Length"] = []string{strconv.Itoa(len(c.text))}
		}
		c.begin(status)
	}
	if c.send(c.text); !small {
		c.noteWrite(c.control.Flush())
	}
	return c.failure
}

// fail sends an error in the place of the answer. If some of that has gone, the error follows it on a line of its
// own, which leaves the JSON unfinished.
func (c *httpCall) fail(err error, outcome *status.Status) {
	if c.text = c.text[:0]; c.begun {
		c.text = append(c.text, '\n')
	}
	c.text = appendError(c.text, outcome, c.member)
	code, header := httpStatus(err, outcome.Code()), c.response.Header()
	switch code {
	case http.StatusUnauthorized:
		header.Set("WWW-Authenticate", challenge)
	case http.StatusMethodNotAllowed:
		header.Set("Allow", http.MethodPost)
	}
	if header.Set("X-Content-Type-Options", "nosniff"); !c.hasBody {
		header["Connection"] = closeHeader // or net/http would wait for the body before it sent the error
	}
	_ = c.finish(code) // the first failure is the one to report
	allowAMinute(&c.control)
}
