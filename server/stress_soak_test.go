//go:build stress

package server

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

var soakTime = flag.Duration("soak", 10*time.Minute, "how long the soak runs")

// ask makes a lookup or a read of the ids from first up to end.
func ask(p *peer, lookup bool, first, end int) (enginetest.Answer, error) {
	if !lookup {
		return p.TryGet(tableT.With("columns", enginetest.PlaceColumns, "filter", fmt.Sprintf("size >= %d AND size < %d", first, end)).String())
	}
	stream, err := p.DoExchange(p.Ctx)
	if err != nil {
		return enginetest.Answer{}, err
	}
	e := &exchange{FlightService_DoExchangeClient: stream}
	_ = e.Send(&flight.FlightData{FlightDescriptor: command(tableT.With("columns", enginetest.PlaceColumns[:3]).String())}) // reading gives the error
	e.write(sample.IDs(first, end))
	all, err := p.finish(e)
	if err != nil {
		return enginetest.Answer{}, err
	}
	for i, row := range all[0].Rows {
		all[0].Rows[i] = row["row"].(rows.Row)
		all[0].Rows[i]["_file"], all[0].Rows[i]["_position"] = row["file"], row["position"]
	}
	return all[0], nil
}

// load is clients that check every answer.
type load struct {
	lookups, reads, rows, expired, unavailable, wrong atomic.Int64
	// stop ends them.
	stop func()
}

func startLoad(t *testing.T, h *liveTable, clients int, staleness []time.Duration, addresses ...string) *load {
	l := new(load)
	var stopped atomic.Bool
	var all sync.WaitGroup
	for n := range clients {
		replica := n % len(addresses)
		p, random := dial(t, loopback{}, addresses[replica], stressTimeout), rand.New(rand.NewPCG(3, uint64(n)))
		all.Go(func() {
			defer p.stop()
			for !stopped.Load() && !t.Failed() {
				l.askOnce(p, h, random, staleness[replica])
			}
		})
	}
	l.stop = sync.OnceFunc(func() {
		stopped.Store(true)
		all.Wait()
		t.Logf("%d commits; %d lookups and %d reads of %d rows; %d wrong, %d expired, %d unavailable",
			h.commits, l.lookups.Load(), l.reads.Load(), l.rows.Load(), l.wrong.Load(), l.expired.Load(), l.unavailable.Load())
		expect.Equal(t, "most calls were answered", l.lookups.Load() > l.expired.Load() && l.reads.Load() > 0, true)
	})
	t.Cleanup(l.stop)
	return l
}

func (l *load) askOnce(p *peer, h *liveTable, random *rand.Rand, staleness time.Duration) {
	lookup, count, counter := true, 1+random.IntN(60), &l.lookups
	if random.IntN(8) == 0 {
		lookup, count, counter = false, 1+random.IntN(soakGroups*groupRows-1), &l.reads
	}
	first, asked := random.IntN(soakGroups*groupRows-count+1), time.Now()
	a, err := ask(p, lookup, first, first+count)
	switch {
	case status.Code(err) == codes.Unavailable:
		l.unavailable.Add(1)
		p.conn.ResetConnectBackoff()
		time.Sleep(200 * time.Millisecond)
	case err != nil:
		l.expired.Add(1)
		wantPrecondition(p.T, err, "snapshot expired")
	default:
		counter.Add(1)
		l.rows.Add(int64(len(a.Rows)))
		if err := h.check(a, asked, staleness, first, first+count); err != nil {
			l.wrong.Add(1)
			p.T.Error(err)
		}
	}
}

func TestStressSoak(t *testing.T) {
	h, cacheDir, random := newLiveTable(t), t.TempDir(), rand.New(rand.NewPCG(5, 0))
	flags := []string{
		h.Dir, "ballast=" + writeWideRows(t), "--index-dir", t.TempDir(), "--memory", "192MiB",
		"--cache-dir", cacheDir, "--cache-disk", "64MiB", "--purge-after", "2m",
	}
	steady, victim := startProgram(t, flags...), startProgram(t, flags...)
	steady.CreateIndex(tableT)
	// The cache keeps the pages of cleaned files until it needs the room. Once it is full, growth is a leak.
	for first := 0; first < wideRows; first += 5000 {
		steady.Lookup(enginetest.Request{"table": "ballast", "on": "id", "columns": []string{"*"}}, sample.IDs(first, first+5000))
	}
	expect.Equal(t, "the cache is full", steady.metric("lakeflight_cache_bytes") > 0.8*steady.metric("lakeflight_cache_limit_bytes"), true)
	l := startLoad(t, h, 64, []time.Duration{time.Second, time.Second}, steady.address, victim.address)
	var resident, heap []float64
	kills := 0
	for began := time.Now(); time.Since(began) < *soakTime && !t.Failed(); time.Sleep(time.Second) {
		h.step(t)
		if enginetest.DamageFiles(random, cacheDir, 0.1); random.IntN(100) == 0 {
			_ = os.RemoveAll(cacheDir) // which fails if a server writes just then
		}
		heap = append(heap, steady.metric("go_memstats_heap_alloc_bytes")/(1<<20))
		if resident = append(resident, steady.metric("process_resident_memory_bytes")/(1<<20)); len(resident)%30 == 0 {
			victim.kill()
			victim, kills = startProgram(t, append(flags, "--listen", victim.address)...), kills+1
		}
	}
	l.stop()
	hits, misses := steady.metric("lakeflight_disk_cache_hits_total"), steady.metric("lakeflight_disk_cache_misses_total")
	t.Logf("%d kills; the disk cache had %.0f hits and %.0f misses in the server that was never killed", kills, hits, misses)
	expect.Equal(t, "lookups were answered from the disk cache", hits > float64(l.lookups.Load())/10, true)
	checkLevel(t, "median RSS", resident, func(s []float64) float64 { return slices.Sorted(slices.Values(s))[len(s)/2] })
	// Go's memory limit holds the RSS level for a while even under a leak. The heap after a collection shows one at once.
	checkLevel(t, "least heap", heap, slices.Min)
	expect.Equal(t, "failed syncs", steady.metric("lakeflight_index_sync_failures_total"), 0)
	expect.Eventually(t, "the index is ready", func() bool { return steady.Describe().Indexes[0].State == "ready" })
	steady.checkHealth()
}

// checkLevel compares the last quarter of a series with the second.
func checkLevel(t *testing.T, what string, series []float64, summary func([]float64) float64) {
	var quarters []float64
	for quarter := range slices.Chunk(series, (len(series)+3)/4) {
		quarters = append(quarters, summary(quarter))
	}
	if t.Logf("%s by quarter: %.0f MiB", what, quarters); quarters[len(quarters)-1] > 1.15*quarters[1] {
		t.Errorf("the %s is not level", what)
	}
}

func TestStressTwoServersOneLaggingSyncOneFolder(t *testing.T) {
	const lag = 15 * time.Second
	h, indexDir := newLiveTable(t), t.TempDir()
	prompt := startProgram(t, h.Dir, "--index-dir", indexDir, "--max-staleness", "0")
	lagging := startProgram(t, h.Dir, "--index-dir", indexDir, "--max-staleness", lag.String())
	prompt.CreateIndex(tableT)
	observer := serveConfig(t, Config{Tables: []string{h.Dir}, IndexDir: indexDir, NoBackgroundSync: true})
	covered := func() int { return observer.Describe().Indexes[0].FilesIndexed }
	l := startLoad(t, h, 4, []time.Duration{0, lag}, prompt.address, lagging.address)
	for began := time.Now(); time.Since(began) < time.Minute && !t.Failed(); {
		h.step(t)
		for before, until := 0, time.Now().Add(1500*time.Millisecond); time.Now().Before(until); time.Sleep(20 * time.Millisecond) {
			now := covered()
			if now < before {
				t.Errorf("with no commit, the files covered fell from %d to %d", before, now)
			}
			before = now
		}
	}
	time.Sleep(lag + 5*time.Second)
	settled := tables.Listing(t, indexDir)
	time.Sleep(lag)
	expect.Equal(t, "the index folder once commits have stopped", tables.Listing(t, indexDir), settled)
	expect.Equal(t, "state", observer.Describe().Indexes[0].State, "ready")
	l.stop()
	prompt.checkHealth()
	lagging.checkHealth()
}
