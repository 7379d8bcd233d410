package hudi

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

// filesOf returns the files of a case's table that match a pattern, of which there must be some.
func filesOf(t testing.TB, dir, pattern string) []string {
	t.Helper()
	names := must(filepath.Glob(filepath.Join(dir, "table", pattern)))(t)
	if len(names) == 0 {
		t.Fatalf("no file matches %s", pattern)
	}
	return names
}

func remove(t testing.TB, names ...string) {
	t.Helper()
	for _, name := range names {
		if err := os.RemoveAll(name); err != nil {
			t.Fatal(err)
		}
	}
}

func wantRefusal(t testing.TB, err error, mentions string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), mentions) {
		t.Errorf("got %v, want an error that mentions %q", err, mentions)
	}
}

func (c indexedCase) located(t *testing.T, keys ...string) (found []string, err error) {
	m, err := c.metadata(t.Context())
	if err == nil {
		err = m.locate(t.Context(), keys, nil, func(i int, _ groupID) { found = append(found, keys[i]) })
	}
	return found, err
}

func TestMetadataIgnoresWritesThatFailedInTheDataTable(t *testing.T) {
	eachCase(t, mixedCases, func(t *testing.T, c indexedCase, _ *metadataTable) {
		// The first was rolled back, and the second completed only in the metadata table.
		same(t, "found", must(c.located(t, "new22", "new24", "new20"))(t), []string{"new20"})
	})
}

func TestMetadataRollbackUndoesOnlyEarlierBlocksOfAReusedInstant(t *testing.T) {
	dir := copyCase(t, "v6_mor_metadata_mixed")
	logs := filesOf(t, dir, ".hoodie/metadata/record_index/.record-index-0000-0_2*")
	failed := must(os.ReadFile(logs[1]))(t)
	instant := string(failed[strings.Index(string(failed), "\x00\x00\x00\x00\x00\x00\x00\x11")+8:][:17])
	for _, timeline := range []string{".hoodie", ".hoodie/metadata/.hoodie"} {
		tables.WriteFile(t, filepath.Join(dir, "table", timeline, instant+".deltacommit"), nil)
	}
	same(t, "before the second attempt", must(loadCase(t, dir).located(t, "new22"))(t), nil)
	tables.WriteFile(t, strings.Replace(logs[1], ".log.2", ".log.9", 1), failed)
	same(t, "after it", must(loadCase(t, dir).located(t, "new22"))(t), []string{"new22"})
}

// loadAtFirstCommit loads a case as it was after one commit, and then lets the writers move on.
func loadAtFirstCommit(t *testing.T, name string) indexedCase {
	dir := copyCase(t, name)
	now := loadCase(t, dir)
	later := map[string][]byte{}
	for _, file := range filesOf(t, dir, now.config.timelineDir+"/2*") {
		if !strings.HasPrefix(filepath.Base(file), now.timeline.times[0]) {
			later[file] = must(os.ReadFile(file))(t)
			remove(t, file)
		}
	}
	c := loadCase(t, dir)
	for file, data := range later {
		tables.WriteFile(t, file, data)
	}
	return c
}

func TestMetadataThatIsAheadGivesTheStatesOwnVersion(t *testing.T) {
	c := loadAtFirstCommit(t, "v9_mor_metadata_partitioned_index")
	same(t, "found", must(c.located(t, "\uff5e", "only"))(t), []string{"\uff5e", "\uff5e"})
}

func TestMetadataThatHasMergedLaterCommitsCannotServe(t *testing.T) {
	for name := range strings.FieldsSeq(mixedCases + "v6_cow_metadata_log_compaction") {
		_, err := loadAtFirstCommit(t, name).located(t, "k3")
		wantRefusal(t, err, "the later commit")
	}
}

func TestDamagedMetadataCannotServe(t *testing.T) {
	const index = ".hoodie/metadata/record_index/"
	cut := func(t testing.TB, names ...string) {
		for _, name := range names {
			data := must(os.ReadFile(name))(t)
			tables.WriteFile(t, name, data[:len(data)-9])
		}
	}
	for _, c := range []struct {
		harm              func(testing.TB, ...string)
		pattern, mentions string
	}{
		{remove, ".hoodie/metadata", "hoodie.properties is missing"},
		{remove, index, "missing or cut"},
		{remove, index + "*record-index-0001*", "missing or cut"},
		{remove, index + "*.hfile", "missing or cut"},
		{remove, index + ".*_2*.log.*", "missing or cut"},
		{cut, index + "*.hfile", "missing or cut"},
		{cut, index + ".*_2*.log.*", "missing or cut"},
	} {
		for name := range strings.FieldsSeq("v6_mor_metadata_mixed v9_mor_metadata_mixed") {
			dir := copyCase(t, name)
			c.harm(t, filesOf(t, dir, c.pattern)...)
			_, err := loadCase(t, dir).located(t, "k0")
			wantRefusal(t, err, c.mentions)
		}
	}
}

func TestAWrongNumberOfShardsCannotServe(t *testing.T) {
	for number, mentions := range map[string]string{"0002": "not in the file groups", "0003": "lacks file group 2"} {
		dir := copyCase(t, "v6_mor_metadata_mixed")
		empty := filesOf(t, dir, ".hoodie/metadata/record_index/.record-index-0001-0_0*.log.1_*")[0]
		tables.WriteFile(t, strings.Replace(empty, "index-0001", "index-"+number, 1), must(os.ReadFile(empty))(t))
		_, err := loadCase(t, dir).located(t, "k0")
		wantRefusal(t, err, mentions)
	}
}

func TestMetadataThatLacksACommitCannotServe(t *testing.T) {
	for at := range 3 {
		dir := copyCase(t, "v9_mor_metadata_partitioned_index")
		remove(t, filesOf(t, dir, ".hoodie/metadata/.hoodie/timeline/2*.deltacommit")[at])
		_, err := loadCase(t, dir).located(t, "k9")
		wantRefusal(t, err, "it lacks commit")
	}
}

func TestOnlyListedPartitionsServe(t *testing.T) {
	eachCase(t, "v9_mor_metadata_table", func(t *testing.T, _ indexedCase, m *metadataTable) {
		wantRefusal(t, m.check(t.Context(), recordIndexPartition), "does not list it")
	})
	if m, err := loadCase(t, filepath.Join(javaCases, "v9_cow_replace")).metadata(t.Context()); m != nil || err != nil {
		t.Errorf("got %v, %v", m, err)
	}
}

func TestShardsFollowJavasHashCode(t *testing.T) {
	// The hash codes are 99162322, the least int, and that of two surrogates: 31*0xd83d + 0xde00.
	for key, want := range map[string]int{"hello": 322, "polygenelubricants": 648, "\U0001f600": 899} {
		if got := shardOf(key, 1000); got != want {
			t.Errorf("%q: got %d, want %d", key, got, want)
		}
	}
}

func FuzzMetadataRecord(f *testing.F) {
	c := loadCase(f, filepath.Join(javaCases, "v6_mor_metadata_mixed"))
	shard := must(must(c.metadata(f.Context()))(f).shards(f.Context(), filesPartition))(f)[0]
	schema := shard.changes[0].schema.Value()
	f.Add(schema, []byte("\x00\x00\x00\x00\x00\x00\x04\x02\x02\x02a\x10\x00\x00\x00\x00\x00\x00"))
	f.Add(schema, []byte("\x00\x00\x00\x00\x00\x00\x06\x00\x00\x02\x00\x00\x04\x02\x04\x08\x00\x02\x00\x00\x00\x00\x00\x00\x00\x00"))
	f.Add(`{"type":"map","values":["null","long"]}`, []byte("\x02\x02a\x02\x04\x00"))
	f.Fuzz(func(_ *testing.T, text string, data []byte) {
		schema, err := compileRecordSchema(text)
		if err != nil {
			return
		}
		if r, err := (&recordDecoder{schema: schema}).decode(data); err == nil {
			_, _ = new(groupNames).ofEntry(r)
			for _, field := range c.schema.Fields() {
				readRange(r, field, false)
			}
		}
	})
}

func FuzzSecondaryKey(f *testing.F) {
	f.Add(`a$\`, "\x00$")
	f.Fuzz(func(t *testing.T, value, key string) {
		splitSecondaryKey([]byte(value))
		gotValue, gotKey, null := splitSecondaryKey(fmt.Append(nil, secondaryEscaper.Replace(value), "$", secondaryEscaper.Replace(key)))
		if got := []string{gotValue, gotKey}; null || !slices.Equal(got, []string{value, key}) {
			t.Errorf("got %q, null %t", got, null)
		}
	})
}
