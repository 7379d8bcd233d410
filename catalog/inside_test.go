package catalog_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/testkit/buckets"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/mocklake"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

func TestFolderOrFileInsideATableIsRefused(t *testing.T) {
	_, root := mocklake.New(t)
	for _, l := range sample.NewLake(t, root)[1:] {
		file := l.Rows()[0]["_file"].(string)[len(root):]
		plain := sample.WriteItems(t, root, l.Name+"/outer=1/inner/0.parquet", 0, 1)
		own := tables.NewDelta(t, filepath.Join(root, l.Name, "beneath/own"), "none")
		own.Append(sample.Items(0, 3, 1))
		for _, top := range []string{root, "s3://lake/root"} {
			table := top + "/" + l.Name
			inside := []string{top + filepath.Dir(file), table + "/outer=1", table + "/outer=1/inner/0.parquet", table + "/beneath"}
			if strings.HasSuffix(file, ".parquet") {
				inside = append(inside, top+file)
			}
			for _, location := range inside {
				expect.Error(t, mocklake.Start(t, enginetest.Config{Tables: []string{"t=" + location}, NoBackgroundSync: true}).TryPlan(tableT), fault.Unsupported, "table "+table+",")
			}
			expect.Equal(t, "rows of a table beneath another", len(mocklake.Start(t, enginetest.Config{Tables: []string{"t=" + table + "/beneath/own"}, NoBackgroundSync: true}).Get(tableT).Rows), 3)
			asked := mocklake.Start(t, enginetest.Config{Tables: []string{"t=" + table + "/outer=1/inner"}, TableFormats: map[string]string{"t": "parquet"}})
			expect.Equal(t, "rows with --table-format", len(asked.Get(tableT).Rows), len(plain))
		}
		expect.NoError(t, os.Symlink(filepath.Dir(file)[1:], filepath.Join(root, "link")))
		expect.Error(t, enginetest.Start(t, root).TryPlan(enginetest.Named("link")), fault.Unsupported, "table "+filepath.Join(root, l.Name)+",")
		expect.NoError(t, os.Remove(filepath.Join(root, "link")))
	}
}

func TestTableAboveIsSoughtWhereItCanBeSeen(t *testing.T) {
	mock, root := mocklake.New(t)
	want := sample.WriteItems(t, root, "t/p=1/0.parquet", 0, 2)
	above := func(status int) {
		mock.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
			if buckets.IsListing(r) && !strings.HasPrefix(r.FormValue("prefix"), "root/t/p=1/") {
				buckets.Refuse(w, r, status, "No")
			} else {
				serve(w, r)
			}
		})
	}
	config := enginetest.Config{Tables: []string{"t=s3://lake/root/t/p=1"}, NoBackgroundSync: true}
	p := mocklake.Start(t, config)
	above(http.StatusInternalServerError)
	expect.Error(t, p.TryPlan(tableT), fault.Unavailable)
	above(http.StatusForbidden)
	for range 2 {
		expect.Equal(t, "rows where the folders above are closed", len(p.Get(tableT).Rows), len(want))
	}

	mock.Intercept(nil)
	servers := []*enginetest.Harness{mocklake.Start(t, config), enginetest.Start(t, "t="+filepath.Join(root, "t/p=1"))}
	for _, p := range servers {
		expect.NoError(t, p.TryPlan(tableT))
	}
	tables.NewDelta(t, filepath.Join(root, "t"), "none")
	for _, p := range servers {
		expect.Error(t, p.TryPlan(tableT), fault.Unsupported, "inside the Delta table")
	}
}
