package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"go.uber.org/goleak"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/lakeflight/lakeflight/client"
	"github.com/lakeflight/lakeflight/internal/demo"
	"github.com/lakeflight/lakeflight/server"
)

// demoRows is the number of rows in testdata/hudi/demo/snapshot.parquet.
const demoRows = 20

// address is that of a server on loopback with the demo table.
var address string

func TestMain(m *testing.M) {
	if err := runWithServer(m); err != nil {
		log.Fatal(err)
	}
}

func runWithServer(m *testing.M) error {
	dir, err := os.MkdirTemp("", "lakeflight-client-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	table := filepath.Join(dir, demo.Name)
	if err := demo.Extract(table); err != nil {
		return err
	}
	s, err := server.New(server.Config{Tables: []string{table}, IndexDir: filepath.Join(dir, "indexes"), CacheDir: dir, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	address = "grpc://" + listener.Addr().String()
	served := make(chan error, 1)
	go func() { served <- s.Serve(listener) }()

	m.Run()

	// A call that was not cancelled would hold the drain up.
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	return errors.Join(s.Shutdown(ctx), <-served, goleak.Find())
}

func connect(t *testing.T, address string) *client.Client {
	t.Helper()
	c, err := client.Connect(address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

// keyStream repeats one batch of keys, and then ends with err.
type keyStream struct {
	array.RecordReader
	batch    arrow.RecordBatch
	left     int
	err      error
	released chan struct{}
}

func newKeyStream(keys []string, repeats int, err error) *keyStream {
	b := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{{Name: "id", Type: arrow.BinaryTypes.String}}, nil))
	b.Field(0).(*array.StringBuilder).AppendValues(keys, nil)
	return &keyStream{batch: b.NewRecordBatch(), left: repeats, err: err, released: make(chan struct{})}
}

func (k *keyStream) Schema() *arrow.Schema          { return k.batch.Schema() }
func (k *keyStream) Next() bool                     { k.left--; return k.left != -1 }
func (k *keyStream) RecordBatch() arrow.RecordBatch { return k.batch }
func (k *keyStream) Err() error                     { return k.err }
func (k *keyStream) Retain()                        {}
func (k *keyStream) Release()                       { close(k.released) }

const endless = -1

func count(rows *client.Reader, err error) (int64, error) {
	if err != nil {
		return 0, err
	}
	defer rows.Release()
	var n int64
	for rows.Next() {
		n += rows.RecordBatch().NumRows()
	}
	return n, rows.Err()
}

func TestCallsAgreeOnTheTable(t *testing.T) {
	c, ctx, request := connect(t, address), t.Context(), client.Request{Table: demo.Name}
	rows, err := c.Read(ctx, request)
	if n, err := count(rows, err); err != nil || n != demoRows {
		t.Fatalf("Read: %d rows, %v", n, err)
	}
	version := rows.Version()
	if stats := rows.Stats(); version == "" || stats.Version != version || stats.Rows != demoRows {
		t.Errorf("version %q with stats %+v", version, stats)
	}
	if schema, err := c.Schema(ctx, request); err != nil || !schema.Equal(rows.Schema()) {
		t.Errorf("Schema: %v, %v", schema, err)
	}
	if n, bytes, err := c.Size(ctx, request); err != nil || n != -1 && n != demoRows || bytes <= 0 {
		t.Errorf("Size: %d, %d, %v", n, bytes, err)
	}
	if table, err := c.Describe(ctx, demo.Name, version); err != nil || table.Version != version {
		t.Errorf("Describe: %+v, %v", table, err)
	}
	if plan, err := c.Explain(ctx, request); err != nil || plan.Version != version || len(plan.Splits) != 3 {
		t.Errorf("Explain: %+v, %v", plan, err)
	}
	if names, err := c.Tables(ctx); err != nil || !slices.Equal(names, []string{demo.Name}) {
		t.Errorf("Tables: %q, %v", names, err)
	}
	if stats, err := c.ServerStats(ctx); err != nil || stats.Release == "" {
		t.Errorf("ServerStats: %+v, %v", stats, err)
	}
	request.Columns = []string{}
	if n, err := count(c.Read(ctx, request)); err != nil || n != demoRows {
		t.Errorf("Read of no columns: %d rows, %v", n, err)
	}
}

func TestIndexLifecycle(t *testing.T) {
	c, ctx, request := connect(t, address), t.Context(), client.IndexRequest{Table: demo.Name}
	if state, err := c.CreateIndex(ctx, request, nil); err != nil || state.State != "ready" {
		t.Fatalf("CreateIndex: %+v, %v", state, err)
	}
	if state, err := c.SyncIndex(ctx, request, nil); err != nil || state.FilesIndexed != state.FilesTotal {
		t.Errorf("SyncIndex: %+v, %v", state, err)
	}
	lookup := client.Request{Table: demo.Name, RequireIndex: true}
	if n, err := count(c.Lookup(ctx, lookup, newKeyStream([]string{"trip-001", "trip-007"}, 1, nil))); err != nil || n != 1 {
		t.Errorf("Lookup: %d rows, %v", n, err)
	}
	if err := c.DropIndex(ctx, request); err != nil {
		t.Errorf("DropIndex: %v", err)
	}
	if err := c.DropIndex(ctx, request); status.Code(err) != codes.NotFound {
		t.Errorf("second DropIndex: %v", err)
	}
}

// Both directions carry far more than gRPC buffers, so writing first and reading later would hang.
func TestLookupStreamsBothWays(t *testing.T) {
	const batches, perBatch = 40, 1000
	keys := make([]string, perBatch)
	for i := range keys {
		keys[i] = fmt.Sprintf("%0500d", i)
	}
	request := client.Request{Table: demo.Name, Align: true}
	if n, err := count(connect(t, address).Lookup(t.Context(), request, newKeyStream(keys, batches, nil))); err != nil || n != batches*perBatch {
		t.Errorf("got %d rows, %v", n, err)
	}
}

func TestLookupSumsItsStats(t *testing.T) {
	answer, err := connect(t, address).Lookup(t.Context(), client.Request{Table: demo.Name}, newKeyStream([]string{"trip-001", "none"}, 3, nil))
	if n, err := count(answer, err); err != nil || n != 3 || answer.Stats().Rows != 3 {
		t.Errorf("got %d rows, %v", n, err)
	}
}

func TestLookupWithoutKeys(t *testing.T) {
	c, request := connect(t, address), client.Request{Table: demo.Name}
	for _, keys := range []array.RecordReader{nil, newKeyStream(nil, 0, nil), newKeyStream(nil, 1, nil)} {
		answer, err := c.Lookup(t.Context(), request, keys)
		if n, err := count(answer, err); err != nil || n != 0 || answer.Schema().Field(0).Name != "key" {
			t.Errorf("got %d rows, %v", n, err)
		}
	}
}

func TestFailingKeysFailTheLookup(t *testing.T) {
	c, broken := connect(t, address), errors.New("broken")
	for _, batches := range []int{0, 5} {
		keys := newKeyStream([]string{"trip-001"}, batches, broken)
		if _, err := count(c.Lookup(t.Context(), client.Request{Table: demo.Name}, keys)); !errors.Is(err, broken) {
			t.Errorf("after %d batches: got %v", batches, err)
		}
	}
}

func TestEndingALookupStopsItsKeys(t *testing.T) {
	c := connect(t, address)
	keys := newKeyStream([]string{"trip-001"}, endless, nil)
	answer, err := c.Lookup(t.Context(), client.Request{Table: demo.Name}, keys)
	if err != nil || !answer.Next() {
		t.Fatal(err)
	}
	answer.Release()
	<-keys.released

	ctx, cancel := context.WithCancel(t.Context())
	keys = newKeyStream([]string{"trip-001"}, endless, nil)
	answer, err = c.Lookup(ctx, client.Request{Table: demo.Name}, keys)
	cancel()
	if _, err := count(answer, err); !errors.Is(err, context.Canceled) || status.Code(err) != codes.Canceled {
		t.Errorf("got %v", err)
	}
	<-keys.released
}

func TestErrorsKeepTheirCode(t *testing.T) {
	c, ctx, missing := connect(t, address), t.Context(), client.Request{Table: "trps"}
	second := func(_ any, err error) error { return err }
	for i, e := range []struct {
		err  error
		code codes.Code
	}{
		{second(c.Read(ctx, missing)), codes.NotFound},
		{second(c.Lookup(ctx, missing, newKeyStream([]string{"a"}, endless, nil))), codes.NotFound},
		{second(c.Schema(ctx, missing)), codes.NotFound},
		{second(c.Explain(ctx, missing)), codes.NotFound},
		{second(c.Read(ctx, client.Request{Table: demo.Name, Filter: "fare >"})), codes.InvalidArgument},
		{second(count(c.Lookup(ctx, client.Request{Table: demo.Name, On: []string{"fare"}}, newKeyStream([]string{"a"}, endless, nil)))), codes.InvalidArgument},
	} {
		if status.Code(e.err) != e.code || strings.Contains(e.err.Error(), "rpc error") || strings.Contains(e.err.Error(), "arrow/") {
			t.Errorf("call %d: got %v (%s), want %s", i, e.err, status.Code(e.err), e.code)
		}
	}
}
