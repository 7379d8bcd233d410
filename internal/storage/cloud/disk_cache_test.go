package cloud_test

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/mocklake"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
)

func TestAfterARestartARowCostsNoRequest(t *testing.T) {
	mock, root := mocklake.New(t)
	lake, config := sample.NewLake(t, root), mocklake.Config()
	config.CacheDir, config.MaxStaleness = t.TempDir(), time.Hour
	p := mocklake.Start(t, config)
	for _, table := range lake {
		p.CreateIndex(enginetest.Named(table.Name).With("on", "id"))
	}
	var mu sync.Mutex
	var requests []string
	mock.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		mu.Lock()
		requests = append(requests, r.URL.Path)
		mu.Unlock()
		serve(w, r)
	})
	// The rest are listings and files that can be written again, which planning and the list of indexes have to look at.
	immutable := regexp.MustCompile(`\.(parquet|segment|avro|bin)$|\.log\.|/manifest/|without-extension`)
	for round := range 3 {
		p = p.Restart()
		mu.Lock()
		requests = nil
		mu.Unlock()
		for _, table := range lake {
			p.Plan(enginetest.Named(table.Name))
			if expect.NoError(t, p.TryFetchLake(table, table.Rows())); round == 0 {
				expect.NoError(t, p.TryReadLake(table, table.Rows())) // which resolves the splits
			}
		}
		p.FillDiskCache()
		mu.Lock()
		read := slices.DeleteFunc(slices.Clone(requests), func(path string) bool { return !immutable.MatchString(path) || strings.Contains(path, "_delta_log") })
		mu.Unlock()
		if round == 0 && len(read) == 0 || round == 2 && len(read) > 0 {
			t.Errorf("round %d read %q", round, read)
		}
	}
}

func TestDamageAtTheStoreIsNotKept(t *testing.T) {
	_, root := mocklake.New(t)
	lake, config := sample.NewLake(t, root), mocklake.Config()
	config.CacheDir = t.TempDir()
	files, err := filepath.Glob(filepath.Join(root, "paimon", "manifest", "manifest-list-*"))
	expect.NoError(t, err)
	intact := map[string][]byte{}
	for _, file := range files {
		intact[file], err = os.ReadFile(file)
		expect.NoError(t, err)
		expect.NoError(t, os.WriteFile(file, make([]byte, len(intact[file])), 0o600))
	}
	p := mocklake.Start(t, config)
	expect.Error(t, p.TryReadLake(lake[2], nil), fault.Corrupt)
	for file, data := range intact {
		expect.NoError(t, os.WriteFile(file, data, 0o600))
	}
	expect.NoError(t, p.Restart().TryReadLake(lake[2], lake[2].Rows()))
}

func TestDroppedIndexLeavesNoPageInTheDiskCache(t *testing.T) {
	_, root := mocklake.New(t)
	sample.WriteItems(t, root, "t/0.parquet", 0, 100)
	config, onID := mocklake.Config(), enginetest.Named("t").With("on", "id")
	config.CacheDir = t.TempDir()
	p := mocklake.Start(t, config)
	p.CreateIndex(onID)
	p.Lookup(onID, sample.IDs(50, 51))
	p.FillDiskCache()
	segment, err := os.ReadFile(enginetest.Segments(t, filepath.Join(root, "..", "..", "indexes"))[0])
	expect.NoError(t, err)
	page := string(segment[100:200])
	expect.Equal(t, "the cache has the page", enginetest.Holds(config.CacheDir, page), true)
	expect.NoError(t, p.ActionError("drop_index", onID))
	expect.Equal(t, "the cache still has it", enginetest.Holds(config.CacheDir, page), false)
}
