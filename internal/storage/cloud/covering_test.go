package cloud_test

import (
	"net/http"
	"path"
	"sync"
	"testing"
	"time"

	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/mocklake"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

func TestColdRowOfACoveringIndexTakesOneRequest(t *testing.T) {
	mock, root := mocklake.New(t)
	all := sample.WriteItems(t, root, "t/0.parquet", 0, 10_000)
	config := mocklake.Config()
	config.MaxStaleness = time.Hour
	mocklake.Start(t, config).CreateIndex(tableT.With("on", "id", "include", "*"))
	p := mocklake.Start(t, config)
	stream := p.OpenLookup(tableT.With("columns", []string{"*"})) // which opens the directory
	var mu sync.Mutex
	var requested []string
	mock.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		mu.Lock()
		requested = append(requested, path.Ext(r.URL.Path))
		mu.Unlock()
		serve(w, r)
	})
	got, err := stream.Answer(sample.IDs(4321, 4322))
	expect.NoError(t, err)
	expect.Equal(t, "row", got.Rows[0]["row"], any(rows.Pick(all[4321], rows.Names(rows.Schema(tables.Columns...))...)))
	mu.Lock()
	defer mu.Unlock()
	expect.Equal(t, "requests", requested, []string{".segment"})
}
