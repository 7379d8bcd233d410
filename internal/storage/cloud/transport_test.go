package cloud

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/lakeflight/lakeflight/internal/priority"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
)

func TestLookupsRequestDoesNotQueueBehindBulkRequests(t *testing.T) {
	var held atomic.Int64
	store := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/scan" {
			held.Add(1)
			<-r.Context().Done()
		}
	}))
	defer store.Close()
	client, err := New(Config{Concurrency: 8})
	expect.NoError(t, err)
	defer client.Close()
	get := func(ctx context.Context, path string) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, store.URL+path, nil)
		if err != nil {
			return err
		}
		response, err := client.http.Do(request)
		if err != nil {
			return err
		}
		return response.Body.Close()
	}
	scan, cancel := context.WithCancel(priority.Bulk(t.Context()))
	var requests sync.WaitGroup
	defer requests.Wait()
	defer cancel()
	for range 40 {
		requests.Go(func() { _ = get(scan, "/scan") })
	}
	expect.Eventually(t, "the scan has all that it may", func() bool { return held.Load() >= 6 && client.transport.slots.Wanted() })
	expect.NoError(t, get(t.Context(), "/lookup"))
	expect.Equal(t, "requests of the scan", held.Load(), 6)
}
