package hudi

import (
	"bytes"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/testkit/fake"
)

// timelines gives the writes that a version sees, out of the times 10 to 90.
var timelines = []struct{ names, ask, version, sees string }{
	{"", "", "0", ""},
	{"20.commit.requested 20.inflight", "", "0", ""},
	{"20.commit 20.commit.requested 20.inflight 30.deltacommit.inflight", "", "20", "10 20"},
	{"20_25.commit 30_35.deltacommit 40_45.replacecommit", "30", "30", "10 20 30"},
	{"20_25.commit 30.compaction.requested 40_45.deltacommit", "", "40~30", "10 20 40"},
	{"20_25.commit 30.compaction.inflight 30_50.commit 40_45.deltacommit", "40~30", "40~30", "10 20 40"},
	{"20_25.commit 30.clustering.requested 30_35.replacecommit", "", "30", "10 20 30"},
	{"20.commit 40.commit", "", "40", "10 20 40"},
	// Writes that complete out of order.
	{"20_25.commit 30_60.deltacommit 40_45.deltacommit", "", "60", "10 20 30 40"},
	{"20_25.commit 30_60.deltacommit 40_45.deltacommit", "40", "40", "10 20 30 40"},
	{"20_25.commit 30_60.deltacommit 40_45.deltacommit", "30", "30~40", "10 20 30"},
	{"20_25.commit 30_60.deltacommit 40_45.deltacommit 50.inflight", "", "60~50", "10 20 30 40"},
	{"20_25.commit 30_60.deltacommit 40_45.deltacommit 50_70.commit", "60~50", "60~50", "10 20 30 40"},
	{"20_25.commit 30.compaction.requested 30_60.commit 40_45.deltacommit", "", "40", "10 20 30 40"},
	// The start is the first write, pending or not. Cleans and saved commits do not move it.
	{"20.clean 30.rollback 50.commit", "", "50", "10 20 30 40 50"},
	{"30.inflight 50.commit", "", "50~30", "10 20 50"},
	{"20.commit 20.savepoint 50.commit", "", "50", "10 20 30 40 50"},
	{"20.commit 30.commit.bak .30.commit.crc 30.bak 30 hoodie.properties 40_45.indexing", "", "20", "10 20"},
}

func viewOf(t *timeline, version string) (view, error) {
	if version == "" {
		return t.latest(), nil
	}
	time, hidden, err := t.parseVersion(version)
	return t.at(time, hidden), err
}

func TestVersions(t *testing.T) {
	for _, c := range timelines {
		timeline, err := parseTimeline(strings.Fields(c.names))
		if err != nil {
			t.Fatal(err)
		}
		v, err := viewOf(timeline, c.ask)
		var seen []string
		for time := range strings.FieldsSeq("10 20 30 40 50 60 70 80 90") {
			if v.sees(time) {
				seen = append(seen, time)
			}
		}
		if got := strings.Join(seen, " "); err != nil || v.version() != c.version || got != c.sees {
			t.Errorf("%+v: version %s sees %s, %v", c, v.version(), got, err)
		}
	}
}

func TestUnknownVersionsAndActions(t *testing.T) {
	timeline, err := parseTimeline([]string{"20240102000000000.commit", "20240103000000000.inflight"})
	if err != nil {
		t.Fatal(err)
	}
	for version, kind := range map[string]fault.Kind{
		"20240102000000001": fault.NotFound, "20240103000000000": fault.NotFound,
		"1": fault.NotFound, "latest": fault.NotFound, "~": fault.NotFound, "20240102000000000~x'": fault.NotFound,
	} {
		_, err := viewOf(timeline, version)
		wantError(t, err, kind, version)
	}
	_, err = parseTimeline([]string{"20_25.newaction"})
	wantError(t, err, fault.Unsupported, "newaction")
}

func FuzzTimeline(f *testing.F) {
	for _, c := range timelines {
		f.Add(c.names, c.ask)
	}
	f.Fuzz(func(t *testing.T, names, version string) {
		for name := range strings.FieldsSeq(names) {
			parseFileName(name)
		}
		timeline, err := parseTimeline(strings.Fields(names))
		if err != nil {
			return
		}
		if v, err := viewOf(timeline, version); err == nil {
			if again, err := viewOf(timeline, v.version()); err != nil || again.version() != v.version() {
				t.Fatalf("version %q became %q, %v", v.version(), again.version(), err)
			}
		}
	})
}

const commitJSON = `{"partitionToWriteStats": {"p": [{"fileId": "f", "path": "p/f", "prevCommit": null, "numWrites": 3, "fileSizeInBytes": 7}]},
	"compacted": false, "extraMetadata": {"schema": "s"}, "operationType": "UPSERT"}`

func commitContainer(t testing.TB, options ...ocf.WriterOpt) []byte {
	t.Helper()
	schema := avro.MustParse(`{"type": "record", "name": "HoodieCommitMetadata", "fields": [
		{"name": "partitionToWriteStats", "type": ["null", {"type": "map", "values": {"type": "array", "items":
			{"type": "record", "name": "HoodieWriteStat", "fields": [
				{"name": "fileId", "type": ["null", "string"]}, {"name": "path", "type": ["null", "string"]},
				{"name": "prevCommit", "type": ["null", "string"]}, {"name": "numWrites", "type": ["null", "long"]},
				{"name": "fileSizeInBytes", "type": ["null", "long"]}]}}}]},
		{"name": "compacted", "type": ["null", "boolean"]},
		{"name": "extraMetadata", "type": ["null", {"type": "map", "values": "string"}]},
		{"name": "operationType", "type": ["null", "string"]}]}`)
	var out bytes.Buffer
	w, err := ocf.NewWriter(&out, schema, append(options, ocf.WithSyncMarker([16]byte{1}))...)
	if err == nil {
		stat := map[string]any{"fileId": "f", "path": "p/f", "prevCommit": nil, "numWrites": int64(3), "fileSizeInBytes": int64(7)}
		err = errors.Join(w.Encode(map[string]any{
			"partitionToWriteStats": map[string]any{"p": []any{stat}}, "compacted": false,
			"extraMetadata": map[string]any{"schema": "s"}, "operationType": "UPSERT",
		}), w.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestInstantMetadata(t *testing.T) {
	env := fake.Env(t, 8<<20)
	want := commit{Stats: map[string][]writeStat{"p": {{FileID: "f", Path: "p/f", Size: 7}}}, Extra: map[string]string{"schema": "s"}, Operation: "UPSERT"}
	for _, data := range [][]byte{[]byte(commitJSON), commitContainer(t), commitContainer(t, ocf.WithCodec(ocf.DeflateCodec(1)))} {
		var got commit
		err := decodeInstant(t.Context(), env, data, &got)
		for _, stats := range got.Stats {
			stats[0].releaseMarks = releaseMarks{} // which only JSON has
		}
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v", got, err)
		}
		for n := 0; n < len(data); n += 1 + (len(data)-n)/20 {
			if err := decodeInstant(t.Context(), env, data[:n], new(commit)); (err == nil) != (n == 0) {
				t.Errorf("cut at %d of %d: %v", n, len(data), err)
			}
		}
	}
}

func TestAbsurdInstantMetadata(t *testing.T) {
	env := fake.Env(t, 8<<20)
	const huge = 1 << 60
	container := func(fields, record string) []byte {
		sync, schema := strings.Repeat("s", 16), `{"type": "record", "name": "r", "fields": [`+fields+`]}`
		return []byte("Obj\x01" + longs(1) + sized("avro.schema") + sized(schema) + longs(0) + sync + longs(1) + sized(record) + sync)
	}
	for name, data := range map[string][]byte{
		"endless nulls":  container(`{"name": "a", "type": {"type": "array", "items": "null"}}`, longs(huge, 0)),
		"huge map":       container(`{"name": "extraMetadata", "type": {"type": "map", "values": "string"}}`, longs(huge, 0)),
		"deep record":    container(`{"name": "a", "type": ["null", "r"]}`, strings.Repeat(longs(1), 1<<20)),
		"endless record": container(`{"name": "a", "type": "r"}`, longs(0)),
		"deep JSON":      bytes.Repeat([]byte(`{"a":`), 1<<16),
	} {
		t.Run(name, func(t *testing.T) {
			fake.LimitAllocation(t, 128<<20)
			if err := decodeInstant(t.Context(), env, data, new(commit)); err == nil {
				t.Error("no error")
			}
		})
	}
}

func FuzzInstant(f *testing.F) {
	env := fake.Env(f, 8<<20)
	f.Add([]byte(commitJSON))
	f.Add(commitContainer(f))
	f.Add(commitContainer(f, ocf.WithCodec(ocf.SnappyCodec())))
	f.Fuzz(func(t *testing.T, data []byte) {
		fake.LimitAllocation(t, 128<<20)
		_ = decodeInstant(t.Context(), env, data, new(commit))
		_ = decodeInstant(t.Context(), env, data, new(cleaning))
		_ = decodeInstant(t.Context(), env, data, new(undoing))
	})
}
