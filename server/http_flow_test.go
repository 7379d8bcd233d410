package server

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/work"
)

// everyBulkyRow asks for far more than a socket holds.
const everyBulkyRow = `{"table": "t", "on": "ts", "columns": ["*"], "keys": [1]}`

// unsized hides a body's length, so that it is sent in chunks.
func unsized(body string) io.Reader { return io.MultiReader(strings.NewReader(body)) }

func smallBacklog(env *work.Env) { env.Backlog = memory.NewBacklog(1 << 20) }

func wantEveryBulkyRow(t *testing.T, body io.Reader) {
	t.Helper()
	text, err := io.ReadAll(body)
	expect.NoError(t, err)
	var answer jsonAnswer
	expect.NoError(t, json.Unmarshal(text, &answer))
	expect.Equal(t, "rows", len(answer.Rows), bulkyRows)
}

func wantCutShort(t *testing.T, body io.Reader) string {
	t.Helper()
	text, err := io.ReadAll(body)
	if err == nil || json.NewDecoder(strings.NewReader(string(text))).Decode(new(any)) == nil {
		t.Errorf("a short answer of %d bytes ended with %v, or is JSON", len(text), err)
	}
	return string(text)
}

func TestHTTPLimitsRefuseByTheirFlags(t *testing.T) {
	root := sample.Warehouse(t, "t")
	web := serveWithin(t, root, Limits{MaxBatchKeys: 2, MaxRequestBytes: 100_000}).site()
	web.post(`{"table": "t", "on": "size", "keys": [1, 2]}`, http.StatusOK)
	web.refuses(`{"table": "t", "on": "size", "keys": [1, 2, 3]}`, http.StatusTooManyRequests, "RESOURCE_EXHAUSTED", "--max-batch-keys")
	longest := oneKey + strings.Repeat(" ", 100_000-len(oneKey))
	web.post(longest, http.StatusOK)
	web.refuses(longest+" ", http.StatusRequestEntityTooLarge, "RESOURCE_EXHAUSTED", "--max-request-bytes")
	expect.Equal(t, "in chunks", web.start(web.postRequest(unsized(longest))).StatusCode, http.StatusOK)
	expect.Equal(t, "in chunks", web.start(web.postRequest(unsized(longest+" "))).StatusCode, http.StatusRequestEntityTooLarge)
}

func TestALargeBodyWaitsOnDisk(t *testing.T) {
	root := sample.NewFolder(t, 1).Dir
	large := `{"table": "t", "on": "id", "keys": ["k00001",` + strings.Repeat(`"none",`, 50_000) + `"k00002"]}`
	expect.Equal(t, "rows", len(serve(t, root, smallBacklog).site().lookup(large).Rows), 2)
	full := serveConfig(t, Config{Tables: []string{root}, Limits: Limits{MinFreeDisk: 1 << 58}}, smallBacklog).site()
	full.post(oneKey, http.StatusOK)
	full.refuses(large, http.StatusTooManyRequests, "--min-free-disk")
}

func TestAFailureAfterTheFirstBytesCutsTheAnswer(t *testing.T) {
	p := serve(t, bulkyTable(t))
	web := p.site()
	response := web.start(web.postRequest(strings.NewReader("[" + everyBulkyRow + `, {"table": "x", "keys": []}]`)))
	expect.Equal(t, "the status", response.StatusCode, http.StatusOK)
	_, last, _ := strings.Cut(wantCutShort(t, response.Body), "\n")
	wantText(t, last, true, `{"error":{"code":"NOT_FOUND"`, `"request":1}}`)
	wantText(t, p.log.String(), true, "method=HTTPLookup code=NOT_FOUND")
}

func TestAnUnreadHTTPAnswerHoldsAStreamAndLittleMemory(t *testing.T) {
	t.Parallel()
	enginetest.WithFakeClock(t, func(t *testing.T) {
		limits := Limits{MaxStreams: 1, StallTimeout: 10 * time.Minute}
		p := serveOn(t, new(pipes), Config{Tables: []string{bulkyTable(t)}, NoBackgroundSync: true, Limits: limits}, smallBacklog)
		web := p.site()
		slow := web.start(web.postRequest(strings.NewReader(everyBulkyRow)))
		enginetest.Advance(9 * time.Minute)
		if held := p.server.gate.env.Backlog.Used(); held == 0 || held > 1<<20 {
			t.Errorf("%d bytes are held", held)
		}
		web.refuses(oneKey, http.StatusTooManyRequests, "--max-streams")
		wantError(t, dial(t, p.network, p.address, time.Minute).TryPlan(tableT), codes.ResourceExhausted, "--max-streams")
		wantEveryBulkyRow(t, slow.Body)

		stalled := web.start(web.postRequest(strings.NewReader(everyBulkyRow)))
		enginetest.Advance(11 * time.Minute)
		p.awaitIdle()
		wantCutShort(t, stalled.Body)
		wantText(t, p.log.String(), true, "code=DEADLINE_EXCEEDED")
	})
}

func TestABodyThatNeverComesEndsByName(t *testing.T) {
	t.Parallel()
	enginetest.WithFakeClock(t, func(t *testing.T) {
		p := serveInMemory(t, sample.Warehouse(t, "t"), Limits{StallTimeout: 5 * time.Minute})
		conn, err := p.network.dial(t.Context(), p.site().address)
		expect.NoError(t, err)
		defer conn.Close()
		for _, piece := range []string{"POST /v1/lookup HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n{", " ", " "} {
			_, err = io.WriteString(conn, piece)
			expect.NoError(t, err)
			enginetest.Advance(4 * time.Minute)
		}
		wantText(t, p.log.String(), false, "msg=call")
		answer, _ := io.ReadAll(conn)
		wantText(t, string(answer), true, "HTTP/1.1 408", "DEADLINE_EXCEEDED", "--stall-timeout")
	})
}

func TestShutdownLetsHTTPLookupsFinishOrCutsThem(t *testing.T) {
	t.Parallel()
	for _, reads := range []bool{true, false} {
		enginetest.WithFakeClock(t, func(t *testing.T) {
			p := serveInMemory(t, bulkyTable(t), Limits{})
			web := p.site()
			running := web.start(web.postRequest(strings.NewReader(everyBulkyRow)))
			p.server.Drain()
			web.post(oneKey, http.StatusOK)

			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			ended := make(chan error)
			go func() { ended <- p.server.Shutdown(ctx) }()
			synctest.Wait()
			web.refuses(oneKey, http.StatusServiceUnavailable, "UNAVAILABLE")
			web.get("/healthz", http.StatusOK)
			if reads {
				wantEveryBulkyRow(t, running.Body)
				expect.NoError(t, <-ended)
			} else {
				expect.Equal(t, "the end", <-ended, context.DeadlineExceeded)
				wantCutShort(t, running.Body)
			}
		})
	}
}

// Small calls recycle their buffers and vectors, so a mistake there would give one client another's row.
func TestConcurrentHTTPLookupsGetTheirOwnRows(t *testing.T) {
	f := sample.NewFolder(t, 3)
	p := serve(t, f.Dir)
	p.CreateIndex(onID.With("include", []string{"size", "note"}))
	web := p.site()
	err := work.Each(t.Context(), 8, 400, func(_ context.Context, i int) error {
		first, second := i%300, (i*7+1)%300
		columns := []string{`["note", "id", "size"]`, `["*"]`}[i%2] // from the index, and from the files
		request := fmt.Sprintf(`{"table": "t", "align": true, "columns": %s, "keys": [%q, "none", %q]}`, columns, sample.ID(first), sample.ID(second))
		var answer struct {
			Rows []struct {
				Key string
				Row struct{ ID, Note string }
			}
		}
		err := json.NewDecoder(web.start(web.postRequest(strings.NewReader(request))).Body).Decode(&answer)
		want := fmt.Sprintf("[{%[1]s {%[1]s %[2]d@1}} {none { }} {%[3]s {%[3]s %[4]d@1}}]", sample.ID(first), first, sample.ID(second), second)
		expect.Equal(t, request, fmt.Sprint(answer.Rows), want)
		return err
	})
	expect.NoError(t, err)
}
