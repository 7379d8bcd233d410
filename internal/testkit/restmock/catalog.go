// Package restmock is an Iceberg REST catalog on loopback, which can fail on demand.
package restmock

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

// Catalog follows the REST specification, with a prefix and with pages of one entry.
type Catalog struct {
	*httptest.Server
	t *testing.T

	sync.Mutex
	// Tables goes by the levels of the namespace and the name, joined as the protocol joins levels.
	Tables map[string]*tables.Iceberg
	// Token is the only one that is accepted, if it is set. A request for a token replaces it.
	Token, Lifetime     string
	Issued, NotModified int
	// Trouble, if it is set, takes every request.
	Trouble http.HandlerFunc
}

// Secret is the secret of the OAuth client "me".
const Secret = "s3cr+t/pass:word"

// New serves a table of three rows at each path, whose levels "|" divides.
func New(t *testing.T, paths ...string) *Catalog {
	m := &Catalog{t: t, Tables: map[string]*tables.Iceberg{}, Lifetime: "3600"}
	for i, path := range paths {
		w := sample.NewIceberg(t)
		w.Cataloged = true
		w.Commit(sample.IcebergRows(i, i+3))
		m.Tables[strings.ReplaceAll(path, "|", "\x1f")] = w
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
		if trouble := m.Trouble; trouble != nil {
			m.Unlock()
			trouble(w, r)
			return
		}
		defer m.Unlock()
		switch sent := r.Header.Get("Authorization"); {
		case r.URL.Path == "/api/v1/oauth/tokens":
			m.issue(w, r)
		case m.Token != "" && sent != "Bearer "+m.Token:
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprintf(w, `{"error": {"message": "cannot accept %s", "code": 401}}`, sent)
		default:
			routes.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(m.Close)
	return m
}

// Spec returns the value of --catalog that serves it under a name.
func (m *Catalog) Spec(name string) string { return name + "=" + m.URL + "/api?warehouse=a+b" }

// Change runs a function while no request is being answered.
func (m *Catalog) Change(do func()) {
	m.Lock()
	defer m.Unlock()
	do()
}

func (m *Catalog) issue(w http.ResponseWriter, r *http.Request) {
	sent := []string{r.PostFormValue("grant_type"), r.PostFormValue("scope"), r.PostFormValue("client_id"), r.PostFormValue("client_secret")}
	if !slices.Equal(sent, []string{"client_credentials", "catalog", "me", Secret}) {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, `{"error": "invalid_client", "error_description": "unknown secret %s"}`, sent[3])
		return
	}
	m.Issued++
	m.Token = fmt.Sprint("issued-", m.Issued)
	fmt.Fprintf(w, `{"access_token": %q, "token_type": "bearer", "expires_in": %s}`, m.Token, m.Lifetime)
}

func (m *Catalog) list(w http.ResponseWriter, r *http.Request) {
	parent, wantsTables := r.PathValue("namespace")+r.FormValue("parent"), r.PathValue("namespace") != ""
	if parent == "forbidden" {
		w.WriteHeader(http.StatusForbidden)
		return
	}
	found := map[string]any{}
	for path := range m.Tables {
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

func (m *Catalog) load(w http.ResponseWriter, r *http.Request) {
	table := m.Tables[r.PathValue("namespace")+"\x1f"+r.PathValue("table")]
	switch {
	case table == nil || r.PathValue("warehouse") != "a b":
		w.WriteHeader(http.StatusNotFound)
	case r.Header.Get("If-None-Match") == strconv.Quote(table.File):
		m.NotModified++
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
