package hudi

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/testkit/fake"
	"github.com/lakeflight/lakeflight/internal/work"
)

func scanLog(env *work.Env, data []byte) (*logFile, error) {
	store := fake.FileOf(data)
	src := storage.NewReader(store, storage.Range{Path: "log", Length: int64(len(data))}, storage.Metadata)
	return (&logScanner{ctx: context.Background(), env: env, store: store, src: src}).scan()
}

func int32s(values ...int) (data []byte) {
	for _, value := range values {
		data = binary.BigEndian.AppendUint32(data, uint32(value))
	}
	return data
}

// logBlock frames content. The header's values are given in the order of their keys, "" for none.
func logBlock(kind int, content []byte, header ...string) []byte {
	var entries []byte
	count := 0
	for key, value := range header {
		if value != "" {
			entries, count = slices.Concat(int32s(key, len(value)), []byte(value), entries), count+1
		}
	}
	body := slices.Concat(int32s(1, kind, count), entries, int32s(0, len(content)), content, int32s(0))
	return slices.Concat([]byte("#HUDI#"), int32s(0, len(body)+8), body, int32s(0, len(body)+14))
}

func dataBlock(instant string, records int) []byte {
	return logBlock(3, append(int32s(3, records), bytes.Repeat(append(int32s(1), 0), records)...), instant, "", "schema")
}

func deletesBlock(version int, list []byte) []byte {
	return logBlock(1, append(int32s(version, len(list)), list...), "d")
}

func TestLogFraming(t *testing.T) {
	env := fake.Env(t, 1<<20)
	a, b, c := dataBlock("a", 1), dataBlock("b", 2), dataBlock("c", 3)
	check := func(name, want string, tornAt int, pieces ...[]byte) {
		t.Helper()
		log, err := scanLog(env, slices.Concat(pieces...))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		got := ""
		for _, b := range log.blocks {
			got += b.instant
		}
		if got != want || log.tornAt != int64(tornAt) {
			t.Errorf("%s: blocks %q, torn at %d, want %q and %d", name, got, log.tornAt, want, tornAt)
		}
	}
	check("empty", "", -1)
	check("intact", "abc", -1, a, b, c)
	check("five bytes more", "a", -1, a, []byte("12345"))
	check("garbage costs the block before it", "ac", len(a), a, b, []byte("garbage"), c)
	check("wrong last field", "ac", len(a), a, b[:len(b)-1], []byte{0}, c)
	check("huge length", "c", 0, []byte("#HUDI#\x7f\xff\xff\xff\xff\xff\xff\xff"), c)
	check("negative length", "c", 0, []byte("#HUDI#\xff\xff\xff\xff\xff\xff\xff\xf2"), c)
	check("magic in content", "mc", -1, logBlock(6, a, "m"), c)
	for n := 6; n < len(b); n++ {
		check("torn at the end", "a", len(a), a, b[:n])
		if n >= 14 {
			check("torn in the middle", "ac", len(a), a, b[:n], c)
		}
	}
	for gap := 256<<10 - 8; gap <= 256<<10+1; gap++ {
		check("magic across two reads", "c", 0, a[:14], make([]byte, gap), c)
	}
}

func TestBlockHeaders(t *testing.T) {
	data := slices.Concat(dataBlock("a", 2), deletesBlock(3, deleteList("\x00", "\x00", "\x00")),
		logBlock(3, int32s(3, 1, 0), "c", "", "schema", "", "a,d", "rows", "ignored", "true", "base"), logBlock(0, nil, "r", "c", "", "0"))
	log, err := scanLog(fake.Env(t, 1<<20), data)
	if err != nil || len(log.blocks) != 4 {
		t.Fatalf("got %+v, %v", log, err)
	}
	held := func(r storage.Range) string { return string(data[r.Offset:][:r.Length]) }
	if b := log.blocks[1]; b.records != 3 || held(b.content) != string(deleteList("\x00", "\x00", "\x00")) {
		t.Errorf("deletes: %+v", b)
	}
	if b := log.blocks[2]; b.records != 1 || b.firstPosition != 2 || b.schema.Value() != "schema" || !slices.Equal(b.compacted, []string{"a", "d"}) ||
		held(b.positions) != "rows" || !b.partial || b.positionsBase != "base" || held(b.content) != "\x00\x00\x00\x00" {
		t.Errorf("data: %+v", b)
	}
	if b := log.blocks[3]; b.kind != commandBlock || b.target != "c" {
		t.Errorf("rollback: %+v", b)
	}
}

func TestBadBlocksAreRefused(t *testing.T) {
	patched := func(at, value int) []byte {
		data := dataBlock("a", 1)
		copy(data[at:], int32s(value))
		return data
	}
	for name, c := range map[string]struct {
		data []byte
		kind fault.Kind
		says string
	}{
		"not a log":         {[]byte("PAR1 and more"), fault.Corrupt, "not a Hudi log"},
		"format version":    {patched(14, 2), fault.Unsupported, "version 2"},
		"unknown type":      {logBlock(9, nil, "a"), fault.Unsupported, "type 9"},
		"huge header":       {patched(22, 1<<31-1), fault.Corrupt, "damaged"},
		"huge value":        {patched(30, 1<<31-1), fault.Corrupt, "offset 0"},
		"huge count":        {logBlock(3, int32s(3, 1<<31-1), "a"), fault.Corrupt, "counts more"},
		"no count":          {logBlock(3, int32s(3), "a"), fault.Corrupt, "offset 0"},
		"not Parquet":       {logBlock(5, []byte("something else entirely"), "a"), fault.Corrupt, "Parquet"},
		"unreadable count":  {deletesBlock(3, []byte{0x80, 0x80}), fault.Corrupt, "delete"},
		"uncounted deletes": {deletesBlock(3, append([]byte{0}, deleteList("\x00")[1:]...)), fault.Corrupt, "delete"},
		"not Kryo":          {deletesBlock(2, []byte{0, 1}), fault.Corrupt, "delete"},
		"delete version":    {deletesBlock(4, []byte{0}), fault.Unsupported, "version 4"},
		"Avro version":      {logBlock(3, int32s(4, 0), "a"), fault.Unsupported, "version 4"},
	} {
		t.Run(name, func(t *testing.T) {
			log, err := scanLog(fake.Env(t, 1<<20), c.data)
			if err == nil {
				_, err = new(state).planBlock(&log.blocks[0], nil)
			}
			wantError(t, err, c.kind, c.says)
		})
	}
}

func TestTornBlockOfACommitIsCorrupt(t *testing.T) {
	timeline, _ := parseTimeline([]string{"10.deltacommit", "20.deltacommit.inflight"})
	latest := timeline.latest()
	for _, c := range []struct {
		version, written string
		tornAt           int64
		intact           string
		corrupt          bool
	}{
		{"9", "10", -1, "10", false},
		{"9", "10", 50, "10", true},
		{"9", "10", 100, "10", false},
		{"9", "20", 0, "", false},
		{"6", "10", 0, "10", false},
		{"6", "10", 50, "05", true},
	} {
		s := &state{store: new(fake.File)}
		s.config, _ = configOf("table.version=" + c.version)
		err := s.checkTorn(latest, &dataFile{written: map[string]int64{c.written: 100}}, &logFile{tornAt: c.tornAt, blocks: []block{{instant: c.intact}}})
		if (fault.KindOf(err) == fault.Corrupt) != c.corrupt {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestEffectiveBlocks(t *testing.T) {
	// A block is its instant's letter and a number. -a rolls back a, c=ab compacts a and b, and x is not committed.
	for log, want := range map[string]string{
		"a1 b1 a2":                  "a1 a2 b1",
		"a1 x1 b1":                  "a1 b1",
		"a1 b1 a2 -a":               "b1",
		"a1 b1 -a a2":               "b1 a2",
		"-a a1 -b":                  "a1",
		"a1 b1 c1=ab":               "c1",
		"a1 b1 c1 d1=ab d2=ab":      "d1 d2 c1",
		"a1 b1 c1 d1=ac":            "b1 d1",
		"a1 b1 x1=ab":               "a1 b1",
		"a1 b1 c1=ab -c":            "a1 b1",
		"a1 b1 c1 d1=ab -b":         "d1 c1",
		"a1 b1 c1=ab d1 e1 f1=cd":   "f1 e1",
		"a1 b1=a c1=b d1 e1=c":      "e1 d1",
		"a1 b1 c1=ab d1 e1=cd -e":   "c1 d1",
		"d1 c1=ab e1":               "d1 c1 e1",
		"a1 b1 c1 d1 e1=ab f1=cd g": "e1 f1 g",
	} {
		var blocks []*block
		names := map[*block]string{}
		for word := range strings.FieldsSeq(log) {
			name, compacted, isCompaction := strings.Cut(word, "=")
			b := &block{kind: avroBlock, instant: name[:1]}
			if name[0] == '-' {
				b = &block{kind: commandBlock, instant: "x", target: name[1:]}
			} else if isCompaction {
				b.compacted = strings.Split(compacted, "")
			}
			blocks, names[b] = append(blocks, b, &block{kind: changeBlock, instant: "z"}), name
		}
		var got []string
		for _, b := range effectiveBlocks(blocks, func(time string) bool { return time != "x" }) {
			got = append(got, names[b])
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %s, want %s", log, got, want)
		}
	}
}

func FuzzLog(f *testing.F) {
	f.Add(slices.Concat(dataBlock("a", 2), deletesBlock(3, deleteList("\x00")), logBlock(0, nil, "r", "a", "", "0")))
	f.Add(slices.Concat(dataBlock("a", 1)[:30], logBlock(3, int32s(3, 1, 0), "c", "", "schema", "", "a,d", "rows", "1", "true", "base")))
	f.Add(logBlock(5, nil, "a"))
	env := fake.Env(f, 1<<20)
	f.Fuzz(func(t *testing.T, data []byte) {
		fake.LimitAllocation(t, 128<<20)
		// Random changes rarely keep a frame intact, so the input is also put in one.
		framed := slices.Concat([]byte("#HUDI#"), int32s(0, len(data)+8), data, int32s(0, len(data)+14))
		for _, data := range [][]byte{data, framed} {
			log, err := scanLog(env, data)
			if err != nil {
				if fault.KindOf(err) == fault.Internal {
					t.Fatal(err)
				}
				continue
			}
			var blocks []*block
			for i, b := range log.blocks {
				for _, r := range []storage.Range{b.content, b.positions} {
					if r.Offset < 0 || r.Length < 0 || r.Offset+r.Length > int64(len(data)) || b.records < 0 {
						t.Fatalf("%+v lies outside the file", b)
					}
				}
				blocks = append(blocks, &log.blocks[i])
			}
			effectiveBlocks(blocks, func(string) bool { return true })
		}
	})
}
