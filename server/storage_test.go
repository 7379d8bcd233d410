package server

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/testkit/buckets"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/mocklake"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

func TestIndexOfABucketThatIsDownOrAnothersIsKept(t *testing.T) {
	mock, root := mocklake.New(t)
	sample.WriteItems(t, root, "down/0.parquet", 0, 1)
	local := t.TempDir()
	config := Config{Tables: []string{"s3://lake/root"}, IndexDir: t.TempDir(), StorageRetries: -1, NoBackgroundSync: true}
	serveConfig(t, config).CreateIndex(enginetest.Named("down").With("on", "id"))
	mock.Intercept(func(w http.ResponseWriter, r *http.Request, _ http.HandlerFunc) {
		buckets.Refuse(w, r, 503, "SlowDown")
	})
	config.Tables, config.PurgeAfter = append(config.Tables, local), enginetest.Soon
	for _, want := range []string{"unreachable", "elsewhere"} {
		p := serveConfig(t, config)
		if want == "elsewhere" {
			p.stop()
			// The first store is served again. Another has a bucket of the same name, without the table.
			mock.Intercept(nil)
			serveConfig(t, Config{Tables: config.Tables, IndexDir: config.IndexDir, NoBackgroundSync: true}).CreateIndex(enginetest.Named("down").With("on", "id"))
			mocklake.New(t)
			p = serveConfig(t, config)
		}
		p.AwaitDrop(p.config.IndexDir, local, "a", 100)
		p.AwaitDrop(p.config.IndexDir, local, "b", 101)
		expect.Equal(t, "tables with an index", p.TableStates(p.server.StoredIndexes), map[string]string{"down": want})
		p.stop()
	}
}

func mockLakeConfig() Config {
	return Config{Tables: []string{"s3a://lake/root"}, IndexDir: "s3://indexes", NoBackgroundSync: true}
}

func TestTablesAndIndexesOnSeaweedFS(t *testing.T) { checkRealStore(t, buckets.SeaweedFS(t)) }

// checkRealStore has one server build indexes in a bucket, and another use and drop them.
func checkRealStore(t *testing.T, bucket string) {
	root := t.TempDir()
	lake := sample.NewLake(t, root)
	buckets.Upload(t, root, bucket+"/my tables")
	config := Config{Tables: []string{bucket + "/my tables/"}, IndexDir: bucket + "/indexes", NoBackgroundSync: true}
	builder, user := serveConfig(t, config), serveConfig(t, config)
	for _, l := range lake {
		builder.CreateIndex(enginetest.Named(l.Name).With("on", "id"))
		expect.NoError(t, user.TryReadLake(l, l.Rows()))
		expect.NoError(t, user.TryFetchLake(l, l.Rows(), "require_index", true))
		l.Commit()
		buckets.Upload(t, filepath.Join(root, l.Name), bucket+"/my tables/"+l.Name)
		expect.NoError(t, user.TryFetchLake(l, l.Rows()))
		expect.Equal(t, l.Name, builder.SyncIndex(enginetest.Named(l.Name).With("on", "id")).State, "ready")
		expect.NoError(t, user.TryFetchLake(l, l.Rows(), "require_index", true))
		expect.NoError(t, user.ActionError("drop_index", enginetest.Named(l.Name).With("on", "id")))
		expect.Equal(t, "indexes left", len(enginetest.Act[enginetest.Description](serveConfig(t, config), "describe", enginetest.Named(l.Name)).Indexes), 0)
	}
	one := serve(t, "one="+bucket+"/my tables/parquet/p=2/0.parquet").Get(enginetest.Named("one"))
	expect.Equal(t, "rows of a single file", len(one.Rows), 4)
}

func TestJavaWrittenTablesInABucket(t *testing.T) {
	checkJavaCasesInABucket(t, "hudi/v9_mor_changes", "hudi/v9_mor_hfile_log", "hudi/v9_mor_orc", "paimon/append_dv", "paimon/types_avro")
}

// checkJavaCasesInABucket compares each case's reads with Java's, and fetches every row by its keys.
func checkJavaCasesInABucket(t *testing.T, patterns ...string) {
	buckets.NewMock(t, "..")
	for _, pattern := range patterns {
		enginetest.ForJavaCases(t, pattern, func(local *enginetest.Harness, dir string, c enginetest.JavaCase) {
			p := serve(local.T, "t=s3://"+filepath.Join("testdata", c.Format, filepath.Base(dir), cmp.Or(c.Table, "table")))
			for _, read := range c.Reads {
				r := read.Request.With("table", "t")
				if read.Rows == "" || r["as_of"] != nil && c.Format == "delta" || local.TryPlan(r) != nil {
					continue // Delta's times are those of files, which a checkout does not keep
				}
				schema, want, _ := read.Expected(p.T, dir)
				placed := p.Get(r.With("columns", []string{"*", "_file", "_position"})).Rows
				rows.Same(p.T, r.String(), rows.Project(placed, rows.Names(schema)...), want)
				if r["since"] == nil && r["filter"] == nil && len(c.Lookups) > 0 && schema.HasField(c.Lookups[0][0]) {
					p.CheckLookup(r, enginetest.EveryKey(schema, c.Lookups[0], want, false), placed)
				}
			}
		})
	}
}

func TestLargeFilesInABucketTakeFewRequestsAndBytes(t *testing.T) {
	mock, root := mocklake.New(t)
	var requests atomic.Int64
	mock.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		if strings.HasSuffix(r.URL.Path, ".parquet") {
			requests.Add(1)
		}
		serve(w, r)
	})
	all := sample.Items(0, 3000, 1)
	for i, row := range all {
		row["note"] = fmt.Sprint(i/4, strings.Repeat(".", 2000)) // the dictionary overflows half way
	}
	for name, layout := range map[string]tables.Layout{
		"indexed": {PageRows: 20, PageIndex: true}, "dictionary": {PageRows: 20, PageIndex: true, Dictionary: true}, "bare": {PageRows: 20}, "groups": {GroupRows: 50},
	} {
		file := filepath.Join(root, name, "0.parquet")
		tables.WriteParquet(t, file, sample.Schema, all, layout)
		info, err := os.Stat(file)
		expect.NoError(t, err)
		p, l := serveConfig(t, mockLakeConfig()), sample.LakeTable{Name: name, Value: "note", Keys: sample.Keys(rows.Text, sample.ID(7), sample.ID(2999))}
		requests.Store(0)
		expect.NoError(t, p.TryReadLake(l, all))
		if n := requests.Swap(0); n > 15 {
			t.Errorf("%s: %d requests to read %d bytes", name, n, info.Size())
		}
		expect.NoError(t, p.TryFetchLake(l, []rows.Row{all[7], all[2999]}))
		if name != "indexed" {
			continue
		}
		cold := serveConfig(t, mockLakeConfig()).Lookup(enginetest.Named(name).With("on", "id", "columns", []string{"note"}), l.Keys)
		if int64(cold.Stats.BytesRead) > info.Size()/4 {
			t.Errorf("with an offset index, a lookup read %d of %d bytes", cold.Stats.BytesRead, info.Size())
		}
	}
}

func TestWarmLocateAsksNothingOfTheStore(t *testing.T) {
	mock, root := mocklake.New(t)
	sample.WriteItems(t, root, "t/0.parquet", 0, 10)
	config := mockLakeConfig()
	config.NoBackgroundSync, config.MaxStaleness, config.StorageTimeout = false, time.Hour, time.Hour
	p := serveConfig(t, config)
	p.CreateIndex(tableT.With("on", "id"))
	locate := func() int {
		got := p.Lookup(tableT.With("require_index", true), sample.IDs(3, 5))
		expect.Equal(t, "rows", len(got.Rows), 2)
		return got.Stats.IndexBytesRead
	}
	expect.Eventually(t, "the page is cached", func() bool { return locate() == 0 })
	var frozen atomic.Bool
	mock.Intercept(func(_ http.ResponseWriter, r *http.Request, _ http.HandlerFunc) {
		frozen.Store(true)
		<-r.Context().Done()
	})
	expect.Eventually(t, "the background sync hangs", frozen.Load)
	time.Sleep(time.Second) // the age at which a call would list a local folder of indexes
	locate()
}
