package server

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"

	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
)

const countAll = "SELECT count(*) n FROM t"

var readOptimizedOption = map[string]any{"query_type": "read_optimized"}

func TestSQLRunsNoStatementWithoutTheOptionsThatWereSet(t *testing.T) {
	h, _ := sample.ChangedHudi(t)
	p := serve(t, h.Dir)
	refused := func(p *peer) {
		t.Helper()
		for range 3 {
			wantError(t, p.queryError(countAll), codes.FailedPrecondition, "did not send their cookie")
		}
	}
	p.setOptions(readOptimizedOption)
	refused(p)
	p.setOptions(map[string]any{"catalog": "any"})
	refused(p)
	expect.Equal(t, "the same as a header", p.sending("query_type", "read_optimized").query(countAll).rows[0]["n"].(int64), 60)
	refused(p)
	p.setOptions(map[string]any{"query_type": nil})
	expect.Equal(t, "erased", p.query(countAll).rows[0]["n"].(int64), 70)

	p.setOptions(readOptimizedOption)
	_, err := p.CloseSession(p.Ctx, &flight.CloseSessionRequest{})
	expect.NoError(t, err)
	p.setOptions(map[string]any{"catalog": "any"})
	expect.Equal(t, "closed, and then an option that changes no row", p.query(countAll).rows[0]["n"].(int64), 70)

	_, session := p.setOptions(readOptimizedOption)
	expect.Equal(t, "with the cookie", session.query(countAll).rows[0]["n"].(int64), 60)
	_, later := session.setOptions(map[string]any{"query_type": "snapshot"})
	refused(session)
	expect.Equal(t, "with the later cookie", later.query(countAll).rows[0]["n"].(int64), 70)
}

func TestSQLBehindAProxyTakesOptionsOnlyFromClientsWithCookies(t *testing.T) {
	h, _ := sample.ChangedHudi(t)
	stranger := serve(t, h.Dir).sending("x-forwarded-proto", "https")
	values, err := flight.NewSessionOptionValues(readOptimizedOption)
	expect.NoError(t, err)
	_, err = stranger.SetSessionOptions(stranger.Ctx, &flight.SetSessionOptionsRequest{SessionOptions: values})
	wantError(t, err, codes.FailedPrecondition, "behind a proxy")

	greeted := func() string {
		var header metadata.MD
		_, err := stranger.driver().Execute(stranger.Ctx, "SELECT 1", grpc.Header(&header))
		expect.NoError(t, err)
		return strings.Join(header.Get("set-cookie"), "; ")
	}
	first, second := greeted(), greeted()
	_, session := stranger.sending("cookie", first).setOptions(readOptimizedOption)
	wantError(t, stranger.sending("cookie", first).queryError(countAll), codes.FailedPrecondition, "did not send their cookie")
	expect.Equal(t, "another client", stranger.sending("cookie", second).query(countAll).rows[0]["n"].(int64), 70)
	expect.Equal(t, "a client without cookies", stranger.query(countAll).rows[0]["n"].(int64), 70)
	expect.Equal(t, "with both cookies", session.sending("cookie", first).query(countAll).rows[0]["n"].(int64), 60)
}
