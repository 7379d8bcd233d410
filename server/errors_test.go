package server

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc/codes"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
)

func TestBadReadsAreRefusedByEveryCall(t *testing.T) {
	p := serve(t, "orders="+sample.NewFolder(t, 1).Dir)
	for _, c := range []struct {
		request  string
		code     codes.Code
		mentions []string
	}{
		{``, codes.InvalidArgument, []string{"JSON"}},
		{`orders`, codes.InvalidArgument, []string{"JSON"}},
		{`["orders"]`, codes.InvalidArgument, []string{"JSON"}},
		{`{}`, codes.InvalidArgument, []string{"table"}},
		{`{"table":"orders"} {}`, codes.InvalidArgument, []string{"after"}},
		{`{"table":"ordres"}`, codes.NotFound, []string{`"ordres"`, `"orders"`}},
		{`{"table":"orders","colums":[]}`, codes.InvalidArgument, []string{`"colums"`, `"columns"`}},
		{`{"table":"orders","columns":"id"}`, codes.InvalidArgument, []string{"columns"}},
		{`{"table":"orders","columns":["colour"]}`, codes.InvalidArgument, []string{`"colour"`, `"color"`}},
		{`{"table":"orders","columns":["id","*"]}`, codes.InvalidArgument, []string{`"id"`, "twice"}},
		{`{"table":"orders","filter":"colour = 'x'"}`, codes.InvalidArgument, []string{"colour", `"color"`}},
		{`{"table":"orders","filter":"size = "}`, codes.InvalidArgument, nil},
		{`{"table":"orders","filter":"size = 'x'"}`, codes.InvalidArgument, []string{"size"}},
		{`{"table":"orders","limit":-1}`, codes.InvalidArgument, []string{"limit"}},
		{`{"table":"orders","limit":1.5}`, codes.InvalidArgument, []string{"limit"}},
		{`{"table":"orders","query_type":"snapshots"}`, codes.InvalidArgument, []string{"query_type", `"snapshot"`}},
		{`{"table":"orders","access":"fast"}`, codes.InvalidArgument, []string{"access"}},
		{`{"table":"orders","timestamp_unit":"ns"}`, codes.InvalidArgument, []string{"timestamp_unit"}},
		{`{"table":"orders","options":{"branch":"b"}}`, codes.InvalidArgument, []string{"branch"}},
		{`{"table":"orders","align":true}`, codes.InvalidArgument, []string{"align"}},
		{`{"table":"orders","version":"1","as_of":"2026-01-01T00:00:00Z"}`, codes.InvalidArgument, []string{"as_of"}},
		{`{"table":"orders","version":"7"}`, codes.NotFound, []string{`"7"`}},
		{`{"table":"` + strings.Repeat("é", 20_000) + `"}`, codes.NotFound, []string{"no table"}},
	} {
		t.Run(c.request[:min(len(c.request), 60)], func(t *testing.T) {
			_, err := p.GetFlightInfo(p.Ctx, command(c.request))
			wantError(t, err, c.code, c.mentions...)
			_, err = p.GetSchema(p.Ctx, command(c.request))
			wantError(t, err, c.code, c.mentions...)
			_, err = p.in(t).TryGet(c.request)
			wantError(t, err, c.code, c.mentions...)
		})
	}
	_, err := p.GetFlightInfo(p.Ctx, &flight.FlightDescriptor{})
	wantError(t, err, codes.InvalidArgument, "descriptor")
}

func TestBadLookupsAreRefused(t *testing.T) {
	p := serve(t, sample.NewFolder(t, 1).Dir)
	for mention, r := range map[string]enginetest.Request{
		"no record key": tableT,
		`"color"`:       tableT.With("on", "colour"),
		`"on"`:          tableT.With("on", 7),
		`"tags"`:        tableT.With("on", "tags"),
		`"_position"`:   tableT.With("on", "_position"),
		"twice":         tableT.With("on", []string{"id", "id"}),
		"1 columns":     tableT.With("on", []string{"id", "color"}),
		`"note"`:        onID.With("columns", []string{"notes"}),
		"filter":        onID.With("filter", "size = 1"),
		"limit":         onID.With("limit", 1),
		"require_index": onID.With("require_index", true, "access", "scan"),
	} {
		_, err := p.TryLookup(r, sample.IDs(0, 1))
		wantError(t, err, codes.InvalidArgument, mention)
	}
	stream, err := p.DoExchange(p.Ctx)
	expect.NoError(t, err)
	_, err = p.finish(&exchange{FlightService_DoExchangeClient: stream})
	wantError(t, err, codes.InvalidArgument, "descriptor")
}

func TestBadActionsAreRefused(t *testing.T) {
	p := serve(t, sample.NewFolder(t, 1).Dir)
	wantError(t, p.ActionError("descibe", tableT), codes.InvalidArgument, `"describe"`)
	for _, name := range []string{"describe", "explain", "create_index", "sync_index", "drop_index"} {
		wantError(t, p.ActionError(name, enginetest.Request{"table": "u"}), codes.NotFound, `"u"`)
		wantError(t, p.ActionError(name, enginetest.Request{"tabel": "t"}), codes.InvalidArgument, `"table"`)
	}
}

func TestLimitsAreNamed(t *testing.T) {
	p := serve(t, sample.NewFolder(t, 1).Dir, enginetest.WithBudget(enginetest.TinyBudget))
	_, err := p.TryLookup(onID, sample.IDs(0, 5000))
	wantError(t, err, codes.ResourceExhausted, "--memory")
	wantError(t, p.TryPlan(tableT.With("filter", strings.Repeat("(", 100_000))), codes.ResourceExhausted, "1000")
}

func TestNewRefusesABadConfig(t *testing.T) {
	root := t.TempDir()
	for mention, config := range map[string]Config{
		"--memory":             {Memory: 1 << 20},
		"--default-query-type": {DefaultQueryType: "latest"},
		"--max-staleness":      {MaxStaleness: -time.Second},
		"absent":               {Tables: []string{filepath.Join(root, "absent")}},
	} {
		if _, err := New(config); err == nil || !strings.Contains(err.Error(), mention) {
			t.Errorf("%+v: got %v, want an error that mentions %s", config, err, mention)
		}
	}
	s, err := New(Config{Tables: []string{root}, IndexDir: filepath.Join(root, "indexes"), CacheDir: t.TempDir()})
	expect.NoError(t, err)
	expect.NoError(t, s.Shutdown(t.Context()))
	if _, err := os.Stat(filepath.Join(root, "indexes")); err == nil {
		t.Error("the index directory was made with no index to put in it")
	}
}

func TestEachKindOfErrorHasItsCode(t *testing.T) {
	for kind, code := range map[fault.Kind]codes.Code{
		fault.Internal: codes.Internal, fault.Invalid: codes.InvalidArgument, fault.NotFound: codes.NotFound,
		fault.Unsupported: codes.Unimplemented, fault.Precondition: codes.FailedPrecondition, fault.Corrupt: codes.DataLoss,
		fault.Exhausted: codes.ResourceExhausted, fault.Unavailable: codes.Unavailable,
		fault.Unauthenticated: codes.Unauthenticated, fault.Denied: codes.PermissionDenied,
	} {
		wantError(t, toStatus(fmt.Errorf("step: %w", fault.New(kind, "cause"))), code, "step: cause")
	}
	wantPrecondition(t, toStatus(fmt.Errorf("step: %w", fault.Expired("cause"))), "snapshot expired: cause")
}

func TestPanicFailsOnlyItsCall(t *testing.T) {
	f, hooks := sample.NewFolder(t, 1), new(enginetest.Hooks)
	p := serveConfig(t, Config{Tables: []string{"s3://tables" + f.Dir}, NoBackgroundSync: true, buckets: hooks})
	expect.NoError(t, p.TryPlan(tableT))
	hooks.Set(func(context.Context, string) error { panic("a bug") })
	for _, err := range []error{p.ReadError(tableT), p.LookupError(onID), p.ActionError("create_index", onID)} {
		wantError(t, err, codes.Internal, "a bug")
	}
	hooks.Set(nil)
	p.CheckRead(tableT, f.Rows)
}
