package server

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc/codes"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
	"github.com/lakeflight/lakeflight/internal/work"
)

// bulkyKeys returns batches of 256 KiB, each with one key that matches. With align, the answers are
// as large, so both directions of the connection fill up.
func bulkyKeys(count int) (batches []arrow.RecordBatch) {
	for i := range count {
		batches = append(batches, sample.Keys(rows.Text, strings.Repeat("x", 256<<10), sample.ID(i%100)))
	}
	return batches
}

var aligned = onID.With("align", true)

func TestClientWritesEverythingBeforeReading(t *testing.T) {
	t.Parallel()
	p := serve(t, sample.NewFolder(t, 1).Dir)
	all, err := p.TryLookup(aligned, bulkyKeys(3*spoolMemory/(256<<10))...)
	expect.NoError(t, err)
	for i, a := range all {
		expect.Equal(t, "key, position and input", []any{a.Rows[1]["key"], a.Rows[1]["position"], a.Rows[1]["input"]}, []any{sample.ID(i % 100), int64(i % 100), int64(2*i + 1)})
	}
}

func TestWritingPastTheSpoolLimitFails(t *testing.T) {
	t.Parallel()
	p := serveConfig(t, Config{Tables: []string{sample.NewFolder(t, 1).Dir}, Limits: Limits{MaxSpoolBytes: 1 << 20}})
	_, err := p.TryLookup(aligned, bulkyKeys(100)...)
	wantError(t, err, codes.ResourceExhausted, "1048576", "--max-spool-bytes", "read")

	// The limit is on what waits, not on the whole stream.
	e := p.exchange(p.Ctx, aligned)
	stream, err := p.answers(e, 0)
	expect.NoError(t, err)
	for _, batch := range bulkyKeys(20) {
		e.write(batch)
		_, err := stream.next()
		expect.NoError(t, err)
	}
}

func TestErrorMidwayReachesAClientThatIsStillWriting(t *testing.T) {
	t.Parallel()
	p := serve(t, sample.NewFolder(t, 1).Dir)
	for _, good := range []int{1, 8} { // the error waits behind unread answers, or is not yet found
		e := p.exchange(p.Ctx, aligned)
		e.write(bulkyKeys(1 + good)...)
		expect.NoError(t, e.Send(&flight.FlightData{DataHeader: []byte("not an Arrow message")}))
		e.write(bulkyKeys(100)...)
		all, err := p.finish(e)
		wantError(t, err, codes.InvalidArgument)
		expect.Equal(t, "answers before the error", len(all), 1+good)
	}
	_, err := p.TryLookup(enginetest.Named("absent"), bulkyKeys(100)...)
	wantError(t, err, codes.NotFound)
}

const bulkyRows = 400

// bulkyTable is 4 MB, much more than a connection holds unread.
func bulkyTable(t *testing.T) string {
	all := sample.Items(0, bulkyRows, 1)
	for i, row := range all {
		row["note"] = strings.Repeat(fmt.Sprintf("%05d", i), 2000)
	}
	dir := filepath.Join(t.TempDir(), "t")
	tables.WriteParquet(t, filepath.Join(dir, "0.parquet"), sample.Schema, all, tables.Layout{GroupRows: 150})
	return dir
}

func drainBulky(t *testing.T, stream *answers) {
	t.Helper()
	a, err := stream.next()
	expect.NoError(t, err)
	for _, row := range a.Rows {
		if row["note"] != strings.Repeat(fmt.Sprintf("%05d", row["size"]), 2000) {
			t.Fatalf("row %d has another note", row["size"])
		}
	}
	rows.Same(t, "a drained stream", rows.Project(a.Rows, "id"), rows.Project(sample.Items(0, bulkyRows, 1), "id"))
}

func TestStreamsOpenedAtOnceAreDrainedInTurn(t *testing.T) {
	t.Parallel()
	p := serve(t, bulkyTable(t), enginetest.SmallBatches, enginetest.WithBudget(1<<20)) // room for one worker of one stream
	streams := make([]*answers, 3)
	for i := range streams {
		var err error
		streams[i], err = p.open(tableT.String())
		expect.NoError(t, err)
	}
	expect.Equal(t, "rows looked up while no stream is read", len(p.Lookup(onID, sample.IDs(0, 5)).Rows), 5)
	for _, stream := range slices.Backward(streams) {
		drainBulky(t, stream)
	}
}

func TestCancelledCallsLeaveTheServerWhole(t *testing.T) {
	t.Parallel()
	p := serve(t, bulkyTable(t), enginetest.SmallBatches, enginetest.WithBudget(1<<20))
	for range 3 {
		ctx, cancel := context.WithCancel(p.Ctx)
		read, err := p.DoGet(ctx, &flight.Ticket{Ticket: []byte(tableT.String())})
		expect.NoError(t, err)
		e := p.exchange(ctx, onID.With("columns", []string{"*"}))
		e.write(sample.IDs(0, bulkyRows), sample.IDs(0, bulkyRows))
		for _, stream := range []flight.DataStreamReader{read, e} {
			_, err = stream.Recv()
			expect.NoError(t, err)
		}
		cancel()
	}
	stream, err := p.open(tableT.String())
	expect.NoError(t, err)
	drainBulky(t, stream)
}

func TestShutdownDrains(t *testing.T) {
	t.Parallel()
	p := serve(t, bulkyTable(t), enginetest.SmallBatches)
	read, err := p.open(tableT.String())
	expect.NoError(t, err)
	e := p.exchange(p.Ctx, onID)
	lookup, err := p.answers(e, 0)
	expect.NoError(t, err)

	done := make(chan error, 1)
	go func() { done <- p.server.Shutdown(p.Ctx) }()
	expect.Eventually(t, "new calls are refused", func() bool { return p.TryPlan(tableT) != nil })
	wantError(t, p.TryPlan(tableT), codes.Unavailable)
	drainBulky(t, read)
	expect.Equal(t, "Shutdown returned with a call open", len(done) > 0, false)
	e.write(sample.IDs(0, 5))
	expect.NoError(t, e.CloseSend())
	all, err := lookup.rest()
	expect.NoError(t, err)
	expect.Equal(t, "rows", len(all[0].Rows), 5)
	expect.NoError(t, <-done)
}

func TestShutdownCutsOffCallsWhenItsContextEnds(t *testing.T) {
	t.Parallel()
	p := serve(t, bulkyTable(t), enginetest.SmallBatches)
	read, err := p.open(tableT.String())
	expect.NoError(t, err)
	lookup, err := p.answers(p.exchange(p.Ctx, onID), 0)
	expect.NoError(t, err)

	ctx, cancel := context.WithCancel(p.Ctx)
	cancel()
	if err := p.server.Shutdown(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("Shutdown returned %v", err)
	}
	for _, stream := range []*answers{read, lookup} {
		_, err = stream.rest()
		wantError(t, err, codes.Unavailable)
	}
}

// A first read sends the base's rows as they meet the logs. If its client stalls, the rest comes from the bitmaps.
func TestHudiStreamsOpenedAtOnceAreDrainedInTurn(t *testing.T) {
	t.Parallel()
	bulky := func(first, end int, ts int64) []rows.Row {
		all := sample.Items(first, end, ts)
		for _, row := range all {
			row["note"] = strings.Repeat(row["note"].(string), 3000)
		}
		return all
	}
	h := sample.NewHudi(t, 9)
	h.Begin().Base("a/g", bulky(0, 300, 2)).Commit()
	h.Begin().Log("a/g", sample.Upserts(0, 25, 3), sample.Upserts(95, 105, 1), sample.Upserts(290, 310, 3),
		tables.Block{Kind: tables.Deletes, Rows: sample.Items(140, 171, 4)}).Commit()
	p := serve(t, h.Dir, enginetest.WithBudget(64<<20), func(env *work.Env) { env.BatchRows, env.Workers = 10, 1 })
	streams := make([]*answers, 3)
	for i := range streams {
		var err error
		streams[i], err = p.open(tableT.With("columns", []string{"note", "id", "ts"}).String())
		expect.NoError(t, err)
	}
	expect.Eventually(t, "the stalled reads have given their memory back", func() bool {
		return p.server.gate.env.Backlog.Used() > 0 && p.server.gate.env.Budget.Used() == 0
	})
	for _, stream := range slices.Backward(streams) {
		a, err := stream.next()
		expect.NoError(t, err)
		rows.Same(t, "the snapshot", a.Rows, rows.Project(h.Snapshot(tables.Latest), "note", "id", "ts"))
	}
}

// A first read sends rows while it merges, a later one from bitmaps. Either may have to wait for its client.
func TestPaimonStreamsOpenedAtOnceAreDrainedInTurn(t *testing.T) {
	t.Parallel()
	for _, engine := range []string{"deduplicate", "partial-update"} {
		table := sample.KeyValueTable(t, rows.Text, "merge-engine="+engine)
		for run := range int64(2) {
			file := tables.PaimonFile{Layout: tables.Layout{PageRows: 10}}
			for key := 100 * run; key < 100*run+250; key++ {
				value := strings.Repeat(fmt.Sprintf("%03d@%d", key, run), 2000)
				file.Rows = append(file.Rows, rows.Row{"k": key, "v": value, tables.SequenceField: run})
			}
			table.Commit(file)
		}
		p := serve(t, table.Dir, enginetest.WithBudget(40<<20), func(env *work.Env) { env.BatchRows, env.Workers = 10, 1 })
		streams := make([]*answers, 3)
		for i := range streams {
			var err error
			streams[i], err = p.open(tableT.String())
			expect.NoError(t, err)
		}
		for _, stream := range slices.Backward(streams) {
			a, err := stream.next()
			expect.NoError(t, err)
			rows.Same(t, engine, a.Rows, rows.Project(table.Rows(), "k", "v"))
		}
	}
}
