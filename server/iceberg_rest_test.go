package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc/codes"

	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

// mockCatalog follows the REST specification, with a prefix and with pages of one entry.
type mockCatalog struct {
	*httptest.Server
	t *testing.T

	sync.Mutex
	// tables goes by the levels of the namespace and the name, joined as the protocol joins levels.
	tables map[string]*tables.Iceberg
	// token is the only one that is accepted, if it is set. A request for a token replaces it.
	token, lifetime     string
	issued, notModified int
	// trouble, if it is set, takes every request.
	trouble http.HandlerFunc
}

const mockSecret = "s3cr+t/pass:word"

func newMockCatalog(t *testing.T, paths ...string) *mockCatalog {
	m := &mockCatalog{t: t, tables: map[string]*tables.Iceberg{}, lifetime: "3600"}
	for i, path := range paths {
		w := newIceberg(t)
		w.Cataloged = true
		w.Commit(icebergRows(i, i+3))
		m.tables[strings.ReplaceAll(path, "|", "\x1f")] = w
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /api/v1/config", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"defaults": {"prefix": "wrong"}, "overrides": {"prefix": "w/%s"}}`, url.PathEscape(r.FormValue("warehouse")))
	})
	routes.HandleFunc("GET /api/v1/w/{warehouse}/namespaces", m.list)
	routes.HandleFunc("GET /api/v1/w/{warehouse}/namespaces/{namespace}/tables", m.list)
	routes.HandleFunc("GET /api/v1/w/{warehouse}/namespaces/{namespace}/tables/{table}", m.load)
	m.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.Lock()
		if trouble := m.trouble; trouble != nil {
			m.Unlock()
			trouble(w, r)
			return
		}
		defer m.Unlock()
		switch sent := r.Header.Get("Authorization"); {
		case r.URL.Path == "/api/v1/oauth/tokens":
			m.issue(w, r)
		case m.token != "" && sent != "Bearer "+m.token:
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprintf(w, `{"error": {"message": "cannot accept %s", "code": 401}}`, sent)
		default:
			routes.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(m.Close)
	return m
}

func (m *mockCatalog) spec(name string) string { return name + "=" + m.URL + "/api?warehouse=a+b" }

func (m *mockCatalog) change(do func()) {
	m.Lock()
	defer m.Unlock()
	do()
}

func (m *mockCatalog) issue(w http.ResponseWriter, r *http.Request) {
	sent := []string{r.PostFormValue("grant_type"), r.PostFormValue("scope"), r.PostFormValue("client_id"), r.PostFormValue("client_secret")}
	if !slices.Equal(sent, []string{"client_credentials", "catalog", "me", mockSecret}) {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, `{"error": "invalid_client", "error_description": "unknown secret %s"}`, sent[3])
		return
	}
	m.issued++
	m.token = fmt.Sprint("issued-", m.issued)
	fmt.Fprintf(w, `{"access_token": %q, "token_type": "bearer", "expires_in": %s}`, m.token, m.lifetime)
}

func (m *mockCatalog) list(w http.ResponseWriter, r *http.Request) {
	parent, wantsTables := r.PathValue("namespace")+r.FormValue("parent"), r.PathValue("namespace") != ""
	if parent == "forbidden" {
		w.WriteHeader(http.StatusForbidden)
		return
	}
	found := map[string]any{}
	for path := range m.tables {
		rest, inside := strings.CutPrefix("\x1f"+path, strings.TrimSuffix("\x1f"+parent, "\x1f")+"\x1f")
		switch next, _, deeper := strings.Cut(rest, "\x1f"); {
		case inside && wantsTables && !deeper:
			found[next] = map[string]any{"namespace": strings.Split(parent, "\x1f"), "name": next}
		case inside && !wantsTables && deeper:
			found[next] = strings.Split(strings.TrimPrefix(parent+"\x1f"+next, "\x1f"), "\x1f")
		}
	}
	names, page := slices.Sorted(maps.Keys(found)), map[string]any{"next-page-token": nil}
	at, _ := strconv.Atoi(strings.TrimPrefix(r.FormValue("pageToken"), "a+&"))
	if at < len(names) {
		page[map[bool]string{true: "identifiers", false: "namespaces"}[wantsTables]] = []any{found[names[at]]}
	}
	if at+1 < len(names) {
		page["next-page-token"] = fmt.Sprint("a+&", at+1)
	}
	_ = json.NewEncoder(w).Encode(page)
}

func (m *mockCatalog) load(w http.ResponseWriter, r *http.Request) {
	table := m.tables[r.PathValue("namespace")+"\x1f"+r.PathValue("table")]
	switch {
	case table == nil || r.PathValue("warehouse") != "a b":
		w.WriteHeader(http.StatusNotFound)
	case r.Header.Get("If-None-Match") == strconv.Quote(table.File):
		m.notModified++
		w.WriteHeader(http.StatusNotModified)
	default:
		text, err := os.ReadFile(table.File)
		if err != nil {
			m.t.Error(err)
		}
		w.Header().Set("ETag", strconv.Quote(table.File))
		fmt.Fprintf(w, `{"metadata-location": %q, "metadata": %s}`, table.File, text)
	}
}

func serveCatalogs(t *testing.T, specs ...string) *peer {
	return serveConfig(t, Config{Catalogs: specs, NoBackgroundSync: true})
}

func (p *peer) flightNames() (names []string) {
	stream, err := p.ListFlights(p.ctx, &flight.Criteria{})
	check(p.t, err)
	for {
		info, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return names
		}
		check(p.t, err)
		names = append(names, strings.Join(info.FlightDescriptor.Path, "."))
	}
}

func TestRESTCatalogTablesAreListedAndFollowed(t *testing.T) {
	m := newMockCatalog(t, "db|a", "db|b", "db|x|y|deep", "odd ns+/%|dotted.name?", "forbidden|t")
	p := serveCatalogs(t, m.spec("lake"))
	equal(t, "names", p.flightNames(), []string{"lake.db.a", "lake.db.b", "lake.db.x.y.deep", "lake.odd ns+/%.dotted.name?"})
	for path, w := range m.tables {
		p.wantIceberg(request{"table": "lake." + strings.ReplaceAll(path, "\x1f", ".")}, w.Live())
	}
	a, w := request{"table": "LAKE.db.A"}, m.tables["db\x1fa"]
	p.createIndex(a.with("on", "id"))
	committed := w.File
	m.change(func() {
		w.Commit(icebergRows(10, 12))
		committed, w.File = w.File, committed // the catalog has not taken the commit yet
	})
	p.wantIceberg(a, w.Live()[:3])
	m.change(func() { w.File = committed })
	equal(t, "access", p.wantFound(a, "id", w.Live(), int64(1), int64(11)).Access, access{Index: 1, Scan: 1})
	m.change(func() {
		delete(m.tables, "db\x1fa")
		if m.notModified == 0 {
			t.Error("metadata that had not changed was always sent again")
		}
	})
	wantError(t, p.tryPlan(request{"table": "lake.db.a"}), codes.NotFound, `no table "lake.db.a"`, "lake.db.b")
}

func TestRESTCatalogTokensAreRenewed(t *testing.T) {
	m := newMockCatalog(t, "db|t")
	m.token = "none yet"
	t.Setenv("LAKEFLIGHT_CATALOG_MY_LAKE_CREDENTIAL", "me:"+mockSecret)
	p, table := serveCatalogs(t, m.spec("my-lake")), request{"table": "my-lake.db.t"}
	issuedBy := func(change func()) (n int) {
		m.change(func() { change(); n = -m.issued })
		check(t, p.tryPlan(table))
		m.change(func() { n += m.issued })
		return n
	}
	equal(t, "tokens at first", issuedBy(func() {}), 1)
	equal(t, "tokens while one holds", issuedBy(func() {}), 0)
	equal(t, "tokens after one is revoked", issuedBy(func() { m.token, m.lifetime = "revoked", "1e-9" }), 1)
	equal(t, "tokens after one has run out", issuedBy(func() { m.lifetime = "3600" }), 1)
}

func TestRESTCatalogSecretsStayOutOfErrorsAndLogs(t *testing.T) {
	m := newMockCatalog(t, "db|t")
	m.token = "right"
	file := filepath.Join(t.TempDir(), "token")
	tables.WriteFile(t, file, []byte("hush-token\r\n"))
	t.Setenv("LAKEFLIGHT_CATALOG_OAUTH_CREDENTIAL", "me:hush+secret")
	p := serveCatalogs(t, m.spec("bearer")+"&token-file="+url.QueryEscape(file), m.spec("oauth"), m.spec("bare"))
	var said string
	for name, mention := range map[string]string{"bearer": "HTTP 401", "oauth": "unknown secret", "bare": "LAKEFLIGHT_CATALOG_BARE_TOKEN"} {
		err := p.tryPlan(request{"table": name + ".db.t"})
		wantError(t, err, codes.Unavailable, "catalog "+name, mention)
		said += fmt.Sprintln(err)
	}
	for _, spec := range []string{
		"c=http://me:hush@127.0.0.1", "c=http://127.0.0.1?token=hush", "c=http://127.0.0.1?hush", "c=hush", "http://me:hush@127.0.0.1?a=b",
		"c=http://127.0.0.1?oauth2-server-uri=http://me:hush@127.0.0.1",
	} {
		_, err := New(Config{Catalogs: []string{spec}, IndexDir: t.TempDir()})
		if said += fmt.Sprintln(err); err == nil {
			t.Fatalf("%s is accepted", spec)
		}
	}
	if said += p.log.String(); strings.Contains(said, "hush") || !strings.Contains(said, "cannot list the tables of a catalog") {
		t.Errorf("a secret is shown, or no failure is logged:\n%s", said)
	}
	tables.WriteFile(t, file, []byte("\ufeffright\n"))
	check(t, p.tryPlan(request{"table": "bearer.db.t"}))
}

func TestFailingRESTCatalogFailsOnlyItsOwnTables(t *testing.T) {
	elsewhere := newMockCatalog(t)
	elsewhere.trouble = func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }
	for mention, trouble := range map[string]http.HandlerFunc{
		"HTTP 503":     func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) },
		"HTTP 302":     http.RedirectHandler(elsewhere.URL, http.StatusFound).ServeHTTP,
		"not the JSON": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") },
		"no metadata":  func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"next-page-token": "again"}`) },
	} {
		good, bad, local := newMockCatalog(t, "db|t"), newMockCatalog(t, "db|t"), newIceberg(t)
		local.Commit(icebergRows(0, 3))
		p := serveConfig(t, Config{Tables: []string{local.Dir}, Catalogs: []string{good.spec("good"), bad.spec("bad")}, NoBackgroundSync: true})
		check(t, p.tryPlan(request{"table": "bad.db.t"}))
		bad.change(func() { bad.trouble = trouble })
		wantError(t, p.tryPlan(request{"table": "bad.db.t"}), codes.Unavailable, "catalog bad", mention)
		wantError(t, p.tryPlan(request{"table": "bad.db.other"}), codes.Unavailable, "catalog bad")
		wantError(t, p.listingError(), codes.Unavailable, "catalog bad")
		p.wantIceberg(tableT, local.Live())
		check(t, p.tryPlan(request{"table": "good.db.t"}))
		bad.change(func() { bad.trouble = nil })
		check(t, p.tryPlan(request{"table": "bad.db.t"}))
	}
}

func TestHangingRESTCatalogHoldsUpNoOtherTable(t *testing.T) {
	m, local := newMockCatalog(t), newIceberg(t)
	local.Commit(icebergRows(0, 3))
	entered, released := make(chan struct{}), make(chan struct{})
	enter := sync.OnceFunc(func() { close(entered) })
	m.trouble = func(http.ResponseWriter, *http.Request) { enter(); <-released }
	p := serveConfig(t, Config{Tables: []string{local.Dir}, Catalogs: []string{m.spec("slow")}, StorageTimeout: hangAfter, NoBackgroundSync: true})
	failed := make(chan error)
	go func() { failed <- p.tryPlan(request{"table": "slow.t"}) }()
	<-entered
	p.wantIceberg(tableT, local.Live())
	wantError(t, p.tryPlan(request{"table": "other"}), codes.NotFound)

	impatient := serveConfig(t, Config{Catalogs: []string{m.spec("slow")}, StorageTimeout: 20 * time.Millisecond, NoBackgroundSync: true})
	wantError(t, impatient.tryPlan(request{"table": "slow.db.t"}), codes.Unavailable, "no answer within 20ms")
	close(released)
	wantError(t, <-failed, codes.Unavailable, "catalog slow")
}
