package hudi

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/reader/internal/table"
)

const (
	bucketFolder       = metaFolder + "/.bucket_index"
	bucketCountsFolder = bucketFolder + "/partition_bucket_index_meta/configs"
	bucketRingsFolder  = bucketFolder + "/consistent_hashing_metadata"
)

// bucketNumber returns the number that starts a simple bucket's file id. Few random ids start with three zeros and five digits.
func bucketNumber(fileID string) (int64, bool) {
	if len(fileID) < 9 || fileID[8] != '-' || !strings.HasPrefix(fileID, "000") {
		return 0, false
	}
	number, err := strconv.ParseInt(fileID[:8], 10, 64)
	return number, err == nil
}

// hasBuckets reports whether the file ids are those of simple buckets, or the table has rings.
func (n *nativeIndex) hasBuckets(ctx context.Context) (bool, error) {
	if !slices.ContainsFunc(n.slices, func(s fileSlice) bool { _, ok := bucketNumber(s.fileID); return !ok }) {
		return slices.ContainsFunc(n.slices, func(s fileSlice) bool { number, _ := bucketNumber(s.fileID); return number > 0 }), nil
	}
	rings, err := storage.ListIfExists(ctx, n.store, bucketRingsFolder)
	return len(rings) > 0, err
}

// countGuesses returns likely numbers of simple buckets, by partition: the most that any partition shows,
// as the last bucket is seldom empty in all of them, and then if that differs, what each shows itself.
func (n *nativeIndex) countGuesses() []map[string]int64 {
	own, most := map[string]int64{}, int64(0)
	for _, slice := range n.slices {
		if number, ok := bucketNumber(slice.fileID); ok {
			own[slice.partition], most = max(own[slice.partition], number+1), max(most, number+1)
		}
	}
	uniform := map[string]int64{}
	for partition := range own {
		uniform[partition] = most
	}
	return slices.CompactFunc([]map[string]int64{uniform, own}, maps.Equal)
}

// loadBuckets returns the bucket of each split. It takes the guessed counts where the table records none.
func (n *nativeIndex) loadBuckets(ctx context.Context, guess map[string]int64) ([]bucket, error) {
	counts, err := n.loadBucketCounts(ctx)
	if err != nil {
		return nil, err
	}
	buckets, rings := make([]bucket, len(n.slices)), map[string]map[string]bucket{}
	for i, slice := range n.slices {
		if number, ok := bucketNumber(slice.fileID); ok {
			count := counts.of(slice.partition)
			buckets[i] = bucket{hashing: hashing{count: cmp.Or(count, guess[slice.partition])}, after: number - 1, last: number, recorded: number < count}
			continue
		}
		if rings[slice.partition] == nil {
			if rings[slice.partition], err = n.loadRings(ctx, slice.partition); err != nil {
				return nil, err
			}
		}
		buckets[i] = rings[slice.partition][slice.fileID]
	}
	return buckets, nil
}

// bucketCounts gives a partition the count of the first pattern found in its path. The zero value gives 0.
type bucketCounts struct {
	patterns []*regexp.Regexp
	counts   []int64
	others   int64
}

func (c bucketCounts) of(partition string) int64 {
	if at := slices.IndexFunc(c.patterns, func(p *regexp.Regexp) bool { return p.MatchString(partition) }); at >= 0 {
		return c.counts[at]
	}
	return c.others
}

// loadBucketCounts reads the last counts that the version sees. Only a table that sets them by partition has any.
func (n *nativeIndex) loadBucketCounts(ctx context.Context) (counts bucketCounts, err error) {
	entries, err := storage.ListIfExists(ctx, n.store, bucketCountsFolder)
	for _, e := range slices.Backward(entries) {
		time, ok := strings.CutSuffix(e.Name, ".hashing_config")
		if !ok || strings.Trim(time, "0") != "" && !n.view.sees(time) {
			continue
		}
		return table.ParseFile(ctx, n.store, path.Join(bucketCountsFolder, e.Name), parseBucketCounts)
	}
	return counts, err
}

func parseBucketCounts(data []byte) (c bucketCounts, err error) {
	var stored struct {
		Expressions, Rule   string
		DefaultBucketNumber int32
	}
	if err := json.Unmarshal(data, &stored); err != nil {
		return c, err
	}
	if c.others = int64(stored.DefaultBucketNumber); c.others <= 0 || !strings.EqualFold(stored.Rule, "regex") {
		return c, fmt.Errorf("cannot use the rule %q with %d buckets", stored.Rule, c.others)
	}
	for _, rule := range strings.FieldsFunc(stored.Expressions, func(r rune) bool { return r == ';' }) {
		text, number, _ := strings.Cut(rule, ",")
		pattern, patternErr := regexp.Compile(strings.TrimSpace(text))
		count, countErr := strconv.ParseInt(strings.TrimSpace(number), 10, 32)
		// Java has set operations within brackets, which Go would take for characters.
		if patternErr != nil || countErr != nil || count <= 0 || javaOnlyClass.MatchString(text) {
			return c, fmt.Errorf("cannot use the expression %q", rule)
		}
		c.patterns, c.counts = append(c.patterns, pattern), append(c.counts, count)
	}
	return c, nil
}

var javaOnlyClass = regexp.MustCompile(`\[[^]]*(\[|&&)`)

// loadRings returns a partition's buckets under consistent hashing, by file id. Resizing gives every range
// that it changes a new file id, so all rings, even pending ones, agree on a group that they have.
func (n *nativeIndex) loadRings(ctx context.Context, partition string) (map[string]bucket, error) {
	dir, buckets := path.Join(bucketRingsFolder, partition), map[string]bucket{}
	entries, err := storage.ListIfExists(ctx, n.store, dir)
	for _, e := range entries {
		if !strings.HasSuffix(e.Name, ".hashing_meta") {
			continue
		}
		parse := func(data []byte) (any, error) { return nil, parseRing(data, buckets) }
		if _, err := table.ParseFile(ctx, n.store, path.Join(dir, e.Name), parse); err != nil {
			return nil, err
		}
	}
	return buckets, err
}

func parseRing(data []byte, into map[string]bucket) error {
	type node struct {
		Value        int32
		FileIDPrefix string
	}
	var stored struct{ Nodes []node }
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	nodes := stored.Nodes
	slices.SortFunc(nodes, func(a, b node) int { return cmp.Compare(a.Value, b.Value) })
	for i, node := range nodes {
		before := nodes[(i+len(nodes)-1)%len(nodes)]
		into[node.FileIDPrefix+"-0"] = bucket{hashing: hashing{ring: true, count: math.MaxInt32 + 1}, after: int64(before.Value), last: int64(node.Value), recorded: true}
	}
	return nil
}
