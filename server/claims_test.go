package server

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

// serveSales has the users ann, who may use sales.t and no other table, and both, who may also read hr.salaries.
func serveSales(t *testing.T, config Config) *peer {
	config.NoBackgroundSync = true
	config.Users = []User{account("ann", nil, []string{"sales.t"}), account("both", []string{"hr.salaries"}, []string{"sales.t"})}
	return serveConfig(t, config)
}

func (p *peer) wantDenied(table string, tickets ...string) {
	p.t.Helper()
	outcomes := p.reading(table)
	maps.Copy(outcomes, p.indexing(table))
	maps.Copy(outcomes, p.askingSQL(table))
	for _, ticket := range tickets {
		_, outcomes[ticket] = p.tryGet(ticket)
	}
	for call, err := range outcomes {
		if status.Code(err) != codes.PermissionDenied || strings.Contains(err.Error(), "hr.salaries") {
			p.t.Errorf("%s: got %v", call, err)
		}
	}
}

// cloneDelta writes a shallow clone, whose log has a prefix before each path.
func cloneDelta(t *testing.T, d *tables.Delta, dir, prefix string) {
	for version := range d.Version() + 1 {
		text, err := os.ReadFile(d.LogFile(version, ".json"))
		check(t, err)
		tables.WriteFile(t, strings.Replace(d.LogFile(version, ".json"), d.Dir, dir, 1), bytes.ReplaceAll(text, []byte(`"path":"`), []byte(`"path":"`+prefix)))
	}
}

func symlink(t *testing.T, target, link string) {
	check(t, os.MkdirAll(filepath.Dir(link), 0o700))
	relative, err := filepath.Rel(filepath.Dir(link), target)
	check(t, err)
	check(t, os.Symlink(relative, link))
}

func TestFileOfAnotherTableNeedsItsGrant(t *testing.T) {
	salaries := func(t *testing.T, dir string) *tables.Delta {
		d := tables.NewDelta(t, dir, "none")
		d.Append(items(0, 2, 1))
		return d
	}
	// Each is given the folders of the two tables, and the location of the second as it is served.
	for name, write := range map[string]func(t *testing.T, sales, hr, served string){
		"shallow clone": func(t *testing.T, sales, hr, served string) { cloneDelta(t, salaries(t, hr), sales, served+"/") },
		"relative path": func(t *testing.T, sales, hr, _ string) { cloneDelta(t, salaries(t, hr), sales, "../../hr/salaries/") },
		"manifest entry": func(t *testing.T, sales, hr, served string) {
			source, w, file := icebergAt(t, hr), icebergAt(t, sales), icebergRows(0, 2)
			source.Commit(file)
			file.Entry = map[string]any{"file_path": served + source.Live()[0]["_file"].(string)[len(hr):]}
			w.Commit(file)
		},
		"delete file": func(t *testing.T, sales, hr, served string) {
			source, w := icebergAt(t, hr), icebergAt(t, sales)
			source.Commit(icebergRows(0, 2))
			w.Commit(icebergRows(0, 4))
			w.Commit(tables.IcebergFile{
				Rows: icebergRows(0, 2).Rows, Equality: []string{"id"}, Entry: map[string]any{"file_path": served + source.Live()[0]["_file"].(string)[len(hr):]},
			})
		},
		"link to a file": func(t *testing.T, sales, hr, _ string) {
			writeItems(t, hr, "0.parquet", 0, 2)
			symlink(t, hr+"/0.parquet", sales+"/0.parquet")
		},
		"link to a partition": func(t *testing.T, sales, hr, _ string) {
			writeItems(t, hr, "p=1/0.parquet", 0, 2)
			symlink(t, hr+"/p=1", sales+"/p=1")
		},
		"link to the table": func(t *testing.T, sales, hr, _ string) { symlink(t, salaries(t, hr).Dir, sales) },
		"link to the log": func(t *testing.T, sales, hr, _ string) {
			salaries(t, hr)
			check(t, os.CopyFS(sales, os.DirFS(hr)))
			check(t, os.RemoveAll(sales+"/_delta_log"))
			symlink(t, hr+"/_delta_log", sales+"/_delta_log")
		},
	} {
		for _, remote := range []bool{false, true} {
			if remote && strings.HasPrefix(name, "link") {
				continue
			}
			t.Run(fmt.Sprint(name, " ", remote), func(t *testing.T) {
				_, root := newMockLake(t)
				served := map[bool]string{false: root, true: "s3://lake/root"}[remote]
				write(t, root+"/sales/t", root+"/hr/salaries", served+"/hr/salaries")
				p, r := serveSales(t, Config{Tables: []string{served}}), named("sales.t")
				p.as("ann").wantDenied("sales.t")
				// Another user fills the caches, and builds an index that outlasts the server.
				both := p.as("both")
				both.createIndex(r.with("on", "id"))
				equal(t, "rows with both grants", len(both.get(r).rows), 2)
				_, tickets := both.plan(r)
				p.as("ann").wantDenied("sales.t", tickets...)
				serveSales(t, p.config).as("ann").wantDenied("sales.t", tickets...)
				p.config.AllowLocations = []string{served + "/hr"}
				equal(t, "rows from an allowed location", len(serveSales(t, p.config).as("ann").get(r).rows), 2)
			})
		}
	}
}

func TestFileOfANestedTableNeedsItsGrant(t *testing.T) {
	_, root := newMockLake(t)
	nested := tables.NewDelta(t, root+"/sales/t/pay", "none")
	nested.Append(items(0, 2, 1))
	cloneDelta(t, nested, root+"/sales/t", "pay/")
	for _, served := range []string{root, "s3://lake/root"} {
		serveSales(t, Config{Tables: []string{served}}).as("ann").wantDenied("sales.t")
		p := serveSales(t, Config{Tables: []string{served, "hr.salaries=" + served + "/sales/t/pay"}})
		p.as("ann").wantDenied("sales.t")
		equal(t, "rows with both grants", len(p.as("both").get(named("sales.t")).rows), 2)
	}
}

func TestLinkThatComesAndGoesWithoutACommit(t *testing.T) {
	root := t.TempDir()
	d, r := tables.NewDelta(t, root+"/sales/t", "none"), named("sales.t")
	d.Append(items(0, 1, 1))
	file := d.Rows()[0]["_file"].(string)
	check(t, os.MkdirAll(root+"/hr/salaries", 0o700))
	check(t, os.Link(file, root+"/hr/salaries/0.parquet"))
	p := serveSales(t, Config{Tables: []string{root}})
	ann, fetch := p.as("ann"), r.with("on", "id", "columns", []string{"note"})
	check(t, ann.tryPlan(r))

	check(t, os.Remove(file))
	symlink(t, root+"/hr/salaries/0.parquet", file)
	_, err := ann.tryGet(r.String())
	wantError(t, err, codes.PermissionDenied)
	equal(t, "rows with both grants", len(p.as("both").lookup(fetch, ids(0, 1)).rows), 1)
	check(t, os.Remove(file))
	ann.wantDenied("sales.t") // since the cache has the file's pages

	d.Overwrite(items(5, 6, 1))
	rows.Same(t, "rows once the file has left", ann.get(r.with("columns", []string{"id"})).rows, []rows.Row{{"id": id(5)}})
}

func TestTableIsReadAgainOnceItsLinkIsRemoved(t *testing.T) {
	root := warehouse(t, "hr/salaries", "sales/t")
	tables.WriteParquet(t, root+"/hr/salaries/1.parquet", rows.Schema(rows.Field("id", longType)), []rows.Row{{"id": int64(1)}}, tables.Layout{})
	ann := serveSales(t, Config{Tables: []string{root}}).as("ann")
	for _, file := range []string{"0.parquet", "1.parquet"} {
		symlink(t, root+"/hr/salaries/"+file, root+"/sales/t/x.parquet")
		ann.wantDenied("sales.t")
		check(t, os.Remove(root+"/sales/t/x.parquet"))
		equal(t, "rows", len(ann.get(named("sales.t")).rows), 10)
	}
}

func TestGrantsCostAnOrdinaryTableNoRequest(t *testing.T) {
	mock, root := newMockLake(t)
	var requests atomic.Int64
	mock.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		requests.Add(1)
		serve(w, r)
	})
	for _, l := range newLake(t, root) {
		config := guarded("s3://lake/root", account("ann", []string{l.name}, nil))
		config.MaxStaleness = hangAfter
		ann := serveConfig(t, config).as("ann")
		check(t, l.tryRead(ann, l.rows()))
		requests.Store(0)
		check(t, ann.tryPlan(named(l.name)))
		equal(t, l.name+": requests of a later call", requests.Load(), 0)
		check(t, l.tryFetch(serveConfig(t, guarded(root, config.Users...)).as("ann"), l.rows()))
	}
}
