package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/lakeflight/lakeflight/client"
	"github.com/lakeflight/lakeflight/internal/testkit/certs"
)

func (u user) file(name, text string) string {
	path := filepath.Join(u.home, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		u.t.Fatal(err)
	}
	return path
}

// logged returns the next line of a server's JSON log with a message that starts so.
func (r running) logged(t *testing.T, message string) map[string]any {
	t.Helper()
	for r.stderr.Scan() {
		var line map[string]any
		if err := json.Unmarshal(r.stderr.Bytes(), &line); err != nil {
			t.Fatalf("%q: %v", r.stderr.Text(), err)
		}
		if strings.HasPrefix(line["msg"].(string), message) {
			return line
		}
	}
	t.Fatalf("the log has no %q", message)
	return nil
}

func httpStatus(address any, path string) int {
	response := must((&http.Transport{DisableKeepAlives: true}).RoundTrip(must(http.NewRequest(http.MethodGet, fmt.Sprint("http://", address, path), nil))))
	defer response.Body.Close()
	return response.StatusCode
}

func TestServingFromAConfigFileWithTLSAndUsers(t *testing.T) {
	u := newUser(t)
	authority := certs.NewAuthority(t)
	own, worker := authority.Issue(t, "server"), authority.Issue(t, "worker.test")
	tokenFile, passwordFile := filepath.Join(u.home, "token"), u.file("password", "\ufeffsecret pässword\r\n")
	config := u.file("lakeflight.yaml", fmt.Sprintf(`
tables: [trips=%s]
listen: not used, as the command line wins
log-format: json
max-streams: 50
tls-cert: %s
tls-key: %s
tls-client-ca: %s
tls-client-optional: true
users:
  ann:
    password-hash: %s
    read: "tr*"
  etl:
    token-hash: %s
    index: ["*"]
  worker:
    certificate: worker.test
`, demoTable, own.CertFile, own.KeyFile, authority.CertFile, u.pipe("secret pässword\n", "hash", "password"), u.run("hash", "token", "--new", tokenFile)))
	server := u.serve("--config", config)
	remote := func(args ...string) []string {
		return append(args, "--server", server.url, "--tls-ca", authority.CertFile)
	}
	token := strings.TrimSpace(string(must(os.ReadFile(tokenFile))))

	u.run(remote("index", "create", "trips", "--token-file", tokenFile)...)
	if line := server.logged(t, "call"); line["user"] != "etl" || line["code"] != "OK" {
		t.Errorf("got %v", line)
	}
	sameRows(t, u.readArrow(remote("read", "trips", "--user", "ann", "--password-file", passwordFile)...), javaRows("demo/snapshot.parquet"))
	withVariable := u.command(remote("tables")...)
	withVariable.Env = append(withVariable.Env, tokenVariable+"="+token)
	if got := string(must(withVariable.Output())); got != "trips\n" {
		t.Errorf("got %q", got)
	}
	u.fails(exitFailure, "needs credentials", remote("tables")...)
	u.fails(exitFailure, "not valid", remote("tables", "--token-file", u.file("wrong", "secret-but-wrong"))...)
	u.fails(exitFailure, `"worker" has no read grant`, remote("read", "trips", "--tls-cert", worker.CertFile, "--tls-key", worker.KeyFile)...)
	u.fails(exitFailure, "certificate", "tables", "--server", server.url, "--token-file", tokenFile)

	server.signal(t, syscall.SIGTERM)
	for server.stderr.Scan() {
		if line := server.stderr.Text(); strings.Contains(line, "secret") || strings.Contains(line, token) {
			t.Errorf("the log has %s", line)
		}
	}
	if mode := must(os.Stat(tokenFile)).Mode().Perm(); mode != 0o600 {
		t.Errorf("the token's file has mode %v", mode)
	}
	u.fails(exitFailure, "exists", "hash", "token", "--new", tokenFile)
}

func TestAConfigFileDeclaresKeysAndIndexes(t *testing.T) {
	u := newUser(t)
	server := u.serve("--config", u.file("lakeflight.yaml", fmt.Sprintf(`
tables: [trips=%s]
warm: true
keys:
  trips: city
indexes:
  trips:
    - include: [fare]
`, demoTable)))
	if got := u.run("lookup", "trips", "chennai", "--columns=city", "--server", server.url); !strings.Contains(got, "chennai") {
		t.Errorf("got %s", got)
	}
	if got := u.run("describe", "trips", "--server", server.url); !strings.Contains(got, "ready") {
		t.Errorf("got %s", got)
	}
	u.fails(exitFailure, "declared in the server's configuration", "index", "drop", "trips", "--server", server.url)
}

func TestConfigErrorsGiveTheLine(t *testing.T) {
	u := newUser(t)
	for text, mention := range map[string]string{
		"memroy: 1GiB":                        `unknown name "memroy"; the nearest is "memory"`,
		"memory: lots":                        "memory: use a size",
		"memory: 1MiB":                        "--memory must be at least",
		"max-streams: 0":                      "max-streams: use a whole number",
		"tables: [t=/nowhere/t]":              "/nowhere/t",
		"tls-cert: nowhere\ntls-key: nowhere": "--tls-cert: open nowhere",
		"keys: {trips: []}":                   "a key takes a column",
		"pprof: true":                         "--pprof needs --http",
		"allow-anonymous: true\nusers: {a: {certificate: a}}": "--allow-anonymous cannot go with users",
	} {
		_, stderr, code := u.try("", "serve", "--config", u.file("c.yaml", "demo: true\nlisten: 127.0.0.1:0\n"+text))
		if code == 0 || !strings.Contains(stderr, "c.yaml, line 3: ") || !strings.Contains(stderr, mention) {
			t.Errorf("%q: exit code %d: %s", text, code, stderr)
		}
	}
}

func TestMisplacedSecretsAreNotRepeated(t *testing.T) {
	u := newUser(t)
	const nowhere = " --server grpc://127.0.0.1:0" // each of these fails before it connects
	for line, mention := range map[string]string{
		"hash password hunter2": "standard input",
		"hash token":            "at least 16",
		"tables --server grpc://a:hunter2@127.0.0.1:0":   "no credentials",
		"tables --user a:hunter2" + nowhere:              "the name alone",
		"tables --token-file hunter2" + nowhere:          "cannot open the --token-file",
		"tables --user a" + nowhere:                      passwordVariable,
		"tables --tls-ca a" + nowhere:                    "grpc+tls://",
		"tables --user a --token-file hunter2" + nowhere: "not both",
		"tables --user a":                                "without --server",
	} {
		if _, stderr, code := u.try("hunter2\n", strings.Fields(line)...); code == 0 || !strings.Contains(stderr, mention) || strings.Contains(stderr, "hunter2") {
			t.Errorf("%s: exit code %d: %s", line, code, stderr)
		}
	}
}

func TestSIGTERMMidStreamFinishesOrEndsUnavailable(t *testing.T) {
	const rows = 2_000_000 // more than the buffers between the server and the client hold
	u := newUser(t)
	table := writeNumbers(t, rows)
	for timeout, want := range map[string]codes.Code{"1m": codes.OK, "100ms": codes.Unavailable} {
		server := u.serve("numbers="+table, "--drain-timeout", timeout, "--http", "127.0.0.1:0", "--log-format", "json")
		web := server.logged(t, "serving")["http"]
		c := must(client.Connect(server.url, grpc.WithStaticStreamWindowSize(256<<10)))
		defer c.Close()
		read := must(c.Read(t.Context(), client.Request{Table: "numbers"}))
		defer read.Release()

		server.signal(t, syscall.SIGTERM)
		server.logged(t, "draining")
		if want == codes.Unavailable {
			server.logged(t, "calls were cut short")
		} else {
			if health, ready := httpStatus(web, "/healthz"), httpStatus(web, "/readyz"); health != http.StatusOK || ready != http.StatusServiceUnavailable {
				t.Errorf("while draining, health is %d and readiness %d", health, ready)
			}
			for _, err := c.Tables(t.Context()); status.Code(err) != codes.Unavailable; _, err = c.Tables(t.Context()) {
				if err != nil {
					t.Fatalf("a new call: %v", err)
				}
				time.Sleep(10 * time.Millisecond)
			}
		}
		got := int64(0)
		for read.Next() {
			got += read.RecordBatch().NumRows()
		}
		if status.Code(read.Err()) != want || (got == rows) != (want == codes.OK) {
			t.Errorf("with %s: got %d rows, %v", timeout, got, read.Err())
		}
		if err := server.Wait(); err != nil {
			t.Error(err)
		}
	}
}

func TestDrainDelayAcceptsCallsWhileNotReady(t *testing.T) {
	u := newUser(t)
	server := u.serve("trips="+demoTable, "--drain-delay", "1h", "--http", "127.0.0.1:0", "--log-format", "json", "--pprof", "--warm")
	web := server.logged(t, "serving")["http"]
	for path, want := range map[string]int{"/readyz": 200, "/debug/pprof/heap": 200, "/debug/pprof/cmdline": 404} {
		if got := httpStatus(web, path); got != want {
			t.Errorf("%s: got %d", path, got)
		}
	}
	server.signal(t, syscall.SIGTERM)
	server.logged(t, "draining")
	if ready, tables := httpStatus(web, "/readyz"), u.run("tables", "--server", server.url); ready != http.StatusServiceUnavailable || tables != "trips\n" {
		t.Errorf("readiness is %d, and the tables %q", ready, tables)
	}
	server.signal(t, syscall.SIGTERM)
	if err := server.Wait(); err != nil {
		t.Error(err)
	}
}

// A lookup with --access scan reads no index, so it does not notice that one is damaged.
func TestAccessScanUsesNoIndex(t *testing.T) {
	u := newUser(t)
	for _, args := range [][]string{{"lookup", demoTable, "trip-001"}, {"read", demoTable, "--filter", "id = 'trip-001'"}} {
		u.run("index", "create", demoTable)
		want := u.run(args...)
		for _, segment := range must(filepath.Glob(filepath.Join(u.home, "lakeflight/indexes/*/*/*.segment"))) {
			data := must(os.ReadFile(segment))
			data[12]++ // in the first page
			u.file(must(filepath.Rel(u.home, segment)), string(data))
		}
		if got := u.run(append(args, "--access", "scan")...); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		if _, stderr, _ := u.try("", append(args, "--access", "auto")...); !strings.Contains(stderr, "segment is not used") {
			t.Errorf("the damage goes unnoticed: %q", stderr)
		}
	}
	u.fails(exitUsage, "use auto, scan or native_index", "read", "t", "--access", "fast")
}
