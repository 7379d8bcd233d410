package icebergrest_test

import (
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/restmock"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

func serveCatalogs(t *testing.T, specs ...string) *enginetest.Harness {
	return enginetest.StartConfig(t, enginetest.Config{Catalogs: specs, NoBackgroundSync: true})
}

func TestRESTCatalogTablesAreListedAndFollowed(t *testing.T) {
	m := restmock.New(t, "db|a", "db|b", "db|x|y|deep", "odd ns+/%|dotted.name?", "forbidden|t")
	p := serveCatalogs(t, m.Spec("lake"))
	expect.Equal(t, "names", p.Listed(), []string{"lake.db.a", "lake.db.b", "lake.db.x.y.deep", "lake.odd ns+/%.dotted.name?"})
	for path, w := range m.Tables {
		p.WantIceberg(enginetest.Request{"table": "lake." + strings.ReplaceAll(path, "\x1f", ".")}, w.Live())
	}
	a, w := enginetest.Request{"table": "LAKE.db.A"}, m.Tables["db\x1fa"]
	p.CreateIndex(a.With("on", "id"))
	committed := w.File
	m.Change(func() {
		w.Commit(sample.IcebergRows(10, 12))
		committed, w.File = w.File, committed // the catalog has not taken the commit yet
	})
	p.WantIceberg(a, w.Live()[:3])
	m.Change(func() { w.File = committed })
	expect.Equal(t, "access", p.WantFound(a, "id", w.Live(), int64(1), int64(11)).Access, enginetest.Access{Index: 1, Scan: 1})
	m.Change(func() {
		delete(m.Tables, "db\x1fa")
		if m.NotModified == 0 {
			t.Error("metadata that had not changed was always sent again")
		}
	})
	expect.Error(t, p.TryPlan(enginetest.Request{"table": "lake.db.a"}), fault.NotFound, `no table "lake.db.a"`, "lake.db.b")
}

func TestRESTCatalogTokensAreRenewed(t *testing.T) {
	m := restmock.New(t, "db|t")
	m.Token = "none yet"
	t.Setenv("LAKEFLIGHT_CATALOG_MY_LAKE_CREDENTIAL", "me:"+restmock.Secret)
	p, table := serveCatalogs(t, m.Spec("my-lake")), enginetest.Request{"table": "my-lake.db.t"}
	issuedBy := func(change func()) (n int) {
		m.Change(func() { change(); n = -m.Issued })
		expect.NoError(t, p.TryPlan(table))
		m.Change(func() { n += m.Issued })
		return n
	}
	expect.Equal(t, "tokens at first", issuedBy(func() {}), 1)
	expect.Equal(t, "tokens while one holds", issuedBy(func() {}), 0)
	expect.Equal(t, "tokens after one is revoked", issuedBy(func() { m.Token, m.Lifetime = "revoked", "1e-9" }), 1)
	expect.Equal(t, "tokens after one has run out", issuedBy(func() { m.Lifetime = "3600" }), 1)
}

func TestRESTCatalogSecretsStayOutOfErrorsAndLogs(t *testing.T) {
	m := restmock.New(t, "db|t")
	m.Token = "right"
	file := filepath.Join(t.TempDir(), "token")
	tables.WriteFile(t, file, []byte("hush-token\r\n"))
	t.Setenv("LAKEFLIGHT_CATALOG_OAUTH_CREDENTIAL", "me:hush+secret")
	p := serveCatalogs(t, m.Spec("bearer")+"&token-file="+url.QueryEscape(file), m.Spec("oauth"), m.Spec("bare"))
	var said string
	for name, mention := range map[string]string{"bearer": "HTTP 401", "oauth": "unknown secret", "bare": "LAKEFLIGHT_CATALOG_BARE_TOKEN"} {
		err := p.TryPlan(enginetest.Request{"table": name + ".db.t"})
		expect.Error(t, err, fault.Unavailable, "catalog "+name, mention)
		said += fmt.Sprintln(err)
	}
	for _, spec := range []string{
		"c=http://me:hush@127.0.0.1", "c=http://127.0.0.1?token=hush", "c=http://127.0.0.1?hush", "c=hush", "http://me:hush@127.0.0.1?a=b",
		"c=http://127.0.0.1?oauth2-server-uri=http://me:hush@127.0.0.1",
	} {
		_, err := enginetest.TryStart(t, enginetest.Config{Catalogs: []string{spec}})
		if said += fmt.Sprintln(err); err == nil {
			t.Fatalf("%s is accepted", spec)
		}
	}
	if said += p.Log.String(); strings.Contains(said, "hush") || !strings.Contains(said, "cannot list the tables of a catalog") {
		t.Errorf("a secret is shown, or no failure is logged:\n%s", said)
	}
	tables.WriteFile(t, file, []byte("\ufeffright\n"))
	expect.NoError(t, p.TryPlan(enginetest.Request{"table": "bearer.db.t"}))
}

func TestFailingRESTCatalogFailsOnlyItsOwnTables(t *testing.T) {
	elsewhere := restmock.New(t)
	elsewhere.Trouble = func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }
	for mention, trouble := range map[string]http.HandlerFunc{
		"HTTP 503":     func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) },
		"HTTP 302":     http.RedirectHandler(elsewhere.URL, http.StatusFound).ServeHTTP,
		"not the JSON": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") },
		"no metadata":  func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"next-page-token": "again"}`) },
	} {
		good, bad, local := restmock.New(t, "db|t"), restmock.New(t, "db|t"), sample.NewIceberg(t)
		local.Commit(sample.IcebergRows(0, 3))
		p := enginetest.StartConfig(t, enginetest.Config{Tables: []string{local.Dir}, Catalogs: []string{good.Spec("good"), bad.Spec("bad")}, NoBackgroundSync: true})
		expect.NoError(t, p.TryPlan(enginetest.Request{"table": "bad.db.t"}))
		bad.Change(func() { bad.Trouble = trouble })
		expect.Error(t, p.TryPlan(enginetest.Request{"table": "bad.db.t"}), fault.Unavailable, "catalog bad", mention)
		expect.Error(t, p.TryPlan(enginetest.Request{"table": "bad.db.other"}), fault.Unavailable, "catalog bad")
		expect.Error(t, p.ListingError(), fault.Unavailable, "catalog bad")
		p.WantIceberg(tableT, local.Live())
		expect.NoError(t, p.TryPlan(enginetest.Request{"table": "good.db.t"}))
		bad.Change(func() { bad.Trouble = nil })
		expect.NoError(t, p.TryPlan(enginetest.Request{"table": "bad.db.t"}))
	}
}

func TestHangingRESTCatalogHoldsUpNoOtherTable(t *testing.T) {
	m, local := restmock.New(t), sample.NewIceberg(t)
	local.Commit(sample.IcebergRows(0, 3))
	entered, released := make(chan struct{}), make(chan struct{})
	enter := sync.OnceFunc(func() { close(entered) })
	m.Trouble = func(http.ResponseWriter, *http.Request) { enter(); <-released }
	p := enginetest.StartConfig(t, enginetest.Config{Tables: []string{local.Dir}, Catalogs: []string{m.Spec("slow")}, StorageTimeout: expect.HangAfter, NoBackgroundSync: true})
	failed := make(chan error)
	go func() { failed <- p.TryPlan(enginetest.Request{"table": "slow.t"}) }()
	<-entered
	p.WantIceberg(tableT, local.Live())
	expect.Error(t, p.TryPlan(enginetest.Request{"table": "other"}), fault.NotFound)

	impatient := enginetest.StartConfig(t, enginetest.Config{Catalogs: []string{m.Spec("slow")}, StorageTimeout: 20 * time.Millisecond, NoBackgroundSync: true})
	expect.Error(t, impatient.TryPlan(enginetest.Request{"table": "slow.db.t"}), fault.Unavailable, "no answer within 20ms")
	close(released)
	expect.Error(t, <-failed, fault.Unavailable, "catalog slow")
}
