package server

import (
	"bytes"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lakeflight/lakeflight/internal/testkit/buckets"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

const soon = 200 * time.Millisecond

// holds reports whether any file of the server's index directory has some text in it.
func (p *peer) holds(text string) (found bool) {
	_ = filepath.WalkDir(p.config.IndexDir, func(path string, _ fs.DirEntry, _ error) error {
		data, _ := os.ReadFile(path) // a folder, or a file that has just been purged
		found = found || bytes.Contains(data, []byte(text))
		return nil
	})
	return found
}

func (p *peer) tableStates() map[string]string {
	stored, err := p.server.StoredIndexes(p.ctx)
	check(p.t, err)
	states := map[string]string{}
	for _, ix := range stored {
		states[filepath.Base(ix.Table)] = ix.TableState
	}
	return states
}

// awaitDrop removes an indexed table under a root and waits for its index to go. By then the server has also
// decided on every table that went before.
func (p *peer) awaitDrop(root, name string, first int) {
	p.t.Helper()
	writeItems(p.t, root, name+"/0.parquet", first, first+1)
	p.createIndex(named(name).with("on", "id"))
	check(p.t, os.RemoveAll(filepath.Join(root, name)))
	eventually(p.t, "the index of a removed table is dropped", func() bool { return !p.holds("/"+name+`"`) && !p.holds(id(first)) })
}

func TestValuesOfAFileThatLeftArePurgedInTime(t *testing.T) {
	for name, config := range map[string]Config{
		"syncing": {PurgeAfter: soon}, "not syncing": {PurgeAfter: soon, NoBackgroundSync: true}, "failing to sync": {PurgeAfter: soon}, "restarted": {},
	} {
		t.Run(name, func(t *testing.T) {
			d := tables.NewDelta(t, filepath.Join(t.TempDir(), "t"), "none")
			d.Append(items(0, 500, 1))
			d.Append(items(900, 901, 1)) // far less than a quarter of the segment
			leaving := d.Rows()[500]["_file"].(string)
			config.Tables = []string{d.Dir}
			p := serveConfig(t, config)
			p.createIndex(onID)
			equal(t, "the index has the value", p.holds(id(900)), true)
			if name == "restarted" {
				p.stop()
			}
			actions := []tables.Object{{"remove": tables.Object{"path": strings.NewReplacer("%", "%25", " ", "%20").Replace(leaving[len(d.Dir)+1:])}}}
			if name == "failing to sync" {
				actions = append(actions, tables.Object{"add": tables.Object{"path": "lost", "size": 100, "partitionValues": tables.Object{"color": "c0"}}})
			}
			d.Commit(actions...)
			if name == "restarted" {
				p = serveConfig(t, p.config)
			}
			eventually(t, "the value is purged", func() bool { return !p.holds(id(900)) })
			equal(t, "files indexed", p.describe().Indexes[0].FilesIndexed, 5)
		})
	}
}

func TestIndexOfATableThatCanNoLongerBeReadIsEmptied(t *testing.T) {
	d := tables.NewDelta(t, filepath.Join(t.TempDir(), "t"), "none")
	d.Append(items(0, 5, 1))
	p := serveConfig(t, Config{Tables: []string{d.Dir}, PurgeAfter: soon})
	p.createIndex(onID)
	known := d.Features
	d.Features = append(d.Features, "fromTheFuture")
	d.Alter()
	eventually(t, "the values are purged", func() bool { return !p.holds(id(3)) })
	d.Features = known
	d.Alter()
	equal(t, "state once the table is read again", p.syncIndex(onID).summary(), "ready 5/5")
}

func TestIndexIsDroppedOnlyIfItsTableIsGone(t *testing.T) {
	root, unmounted, others := warehouse(t, "kept", "removed"), warehouse(t, "unmounted"), warehouse(t, "anothers")
	catalog := newMockCatalog(t, "db|down")
	p := serveConfig(t, Config{Tables: []string{root, unmounted}, Catalogs: []string{catalog.spec("lake")}, NoBackgroundSync: true})
	other := serveConfig(t, Config{Tables: []string{others}, IndexDir: p.config.IndexDir, NoBackgroundSync: true})
	other.createIndex(named("anothers").with("on", "id"))
	for _, name := range []string{"kept", "removed", "unmounted", "lake.db.down"} {
		p.createIndex(named(name).with("on", "id"))
	}
	p.stop()
	check(t, os.RemoveAll(filepath.Join(root, "removed")))
	catalog.change(func() {
		catalog.trouble = func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadRequest) }
	})
	p.config.PurgeAfter = soon
	p = serveConfig(t, p.config)
	check(t, os.Rename(unmounted, filepath.Join(t.TempDir(), "aside")))
	p.awaitDrop(root, "a", 100)
	p.awaitDrop(root, "b", 101)
	equal(t, "tables with an index", p.tableStates(), map[string]string{"anothers": "present", "down": "unreachable", "kept": "present", "unmounted": "gone"})

	catalog.change(func() { catalog.trouble, catalog.tables = nil, nil })
	eventually(t, "the index of a table that left its catalog is dropped", func() bool { return !p.holds("/down") })
}

func TestIndexOfABucketThatIsDownOrAnothersIsKept(t *testing.T) {
	mock, root := newMockLake(t)
	writeItems(t, root, "down/0.parquet", 0, 1)
	local := t.TempDir()
	config := Config{Tables: []string{"s3://lake/root"}, IndexDir: t.TempDir(), StorageRetries: -1, NoBackgroundSync: true}
	serveConfig(t, config).createIndex(named("down").with("on", "id"))
	mock.Intercept(func(w http.ResponseWriter, r *http.Request, _ http.HandlerFunc) {
		buckets.Refuse(w, r, 503, "SlowDown")
	})
	config.Tables, config.PurgeAfter = append(config.Tables, local), soon
	for _, want := range []string{"unreachable", "elsewhere"} {
		p := serveConfig(t, config)
		if want == "elsewhere" {
			p.stop()
			// The first store is served again. Another has a bucket of the same name, without the table.
			mock.Intercept(nil)
			serveConfig(t, Config{Tables: config.Tables, IndexDir: config.IndexDir, NoBackgroundSync: true}).createIndex(named("down").with("on", "id"))
			newMockLake(t)
			p = serveConfig(t, config)
		}
		p.awaitDrop(local, "a", 100)
		p.awaitDrop(local, "b", 101)
		equal(t, "tables with an index", p.tableStates(), map[string]string{"down": want})
		p.stop()
	}
}
