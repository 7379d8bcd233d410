package engine_test

import (
	"context"
	"testing"
	"time"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

func loggedTable(t *testing.T) *tables.Hudi {
	h := sample.NewHudi(t, 9)
	h.Begin().Base("a/g", sample.Items(0, 20, 1)).Base("b/g", sample.Items(20, 30, 1)).Commit()
	h.Begin().Log("a/g", sample.Upserts(5, 10, 2), tables.Block{Kind: tables.Deletes, Rows: sample.Items(0, 3, 2)}).Commit()
	return h
}

func TestPanicAtEachUseOfStorageFailsOneCall(t *testing.T) {
	t.Parallel()
	h := loggedTable(t)
	want := h.Snapshot(tables.Latest)
	for name, call := range map[string]func(*enginetest.Harness) error{
		"read":   func(p *enginetest.Harness) error { return p.ReadError(tableT) },
		"lookup": func(p *enginetest.Harness) error { return p.LookupError(tableT.With("columns", []string{"*"})) },
		"sync":   func(p *enginetest.Harness) error { return p.ActionError("create_index", tableT) },
		"write":  func(p *enginetest.Harness) error { return p.ActionError("create_index", tableT) },
	} {
		for n := 0; ; n += expect.Size(1, 5) {
			p, at, indexes := enginetest.StartHooked(t, h.Dir, t.TempDir(), enginetest.SmallBatches)
			if name == "write" {
				at = indexes
			}
			reached := at.At(n, func(context.Context, string) error { panic("a bug") })
			err := call(p)
			if !reached() {
				expect.NoError(t, err)
				expect.Equal(t, name+" uses storage many times", n > 5, true)
				break
			}
			if err != nil { // or else a second attempt succeeded
				expect.Error(t, err, fault.Internal, "a bug")
			}
			p.CheckRead(tableT, want)
			p.CreateIndex(tableT)
			p.CheckIDs(required, 0, 40, want)
			p.Stop()
		}
	}
}

func TestOthersSucceedWhenTheFirstCallerOfASharedLoadCancels(t *testing.T) {
	t.Parallel()
	h := loggedTable(t)
	for n := 0; ; n += expect.Size(1, 5) {
		p, table, _ := enginetest.StartHooked(t, h.Dir, t.TempDir())
		first, cancel := context.WithCancel(p.Ctx)
		held, ended := make(chan struct{}), make(chan struct{})
		table.At(n, func(ctx context.Context, _ string) error {
			close(held)
			<-ctx.Done()
			return ctx.Err()
		})
		go func() {
			defer close(ended)
			_, _ = p.Transport.Get(first, tableT.String()) // cancelled, unless it ends before use n
		}()
		select {
		case <-ended:
			cancel()
			expect.Equal(t, "a read uses storage many times", n > 5, true)
			return
		case <-held:
		}
		// By then the second caller is usually waiting. That may be for a mutex, which would stop a fake clock.
		time.AfterFunc(15*time.Millisecond, cancel)
		p.CheckRead(tableT, h.Snapshot(tables.Latest))
		<-ended
		p.Stop()
	}
}
