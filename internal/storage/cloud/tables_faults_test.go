package cloud_test

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage/cloud"
	"github.com/lakeflight/lakeflight/internal/testkit/buckets"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/mocklake"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

func TestSlowThrottlingStallingStoreIsRetried(t *testing.T) {
	mock, root := mocklake.New(t)
	lake := sample.NewLake(t, root)
	var requests atomic.Int64
	mock.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		time.Sleep(100 * time.Millisecond)
		switch n := requests.Add(1); {
		case n%5 == 0:
			buckets.Refuse(w, r, http.StatusServiceUnavailable, "SlowDown")
		case n%7 == 0, n%41 == 0:
			buckets.Cut(w, r, serve, n%41 == 0)
		default:
			serve(w, r)
		}
	})
	enginetest.WithFakeClock(t, func(t *testing.T) {
		config := mocklake.Config()
		config.StorageTimeout, config.MaxStaleness = time.Second, time.Hour
		p := startInMemory(t, mock, cloud.Config{Timeout: time.Second, Retries: 20}, config)
		p.Listed() // the calls below would wait for one listing on a mutex, which stops a fake clock
		var all sync.WaitGroup
		for _, l := range lake {
			all.Go(func() {
				for _, err := range []error{
					p.TryReadLake(l, l.Rows()), p.ActionError("create_index", enginetest.Named(l.Name).With("on", "id")), p.TryFetchLake(l, l.Rows(), "require_index", true),
				} {
					if err != nil {
						t.Errorf("%s: %v", l.Name, err)
					}
				}
			})
		}
		all.Wait()
	})
}

func TestRaggedOrFailingListingIsWholeOrAnError(t *testing.T) {
	mock, root := mocklake.New(t)
	lake := sample.NewLake(t, root)
	mock.Ragged.Store(true)
	enginetest.WithFakeClock(t, func(t *testing.T) {
		start := func() *enginetest.Harness {
			return startInMemory(t, mock, cloud.Config{Retries: -1}, mocklake.Config())
		}
		p := start()
		for _, l := range lake {
			l.Commit()
			expect.NoError(t, p.TryReadLake(l, l.Rows()))
		}
		l := lake[0]
		for page, failed := int64(1), true; failed; page++ {
			var pages atomic.Int64
			mock.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
				if buckets.IsListing(r) && pages.Add(1) == page {
					buckets.Refuse(w, r, http.StatusNotFound, "NoSuchKey")
				} else {
					serve(w, r)
				}
			})
			err := p.TryReadLake(l, l.Rows())
			enginetest.Advance(0) // or the next round could count a request that this one gave up
			if failed = pages.Load() >= page; failed || page == 1 {
				expect.Error(t, err, fault.Unavailable, "s3://lake/root/parquet")
			}
		}
		mock.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
			if strings.HasSuffix(r.FormValue("prefix"), "/p=2/") {
				buckets.Refuse(w, r, http.StatusForbidden, "AccessDenied")
			} else {
				serve(w, r)
			}
		})
		expect.Error(t, p.TryReadLake(l, nil), fault.Unavailable, "s3://lake/root/parquet/p=2", "AccessDenied")
		expect.NoError(t, start().TryReadLake(lake[1], lake[1].Rows()))
	})
}

func TestEachStorageCallFailsInTurn(t *testing.T) {
	mock, root := mocklake.New(t)
	for _, l := range sample.NewLake(t, root) {
		t.Run(l.Name, func(t *testing.T) {
			config := mocklake.Config()
			config.Tables = []string{"s3://lake/root/" + l.Name}
			mock.Intercept(nil)
			mocklake.Start(t, config).CreateIndex(enginetest.Named(l.Name).With("on", "id"))
			// The bucket other keeps the table as it was before a commit.
			expect.NoError(t, os.CopyFS(filepath.Join(root, "../../other/root", l.Name), os.DirFS(filepath.Join(root, l.Name))))
			before := l.Rows()
			l.Commit()
			failures := 0
			for failing, reached := int64(1), true; reached; failing += expect.Size[int64](1, 9) {
				var calls atomic.Int64
				var committed atomic.Bool
				mock.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
					if !committed.Load() {
						r.URL.Path = strings.Replace(r.URL.Path, "/lake", "/other", 1)
					}
					if calls.Add(1) == failing {
						buckets.Refuse(w, r, http.StatusInternalServerError, "InternalError")
					} else {
						serve(w, r)
					}
				})
				p := mocklake.Start(t, config)
				for _, step := range []func() error{
					func() error { return p.TryFetchLake(l, before) },
					func() error { committed.Store(true); return p.TryReadLake(l, l.Rows()) },
				} {
					if err := step(); err != nil {
						failures++
						expect.Error(t, err, fault.Unavailable, "InternalError")
						expect.NoError(t, step())
					}
				}
				p.Stop()
				reached = calls.Load() >= failing
			}
			if failures < expect.Size(5, 1) {
				t.Errorf("only %d calls failed", failures)
			}
		})
	}
}

func TestFileReplacedBetweenTwoReadsIsNotMixed(t *testing.T) {
	_, root := mocklake.New(t)
	file := filepath.Join(root, "t/0.parquet")
	write := func(ts int64) { // of one size, and within one second
		tables.WriteParquet(t, file, sample.Schema, sample.Items(0, 10, ts), tables.Layout{})
		expect.NoError(t, os.Chtimes(file, time.Time{}, time.Unix(1e9, 0)))
	}
	write(1)
	config := mocklake.Config()
	config.MaxStaleness = time.Hour
	p, l := mocklake.Start(t, config), sample.LakeTable{Name: "t", Value: "note"}
	expect.NoError(t, p.TryPlan(tableT))
	write(2)
	expect.Precondition(t, p.TryReadLake(l, nil), "snapshot expired: s3://lake/root/t/0.parquet was rewritten")
	expect.NoError(t, p.TryReadLake(l, sample.Items(0, 10, 2)))
}

// pointAt writes Iceberg and Delta tables under a root whose one data file is at a location.
func pointAt(t *testing.T, root, location string) (icebergData, deltaData string) {
	for _, name := range []string{"iceberg", "delta"} {
		expect.NoError(t, os.RemoveAll(filepath.Join(root, name)))
	}
	i, file := sample.IcebergAt(t, filepath.Join(root, "iceberg")), sample.IcebergRows(0, 1)
	file.Entry = map[string]any{"file_path": location}
	i.Commit(file)
	d := tables.NewDelta(t, filepath.Join(root, "delta"), "none")
	d.Append(sample.Items(0, 1, 1))
	deltaData = d.Rows()[0]["_file"].(string)
	tables.Rewrite(t, d.LogFile(d.Version(), ".json"), func(text []byte) []byte {
		before, after, _ := bytes.Cut(text, []byte(`"path":"`))
		return []byte(string(before) + `"path":"` + location + string(after[bytes.IndexByte(after, '"'):]))
	})
	written, err := filepath.Glob(filepath.Join(i.Dir, "data/*.parquet"))
	expect.NoError(t, err)
	return written[0], deltaData
}

func TestNothingLeadsOutOfTheRoot(t *testing.T) {
	mock, root := mocklake.New(t)
	lake := sample.NewLake(t, root)
	for _, folder := range []string{"../root-2/t", "../../other/t"} {
		sample.WriteItems(t, root, folder+"/x.parquet", 0, 1)
	}
	mock.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		if slices.Contains([]string{"_delta_log", ".hoodie", "metadata", "schema", "_spark_metadata"}, r.FormValue("prefix")) {
			serve(w, r) // for the metadata of a table above
			return
		}
		if key := r.URL.Path + "/" + r.FormValue("prefix"); !strings.HasPrefix(key, "/lake/root/") && !strings.HasPrefix(key, "/indexes/") || strings.Contains(key, "/../") {
			t.Errorf("asked for %s", r.URL)
		}
		serve(w, r)
	})
	// Local tables that were moved into a bucket still read.
	for _, l := range lake {
		expect.NoError(t, mocklake.Start(t, mocklake.Config()).TryReadLake(l, l.Rows()))
	}
	for _, served := range []string{root, "s3://lake/root"} {
		p := startAt(t, served)
		for _, out := range []string{"../root-2/t", "%2e%2e/root-2/t", "../../../root-2/t", "x/../../../../root-2", root + "-2/t", "s3://other/t"} {
			for _, r := range []enginetest.Request{
				enginetest.Named(out), enginetest.Named("paimon").With("version", out), enginetest.Named("paimon").With("options", enginetest.Request{"branch": out}), enginetest.Named("iceberg").With("version", out),
			} {
				expect.Error(t, p.TryPlan(r), fault.NotFound, out)
			}
		}
	}
	for _, out := range []string{
		"../../root-2/t/x.parquet", "%2e%2e/%2e%2e/root-2/t/x.parquet", root + "-2/t/x.parquet", "file:" + root + "/../root-2/t/x.parquet",
		"s3://lake/root-2/t/x.parquet", "s3a://lake/root/../root-2/t/x.parquet", "s3://other/t/x.parquet",
	} {
		pointAt(t, root, out)
		for _, served := range []string{root, "s3://lake/root"} {
			p := startAt(t, served)
			for _, name := range []string{"iceberg", "delta"} {
				_, err := p.TryGet(enginetest.Named(name).String())
				// Iceberg decodes no percent sign, so that path names a missing file inside the table.
				if literal := name == "iceberg" && out[0] == '%'; !literal || err == nil {
					expect.Error(t, err, fault.Unsupported, "/t/x.parquet")
				}
			}
		}
	}
	h := tables.NewHudi(t, filepath.Join(root, "escaping"), 6, true)
	h.Begin().Base("a/1", sample.Items(0, 1, 1)).Commit()
	commits, err := filepath.Glob(filepath.Join(h.Dir, ".hoodie/*[0-9].deltacommit"))
	expect.NoError(t, err)
	tables.Rewrite(t, commits[0], func(text []byte) []byte { return bytes.ReplaceAll(text, []byte("part=a/"), []byte("../../root-2/t/")) })
	if _, err := startAt(t, "s3://lake/root").TryGet(enginetest.Named("escaping").String()); err == nil || !strings.Contains(err.Error(), "root-2/t") {
		t.Errorf("a Hudi commit that names a file outside: %v", err)
	}
}

func TestAllowedLocationIsRead(t *testing.T) {
	_, root := mocklake.New(t)
	icebergData, deltaData := pointAt(t, root, "s3a://other/cold/x.parquet")
	for name, data := range map[string]string{"iceberg": icebergData, "delta": deltaData} {
		stored, err := os.ReadFile(data)
		expect.NoError(t, err)
		tables.WriteFile(t, filepath.Join(root, "../../other/cold/x.parquet"), stored)
		r := enginetest.Named(name).With("columns", []string{"_file"})
		_, err = mocklake.Start(t, enginetest.Config{Tables: []string{root}, AllowLocations: []string{"s3://other/col"}}).TryGet(r.String())
		expect.Error(t, err, fault.Unsupported, "s3a://other/cold/x.parquet", "--allow-location")
		got := mocklake.Start(t, enginetest.Config{Tables: []string{root}, AllowLocations: []string{"s3://other/cold"}}).Get(r)
		rows.Same(t, name, got.Rows, []rows.Row{{"_file": "s3://other/cold/x.parquet"}})
	}
}
