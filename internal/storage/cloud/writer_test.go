package cloud_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/lakeflight/lakeflight/internal/storage/cloud"
	"github.com/lakeflight/lakeflight/internal/testkit/buckets"
)

// uploads takes objects in parts as each of the three stores does, and counts what it is sent.
type uploads struct {
	// failures is how often each part is refused before it is taken.
	failures                         int64
	attempts, kept, commits, aborted atomic.Int64
}

func (u *uploads) serve(w http.ResponseWriter, r *http.Request) {
	n, _ := io.Copy(io.Discard, r.Body)
	query, place := r.URL.Query(), r.Header.Get("Content-Range")
	switch {
	case r.Header.Get("X-Amz-Checksum-Crc32")+r.Header.Get("X-Amz-Checksum-Algorithm")+r.Header.Get("X-Amz-Trailer") != "":
		buckets.Refuse(w, r, http.StatusNotImplemented, "NotImplemented") // as many stores other than AWS do
	case query.Has("uploads"):
		_, _ = io.WriteString(w, "<InitiateMultipartUploadResult><UploadId>1</UploadId></InitiateMultipartUploadResult>")
	case query.Get("uploadType") == "resumable":
		w.Header().Set("Location", "http://127.0.0.1:0/upload/storage/v1/session?upload_id=SECRET") // not where the parts may go
	case r.Method == http.MethodDelete:
		u.aborted.Add(1)
	case query.Has("uploadId") && r.Method == http.MethodPost, query.Get("comp") == "blocklist":
		u.commits.Add(1)
		w.WriteHeader(http.StatusCreated)
		_, _ = io.WriteString(w, "<CompleteMultipartUploadResult><ETag>1</ETag></CompleteMultipartUploadResult>")
	case u.attempts.Add(1)%(u.failures+1) != 0:
		buckets.Refuse(w, r, http.StatusServiceUnavailable, "SlowDown")
	default:
		if u.kept.Add(n); strings.HasSuffix(place, "/*") {
			w.Header().Set("X-Http-Status-Code-Override", "308")
			return
		}
		if w.WriteHeader(http.StatusCreated); place != "" {
			u.commits.Add(1)
			_, _ = io.WriteString(w, "{}")
		}
	}
}

func TestEachPartHasItsOwnRetries(t *testing.T) {
	data := make([]byte, 17<<20)
	for _, location := range locations {
		flaky := &uploads{failures: 1}
		serveAll(t, flaky.serve)
		must(t, buckets.Put(t.Context(), buckets.Open(t, cloud.Config{Retries: 1}, location), "key", data))
		if flaky.kept.Load() != int64(len(data)) || flaky.commits.Load() != 1 {
			t.Errorf("%s: %d bytes in %d commits", location, flaky.kept.Load(), flaky.commits.Load())
		}

		down := &uploads{failures: 2}
		serveAll(t, down.serve)
		wantFailure(t, buckets.Put(t.Context(), buckets.Open(t, cloud.Config{Retries: 1}, location), "key", data), "503 SlowDown (attempt 2")
		if down.attempts.Load() != 2 || down.commits.Load() != 0 {
			t.Errorf("%s: %d attempts and %d commits", location, down.attempts.Load(), down.commits.Load())
		}
	}
}

func TestCancelledUploadIsNoCommit(t *testing.T) {
	for _, location := range locations {
		var u uploads
		ctx, cancel := context.WithCancel(t.Context())
		serveAll(t, func(w http.ResponseWriter, r *http.Request) {
			if u.serve(w, r); u.kept.Load() > 0 {
				cancel()
			}
		})
		err := buckets.Put(ctx, buckets.Open(t, cloud.Config{}, location), "key", make([]byte, 17<<20))
		if !errors.Is(err, context.Canceled) || u.commits.Load() != 0 || location == "s3://b" && u.aborted.Load() != 1 {
			t.Errorf("%s: %v, with %d commits and %d aborts", location, err, u.commits.Load(), u.aborted.Load())
		}
	}
}

func TestDiscardedUploadIsNoCommit(t *testing.T) {
	for _, location := range locations {
		for _, size := range []int{1, 17 << 20} {
			var u uploads
			serveAll(t, u.serve)
			w, err := buckets.Open(t, cloud.Config{}, location).Create(t.Context(), "key")
			must(t, err)
			_, err = w.Write(make([]byte, size))
			must(t, err)
			if w.Discard(); u.commits.Load() != 0 || size == 1 && u.attempts.Load() != 0 {
				t.Errorf("%s, %d bytes: %d attempts and %d commits", location, size, u.attempts.Load(), u.commits.Load())
			}
		}
	}
}

// S3 answers 200 to a completion at once, and sends the result later.
func TestFailedCompletionIsNoCommit(t *testing.T) {
	for _, result := range []string{"<Error><Code>InternalError</Code><Message>SECRET</Message></Error>", "", "<html></html>"} {
		var u uploads
		serveAll(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost && r.URL.Query().Has("uploadId") {
				_, _ = fmt.Fprint(w, result)
			} else {
				u.serve(w, r)
			}
		})
		wantFailure(t, buckets.Put(t.Context(), buckets.Open(t, cloud.Config{Retries: 1}, "s3://b"), "key", make([]byte, 9<<20)), "attempt 2")
		if u.aborted.Load() != 1 {
			t.Errorf("after %q the parts were left behind", result)
		}
	}
}
