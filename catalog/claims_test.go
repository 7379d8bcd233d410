package catalog_test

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

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/flightsql/sqltest"
	"github.com/lakeflight/lakeflight/internal/access"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/mocklake"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

// serveSales has the users ann, who may use sales.t and no other table, and both, who may also read hr.salaries.
func serveSales(t *testing.T, config enginetest.Config) *enginetest.Harness {
	config.NoBackgroundSync = true
	config.Users = []access.User{enginetest.User("ann", nil, []string{"sales.t"}), enginetest.User("both", []string{"hr.salaries"}, []string{"sales.t"})}
	return mocklake.Start(t, config)
}

func wantDenied(p *enginetest.Harness, table string, tickets ...string) {
	p.T.Helper()
	outcomes := p.Reading(table)
	maps.Copy(outcomes, p.Indexing(table))
	maps.Copy(outcomes, sqltest.Asking(p, table))
	for _, ticket := range tickets {
		_, outcomes[ticket] = p.TryGet(ticket)
	}
	for call, err := range outcomes {
		if fault.KindOf(err) != fault.Denied || strings.Contains(err.Error(), "hr.salaries") {
			p.T.Errorf("%s: got %v", call, err)
		}
	}
}

// cloneDelta writes a shallow clone, whose log has a prefix before each path.
func cloneDelta(t *testing.T, d *tables.Delta, dir, prefix string) {
	for version := range d.Version() + 1 {
		text, err := os.ReadFile(d.LogFile(version, ".json"))
		expect.NoError(t, err)
		tables.WriteFile(t, strings.Replace(d.LogFile(version, ".json"), d.Dir, dir, 1), bytes.ReplaceAll(text, []byte(`"path":"`), []byte(`"path":"`+prefix)))
	}
}

func symlink(t *testing.T, target, link string) {
	expect.NoError(t, os.MkdirAll(filepath.Dir(link), 0o700))
	relative, err := filepath.Rel(filepath.Dir(link), target)
	expect.NoError(t, err)
	expect.NoError(t, os.Symlink(relative, link))
}

func TestFileOfAnotherTableNeedsItsGrant(t *testing.T) {
	salaries := func(t *testing.T, dir string) *tables.Delta {
		d := tables.NewDelta(t, dir, "none")
		d.Append(sample.Items(0, 2, 1))
		return d
	}
	// Each is given the folders of the two tables, and the location of the second as it is served.
	for name, write := range map[string]func(t *testing.T, sales, hr, served string){
		"shallow clone": func(t *testing.T, sales, hr, served string) { cloneDelta(t, salaries(t, hr), sales, served+"/") },
		"relative path": func(t *testing.T, sales, hr, _ string) { cloneDelta(t, salaries(t, hr), sales, "../../hr/salaries/") },
		"manifest entry": func(t *testing.T, sales, hr, served string) {
			source, w, file := sample.IcebergAt(t, hr), sample.IcebergAt(t, sales), sample.IcebergRows(0, 2)
			source.Commit(file)
			file.Entry = map[string]any{"file_path": served + source.Live()[0]["_file"].(string)[len(hr):]}
			w.Commit(file)
		},
		"delete file": func(t *testing.T, sales, hr, served string) {
			source, w := sample.IcebergAt(t, hr), sample.IcebergAt(t, sales)
			source.Commit(sample.IcebergRows(0, 2))
			w.Commit(sample.IcebergRows(0, 4))
			w.Commit(tables.IcebergFile{
				Rows: sample.IcebergRows(0, 2).Rows, Equality: []string{"id"}, Entry: map[string]any{"file_path": served + source.Live()[0]["_file"].(string)[len(hr):]},
			})
		},
		"link to a file": func(t *testing.T, sales, hr, _ string) {
			sample.WriteItems(t, hr, "0.parquet", 0, 2)
			symlink(t, hr+"/0.parquet", sales+"/0.parquet")
		},
		"link to a partition": func(t *testing.T, sales, hr, _ string) {
			sample.WriteItems(t, hr, "p=1/0.parquet", 0, 2)
			symlink(t, hr+"/p=1", sales+"/p=1")
		},
		"link to the table": func(t *testing.T, sales, hr, _ string) { symlink(t, salaries(t, hr).Dir, sales) },
		"link to the log": func(t *testing.T, sales, hr, _ string) {
			salaries(t, hr)
			expect.NoError(t, os.CopyFS(sales, os.DirFS(hr)))
			expect.NoError(t, os.RemoveAll(sales+"/_delta_log"))
			symlink(t, hr+"/_delta_log", sales+"/_delta_log")
		},
	} {
		for _, remote := range []bool{false, true} {
			if remote && strings.HasPrefix(name, "link") {
				continue
			}
			t.Run(fmt.Sprint(name, " ", remote), func(t *testing.T) {
				_, root := mocklake.New(t)
				served := map[bool]string{false: root, true: "s3://lake/root"}[remote]
				write(t, root+"/sales/t", root+"/hr/salaries", served+"/hr/salaries")
				p, r := serveSales(t, enginetest.Config{Tables: []string{served}}), enginetest.Named("sales.t")
				wantDenied(p.As("ann"), "sales.t")
				// Another user fills the caches, and builds an index that outlasts the server.
				both := p.As("both")
				both.CreateIndex(r.With("on", "id"))
				expect.Equal(t, "rows with both grants", len(both.Get(r).Rows), 2)
				_, tickets := both.Plan(r)
				wantDenied(p.As("ann"), "sales.t", tickets...)
				wantDenied(serveSales(t, p.Config).As("ann"), "sales.t", tickets...)
				p.Config.AllowLocations = []string{served + "/hr"}
				expect.Equal(t, "rows from an allowed location", len(serveSales(t, p.Config).As("ann").Get(r).Rows), 2)
			})
		}
	}
}

func TestFileOfANestedTableNeedsItsGrant(t *testing.T) {
	_, root := mocklake.New(t)
	nested := tables.NewDelta(t, root+"/sales/t/pay", "none")
	nested.Append(sample.Items(0, 2, 1))
	cloneDelta(t, nested, root+"/sales/t", "pay/")
	for _, served := range []string{root, "s3://lake/root"} {
		wantDenied(serveSales(t, enginetest.Config{Tables: []string{served}}).As("ann"), "sales.t")
		p := serveSales(t, enginetest.Config{Tables: []string{served, "hr.salaries=" + served + "/sales/t/pay"}})
		wantDenied(p.As("ann"), "sales.t")
		expect.Equal(t, "rows with both grants", len(p.As("both").Get(enginetest.Named("sales.t")).Rows), 2)
	}
}

func TestLinkThatComesAndGoesWithoutACommit(t *testing.T) {
	root := t.TempDir()
	d, r := tables.NewDelta(t, root+"/sales/t", "none"), enginetest.Named("sales.t")
	d.Append(sample.Items(0, 1, 1))
	file := d.Rows()[0]["_file"].(string)
	expect.NoError(t, os.MkdirAll(root+"/hr/salaries", 0o700))
	expect.NoError(t, os.Link(file, root+"/hr/salaries/0.parquet"))
	p := serveSales(t, enginetest.Config{Tables: []string{root}})
	ann, fetch := p.As("ann"), r.With("on", "id", "columns", []string{"note"})
	expect.NoError(t, ann.TryPlan(r))

	expect.NoError(t, os.Remove(file))
	symlink(t, root+"/hr/salaries/0.parquet", file)
	_, err := ann.TryGet(r.String())
	expect.Error(t, err, fault.Denied)
	expect.Equal(t, "rows with both grants", len(p.As("both").Lookup(fetch, sample.IDs(0, 1)).Rows), 1)
	expect.NoError(t, os.Remove(file))
	wantDenied(ann, "sales.t") // since the cache has the file's pages

	d.Overwrite(sample.Items(5, 6, 1))
	rows.Same(t, "rows once the file has left", ann.Get(r.With("columns", []string{"id"})).Rows, []rows.Row{{"id": sample.ID(5)}})
}

func TestTableIsReadAgainOnceItsLinkIsRemoved(t *testing.T) {
	root := sample.Warehouse(t, "hr/salaries", "sales/t")
	tables.WriteParquet(t, root+"/hr/salaries/1.parquet", rows.Schema(rows.Field("id", rows.Long)), []rows.Row{{"id": int64(1)}}, tables.Layout{})
	ann := serveSales(t, enginetest.Config{Tables: []string{root}}).As("ann")
	for _, file := range []string{"0.parquet", "1.parquet"} {
		symlink(t, root+"/hr/salaries/"+file, root+"/sales/t/x.parquet")
		wantDenied(ann, "sales.t")
		expect.NoError(t, os.Remove(root+"/sales/t/x.parquet"))
		expect.Equal(t, "rows", len(ann.Get(enginetest.Named("sales.t")).Rows), 10)
	}
}

func TestGrantsCostAnOrdinaryTableNoRequest(t *testing.T) {
	mock, root := mocklake.New(t)
	var requests atomic.Int64
	mock.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		requests.Add(1)
		serve(w, r)
	})
	for _, l := range sample.NewLake(t, root) {
		config := enginetest.Guarded("s3://lake/root", enginetest.User("ann", []string{l.Name}, nil))
		config.MaxStaleness = expect.HangAfter
		ann := mocklake.Start(t, config).As("ann")
		expect.NoError(t, ann.TryReadLake(l, l.Rows()))
		requests.Store(0)
		expect.NoError(t, ann.TryPlan(enginetest.Named(l.Name)))
		expect.Equal(t, l.Name+": requests of a later call", requests.Load(), 0)
		expect.NoError(t, mocklake.Start(t, enginetest.Guarded(root, config.Users...)).As("ann").TryFetchLake(l, l.Rows()))
	}
}

func TestPaimonUpdateFileOfAnotherTableNeedsItsGrant(t *testing.T) {
	root := t.TempDir()
	for _, dir := range []string{"sales/t", "hr/salaries"} {
		table := tables.NewPaimon(t, filepath.Join(root, dir), rows.Schema(rows.Field("k", rows.Long), rows.Field("v", rows.Text)), []string{},
			map[string]string{"bucket": "-1", "data-evolution.enabled": "true"})
		first, update := sample.KeyValues(0, 1, "old", 1), sample.KeyValues(0, 2, "new", 1)
		first.FirstRowID, update.FirstRowID, update.Columns = new(int64(0)), new(int64(0)), []string{"v"}
		table.Commit(first, update)
	}
	const update = "/bucket-0/data-1.parquet"
	symlink(t, root+"/hr/salaries"+update, tables.Remove(t, root+"/sales/t"+update))
	p := serveSales(t, enginetest.Config{Tables: []string{root}})
	expect.Error(t, p.As("ann").ReadError(enginetest.Named("sales.t")), fault.Denied)
	p.As("both").WantKeyValues(enginetest.Named("sales.t"), 1, "new")
}
