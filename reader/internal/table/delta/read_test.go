package delta_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

func deltaVersion(version int) enginetest.Request {
	return tableT.With("version", strconv.Itoa(version))
}

var checkpointForms = map[string]tables.Checkpoint{
	"one file":               {},
	"parsed statistics":      {Parsed: true},
	"parts":                  {Parts: 3},
	"v2 JSON":                {Top: ".checkpoint.80a0-83e8.json"},
	"v2 Parquet":             {Top: ".checkpoint.80a0-83e8.parquet"},
	"v2 JSON, sidecars":      {Top: ".checkpoint.80a0-83e8.json", Parts: 3},
	"v2 Parquet, sidecars":   {Top: ".checkpoint.80a0-83e8.parquet", Parts: 2, Parsed: true},
	"classic name, sidecars": {Top: ".checkpoint.parquet", Parts: 2},
}

func TestDeltaOpensFromEachKindOfCheckpointAlone(t *testing.T) {
	for name, form := range checkpointForms {
		t.Run(name, func(t *testing.T) {
			d := sample.NewDelta(t, "name", 3)
			d.Delete("u", sample.EveryNth(3))
			d.Delete("i", sample.EveryNth(7))
			p := enginetest.Start(t, d.Dir)
			_, tickets := p.Plan(tableT)
			d.Checkpoint(form)
			d.CleanLog(5)
			d.Append(sample.Items(30, 40, 2))
			d.Delete("p", sample.EveryNth(4))

			p = enginetest.Start(t, d.Dir)
			p.CheckRead(tableT, d.Rows())
			p.CheckRead(deltaVersion(5), d.Rows(5))
			replayed, err := p.TryGet(tickets[0])
			expect.NoError(t, err)
			expect.Equal(t, "rows of a ticket from before the checkpoint", len(replayed.Rows), len(d.Rows(5)))
			expect.Equal(t, "versions", p.Describe().Versions, []string{"5", "6", "7"})
			expect.Precondition(t, p.TryPlan(deltaVersion(4)), "snapshot expired")
			for _, filter := range []string{"size = 10", "id = 'k00010'", "size = 10 OR note IS NULL"} {
				expect.Equal(t, "splits left by "+filter, len(p.Explain(tableT.With("filter", filter)).Splits), 1)
			}
		})
	}
}

// ClickHouse#71268 opened a checkpoint of 280 parts as if it were one file.
func TestDeltaReadsEveryPartOfACheckpoint(t *testing.T) {
	d := sample.NewDelta(t, "none", 57)
	parts := d.Checkpoint(tables.Checkpoint{Parts: expect.Size(280, 12)})
	aside := filepath.Join(t.TempDir(), "part")
	expect.NoError(t, os.Rename(parts[len(parts)/2-1], aside))
	enginetest.Start(t, d.Dir).CheckRead(tableT, d.Rows())

	d.CleanLog(d.Version())
	p := enginetest.Start(t, d.Dir)
	expect.Error(t, p.TryPlan(tableT), fault.Corrupt, "00056.json is missing", "no whole checkpoint")
	expect.NoError(t, os.Rename(aside, parts[len(parts)/2-1]))
	p.CheckRead(tableT, d.Rows())
}

// ClickHouse#115043 gave wrong rows, silently, for a table with a reader feature that it did not apply.
func TestDeltaEnforcesReaderFeatures(t *testing.T) {
	d := sample.NewDelta(t, "none", 0)
	d.Append(sample.Items(0, 260, 1))
	d.Delete("u", sample.EveryNth(26))
	p := enginetest.Start(t, d.Dir)
	expect.Equal(t, "rows that the vectors leave", len(p.CheckRead(tableT, d.Rows()).Rows), 250)

	known := d.Features
	for _, feature := range []string{"catalogManaged", "futureFeature"} {
		d.Features = append([]string{feature}, known...)
		d.Alter()
		expect.Error(t, p.TryPlan(tableT), fault.Unsupported, "readerFeatures", feature)
		_, err := p.TryLookup(tableT.With("on", "id"), sample.IDs(0, 5))
		expect.Error(t, err, fault.Unsupported, feature)
	}
	p.CheckRead(deltaVersion(2), d.Rows(2))
	d.Checkpoint(tables.Checkpoint{})
	expect.Error(t, enginetest.Start(t, d.Dir).TryPlan(tableT), fault.Unsupported, "futureFeature")

	d.Commit(tables.Object{"protocol": tables.Object{"minReaderVersion": 4}})
	expect.Error(t, p.TryPlan(tableT), fault.Unsupported, "minReaderVersion=4")
	d.Commit(tables.Object{"protocol": tables.Object{"minReaderVersion": 3, "readerFeatures": known, "writerFeatures": []string{"futureFeature"}}},
		tables.Object{"futureAction": tables.Object{"path": 1}})
	p.CheckRead(tableT, d.Rows())
}

func TestDeltaRefusals(t *testing.T) {
	for property, value := range map[string]string{
		"delta.columnMapping.mode": "position", "delta.coordinatedCommits.commitCoordinator-preview": "dynamodb",
	} {
		d := sample.NewDelta(t, "none", 1)
		d.Config[property] = value
		d.Alter()
		expect.Error(t, enginetest.Start(t, d.Dir).TryPlan(tableT), fault.Unsupported, property+"="+value)
	}
	for mention, change := range map[string][]any{
		"outside the served root": {"path", "../u/a.parquet"},
		"/u/a.parquet is outside": {"path", "%2e%2e/u/a.parquet"},
		"/etc/a.parquet":          {"path", "file:///etc/a.parquet"},
		"/etc/a.bin":              {"deletionVector", tables.Object{"storageType": "p", "pathOrInlineDv": "file:/etc/a.bin"}},
		"../deletion_vector_":     {"deletionVector", tables.Object{"storageType": "u", "pathOrInlineDv": ".." + strings.Repeat("0", 20)}},
		`storageType="x"`:         {"deletionVector", tables.Object{"storageType": "x"}},
	} {
		d := sample.NewDelta(t, "none", 0)
		d.Commit(tables.Object{"add": enginetest.Request{"path": "a.parquet", "size": 100}.With(change...)})
		expect.Error(t, enginetest.Start(t, d.Dir).TryPlan(tableT), fault.Unsupported, mention)
	}
}

func TestDeltaReadsFilesElsewhereUnderTheRoot(t *testing.T) {
	d := sample.NewDelta(t, "none", 1)
	clone := filepath.Join(filepath.Dir(d.Dir), "clone")
	for version := range 2 {
		text, err := os.ReadFile(d.LogFile(version, ".json"))
		expect.NoError(t, err)
		text = bytes.ReplaceAll(text, []byte(`"path":"`), []byte(`"path":"file:`+d.Dir+"/"))
		// As an editor on Windows would save it.
		text = append([]byte("\ufeff"), bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))...)
		tables.WriteFile(t, strings.Replace(d.LogFile(version, ".json"), d.Dir, clone, 1), text)
	}
	enginetest.Start(t, filepath.Dir(d.Dir)).CheckRead(enginetest.Named("clone"), d.Rows())
}

func TestDeltaDamageIsReported(t *testing.T) {
	cut := func(path string, keep float64) {
		tables.Rewrite(t, path, func(data []byte) []byte { return data[:int(keep*float64(len(data)))] })
	}
	for name, damage := range map[string]func(d *tables.Delta) (path string){
		"a gap":           func(d *tables.Delta) string { return tables.Remove(t, d.LogFile(1, ".json")) },
		"a lost file":     func(d *tables.Delta) string { return tables.Remove(t, d.Rows()[0]["_file"].(string)) },
		"a cut commit":    func(d *tables.Delta) string { cut(d.LogFile(2, ".json"), 0.99); return d.LogFile(2, ".json") },
		"an empty commit": func(d *tables.Delta) string { cut(d.LogFile(3, ".json"), 0); return d.LogFile(3, ".json") },
		"a changed vector": func(d *tables.Delta) string {
			paths, _ := filepath.Glob(filepath.Join(d.Dir, "ab/*.bin"))
			tables.Rewrite(t, paths[0], func(data []byte) []byte { data[len(data)-5]++; return data })
			return paths[0]
		},
		"a lost sidecar": func(d *tables.Delta) string {
			d.CleanLog(3)
			return tables.Remove(t, d.Checkpoint(checkpointForms["v2 JSON, sidecars"])[1])
		},
		"a cut checkpoint": func(d *tables.Delta) string {
			path := d.Checkpoint(tables.Checkpoint{})[0]
			cut(path, 0.5)
			enginetest.Start(t, d.Dir).CheckRead(tableT, d.Rows()) // from the commits
			d.CleanLog(3)
			return path
		},
	} {
		d := sample.NewDelta(t, "none", 2)
		d.Delete("u", sample.EveryNth(3))
		path := damage(d)
		_, err := enginetest.Start(t, d.Dir).TryGet(tableT.String())
		t.Run(name, func(t *testing.T) { expect.Error(t, err, fault.Corrupt, path) })
	}
}

func TestDeltaTimeTravel(t *testing.T) {
	d := sample.NewDelta(t, "none", 3)
	d.Config["delta.enableInCommitTimestamps"], d.Config["delta.inCommitTimestampEnablementVersion"] = "true", "4"
	d.Alter()
	d.Overwrite(sample.Items(50, 60, 2))
	start := tables.DeltaStamp(0)
	// Version 2 was written by a clock that was behind, and the last two files were copied.
	for version, offset := range []int64{0, 1000, 500, 3000, -9000, 99_000} {
		expect.NoError(t, os.Chtimes(d.LogFile(version, ".json"), time.Time{}, time.UnixMilli(start+offset)))
	}
	p := enginetest.Start(t, d.Dir)
	asOf := func(offset int64) enginetest.Request {
		return tableT.With("as_of", time.UnixMilli(start+offset).Format(time.RFC3339Nano))
	}
	for offset, version := range map[int64]int{0: 0, 999: 0, 1000: 1, 1001: 2, 3999: 3, 4000: 4, 4999: 4, 5000: 5, 1 << 40: 5} {
		expect.Equal(t, fmt.Sprint("version at ", offset), p.CheckRead(asOf(offset), d.Rows(version)).Stats.Version, strconv.Itoa(version))
	}
	expect.Error(t, p.TryPlan(asOf(-1)), fault.NotFound, "first commit")
	for _, version := range []string{"6", "-1", "main"} {
		expect.Error(t, p.TryPlan(tableT.With("version", version)), fault.NotFound, "the latest is 5")
	}
	expect.Error(t, p.TryPlan(tableT.With("since", "1")), fault.Invalid, "Hudi")

	tables.Remove(t, d.Rows(1)[0]["_file"].(string))
	_, err := enginetest.Start(t, d.Dir).TryGet(deltaVersion(1).String())
	expect.Precondition(t, err, "snapshot expired")
	d.Checkpoint(tables.Checkpoint{})
	d.CleanLog(5)
	expect.Precondition(t, p.TryPlan(asOf(4999)), "snapshot expired")
}

func TestDeltaRefreshReadsOnlyNewCommits(t *testing.T) {
	d := sample.NewDelta(t, "none", 5)
	d.Checkpoint(tables.Checkpoint{})
	p := enginetest.Start(t, d.Dir)
	p.CheckRead(tableT, d.Rows())
	expect.Equal(t, "bytes of an unchanged log", p.CheckRead(tableT, d.Rows()).Stats.MetadataBytesRead, 0)
	for i := range 3 {
		d.Append(sample.Items(100+i, 101+i, 2))
		d.Checkpoint(tables.Checkpoint{Parts: 2})
		commit, err := os.Stat(d.LogFile(d.Version(), ".json"))
		expect.NoError(t, err)
		expect.Equal(t, "bytes after a commit", p.CheckRead(tableT, d.Rows()).Stats.MetadataBytesRead, int(commit.Size()))
		expect.Equal(t, "bytes for the version before", p.CheckRead(deltaVersion(d.Version()-1), d.Rows(d.Version()-1)).Stats.MetadataBytesRead, 0)
	}

	expect.NoError(t, os.RemoveAll(d.Dir))
	again := tables.NewDelta(t, d.Dir, "none")
	for again.Version() < d.Version() {
		again.Append(sample.Items(again.Version(), again.Version()+2, 3))
	}
	p.CheckRead(tableT, again.Rows())
}

func TestDeltaPrunesByPartitionAndStatistics(t *testing.T) {
	d := sample.NewDelta(t, "id", 4)
	d.Append([]rows.Row{{"id": "nameless", "ts": int64(2), "size": int64(-1)}})
	d.Delete("u", sample.EveryNth(7))
	d.Rename("ts", "size", "size", "ts")
	p := enginetest.Start(t, d.Dir)
	for _, c := range []struct {
		filter string
		files  int
		passes func(rows.Row) bool
	}{
		{"color = 'c1'", 4, func(r rows.Row) bool { return r["color"] == "c1" }},
		{"color IS NULL", 1, func(r rows.Row) bool { return r["color"] == nil }},
		{"ts >= 30", 5, func(r rows.Row) bool { return r["ts"].(int64) >= 30 }},
		{"note IS NULL", 1, func(r rows.Row) bool { return r["note"] == nil }},
		{"note IS NOT NULL AND size = 2", 0, func(rows.Row) bool { return false }},
		{"id > 'l'", 1, func(r rows.Row) bool { return r["id"] == "nameless" }},
	} {
		r := tableT.With("filter", c.filter)
		expect.Equal(t, "splits of "+c.filter, len(p.Explain(r).Splits), c.files)
		p.CheckRead(r, rows.Where(d.Rows(), c.passes))
	}
	expect.Equal(t, "splits that a lookup searches", p.CheckIDs(tableT, 10, 11, d.Rows()).Access.Scan, 1)
}

func TestDeltaColumnThatIsAddedAgainIsEmpty(t *testing.T) {
	for _, mapping := range []string{"none", "name", "id"} {
		d := sample.NewDelta(t, mapping, 1)
		d.Replace("note", rows.Field("NOTE", rows.Text))
		d.Append([]rows.Row{{"id": "new", "NOTE": "new"}})
		p := enginetest.Start(t, d.Dir)
		rows.Same(t, mapping, p.Get(tableT.With("columns", []string{"id", "NOTE"})).Rows, rows.Project(d.Rows(), "id", "NOTE"))
		expect.Equal(t, "rows with a note", len(p.Get(tableT.With("filter", "NOTE IS NOT NULL")).Rows), 1)
	}
}

func TestDeltaRandomHistories(t *testing.T) {
	forms := []tables.Checkpoint{{}, {Parts: 4, Parsed: true}, checkpointForms["v2 JSON, sidecars"], checkpointForms["v2 Parquet"]}
	for seed := range expect.Size[uint64](6, 1) {
		r := rand.New(rand.NewPCG(seed, 5))
		d := sample.NewDelta(t, []string{"none", "name", "id"}[seed%3], 1)
		p, earliest := enginetest.Start(t, d.Dir), 0
		p.CreateIndex(tableT.With("on", "id", "include", [][]string{{"*"}, {}}[seed/4%2]))
		for step := range 12 {
			switch first := r.IntN(60); r.IntN(8) {
			case 0, 1, 2:
				d.Append(sample.Items(first, first+r.IntN(20), int64(step)))
			case 3, 4:
				d.Delete([]string{"i", "u", "p"}[r.IntN(3)], sample.EveryNth(2+r.Int64N(9)))
			case 5:
				d.Overwrite(d.Rows())
			case 6:
				d.Rename("id", "note", "note", "id")
			case 7:
				p.SyncIndex(tableT)
				continue
			}
			if r.IntN(4) == 0 {
				if d.Checkpoint(forms[r.IntN(len(forms))]); r.IntN(2) == 0 {
					earliest = d.Version()
					d.CleanLog(earliest)
				}
			}
			version, least := earliest+r.IntN(d.Version()-earliest+1), r.Int64N(70)
			p.CheckRead(deltaVersion(version).With("filter", fmt.Sprint("size >= ", least)),
				rows.Where(d.Rows(version), func(row rows.Row) bool { return row["size"].(int64) >= least }))
			p.CheckIDs(deltaVersion(version), 0, 80, d.Rows(version))
			p.CheckIDs(tableT, 0, 80, d.Rows())
			for _, at := range []int{version, d.Version()} {
				for _, on := range []string{"id", "note"} { // one of which has the index
					p.CheckLookup(deltaVersion(at), enginetest.EveryKey(rows.Schema(tables.Columns[:5]...), []string{on}, d.Rows(at), false), d.Rows(at))
				}
			}
		}
		enginetest.Start(t, d.Dir).CheckRead(tableT, d.Rows())
	}
}
