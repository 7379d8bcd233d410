package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"

	"github.com/lakeflight/lakeflight/client"
	"github.com/lakeflight/lakeflight/index"
	"github.com/lakeflight/lakeflight/internal/testkit/certs"
)

const releasedToken, releasedPassword = "the-token-of-the-fixture-and-nothing-else", "the fixture's password"

// knownByNameAlone holds the tables whose files release 1 could not tell from others of the same name and size.
// Their index entries are built again by a sync.
var knownByNameAlone = map[string]bool{"delta": true, "iceberg": true, "parquet": true}

func TestWhatReleasesStoredStillOpens(t *testing.T) {
	configs := must(filepath.Glob("../../testdata/released/*/config.yaml"))
	if len(configs) == 0 {
		t.Fatal("there is no fixture")
	}
	for _, config := range configs {
		t.Run(filepath.Base(filepath.Dir(config)), func(t *testing.T) {
			u := newUser(t)
			u.dir = must(filepath.EvalSymlinks(t.TempDir()))
			if err := os.CopyFS(u.dir, os.DirFS(filepath.Dir(config))); err != nil {
				t.Fatal(err)
			}
			authority := certs.NewAuthority(t)
			u.restoreReleased(authority)
			url := u.serve("--config", "config.yaml").url
			u.checkReleasedIndexes(url)
			u.checkReleasedTickets(url, authority)
		})
	}
}

// restoreReleased puts back what git does not keep, and moves the indexes after their tables.
func (u user) restoreReleased(authority certs.Pair) {
	modified := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	own := authority.Issue(u.t, "server")
	for name, path := range map[string]string{"server.crt": own.CertFile, "server.key": own.KeyFile, "authority.crt": authority.CertFile} {
		must(0, os.WriteFile(filepath.Join(u.dir, name), must(os.ReadFile(path)), 0o600))
	}
	must(0, os.Chtimes(filepath.Join(u.dir, "tables/parquet/rows.parquet"), modified, modified))
	for _, table := range must(os.ReadDir(filepath.Join(u.dir, "tables"))) {
		folderFor := func(root string) string {
			return filepath.Join(u.dir, "indexes", index.FolderName(filepath.Join(root, "tables", table.Name())))
		}
		must(0, os.Rename(folderFor("/data"), folderFor(u.dir)))
	}
}

func (u user) releasedRows(table string) []row {
	return rowsOf(array.NewTableReader(readParquet(must(os.ReadFile(filepath.Join(u.dir, "rows", table+".parquet")))), 0))
}

func (u user) checkReleasedIndexes(url string) {
	connect := []string{"--server", url, "--tls-ca", "authority.crt", "--user", "reader", "--password-file", u.file("password", releasedPassword)}
	for _, file := range must(filepath.Glob(filepath.Join(u.dir, "indexes/*/*/definition.json"))) {
		var definition struct {
			Table string
			On    []string
		}
		must(0, json.Unmarshal(must(os.ReadFile(file)), &definition))
		table, on := filepath.Base(definition.Table), strings.Join(definition.On, ",")
		keys := u.file("keys.parquet", string(must(os.ReadFile(filepath.Join(u.dir, "rows", table+".parquet")))))
		verify := func(state string) {
			for _, listed := range csvRows(u.run(append([]string{"index", "list", table}, connect...)...)) {
				if strings.Contains(fmt.Sprint(listed["on"]), on) && listed["state"] == state {
					found := u.run(append([]string{"lookup", table, "--on", on, "--keys", keys, "--columns", "id"}, connect...)...)
					sameRows(u.t, csvRows(found), u.releasedRows(table), "id")
					return
				}
			}
			u.t.Errorf("%s has no index on %s that is %s", table, on, state)
		}
		// The server does not sync, so an index is ready only if its stored segments cover the table.
		if knownByNameAlone[table] {
			verify("behind")
			u.run("index", "sync", table, "--on", on, "--server", url, "--tls-ca", "authority.crt", "--token-file", u.file("token", releasedToken))
		}
		verify("ready")
	}
}

func (u user) checkReleasedTickets(url string, authority certs.Pair) {
	connection := must(grpc.NewClient(strings.TrimPrefix(url, "grpc+tls://"),
		grpc.WithTransportCredentials(credentials.NewTLS(authority.Trusting())), client.WithToken(releasedToken)))
	defer connection.Close()
	for _, table := range must(os.ReadDir(filepath.Join(u.dir, "tables"))) {
		ticket := &flight.Ticket{Ticket: must(os.ReadFile(filepath.Join(u.dir, "tickets", table.Name()+".ticket")))}
		stream := must(flight.NewClientFromConn(connection, nil).DoGet(u.t.Context(), ticket))
		// Release 1 had no versions in its digests, so nothing shows that today's rules give the same rows.
		if _, err := stream.Recv(); !strings.HasPrefix(status.Convert(err).Message(), "snapshot expired") {
			u.t.Errorf("the ticket of %s gave %v", table.Name(), err)
		}
	}
}
