package resolve_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"testing"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/expr"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/testkit/fake"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader"
)

// way is one way to read all live rows of a script's split.
type way func(t *testing.T, env *work.Env, s script) []record

var ways = map[string]way{
	"streamed while it is resolved": func(t *testing.T, env *work.Env, s script) []record {
		return scan(t, s.reader(env), reader.Scan{}, false)
	},
	"from a resolution": func(t *testing.T, env *work.Env, s script) []record {
		return scan(t, s.reader(env), reader.Scan{Ordered: true}, false)
	},
	"into a sink that stalls": func(t *testing.T, env *work.Env, s script) []record {
		return scan(t, s.reader(env), reader.Scan{}, true)
	},
	"in shares": func(t *testing.T, env *work.Env, s script) (all []record) {
		for share := range 3 {
			all = append(all, scan(t, s.reader(env), reader.Scan{Share: work.Share{Index: share, Of: 3}}, false)...)
		}
		return all
	},
	"through filters": func(t *testing.T, env *work.Env, s script) (all []record) {
		r := s.reader(env)
		for _, text := range []string{"a < 12", "a >= 12", "a IS NULL"} {
			all = append(all, scan(t, r, reader.Scan{Filter: must(expr.ParseAll(r.Schema(), expr.LimitsOf(env.Limits), text))}, false)...)
		}
		return all
	},
	"fetched": func(t *testing.T, env *work.Env, s script) []record {
		r := s.reader(env)
		return fetch(t, r, must(r.Resolve(t.Context(), 0, true)))
	},
	"key by key": keyByKey,
	"key by key, after a resolution of all but the last file": func(t *testing.T, env *work.Env, s script) []record {
		if earlier := len(s.files) - 1; earlier > 0 {
			if snapshot := s.plan(earlier); len(snapshot.Splits) > 0 {
				must(reader.New(env, snapshot).Resolve(t.Context(), 0, true))
			}
		}
		return keyByKey(t, env, s)
	},
}

func TestEveryMergerFollowsItsScripts(t *testing.T) {
	for _, s := range readScripts(t) {
		t.Run(s.merger+"/"+s.name, func(t *testing.T) {
			for name, read := range ways {
				for _, batchRows := range []int{1, 1000} {
					env := fake.Env(t, 256<<20)
					env.BatchRows = batchRows
					if got, want := sorted(read(t, env, s)), sorted(s.result); !slices.Equal(got, want) {
						t.Errorf("%s, in batches of %d: got %q, want %q", name, batchRows, got, want)
					}
					if used := env.Budget.Used(); used != 0 {
						t.Errorf("%s: %d bytes are still reserved", name, used)
					}
				}
			}
		})
	}
}

func TestEveryMergerStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, s := range readScripts(t) {
		env := fake.Env(t, 256<<20)
		r := s.reader(env)
		if _, err := r.Resolve(ctx, 0, true); err != nil && !errors.Is(err, context.Canceled) || env.Budget.Used() != 0 {
			t.Errorf("%s: %v, with %d bytes still reserved", s.name, err, env.Budget.Used())
		}
		if got, want := sorted(scan(t, r, reader.Scan{}, false)), sorted(s.result); !slices.Equal(got, want) {
			t.Errorf("%s, after a cancelled call: got %q, want %q", s.name, got, want)
		}
	}
}

func TestADigestFollowsTheFilesAndTheRules(t *testing.T) {
	for _, s := range readScripts(t) {
		digest := func(s script, files int) string {
			if splits := s.plan(files).Splits; len(splits) > 0 {
				return splits[0].Digest
			}
			return ""
		}
		own, plain := digest(s, len(s.files)), s
		if own != digest(s, len(s.files)) {
			t.Errorf("%s: two plans have different digests", s.name)
		}
		if len(s.files) > 1 && own == digest(s, len(s.files)-1) {
			t.Errorf("%s: the last file is not in the digest", s.name)
		}
		if plain.options = nil; len(s.options) > 0 && own == digest(plain, len(s.files)) {
			t.Errorf("%s: the options are not in the digest", s.name)
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func sorted(records []record) (texts []string) {
	for _, r := range records {
		texts = append(texts, r.String())
	}
	slices.Sort(texts)
	return texts
}

func (s script) reader(env *work.Env) *reader.Reader { return reader.New(env, s.plan(len(s.files))) }

func recordsOf(values []*column.Vector) (records []record) {
	for row := range values[0].Len {
		r := record{}
		for i, v := range values {
			if !v.IsNull(row) {
				r[tableColumns[i]] = v.Int(row)
			}
		}
		records = append(records, r)
	}
	return records
}

// collector has no lock, so the race detector sees it if two goroutines share a sink.
type collector struct {
	records []record
	// stalls makes it refuse every other batch.
	stalls bool
	offers int
}

func (c *collector) Add(_ context.Context, b reader.Batch) error {
	defer column.Free(b.Values...)
	if c.offers++; c.stalls && c.offers%2 == 0 {
		return reader.ErrStalled
	}
	c.records = append(c.records, recordsOf(b.Values)...)
	return nil
}

func (c *collector) Wait(context.Context) error { return nil }

func scan(t *testing.T, r *reader.Reader, scan reader.Scan, stalls bool) (all []record) {
	t.Helper()
	var sinks []*collector
	scan.Columns, scan.Splits = tableColumns, []int{0}
	err := r.ScanInto(t.Context(), scan, func() reader.Sink {
		sinks = append(sinks, &collector{stalls: stalls})
		return sinks[len(sinks)-1]
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, sink := range sinks {
		all = append(all, sink.records...)
	}
	return all
}

func fetch(t *testing.T, r *reader.Reader, resolution *plan.Resolution) (all []record) {
	t.Helper()
	for part, live := range resolution.Live {
		rows := live.Clone()
		for _, row := range resolution.Composed.Rows {
			if at, record := plan.Locate(resolution.Composed.Of(row)[0]); at == part {
				rows.Add(record)
			}
		}
		if !rows.IsEmpty() {
			all = append(all, recordsOf(must(r.Fetch(t.Context(), part, rows.ToArray(), tableColumns, nil)))...)
		}
	}
	return all
}

// keyByKey resolves only the records of one key at a time, as a lookup does, if the merger can.
func keyByKey(t *testing.T, env *work.Env, s script) (all []record) {
	t.Helper()
	r, hits := s.reader(env), map[int64][]plan.Hit{}
	for number, part := range r.Snapshot().Parts {
		for row, stored := range part.File.(*scriptFile).records {
			hits[stored["id"]] = append(hits[stored["id"]], plan.Hit{Key: uint32(stored["id"]), Part: uint32(number), Row: uint32(row)})
		}
	}
	keys := &plan.RecordKeys{
		Matches:    func(int) bool { return true },
		AppendText: func(dst []byte, key uint32) []byte { return strconv.AppendInt(dst, int64(key), 10) },
	}
	for _, ofKey := range hits {
		resolution, err := r.ResolveHits(t.Context(), 0, ofKey, keys)
		if errors.Is(err, plan.ErrResolveWhole) {
			if s.merger == "logmerge" && !r.Snapshot().Splits[0].Composes() && !s.has("base-first") {
				t.Error("the hits were not resolved by themselves")
			}
			return fetch(t, r, must(r.Resolve(t.Context(), 0, true)))
		}
		all = append(all, fetch(t, r, must(resolution, err))...)
	}
	return all
}
