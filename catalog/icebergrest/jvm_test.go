//go:build jvm

package icebergrest_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
)

// make test-jvm fetches the libraries.
func TestIcebergsOwnRESTCatalogServer(t *testing.T) {
	java := exec.CommandContext(t.Context(), "java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", "../../.tools/restcatalog/*",
		"../../testdata/restcatalog/Catalog.java", t.TempDir())
	java.Stderr = os.Stderr
	in, err := java.StdinPipe()
	expect.NoError(t, err)
	out, err := java.StdoutPipe()
	expect.NoError(t, err)
	expect.NoError(t, java.Start())
	defer func() {
		expect.NoError(t, in.Close())
		expect.NoError(t, java.Wait())
	}()
	lines := bufio.NewScanner(out)
	next := func() string {
		if !lines.Scan() {
			t.Fatal("the catalog has stopped")
		}
		return lines.Text()
	}
	order := func(command, table string, id int) {
		fmt.Fprintf(in, "%s\t%s\t%d\n", command, table, id)
		next()
	}
	t.Setenv("LAKEFLIGHT_CATALOG_LAKE_CREDENTIAL", "user:secret")
	p := serveCatalogs(t, "lake="+next())
	names := []string{"lake.a.b.c.deep", "lake.a.t1", "lake.a.t2", "lake.a.t3", "lake.x y+z.t 1+", "lake.z.t"}
	for i, path := range []string{"a/b/c/deep", "a/t1", "a/t2", "a/t3", "x y+z/t 1+", "z/t"} {
		order("append", path, i)
	}
	expect.Equal(t, "names", p.Listed(), names)
	for i, name := range names {
		rows.Same(t, name, p.Read(enginetest.Request{"table": name}).Rows, []rows.Row{{"id": int64(i)}})
	}

	deep := enginetest.Request{"table": names[0]}
	p.CreateIndex(deep)
	order("append", "a/b/c/deep", 7)
	order("delete", "a/b/c/deep", 0)
	rows.Same(t, "lookup", rows.Project(p.Lookup(deep, sample.Keys(rows.Long, int64(0), int64(7))).Rows, "key"), []rows.Row{{"key": int64(7)}})
	order("drop", "a/t2", 0)
	expect.Error(t, p.TryPlan(enginetest.Request{"table": names[2]}), fault.NotFound)
	expect.Equal(t, "names", p.Listed(), slices.Delete(names, 2, 3))
}
