package paimon_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

func copyJSON(t *testing.T, dir, from, to string) {
	tables.EditJSON(t, dir, from, to, func(map[string]any) {})
}

func checkVersion(p *enginetest.Harness, r enginetest.Request, version string, want []rows.Row) {
	p.T.Helper()
	a := p.Get(r)
	expect.Equal(p.T, r.String()+": version", a.Stats.Version, version)
	rows.Same(p.T, r.String(), a.Rows, want)
	rows.Same(p.T, r.String()+" by its version", p.Read(r.With("version", version, "as_of", "")).Rows, want)
}

func TestPaimonHintsAreNotTrusted(t *testing.T) {
	table := sample.NewLedger(t, nil)
	p := enginetest.Start(t, "t="+table.Dir)
	checkVersion(p, tableT, "0", nil)
	for write := 1; write <= 3; write++ {
		table.Commit(sample.LedgerFile(0, 5, write))
		checkVersion(p, tableT, fmt.Sprint(write), sample.Ledger(0, 5, write))
	}
	for _, earliest := range []string{"1", "9", ""} {
		for _, latest := range []string{"3", "2", "1", "9", "-1", "x", ""} {
			tables.WriteFile(t, filepath.Join(table.Dir, "snapshot/EARLIEST"), []byte(earliest))
			tables.WriteFile(t, filepath.Join(table.Dir, "snapshot/LATEST"), []byte(latest))
			checkVersion(p, tableT, "3", sample.Ledger(0, 5, 3))
			expect.Equal(t, "versions", p.Describe().Versions, []string{"1", "2", "3"})
		}
	}
	checkVersion(p, tableT.With("version", "0"), "0", nil)
}

func TestPaimonVersionsFixTheRows(t *testing.T) {
	table := sample.NewLedger(t, nil)
	for write := 1; write <= 3; write++ {
		table.Commit(sample.LedgerFile(0, 5, write))
	}
	p := enginetest.Start(t, "t="+table.Dir)
	checkVersion(p, tableT.With("as_of", "1970-01-01T00:00:00.002Z"), "2", sample.Ledger(0, 5, 2))
	expect.Error(t, p.TryPlan(tableT.With("as_of", "1970-01-01T00:00:00Z")), fault.NotFound, "no version at or before")
	for _, version := range []string{"4", "3-s1", "first", "../snapshot/snapshot-1"} {
		expect.Error(t, p.TryPlan(tableT.With("version", version)), fault.NotFound, version)
	}

	// A tag comes before a snapshot of the same name.
	copyJSON(t, table.Dir, "snapshot/snapshot-1", "tag/tag-first")
	copyJSON(t, table.Dir, "snapshot/snapshot-2", "tag/tag-3")
	checkVersion(p, tableT.With("version", "first"), "1", sample.Ledger(0, 5, 1))
	checkVersion(p, tableT.With("version", "3"), "2", sample.Ledger(0, 5, 2))
	checkVersion(p, tableT, "3-s0", sample.Ledger(0, 5, 3))
	expect.NoError(t, os.Remove(filepath.Join(table.Dir, "tag/tag-3")))

	// The latest schema belongs to no snapshot.
	tables.EditJSON(t, table.Dir, "schema/schema-0", "schema/schema-1", func(schema map[string]any) {
		schema["id"], schema["fields"] = 1, schema["fields"].([]any)[:1]
	})
	checkVersion(p, tableT, "3-s1", rows.Project(sample.Ledger(0, 5, 3), "id"))
	checkVersion(p, tableT.With("version", "3"), "3", sample.Ledger(0, 5, 3))

	expect.NoError(t, os.Remove(filepath.Join(table.Dir, "snapshot/snapshot-1")))
	p = enginetest.Start(t, "t="+table.Dir)
	checkVersion(p, tableT.With("version", "first"), "first", sample.Ledger(0, 5, 1))
	expect.Precondition(t, p.TryPlan(tableT.With("version", "1")), "snapshot expired")
	expect.Precondition(t, p.TryPlan(tableT.With("as_of", "1970-01-01T00:00:00.001Z")), "snapshot expired")
}

func TestPaimonTicketsGiveTheirRowsOrExpire(t *testing.T) {
	table := sample.NewLedger(t, nil)
	table.Commit(sample.LedgerFile(0, 5, 1))
	table.Commit(sample.LedgerFile(0, 5, 2))
	copyJSON(t, table.Dir, "schema/schema-0", "branch/branch-b/schema/schema-0")
	tables.EditJSON(t, table.Dir, "snapshot/snapshot-1", "branch/branch-b/snapshot/snapshot-2", func(s map[string]any) { s["id"] = 2 })
	p := enginetest.Start(t, "t="+table.Dir)
	_, ofMain := p.Plan(tableT)
	_, ofBranch := p.Plan(tableT.With("options", enginetest.Request{"branch": "b"}))
	table.Commit(sample.LedgerFile(0, 5, 3))
	for ticket, write := range map[string]int{ofMain[0]: 2, ofBranch[0]: 1} {
		a, err := enginetest.Start(t, "t="+table.Dir).TryGet(ticket)
		expect.NoError(t, err)
		rows.Same(t, ticket, a.Rows, sample.Ledger(0, 5, write))
	}

	// After a rollback, another commit takes the same id.
	expect.NoError(t, os.Remove(filepath.Join(table.Dir, "snapshot/snapshot-2")))
	tables.EditJSON(t, table.Dir, "snapshot/snapshot-3", "snapshot/snapshot-2", func(s map[string]any) { s["id"] = 2 })
	expect.NoError(t, os.Remove(filepath.Join(table.Dir, "snapshot/snapshot-3")))
	checkVersion(p, tableT, "2", sample.Ledger(0, 5, 3))
	expect.NoError(t, os.RemoveAll(filepath.Join(table.Dir, "branch")))
	for _, ticket := range []string{ofMain[0], ofBranch[0]} {
		_, err := p.TryGet(ticket)
		expect.Precondition(t, err, "snapshot expired")
	}
}

func TestPaimonBranchesStayFresh(t *testing.T) {
	table := sample.NewLedger(t, map[string]string{"scan.primary-branch": "b"})
	for write := 1; write <= 3; write++ {
		table.Commit(sample.LedgerFile(0, 5, write))
	}
	p, branch := enginetest.Start(t, "t="+table.Dir), tableT.With("options", enginetest.Request{"branch": "b"})
	checkVersion(p, tableT, "3", sample.Ledger(0, 5, 3))
	expect.Error(t, p.TryPlan(branch), fault.NotFound, `no branch "b"`)
	expect.Error(t, p.TryPlan(tableT.With("options", enginetest.Request{"branch": "x/../.."})), fault.NotFound, "no branch")

	tables.EditJSON(t, table.Dir, "schema/schema-0", "branch/branch-b/schema/schema-0", func(s map[string]any) { s["options"] = enginetest.Request{"bucket": "1"} })
	checkVersion(p, tableT, "3-s0+0-s0", sample.Ledger(0, 5, 3))
	for write := 1; write <= 2; write++ {
		name := fmt.Sprint("snapshot/snapshot-", write)
		copyJSON(t, table.Dir, name, "branch/branch-b/"+name)
		checkVersion(p, branch, fmt.Sprint(write), sample.Ledger(0, 5, write))
		checkVersion(p, tableT, fmt.Sprintf("3-s0+%d-s0", write), sample.Ledger(0, 5, write))
	}
	checkVersion(p, tableT.With("version", "1"), "1-s0+1-s0", sample.Ledger(0, 5, 1))
	copyJSON(t, table.Dir, "snapshot/snapshot-3", "tag/tag-alone")
	checkVersion(p, tableT.With("version", "alone"), "alone", sample.Ledger(0, 5, 3))
	described := enginetest.Act[enginetest.Description](p, "describe", branch)
	expect.Equal(t, "the branch's versions", fmt.Sprint(described.Version, described.Versions), "2[1 2]")
	expect.Error(t, enginetest.Start(t, "t="+filepath.Join(table.Dir, "branch/branch-b")).TryPlan(tableT), fault.Unsupported, "a branch of a Paimon table")

	tables.Rewrite(t, filepath.Join(table.Dir, "branch/branch-b/schema/schema-0"), func(d []byte) []byte { return bytes.ReplaceAll(d, []byte("amount"), []byte("sum")) })
	expect.Error(t, p.TryPlan(tableT), fault.Unsupported, "scan.fallback-branch", "differ in their columns")
}

func TestPaimonReadOptions(t *testing.T) {
	table := sample.NewLedger(t, map[string]string{"deletion-vectors.enabled": "true"})
	table.Commit(sample.LedgerFile(0, 5, 1))
	root := filepath.Dir(table.Dir)
	sample.WriteItems(t, root, "plain/0.parquet", 0, 1)
	p := enginetest.Start(t, root)
	checkVersion(p, tableT.With("options", enginetest.Request{"global-index.enabled": "FALSE", "global-index.thread-num": "4", "branch": "main"}), "1", nil)
	checkVersion(p, tableT.With("options", enginetest.Request{"deletion-vectors.merge-on-read": "true"}), "1", sample.Ledger(0, 5, 1))
	for name, value := range map[string]string{
		"global-index.enabled": "no", "global-index.thread-num": "0", "deletion-vectors.merge-on-read": "1", "scan.mode": "latest",
		"hoodie.table.timeline.timezone": "UTC",
	} {
		expect.Error(t, p.TryPlan(tableT.With("options", enginetest.Request{name: value})), fault.Invalid, name)
	}
	expect.Error(t, p.TryPlan(tableT.With("since", "1")), fault.Invalid, "since")
	expect.Error(t, p.TryPlan(enginetest.Request{"table": "plain", "options": enginetest.Request{"branch": "b"}}), fault.Invalid, "Paimon")
	expect.Error(t, p.TryPlan(enginetest.Request{"table": "t.bucket-0"}), fault.NotFound)
}

func TestPaimonRefusals(t *testing.T) {
	for name, value := range map[string]string{
		"data-evolution.enabled": "true", "chain-table.enabled": "TRUE", "pk-clustering-override": "true", "postpone.merge-on-read": "true",
		"primary-key.nullable": "true", "query-auth.enabled": "true", "type": "object-table", "scan.snapshot-id": "1", "scan.mode": "compacted-full",
		"batch-scan-mode": "compact", "branch": "b", "fields.amount.map.storage-layout": "shared-shredding",
	} {
		table := sample.NewLedger(t, map[string]string{name: value})
		table.Commit(sample.LedgerFile(0, 5, 1))
		expect.Error(t, enginetest.Start(t, "t="+table.Dir).TryPlan(tableT), fault.Unsupported, name+"="+value)
	}
	for _, c := range []struct {
		field          int
		kind, mentions string
	}{
		{1, "VARIANT", `"amount" has the type VARIANT`},
		{1, "VECTOR<FLOAT, 2>", `"amount" has the type VECTOR`},
		{1, "BLOB", `"amount" has the type BLOB`},
		{1, "TIMESTAMP_LTZ(6)", "from BIGINT to TIMESTAMP_LTZ(6)"},
		{0, "INT", "other types"},
	} {
		table := sample.NewLedger(t, nil)
		table.Commit(sample.LedgerFile(0, 5, 1))
		tables.EditJSON(t, table.Dir, "schema/schema-0", "schema/schema-1", func(schema map[string]any) {
			schema["id"], schema["fields"].([]any)[c.field].(map[string]any)["type"] = 1, c.kind
		})
		expect.Error(t, enginetest.Start(t, "t="+table.Dir).TryPlan(tableT), fault.Unsupported, c.mentions)
	}
	table, file := sample.NewLedger(t, nil), sample.LedgerFile(0, 5, 1)
	file.Deleted = []uint32{1}
	table.Commit(file)
	expect.Error(t, enginetest.Start(t, "t="+table.Dir).TryPlan(tableT), fault.Unsupported, "deletion-vectors.enabled=false")
}

func TestDamagedPaimonFileIsDataLoss(t *testing.T) {
	for _, name := range []string{
		"schema/schema-0", "snapshot/snapshot-1", "manifest/manifest-list-1", "manifest/manifest-1", "manifest/index-manifest-1",
		"index/index-1", "bucket-0/data-0.parquet",
	} {
		for _, kept := range []int{-1, 0, 50, 90} { // percent; the first deletes the file
			if kept < 0 && name[0] == 's' {
				continue // that leaves a table without commits, or none
			}
			table, data := sample.NewLedger(t, map[string]string{"deletion-vectors.enabled": "true"}), sample.LedgerFile(0, 5, 1)
			data.Level, data.Deleted = 1, []uint32{1}
			table.Commit(data)
			file := filepath.Join(table.Dir, name)
			if kept < 0 {
				expect.NoError(t, os.Remove(file))
			} else {
				tables.Rewrite(t, file, func(d []byte) []byte { return d[:len(d)*kept/100] })
			}
			_, err := enginetest.Start(t, "t="+table.Dir).TryGet(tableT.String())
			expect.Error(t, err, fault.Corrupt, file)
		}
	}
}

func TestPaimonFileThatExpiresIsNoDataLoss(t *testing.T) {
	for _, name := range []string{"manifest/manifest-1", "bucket-0/data-0.parquet"} {
		table := sample.NewLedger(t, nil)
		table.Commit(sample.LedgerFile(0, 5, 1))
		table.Commit(sample.LedgerFile(0, 5, 2))
		expect.NoError(t, os.Remove(filepath.Join(table.Dir, name)))
		_, err := enginetest.Start(t, "t="+table.Dir).TryGet(tableT.With("version", "1").String())
		expect.Precondition(t, err, "snapshot expired")
	}
}
