package server

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/testkit/buckets"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/mocklake"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

func TestIndexOfABucketThatIsDownOrAnothersIsKept(t *testing.T) {
	const purgeAfter = 8 * time.Second
	mock, root := mocklake.New(t)
	sample.WriteItems(t, root, "down/0.parquet", 0, 1)
	config := Config{Tables: []string{"s3://lake/root", t.TempDir()}, IndexDir: t.TempDir(), StorageRetries: -1, NoBackgroundSync: true}
	// purge also removes a local table, whose index must go in the same time.
	purge := func(mock *buckets.Mock, answer buckets.Interceptor, want string) {
		mock.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
			w.Header().Set("Connection", "close")
			answer(w, r, serve)
		})
		enginetest.WithFakeClock(t, func(t *testing.T) {
			purging, local := config, config.Tables[1]
			purging.PurgeAfter = purgeAfter
			sample.WriteItems(t, local, "removed/0.parquet", 0, 1)
			p := serveOn(t, new(pipes), purging)
			p.CreateIndex(enginetest.Named("removed").With("on", "id"))
			tables.AwaitDiskClock(t)
			expect.NoError(t, os.RemoveAll(filepath.Join(local, "removed")))
			enginetest.Advance(2 * purgeAfter)
			expect.Equal(t, "tables with an index", p.TableStates(p.server.StoredIndexes), map[string]string{"down": want})
		})
	}
	serveConfig(t, config).CreateIndex(enginetest.Named("down").With("on", "id"))
	purge(mock, func(w http.ResponseWriter, r *http.Request, _ http.HandlerFunc) {
		buckets.Refuse(w, r, 503, "SlowDown")
	}, "unreachable")

	// The first store is served again. Another has a bucket of the same name, without the table.
	mock.Intercept(nil)
	serveConfig(t, config).CreateIndex(enginetest.Named("down").With("on", "id"))
	another, _ := mocklake.New(t)
	purge(another, func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) { serve(w, r) }, "elsewhere")
}

func TestStoreThatStaysDownIsUnavailableAndNotRememberedAsAbsent(t *testing.T) {
	mock, root := mocklake.New(t)
	l := sample.NewLake(t, root)[1]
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
		p := serveConfig(t, Config{
			Tables: []string{"s3a://lake/root"}, IndexDir: "s3://indexes", NoBackgroundSync: true,
			StorageTimeout: 500 * time.Millisecond, StorageRetries: 1, MaxStaleness: time.Hour,
		})
		mock.Intercept(fault)
		err := p.TryReadLake(l, nil)
		if wantError(t, err, codes.Unavailable, "s3://lake/root", mention); strings.Contains(err.Error()+p.log.String(), "SECRET") {
			t.Errorf("a secret is in %v or in %s", err, p.log)
		}
		mock.Intercept(nil)
		expect.Eventually(t, "the table is read", func() bool { return p.TryReadLake(l, l.Rows()) == nil }) // a busy machine can pass the timeout
	}
}
