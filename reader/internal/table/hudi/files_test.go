package hudi

import (
	"path"
	"reflect"
	"strings"
	"testing"

	"github.com/lakeflight/lakeflight/internal/storage"
)

func TestFileNames(t *testing.T) {
	for name, want := range map[string]*dataFile{
		"a_b-0_1-22-3_20.parquet":       {time: "20", token: "1-22-3"},
		"a_b-0_1-22-3_20.orc":           {time: "20", token: "1-22-3"},
		".a_b-0_20.log.12_1-22-3":       {time: "20", token: "1-22-3", version: 12, isLog: true},
		".a_b-0_20.log.1":               {time: "20", version: 1, isLog: true},
		".a_b-0_20.log.1_1-22-3.cdc":    nil,
		"..a_b-0_20.log.1_1-22-3.crc":   nil,
		".a_b-0_1-22-3_20.parquet.crc":  nil,
		"a_b-0_1-22-3_20_1.log.parquet": {time: "20", token: "1-22-3", version: 1, isLog: true},
		".hoodie_partition_metadata":    nil,
		"part-0.parquet":                nil,
	} {
		if id, got := parseFileName(name); !reflect.DeepEqual(got, want) || want != nil && id != "a_b-0" {
			t.Errorf("%s: got %q, %+v", name, id, got)
		}
	}
}

func TestFileSlices(t *testing.T) {
	const base10, base30 = "f_0-0-0_10.parquet ", "f_0-0-0_30.parquet "
	for name, c := range map[string]struct{ version, timeline, files, want string }{
		"logs by time, version as a number and token as text": {
			"9", "10_11.commit 20_50.deltacommit 30_31.deltacommit",
			base10 + ".f_30.log.1 .f_20.log.10_0-0-0 .f_20.log.2_9-0-0 .f_20.log.2_10-0-0 .f_20.log.2",
			base10 + ".f_20.log.2 .f_20.log.2_10-0-0 .f_20.log.2_9-0-0 .f_20.log.10_0-0-0 .f_30.log.1",
		},
		"pending compaction": {
			"9", "10_11.commit 20_21.deltacommit 30.compaction.inflight 40_41.deltacommit",
			base10 + base30 + ".f_20.log.1 .f_40.log.1", base10 + ".f_20.log.1 .f_40.log.1",
		},
		"pending compaction, version 6": {
			"6", "10.commit 20.deltacommit 30.compaction.inflight 40.deltacommit",
			base10 + base30 + ".f_10.log.1 .f_30.log.1", base10 + ".f_10.log.1 .f_30.log.1",
		},
		"compacted, version 6": {"6", "10.commit 30.commit 40.deltacommit", base10 + base30 + ".f_10.log.1 .f_30.log.1", base30 + ".f_30.log.1"},
		"a write that outlasts a compaction": {
			"8", "10_11.commit 20_35.deltacommit 25_26.deltacommit 30_40.commit",
			base10 + base30 + ".f_20.log.1 .f_25.log.1", base30 + ".f_20.log.1",
		},
		"the first log failed": {"8", "10.deltacommit.inflight 20_21.deltacommit", ".f_10.log.1 .f_20.log.1", ".f_20.log.1"},
		"archived":             {"9", "50_51.deltacommit", base10 + ".f_20.log.1", base10 + ".f_20.log.1"},
	} {
		t.Run(name, func(t *testing.T) {
			s := &state{store: storage.Local(t.TempDir()), groups: map[groupID]fileGroup{}}
			var err error
			if s.config, err = configOf("table.version=" + c.version); err != nil {
				t.Fatal(err)
			}
			if s.timeline, err = parseTimeline(strings.Fields(c.timeline)); err != nil {
				t.Fatal(err)
			}
			for name := range strings.FieldsSeq(c.files) {
				s.addFile(path.Join("p", name)).size = 1
			}
			latest := s.timeline.latest()
			chosen, err := s.chooseSlices(t.Context(), latest, false)
			if err != nil || len(chosen) != 1 {
				t.Fatalf("got %v, %v", chosen, err)
			}
			var got []string
			for _, file := range append([]*dataFile{chosen[0].base}, chosen[0].logs...) {
				if file != nil {
					got = append(got, path.Base(file.path))
				}
			}
			if strings.Join(got, " ") != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}
