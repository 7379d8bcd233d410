package hudi

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lakeflight/lakeflight/internal/cache"
	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
)

// bucket says which keys a file group holds. It is zero for a group that is not a bucket.
type bucket struct {
	hashing
	// The group holds the hashes in (after, last], which on a ring may wrap around.
	after, last int64
	// recorded says that the table gives the bucket. Otherwise it is a guess.
	recorded bool
}

// hashing maps keys to the numbers below count: by Java's hash of a list, or on a ring by XXH32.
type hashing struct {
	ring  bool
	count int64
}

func (h hashing) of(values []string) int64 {
	if h.ring {
		return int64(xxh32(strings.Join(values, "")) & math.MaxInt32)
	}
	hash := int32(1)
	for _, value := range values {
		hash = 31*hash + javaHash(value)
	}
	return int64(hash&math.MaxInt32) % h.count
}

// takesAny reports whether the bucket takes any of ascending hashes.
func (b bucket) takesAny(hashes []int64) bool {
	if len(hashes) == 0 {
		return false
	}
	next, _ := slices.BinarySearch(hashes, b.after+1)
	if b.after < b.last {
		return next < len(hashes) && hashes[next] <= b.last
	}
	return next < len(hashes) || hashes[0] <= b.last
}

// bucketIndex finds rows by their buckets, supposing that these columns are the ones hashed.
type bucketIndex struct {
	*nativeIndex
	hashed keyColumns
	// alone says that the record key has one field, so the hash field is certain.
	alone bool
	// named says that a lone field may have been hashed as name:value.
	named bool
	// load returns the bucket of each split.
	load func(ctx context.Context) ([]bucket, error)
}

// bucketLocators returns a locator for each likely choice of counts and of hash fields, which no table records.
func (n *nativeIndex) bucketLocators(ctx context.Context) (locators []*plan.Locator, err error) {
	fields := keyFields(n.config, n.snapshot)
	if fields == nil {
		return nil, nil
	}
	if has, err := n.hasBuckets(ctx); !has {
		return nil, err
	}
	choices := []keyColumns{fields}
	for i := 0; len(fields) > 1 && i < len(fields); i++ {
		choices = append(choices, fields[i:i+1])
	}
	_, generator := n.config.first(generatorProperties...)
	alone := len(fields) == 1
	for _, guess := range n.countGuesses() {
		var buckets lazy[[]bucket]
		load := func(ctx context.Context) ([]bucket, error) {
			return buckets.get(func() ([]bucket, error) { return n.loadBuckets(ctx, guess) })
		}
		for _, hashed := range choices {
			ix := bucketIndex{n, hashed, alone, alone && strings.Contains(strings.ToUpper(generator), "COMPLEX"), load}
			locators = append(locators, &plan.Locator{
				Name: "bucket index", Suits: suitsKeys(hashed), Locate: ix.locate, Claimed: ix.claimed, Prove: ix.prove,
			})
		}
	}
	return locators, nil
}

// inputs returns the lists that a writer may have hashed for a row, or false if we cannot tell. Java takes
// them from the record key, which it cuts at colons in ways that differ between releases.
func (ix bucketIndex) inputs(values []*column.Vector, row int) ([][]string, bool) {
	texts := make([]string, len(values))
	for i, v := range values {
		text, ok := appendJavaText(nil, v, row)
		if texts[i] = string(text); !ok || strings.Contains(texts[i], ":") {
			return nil, false
		}
	}
	if ix.named {
		return [][]string{texts, {ix.hashed[0] + ":" + texts[0]}}, true
	}
	return [][]string{texts}, true
}

func (ix bucketIndex) locate(ctx context.Context, parts []int, wanted plan.Wanted) (plan.Candidates, error) {
	buckets, err := ix.load(ctx)
	if err != nil {
		return nil, err
	}
	var lists [][]string
	values := wanted.Keys(ix.hashed, math.MaxInt)
	for row := range values[0].Len {
		if hasNull(values, row) {
			continue
		}
		inputs, ok := ix.inputs(values, row)
		if !ok {
			return ix.anywhere(parts), nil
		}
		lists = append(lists, inputs...)
	}
	hashes := map[hashing][]int64{}
	return ix.candidatesIn(parts, func(split int) bool {
		b := buckets[split]
		if hashes[b.hashing] == nil {
			for _, list := range lists {
				hashes[b.hashing] = append(hashes[b.hashing], b.of(list))
			}
			slices.Sort(hashes[b.hashing])
		}
		return b.takesAny(hashes[b.hashing])
	}), nil
}

// claimed returns the splits whose hash field and bucket count are both known, and not guessed.
func (ix bucketIndex) claimed(ctx context.Context) (*roaring.Bitmap, error) {
	buckets, err := ix.load(ctx)
	return splitsWhere(len(buckets), func(split int) bool { return ix.alone && buckets[split].recorded }), err
}

var cachedBucketChecks = cache.NewKind[bool]("hudi bucket check")

// prove checks that each live row is in the bucket where locate would look for it. That is a fact about
// the split alone, so it holds for every snapshot that has the split.
func (ix bucketIndex) prove(ctx context.Context, read plan.ReadLive) (*roaring.Bitmap, error) {
	buckets, err := ix.load(ctx)
	if err != nil {
		return nil, err
	}
	holds := make([]bool, len(buckets))
	err = work.Each(ctx, storage.Parallel(ix.store, ix.env.Workers), len(buckets), func(ctx context.Context, split int) (err error) {
		b := buckets[split]
		if b.count < 2 {
			return nil
		}
		key := fmt.Sprint(b, ix.named, ix.rowsID(split, ix.hashed))
		holds[split], err = cachedBucketChecks.Load(ctx, ix.env.Cache, key, func() (bool, int, error) {
			err := read(ctx, split, ix.hashed, func(values []*column.Vector) error { return ix.check(b, values) })
			if errors.Is(err, errMisplaced) {
				return false, len(key), nil
			}
			return true, len(key), err
		})
		return err
	})
	return splitsWhere(len(holds), func(split int) bool { return holds[split] }), err
}

var errMisplaced = errors.New("a row is not in its bucket")

func (ix bucketIndex) check(b bucket, values []*column.Vector) error {
	for row := range values[0].Len {
		if hasNull(values, row) {
			continue
		}
		inputs, ok := ix.inputs(values, row)
		if ok && !slices.ContainsFunc(inputs, func(list []string) bool { return b.takesAny([]int64{b.of(list)}) }) {
			return errMisplaced
		}
	}
	return nil
}
