//go:build stress

package server

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"google.golang.org/grpc/codes"

	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

const wideRows = 100_000

// writeWideRows returns the folder of a table of 100 MB.
func writeWideRows(t *testing.T) string {
	dir := tableDir(t)
	for n := range 4 {
		all := sample.Items(n*wideRows/4, (n+1)*wideRows/4, 1)
		for _, row := range all {
			row["note"] = strings.Repeat(row["id"].(string), 160)
		}
		tables.WriteParquet(t, filepath.Join(dir, fmt.Sprint(n, ".parquet")), sample.Schema, all, tables.Layout{Snappy: true})
	}
	return dir
}

func TestStressClientsStopReadingOrVanish(t *testing.T) {
	dir := writeWideRows(t)
	for name, flags := range map[string][]string{"stop": {"--stall-timeout", "20s"}, "vanish": {"--keepalive", "10s"}} {
		t.Run(name, func(t *testing.T) {
			p := startProgram(t, append(flags, dir)...)
			proxy, address := startFreezer(t, loopback{}, p.address), p.address
			if name == "vanish" {
				address = proxy.address
			}
			for n := range 500 {
				client := dial(t, loopback{}, address, stressTimeout)
				if n%5 > 0 {
					client.stopReading(tableT)
					continue
				}
				e := client.exchange(client.Ctx, onID.With("columns", []string{"*"}))
				e.write(sample.IDs(0, 5000))
				_, err := client.answers(e, 0)
				expect.NoError(t, err)
			}
			proxy.frozen.Store(true)
			open := p.metric("lakeflight_streams_open")
			began := time.Now()
			expect.Equal(t, "rows looked up", len(p.Lookup(onID, sample.IDs(0, 5)).Rows), 5)
			took := time.Since(began)
			if t.Logf("with %v streams stalled, a lookup took %v", open, took); open < 500 || took > 2*time.Second {
				t.Fail()
			}
			// A stalled call ends after one timeout, and its last message goes with the connection after another.
			time.Sleep(map[string]time.Duration{"stop": 50 * time.Second, "vanish": 30 * time.Second}[name])
			p.checkHealth()
		})
	}
}

func TestStressEndpointsOpenedAtOnceDrainInOrder(t *testing.T) {
	dir, all := spreadTable(t, 256)
	p := startProgram(t, dir)
	checkEndpointsDrainInOrder(t, p.peer, 256, all)
	p.checkHealth()
}

func TestStressClientsWriteEverythingBeforeReading(t *testing.T) {
	const clients, total, keyBytes = 20, 100 << 20, 1 << 10
	for _, batches := range []int{1, 100} {
		t.Run(fmt.Sprint(batches, " batches"), func(t *testing.T) {
			p := startProgram(t, sample.NewFolder(t, 1).Dir)
			keys := []any{sample.ID(7)}
			for i := range total / keyBytes / batches {
				keys = append(keys, fmt.Sprintf("%0*d", keyBytes, i))
			}
			batch := sample.Keys(rows.Text, keys...)
			var refused atomic.Int64
			var all sync.WaitGroup
			for range clients {
				client := dial(t, loopback{}, p.address, stressTimeout)
				e := client.exchange(client.Ctx, aligned)
				all.Go(func() {
					defer client.stop()
					for range batches {
						e.write(batch)
					}
					_ = e.CloseSend()
					answered, found := 0, 0
					err := eachBatch(e, func(b arrow.RecordBatch) {
						answered += int(b.NumRows())
						for i, positions := 0, b.Column(2).(*array.Int64); i < positions.Len(); i++ {
							if positions.IsValid(i) {
								found++
								expect.Equal(t, "position", positions.Value(i), 7)
							}
						}
					})
					if err != nil {
						refused.Add(1)
						wantError(t, err, codes.ResourceExhausted, "--")
						return
					}
					expect.Equal(t, "keys answered and found", []int{answered, found}, []int{batches * len(keys), batches})
				})
			}
			all.Wait()
			t.Logf("%d of %d clients met a limit", refused.Load(), clients)
			p.checkHealth()
		})
	}
}
