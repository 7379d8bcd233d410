package server

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/lakeflight/lakeflight/internal/testkit/buckets"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

func TestFolderOrFileInsideATableIsRefused(t *testing.T) {
	_, root := newMockLake(t)
	for _, l := range newLake(t, root)[1:] {
		file := l.rows()[0]["_file"].(string)[len(root):]
		plain := writeItems(t, root, l.name+"/outer=1/inner/0.parquet", 0, 1)
		own := tables.NewDelta(t, filepath.Join(root, l.name, "beneath/own"), "none")
		own.Append(items(0, 3, 1))
		for _, top := range []string{root, "s3://lake/root"} {
			table := top + "/" + l.name
			inside := []string{top + filepath.Dir(file), table + "/outer=1", table + "/outer=1/inner/0.parquet", table + "/beneath"}
			if strings.HasSuffix(file, ".parquet") {
				inside = append(inside, top+file)
			}
			for _, location := range inside {
				wantError(t, serve(t, "t="+location).tryPlan(tableT), codes.Unimplemented, "table "+table+",")
			}
			equal(t, "rows of a table beneath another", len(serve(t, "t="+table+"/beneath/own").get(tableT).rows), 3)
			asked := serveConfig(t, Config{Tables: []string{"t=" + table + "/outer=1/inner"}, TableFormats: map[string]string{"t": "parquet"}})
			equal(t, "rows with --table-format", len(asked.get(tableT).rows), len(plain))
		}
		check(t, os.Symlink(filepath.Dir(file)[1:], filepath.Join(root, "link")))
		wantError(t, serve(t, root).tryPlan(named("link")), codes.Unimplemented, "table "+filepath.Join(root, l.name)+",")
		check(t, os.Remove(filepath.Join(root, "link")))
	}
}

func TestTableAboveIsSoughtWhereItCanBeSeen(t *testing.T) {
	mock, root := newMockLake(t)
	want := writeItems(t, root, "t/p=1/0.parquet", 0, 2)
	above := func(status int) {
		mock.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
			if buckets.IsListing(r) && !strings.HasPrefix(r.FormValue("prefix"), "root/t/p=1/") {
				buckets.Refuse(w, r, status, "No")
			} else {
				serve(w, r)
			}
		})
	}
	config := Config{Tables: []string{"t=s3://lake/root/t/p=1"}, StorageRetries: -1, NoBackgroundSync: true}
	p := serveConfig(t, config)
	above(http.StatusInternalServerError)
	wantError(t, p.tryPlan(tableT), codes.Unavailable)
	above(http.StatusForbidden)
	for range 2 {
		equal(t, "rows where the folders above are closed", len(p.get(tableT).rows), len(want))
	}

	mock.Intercept(nil)
	servers := []*peer{serveConfig(t, config), serve(t, "t="+filepath.Join(root, "t/p=1"))}
	for _, p := range servers {
		check(t, p.tryPlan(tableT))
	}
	tables.NewDelta(t, filepath.Join(root, "t"), "none")
	for _, p := range servers {
		wantError(t, p.tryPlan(tableT), codes.Unimplemented, "inside the Delta table")
	}
}
