package cloud

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/lakeflight/lakeflight/internal/priority"
)

// largestDocument bounds a listing or an error, which the SDKs read whole.
const largestDocument = 64 << 20

// transport carries the requests of all the SDKs. It limits how many run at once, with lookups first, and ends
// those that fall silent.
type transport struct {
	connections *http.Transport
	slots       *priority.Semaphore
	timeout     time.Duration
}

// RoundTrip holds a slot until the response is closed or has been silent for too long.
func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	release, err := t.slots.Acquire(request.Context(), 1)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(request.Context())
	silence := time.AfterFunc(t.timeout, func() {
		cancel(fmt.Errorf("the store was silent for %v, which is --storage-timeout", t.timeout))
		release()
	})
	heard := func() { silence.Reset(t.timeout) }
	finish := func() {
		silence.Stop()
		cancel(nil)
		release()
	}
	if request = request.WithContext(ctx); request.Body != nil && request.Body != http.NoBody {
		request.Body = watchedBody{request.Body, heard, func() {}}
	}
	response, err := t.connections.RoundTrip(request)
	if err != nil {
		finish()
		return nil, safeError{err}
	}
	if heard(); response.StatusCode != http.StatusPartialContent {
		response.Body = http.MaxBytesReader(nil, response.Body, largestDocument)
	}
	body := watchedBody{response.Body, heard, finish}
	if response.Body = body; response.StatusCode < http.StatusMultipleChoices {
		return response, nil
	}
	// A refusal is read here, as an SDK may leave it open, or take a cut one for whole.
	defer body.Close()
	text, err := io.ReadAll(body)
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(text))
	return response, nil
}

// watchedBody reports each sign of progress, and its end.
type watchedBody struct {
	body          io.ReadCloser
	heard, closed func()
}

func (w watchedBody) Read(p []byte) (int, error) {
	n, err := w.body.Read(p)
	if n > 0 {
		w.heard()
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = safeError{err}
	}
	return n, err
}

func (w watchedBody) Close() error {
	defer w.closed()
	return w.body.Close()
}
