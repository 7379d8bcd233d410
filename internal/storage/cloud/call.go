package cloud

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/lakeflight/lakeflight/internal/fault"
)

// service is what differs between stores.
type service interface {
	// request addresses and signs one attempt at a call.
	request(ctx context.Context, c *call) (*http.Request, error)
	// corrects reports whether a refusal showed how the next attempt can do better.
	corrects(response *http.Response) bool
	// tag names the version of the object in a response, as listings do.
	tag(header http.Header) string
	// list returns the page after a token, which is empty for the first.
	// list may also give keys that do not sort after after.
	list(ctx context.Context, prefix, after, token string) (page, error)
	put(ctx context.Context, key string, data []byte) error
	begin(ctx context.Context, key string) (upload, error)
}

// bucket is a bucket, or a container of Azure.
type bucket struct {
	*Client
	service
	location string
}

// call is a request that is safe to repeat.
type call struct {
	method, key string
	// ofBucket says that the call is on the bucket itself, and key only names it in errors.
	ofBucket bool
	// address, if set, replaces the one that the key and the query make.
	address string
	query   url.Values
	header  http.Header
	body    []byte
	// accept is a status beyond 2xx that is no failure.
	accept int
	// handle reads the response. After an error without a kind the call is repeated.
	handle func(*http.Response) error
}

func (c *call) to(ctx context.Context, address string) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, c.method, address, bytes.NewReader(c.body))
	if err != nil {
		return nil, fault.New(fault.Invalid, "it has no valid URL")
	}
	maps.Copy(request.Header, c.header)
	request.Header.Set("User-Agent", "lakeflight")
	return request, nil
}

func (b *bucket) name(key string) string {
	if key == "" {
		return b.location
	}
	return b.location + "/" + key
}

// do repeats a call with growing pauses until it succeeds, is refused for good, or has no retries left.
func (b *bucket) do(ctx context.Context, c *call) error {
	longest := b.timeout / 6
	pause := min(50*time.Millisecond, longest)
	for attempt := 1; ; attempt++ {
		err := b.attempt(ctx, c)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case fault.KindOf(err) == fault.Precondition:
			return err
		case fault.KindOf(err) != fault.Internal:
			return fmt.Errorf("%s: %w", b.name(c.key), err)
		case attempt > b.retries:
			// The cause is not wrapped, or a timeout of ours could pass for the caller's own.
			return fault.New(fault.Unavailable, "%s: %s (attempt %d; see --storage-retries)", b.name(c.key), err.Error(), attempt)
		}
		wait := pause/2 + rand.N(pause/2+1)
		if refused, ok := errors.AsType[*refusal](err); ok {
			wait = max(wait, min(refused.retryAfter, longest))
		}
		select {
		case <-time.After(wait):
			pause = min(2*pause, longest)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (b *bucket) attempt(ctx context.Context, c *call) error {
	if err := b.slots.Acquire(ctx, 1); err != nil {
		return err
	}
	defer b.slots.Release(1)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	silence := time.AfterFunc(b.timeout, cancel)
	defer silence.Stop()
	err := b.exchange(ctx, c, func() { silence.Reset(b.timeout) })
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("the store was silent for %v, which is --storage-timeout", b.timeout)
	}
	return err
}

// exchange follows no redirect, so credentials go to the configured endpoint alone.
func (b *bucket) exchange(ctx context.Context, c *call, heard func()) error {
	request, err := b.request(ctx, c)
	if err != nil {
		return err
	}
	if len(c.body) > 0 {
		request.Body = watched{request.Body, heard}
	}
	response, err := b.transport.RoundTrip(request)
	if err != nil {
		return err
	}
	heard()
	response.Body = watched{response.Body, heard}
	defer func() {
		_, _ = io.CopyN(io.Discard, response.Body, 4<<10) // which keeps the connection
		_ = response.Body.Close()
	}()
	if response.StatusCode/100 != 2 && response.StatusCode != c.accept {
		return b.refused(c, response)
	}
	if c.handle == nil {
		return nil
	}
	return c.handle(response)
}

// watched reports each sign of progress.
type watched struct {
	io.ReadCloser
	heard func()
}

func (w watched) Read(p []byte) (int, error) {
	n, err := w.ReadCloser.Read(p)
	if n > 0 {
		w.heard()
	}
	return n, err
}

// refusal keeps a status and the store's code for it. The message beside those can quote credentials.
type refusal struct {
	status     int
	code       string
	retryAfter time.Duration
}

func (r *refusal) Error() string {
	if r.code == "" {
		return fmt.Sprintf("the store answered %d %s", r.status, http.StatusText(r.status))
	}
	return fmt.Sprintf("the store answered %d %s", r.status, r.code)
}

// Is lets a caller tell what it may not see from what cannot be reached.
func (r *refusal) Is(target error) bool {
	return target == fs.ErrPermission && (r.status == http.StatusForbidden || r.status == http.StatusUnauthorized)
}

var codePattern = regexp.MustCompile(`(?:<Code>|"reason": ?")([A-Za-z.]{1,64})[<"]`)

func (b *bucket) refused(c *call, response *http.Response) error {
	r := &refusal{status: response.StatusCode}
	body, err := io.ReadAll(io.LimitReader(response.Body, 16<<10))
	if err != nil {
		return r
	}
	if match := codePattern.FindSubmatch(body); match != nil {
		r.code = string(match[1])
	}
	if seconds, err := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16); err == nil {
		r.retryAfter = time.Duration(seconds) * time.Second
	}
	switch {
	case r.status >= 500 && r.status != http.StatusNotImplemented, b.corrects(response),
		r.status == http.StatusTooManyRequests, r.status == http.StatusRequestTimeout,
		slices.Contains([]string{"RequestTimeout", "SlowDown", "OperationAborted", "rateLimitExceeded"}, r.code):
		return r
	case r.status == http.StatusNotFound && !c.ofBucket && slices.Contains([]string{"", "NoSuchKey", "BlobNotFound", "notFound"}, r.code):
		return fault.New(fault.Unavailable, "%w", fs.ErrNotExist)
	}
	return fault.New(fault.Unavailable, "%w", r)
}

// decodeWith returns a handler that reads a whole document, so that a cut one is asked for again.
func decodeWith[T any](unmarshal func([]byte, any) error, into *T) func(*http.Response) error {
	return func(response *http.Response) error {
		const largest = 64 << 20
		body, err := io.ReadAll(io.LimitReader(response.Body, largest))
		if err != nil {
			return err
		}
		*into = *new(T)
		if unmarshal(body, into) != nil {
			return errMalformed
		}
		return nil
	}
}

var errMalformed = errors.New("the store's answer is malformed")
