// Package measure times calls to a server, for the bench command.
package measure

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lakeflight/lakeflight/client"
)

// Load says how long, and by how many callers at once, a call is repeated. Each caller makes at least one.
type Load struct {
	Clients  int
	Duration time.Duration
}

// Figures sums up some calls. CPU, rows, files and bytes are means for one call.
type Figures struct {
	Clients           int           `json:"clients"`
	Calls             int           `json:"calls"`
	P50               float64       `json:"p50_seconds"`
	P95               float64       `json:"p95_seconds"`
	P99               float64       `json:"p99_seconds"`
	CallsPerSecond    float64       `json:"calls_per_second"`
	Rows              float64       `json:"rows"`
	CPU               float64       `json:"cpu_seconds"`
	DataFilesRead     float64       `json:"data_files_read"`
	BytesRead         float64       `json:"bytes_read"`
	IndexBytesRead    float64       `json:"index_bytes_read"`
	MetadataBytesRead float64       `json:"metadata_bytes_read"`
	PeakRSSBytes      int64         `json:"peak_rss_bytes"`
	Access            client.Access `json:"access"`
}

// Run repeats a call, and stops at the first that fails.
func Run(ctx context.Context, c *client.Client, call Call, load Load) (Figures, error) {
	before, err := c.ServerStats(ctx)
	if err != nil {
		return Figures{}, err
	}
	var (
		mu        sync.Mutex
		latencies []time.Duration
		total     client.Stats
	)
	callers, callCtx := errgroup.WithContext(ctx)
	began := time.Now()
	for range load.Clients {
		callers.Go(func() error {
			for {
				start := time.Now()
				stats, err := call(callCtx, c)
				latency := time.Since(start)
				mu.Lock()
				latencies = append(latencies, latency)
				total.Add(stats)
				mu.Unlock()
				if err != nil || time.Since(began) >= load.Duration {
					return err
				}
			}
		})
	}
	if err := callers.Wait(); err != nil {
		return Figures{}, err
	}
	elapsed := time.Since(began)
	after, err := c.ServerStats(ctx)
	if err != nil {
		return Figures{}, err
	}
	slices.Sort(latencies)
	calls := float64(len(latencies))
	return Figures{
		Clients:           load.Clients,
		Calls:             len(latencies),
		P50:               percentile(latencies, 50).Seconds(),
		P95:               percentile(latencies, 95).Seconds(),
		P99:               percentile(latencies, 99).Seconds(),
		CallsPerSecond:    calls / elapsed.Seconds(),
		Rows:              float64(total.Rows) / calls,
		CPU:               (after.CPUSeconds - before.CPUSeconds) / calls,
		DataFilesRead:     float64(total.DataFilesRead) / calls,
		BytesRead:         float64(total.BytesRead) / calls,
		IndexBytesRead:    float64(total.IndexBytesRead) / calls,
		MetadataBytesRead: float64(total.MetadataBytesRead) / calls,
		PeakRSSBytes:      after.PeakRSSBytes,
		Access:            total.Access,
	}, nil
}

// percentile goes by nearest rank, so it is always a latency that occurred.
func percentile(sorted []time.Duration, percent int) time.Duration {
	return sorted[int(math.Ceil(float64(percent*len(sorted))/100))-1]
}
