//go:build stress

package server

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
)

// The tests under this tag run the real program, so that its memory can be told from theirs.

const (
	stressMemory  = 512 << 20
	stressTimeout = 30 * time.Minute
)

// program is a running lakeflight serve, and a client of it.
type program struct {
	*peer
	status string
	kill   func()
	// goroutines and files are those of the idle server.
	goroutines, files float64
}

func startProgram(t *testing.T, arguments ...string) *program {
	t.Helper()
	binary := os.Getenv("LAKEFLIGHT_BINARY")
	if binary == "" {
		t.Fatal("LAKEFLIGHT_BINARY is not set; run make stress")
	}
	command := exec.Command(binary, append([]string{ //nolint:noctx // It is killed below.
		"serve", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--index-dir", t.TempDir(), "--cache-dir", t.TempDir(),
		"--memory", strconv.Itoa(stressMemory), "--log-level", "warn",
	}, arguments...)...)
	command.Stderr = t.Output()
	output, err := command.StdoutPipe()
	expect.NoError(t, err)
	expect.NoError(t, command.Start())
	p := &program{kill: sync.OnceFunc(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	})}
	t.Cleanup(p.kill)
	lines := bufio.NewReader(output)
	address := func() string {
		line, err := lines.ReadString('\n')
		expect.NoError(t, err)
		return strings.TrimSpace(line[strings.Index(line, "://")+3:])
	}
	p.peer = dial(t, loopback{}, address(), stressTimeout)
	p.status = "http://" + address()
	enginetest.Act[any](p.peer, "server_stats", enginetest.Request{})
	p.goroutines, p.files = p.metric("go_goroutines"), p.metric("process_open_fds")
	return p
}

func (p *program) metric(name string) float64 {
	p.T.Helper()
	get, err := http.NewRequestWithContext(p.T.Context(), http.MethodGet, p.status+"/metrics", nil)
	expect.NoError(p.T, err)
	reply, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(get)
	expect.NoError(p.T, err)
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	expect.NoError(p.T, err)
	_, rest, _ := strings.Cut(string(text), "\n"+name+" ")
	value, err := strconv.ParseFloat(strings.Fields(rest + " ?")[0], 64)
	expect.NoError(p.T, err)
	return value
}

// checkHealth wants what must hold after any load: a bounded peak, and everything given back.
func (p *program) checkHealth() {
	p.T.Helper()
	for _, name := range []string{"lakeflight_streams_open", "lakeflight_memory_reserved_bytes", "lakeflight_memory_backlog_bytes"} {
		expect.Eventually(p.T, name+" is 0", func() bool { return p.metric(name) == 0 })
	}
	const spare = 3 // for the request that asks
	expect.Eventually(p.T, "goroutines end", func() bool { return p.metric("go_goroutines") <= p.goroutines+spare })
	pipes := float64(runtime.NumCPU()/2 + 2) // through which bulk work yields
	expect.Eventually(p.T, "files are closed", func() bool { return p.metric("process_open_fds") <= p.files+pipes+spare })
	peak := enginetest.Act[struct {
		Bytes int64 `json:"peak_rss_bytes"`
	}](p.peer, "server_stats", enginetest.Request{}).Bytes
	if p.T.Logf("peak RSS: %d MiB", peak>>20); peak == 0 || peak > stressMemory*3/2+256<<20 {
		p.T.Errorf("the peak RSS is %d MiB", peak>>20)
	}
}

// eachBatch reads a stream to its end without turning it into rows.
func eachBatch(stream flight.DataStreamReader, visit func(arrow.RecordBatch)) error {
	source := &watched{DataStreamReader: stream}
	r, err := flight.NewRecordReader(source)
	if err == nil {
		for r.Next() {
			visit(r.RecordBatch())
		}
		err = r.Err()
	}
	if errors.Is(source.err, io.EOF) {
		return err
	}
	return cmp.Or(source.err, err)
}

func (p *peer) doGet(r enginetest.Request) flight.DataStreamReader {
	p.T.Helper()
	stream, err := p.DoGet(p.Ctx, &flight.Ticket{Ticket: []byte(r.String())})
	expect.NoError(p.T, err)
	return stream
}

func tableDir(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), "t")
	expect.NoError(t, os.Mkdir(dir, 0o700))
	return dir
}
