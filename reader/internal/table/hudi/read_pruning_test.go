package hudi_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
)

func TestStatisticsSpareFilesFromBeingOpened(t *testing.T) {
	const name = "v9_mor_indexed_upserts"
	for _, r := range []enginetest.Request{tableT, trusting} {
		for _, key := range []rows.Row{{"amount": int64(307)}, {"amount": int64(1000)}, {"amount": int64(5000)}} {
			for _, call := range []func(*enginetest.JavaTable, enginetest.Request, rows.Row) enginetest.Stats{(*enginetest.JavaTable).CheckKey, (*enginetest.JavaTable).CheckFilter} {
				j := enginetest.OpenJava(t, name)
				if s := call(j, r, key); s.DataFilesRead > j.GroupFiles(key) || s.Access.Scan != len(j.Having(key)) {
					t.Errorf("%v for %v: the stats are %+v", r, key, s)
				}
			}
		}
		j := enginetest.OpenJava(t, name)
		a := j.Get(r.With("filter", "day > '2024-10-01' AND amount >= 299"))
		rows.Same(t, "a range", a.Rows, j.Having(rows.Row{"part": "d"}))
		expect.Equal(t, "files read and splits scanned", fmt.Sprint(a.Stats.DataFilesRead, a.Stats.Access.Scan), "1 1")
		// The base file has this value, and the log that replaces it does not.
		expect.Equal(t, "rows with an old value", len(j.Get(r.With("filter", "amount = 8")).Rows), 0)
	}
}

func TestFilesFromBeforeAColumnHadStatisticsAreRead(t *testing.T) {
	j := enginetest.OpenJava(t, "v9_cow_indexed_stats_added")
	for _, key := range j.Keys("amount") {
		j.CheckKey(tableT, key)
		j.CheckFilter(tableT, key)
	}
}

func TestStatisticsOfAnyTypeLoseNoRow(t *testing.T) {
	for _, name := range []string{"v6_mor_metadata_mixed", "v8_mor_metadata_mixed", "v9_mor_metadata_mixed", "v9_cow_metadata_base_only"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			j := enginetest.OpenJava(t, name)
			for _, field := range j.Schema.Fields() {
				for _, key := range j.Keys(field.Name) {
					j.CheckKey(trusting, key)
					j.CheckFilter(tableT, key)
				}
			}
		})
	}
}

func TestBucketsLeadToOneGroupInEachPartition(t *testing.T) {
	for name, c := range map[string]struct {
		on       []string
		recorded bool
	}{
		"v9_mor_buckets":              {[]string{"id"}, false},
		"v6_mor_buckets_hash_field":   {[]string{"id", "n"}, false},
		"v9_mor_buckets_by_partition": {[]string{"id"}, false},
		"v9_mor_buckets_recorded":     {[]string{"id"}, true},
		"v9_mor_buckets_consistent":   {[]string{"id"}, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			j := enginetest.OpenJava(t, name)
			keys := j.Keys(append(c.on, "part")...)
			if key := (rows.Row{"id": "key 2", "part": "a"}); c.recorded {
				j.CheckNarrow(j.CheckKey(trusting, key), key) // without a proof
			}
			j.CheckKey(tableT.With("require_index", true), rows.Pick(keys[0], c.on...))
			for _, key := range keys {
				for _, r := range []enginetest.Request{tableT, trusting} {
					j.CheckKey(r, rows.Pick(key, c.on...))
					if found, read := j.CheckKey(r, key), j.CheckFilter(r, key); !strings.Contains(key["id"].(string), ":") {
						j.CheckNarrow(found, key)
						j.CheckNarrow(read, key)
					}
				}
			}
		})
	}
}

func TestAWrongGuessOfBucketsIsNotUsed(t *testing.T) {
	j := enginetest.OpenJava(t, "v6_mor_buckets_hash_field")
	for _, key := range j.Keys("id") {
		j.CheckKey(trusting, key)
	}
	_, err := j.TryLookup(trusting.With("on", "id", "require_index", true))
	expect.Precondition(t, err, "index required")
}

func TestBloomFiltersOfJavaWrittenFiles(t *testing.T) {
	j := enginetest.OpenJava(t, "v9_cow_bloom_filters")
	for _, on := range []string{"id", "_hoodie_record_key"} {
		for _, key := range j.Keys(on) {
			expect.Equal(t, "splits scanned for "+rows.Format(key), j.CheckKey(tableT, key).Access.Scan, 1)
		}
	}
	key := rows.Row{"id": "a$b3ééé"}
	expect.Equal(t, "Java's rows", len(j.Having(key)), 1)
	expect.Equal(t, "splits scanned by a filter", j.CheckFilter(tableT, key).Access.Scan, 1)
	expect.Equal(t, "splits scanned when asked to", j.CheckKey(tableT.With("access", "scan"), key).Access.Scan, 3)

	for _, on := range []string{"code", "note"} {
		for _, key := range j.Keys(on) {
			j.CheckKey(tableT, key)
		}
	}
	for _, key := range []rows.Row{key, {"code": int64(31)}, {"note": "note 32"}} {
		expect.Eventually(t, "the filters are cached", func() bool {
			return j.CheckKey(tableT, key).DataFilesRead == 1 && j.CheckFilter(tableT, key).DataFilesRead == 1
		})
	}
}
