package server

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

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/lakeflight/lakeflight/internal/testkit/buckets"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

func TestSlowThrottlingStallingStoreIsRetried(t *testing.T) {
	mock, root := newMockLake(t)
	lake := newLake(t, root)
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
	config := mockLakeConfig()
	config.StorageTimeout, config.StorageRetries, config.MaxStaleness = time.Second, 20, time.Hour
	p := serveConfig(t, config)
	var all sync.WaitGroup
	for _, l := range lake {
		all.Go(func() {
			for _, err := range []error{
				l.tryRead(p, l.rows()), p.actionError("create_index", named(l.name).with("on", "id")), l.tryFetch(p, l.rows(), "require_index", true),
			} {
				if err != nil {
					t.Errorf("%s: %v", l.name, err)
				}
			}
		})
	}
	all.Wait()
}

func TestStoreThatStaysDownIsUnavailableAndNotRememberedAsAbsent(t *testing.T) {
	mock, root := newMockLake(t)
	l := newLake(t, root)[1]
	for mention, fault := range map[string]buckets.Interceptor{
		"503 SlowDown": func(w http.ResponseWriter, r *http.Request, _ http.HandlerFunc) {
			buckets.Refuse(w, r, 503, "SlowDown")
		},
		"403 AccessDenied": func(w http.ResponseWriter, r *http.Request, _ http.HandlerFunc) {
			buckets.Refuse(w, r, 403, "AccessDenied")
		},
		"--storage-timeout": func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) { buckets.Cut(w, r, serve, true) },
		"--storage-retries": func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) { buckets.Cut(w, r, serve, false) },
	} {
		config := mockLakeConfig()
		config.StorageTimeout, config.StorageRetries, config.MaxStaleness = 500*time.Millisecond, 1, time.Hour
		p := serveConfig(t, config)
		mock.Intercept(fault)
		err := l.tryRead(p, nil)
		if wantError(t, err, codes.Unavailable, "s3://lake/root", mention); strings.Contains(err.Error()+p.log.String(), "SECRET") {
			t.Errorf("a secret is in %v or in %s", err, p.log)
		}
		mock.Intercept(nil)
		eventually(t, "the table is read", func() bool { return l.tryRead(p, l.rows()) == nil }) // a busy machine can pass the timeout
	}
}

func TestRaggedOrFailingListingIsWholeOrAnError(t *testing.T) {
	mock, root := newMockLake(t)
	lake := newLake(t, root)
	mock.Ragged.Store(true)
	config := mockLakeConfig()
	config.StorageRetries = -1
	p := serveConfig(t, config)
	for _, l := range lake {
		l.commit()
		check(t, l.tryRead(p, l.rows()))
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
		err := l.tryRead(p, l.rows())
		if failed = pages.Load() >= page; failed || page == 1 {
			wantError(t, err, codes.Unavailable, "s3://lake/root/parquet")
		}
	}
	mock.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		if strings.HasSuffix(r.FormValue("prefix"), "/p=2/") {
			buckets.Refuse(w, r, http.StatusForbidden, "AccessDenied")
		} else {
			serve(w, r)
		}
	})
	wantError(t, l.tryRead(p, nil), codes.Unavailable, "s3://lake/root/parquet/p=2", "AccessDenied")
	check(t, lake[1].tryRead(serveConfig(t, config), lake[1].rows()))
}

func TestEachStorageCallFailsInTurn(t *testing.T) {
	mock, root := newMockLake(t)
	for _, l := range newLake(t, root) {
		t.Run(l.name, func(t *testing.T) {
			config := mockLakeConfig()
			config.Tables, config.StorageRetries = []string{"s3://lake/root/" + l.name}, -1
			mock.Intercept(nil)
			serveConfig(t, config).createIndex(named(l.name).with("on", "id"))
			// The bucket other keeps the table as it was before a commit.
			check(t, os.CopyFS(filepath.Join(root, "../../other/root", l.name), os.DirFS(filepath.Join(root, l.name))))
			before := l.rows()
			l.commit()
			failures := 0
			for failing, reached := int64(1), true; reached; failing++ {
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
				p := serveConfig(t, config)
				for _, step := range []func() error{
					func() error { return l.tryFetch(p, before) },
					func() error { committed.Store(true); return l.tryRead(p, l.rows()) },
				} {
					if err := step(); err != nil {
						failures++
						wantError(t, err, codes.Unavailable, "InternalError")
						check(t, step())
					}
				}
				p.stop()
				reached = calls.Load() >= failing
			}
			if failures < 5 {
				t.Errorf("only %d calls failed", failures)
			}
		})
	}
}

func TestFileReplacedBetweenTwoReadsIsNotMixed(t *testing.T) {
	_, root := newMockLake(t)
	file := filepath.Join(root, "t/0.parquet")
	write := func(ts int64) { // of one size, and within one second
		tables.WriteParquet(t, file, plainSchema, items(0, 10, ts), tables.Layout{})
		check(t, os.Chtimes(file, time.Time{}, time.Unix(1e9, 0)))
	}
	write(1)
	config := mockLakeConfig()
	config.MaxStaleness = time.Hour
	p, l := serveConfig(t, config), lakeTable{name: "t", value: "note"}
	check(t, p.tryPlan(tableT))
	write(2)
	wantPrecondition(t, l.tryRead(p, nil), "snapshot expired: s3://lake/root/t/0.parquet was rewritten")
	check(t, l.tryRead(p, items(0, 10, 2)))
}

// pointAt writes Iceberg and Delta tables under a root whose one data file is at a location.
func pointAt(t *testing.T, root, location string) (icebergData, deltaData string) {
	for _, name := range []string{"iceberg", "delta"} {
		check(t, os.RemoveAll(filepath.Join(root, name)))
	}
	i, file := icebergAt(t, filepath.Join(root, "iceberg")), icebergRows(0, 1)
	file.Entry = map[string]any{"file_path": location}
	i.Commit(file)
	d := tables.NewDelta(t, filepath.Join(root, "delta"), "none")
	d.Append(items(0, 1, 1))
	deltaData = d.Rows()[0]["_file"].(string)
	rewrite(t, d.LogFile(d.Version(), ".json"), func(text []byte) []byte {
		before, after, _ := bytes.Cut(text, []byte(`"path":"`))
		return []byte(string(before) + `"path":"` + location + string(after[bytes.IndexByte(after, '"'):]))
	})
	written, err := filepath.Glob(filepath.Join(i.Dir, "data/*.parquet"))
	check(t, err)
	return written[0], deltaData
}

func TestNothingLeadsOutOfTheRoot(t *testing.T) {
	mock, root := newMockLake(t)
	lake := newLake(t, root)
	for _, folder := range []string{"../root-2/t", "../../other/t"} {
		writeItems(t, root, folder+"/x.parquet", 0, 1)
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
		check(t, l.tryRead(serveConfig(t, mockLakeConfig()), l.rows()))
	}
	for _, served := range []string{root, "s3://lake/root"} {
		p := serve(t, served)
		for _, out := range []string{"../root-2/t", "%2e%2e/root-2/t", "../../../root-2/t", "x/../../../../root-2", root + "-2/t", "s3://other/t"} {
			for _, r := range []request{
				named(out), named("paimon").with("version", out), named("paimon").with("options", request{"branch": out}), named("iceberg").with("version", out),
			} {
				wantError(t, p.tryPlan(r), codes.NotFound, out)
			}
		}
	}
	for _, out := range []string{
		"../../root-2/t/x.parquet", "%2e%2e/%2e%2e/root-2/t/x.parquet", root + "-2/t/x.parquet", "file:" + root + "/../root-2/t/x.parquet",
		"s3://lake/root-2/t/x.parquet", "s3a://lake/root/../root-2/t/x.parquet", "s3://other/t/x.parquet",
	} {
		pointAt(t, root, out)
		for _, served := range []string{root, "s3://lake/root"} {
			p := serve(t, served)
			for _, name := range []string{"iceberg", "delta"} {
				_, err := p.tryGet(named(name).String())
				// Iceberg decodes no percent sign, so that path names a missing file inside the table.
				if literal := name == "iceberg" && out[0] == '%'; !literal || err == nil {
					wantError(t, err, codes.Unimplemented, "/t/x.parquet")
				}
			}
		}
	}
	h := tables.NewHudi(t, filepath.Join(root, "escaping"), 6, true)
	h.Begin().Base("a/1", items(0, 1, 1)).Commit()
	commits, err := filepath.Glob(filepath.Join(h.Dir, ".hoodie/*[0-9].deltacommit"))
	check(t, err)
	rewrite(t, commits[0], func(text []byte) []byte { return bytes.ReplaceAll(text, []byte("part=a/"), []byte("../../root-2/t/")) })
	if _, err := serve(t, "s3://lake/root").tryGet(named("escaping").String()); err == nil || !strings.Contains(status.Convert(err).Message(), "root-2/t") {
		t.Errorf("a Hudi commit that names a file outside: %v", err)
	}
}

func TestAllowedLocationIsRead(t *testing.T) {
	_, root := newMockLake(t)
	icebergData, deltaData := pointAt(t, root, "s3a://other/cold/x.parquet")
	for name, data := range map[string]string{"iceberg": icebergData, "delta": deltaData} {
		stored, err := os.ReadFile(data)
		check(t, err)
		tables.WriteFile(t, filepath.Join(root, "../../other/cold/x.parquet"), stored)
		r := named(name).with("columns", []string{"_file"})
		_, err = serveConfig(t, Config{Tables: []string{root}, AllowLocations: []string{"s3://other/col"}}).tryGet(r.String())
		wantError(t, err, codes.Unimplemented, "s3a://other/cold/x.parquet", "--allow-location")
		got := serveConfig(t, Config{Tables: []string{root}, AllowLocations: []string{"s3://other/cold"}}).get(r)
		rows.Same(t, name, got.rows, []rows.Row{{"_file": "s3://other/cold/x.parquet"}})
	}
}
