package cloud

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/lakeflight/lakeflight/internal/fault"
)

// service is a vendor's SDK, with its own retries turned off. Unless a method says otherwise, it makes one attempt
// and returns the SDK's error, so it is called through bucket.retry.
type service interface {
	get(ctx context.Context, key string, wanted span) (*http.Response, error)
	// list returns the page after a token, which is empty for the first. It may also give keys up to after.
	list(ctx context.Context, prefix, after, token string) (page, error)
	put(ctx context.Context, key string, data []byte) error
	// putParts uploads a large object, which nobody sees unless body is read to its end. It retries each part,
	// and its errors are redacted.
	putParts(ctx context.Context, key string, body io.Reader) error
	remove(ctx context.Context, key string) error
	// tag returns the version of the object in a response, as listings spell it.
	tag(header http.Header) string
	// refusal returns the store's answer in an error of the SDK, or nil if there is none.
	refusal(err error) *refusal
}

// bucket is a bucket, or a container of Azure.
type bucket struct {
	*Client
	service
	location string
}

func (b *bucket) name(key string) string {
	if key == "" {
		return b.location
	}
	return b.location + "/" + key
}

const firstPause = 50 * time.Millisecond

// retry repeats an attempt with growing pauses until it succeeds, is refused for good, or has no retries left.
// The SDKs cannot do this for us: they differ in their limits, and none repeats a request whose body was cut.
func (b *bucket) retry(ctx context.Context, key string, attempt func() error) error {
	pause := min(firstPause, b.longestPause)
	for retries := 0; ; retries++ {
		err := b.redact(attempt())
		if !isTransient(err) || retries == b.retries || ctx.Err() != nil {
			return b.outcome(ctx, key, err)
		}
		wait := pause/2 + rand.N(pause/2+1)
		if r, ok := errors.AsType[*refusal](err); ok {
			seconds, _ := strconv.ParseUint(r.header.Get("Retry-After"), 10, 16)
			wait = max(wait, min(time.Duration(seconds)*time.Second, b.longestPause))
		}
		select {
		case <-time.After(wait):
			pause = min(2*pause, b.longestPause)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// isTransient reports whether a redacted error is worth another attempt. Those that are not have a kind.
func isTransient(err error) bool { return err != nil && fault.KindOf(err) == fault.Internal }

// outcome turns the redacted error of the last attempt into the caller's.
func (b *bucket) outcome(ctx context.Context, key string, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case fault.KindOf(err) == fault.Precondition:
		return err
	case isTransient(err):
		// The cause is not wrapped, or a timeout of ours could pass for the caller's own.
		return fault.New(fault.Unavailable, "%s: %s (attempt %d; see --storage-retries)", b.name(key), err.Error(), b.retries+1)
	}
	return fmt.Errorf("%s: %w", b.name(key), err)
}
