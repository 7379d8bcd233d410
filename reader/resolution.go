package reader

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lakeflight/lakeflight/internal/cache"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/merge/runs"
)

// Resolution says which rows a split shows. It is immutable, and numbers parts from the split's first.
type Resolution struct {
	// live holds, by part, the records that are rows as they stand.
	live    []*roaring.Bitmap
	recipes recipes
	// byPosition says that changes found their rows by position, not by key.
	byPosition bool
}

var cachedResolutions = cache.NewKind[*Resolution]("resolution")

// Resolve returns which rows of a split are live, or nil if all its records are. If alone is set
// the caller has no other work for the cores, so this uses them all.
func (r *Reader) Resolve(ctx context.Context, split int, alone bool) (*Resolution, error) {
	s := r.snapshot.Splits[split]
	if !s.Resolves {
		return nil, nil
	}
	return cachedResolutions.Load(ctx, r.env.Cache, r.resolutionKey(s.Digest), func() (*Resolution, int, error) {
		resolution, err := r.resolve(ctx, s, alone)
		if err != nil {
			return nil, 0, err
		}
		return resolution, resolution.size(), nil
	})
}

// Resolved returns a split's resolution if the cache has it, and otherwise nil.
func (r *Reader) Resolved(split int) *Resolution {
	resolution, _ := cachedResolutions.Peek(r.env.Cache, r.resolutionKey(r.snapshot.Splits[split].Digest))
	return resolution
}

func (r *Reader) resolutionKey(digest string) string {
	return r.snapshot.Store.Location(".") + digest
}

func (r *Reader) resolve(ctx context.Context, split plan.Split, alone bool) (*Resolution, error) {
	if !r.snapshot.HasChanges(split) {
		if split.Runs != nil && len(r.runsOf(split)) > 1 {
			return r.resolveRuns(ctx, split, 0, discardBatches)
		}
		return r.resolveUnmerged(ctx, split)
	}
	res := &resolver{Reader: r, split: split, rules: r.snapshot.Rules, workers: 1}
	if alone {
		res.workers = r.env.Workers
	}
	return res.resolve(ctx)
}

// A place is a part of a split and a row in it. Places sort in the order of writing.
func place(part int, row uint32) uint64 { return uint64(part)<<32 | uint64(row) }

func locate(place uint64) (part int, row uint32) { return int(place >> 32), uint32(place) }

func newResolution(parts int) *Resolution {
	r := &Resolution{live: make([]*roaring.Bitmap, parts)}
	for i := range r.live {
		r.live[i] = roaring.New()
	}
	return r
}

func (r *Resolution) size() int {
	size := 20*len(r.recipes.places) + len(r.recipes.kinds) + 16*len(r.recipes.list)
	for _, rows := range r.live {
		size += int(rows.GetSizeInBytes())
	}
	return size
}

// Live reports whether a record is a row as it stands.
func (r *Resolution) Live(part int, row uint32) bool { return r.live[part].Contains(row) }

// AppendLive appends a bit for each of a part's records, up to its last live one, if that takes at most limit words.
// Testing many records is several times as fast on those as through Live.
func (r *Resolution) AppendLive(words []uint64, part, limit int) []uint64 {
	size := int(r.live[part].DenseSize())
	if size > limit {
		return words
	}
	at := len(words)
	words = memory.Resize(words, at+size)
	clear(words[at:])
	r.live[part].WriteDenseTo(words[at:])
	return words
}

// Composed returns where the composed row lies that a record has a part in, if there is one.
func (r *Resolution) Composed(part int, row uint32) (atPart int, atRow uint32, ok bool) {
	places := r.recipes.holding(place(part, row))
	if places == nil {
		return 0, 0, false
	}
	atPart, atRow = locate(places[0])
	return atPart, atRow, true
}

// EachComposed calls visit with where each composed row lies.
func (r *Resolution) EachComposed(visit func(part int, row uint32)) {
	for i := range r.recipes.list {
		visit(locate(r.recipes.at(i)[0]))
	}
}

// recipes lists the rows that are composed of several records, each as the places of those by rank.
// Such a row is said to lie at the first.
type recipes struct {
	places []uint64
	list   []recipe
	// kinds goes with places where the records are of sorted runs. The last in merge order ranks first.
	kinds []runs.RowKind

	// byPlace has a list for each part. It is only for lookups, so the first of them makes it.
	sortOnce sync.Once
	byPlace  [][]ingredient
}

type recipe struct {
	earliest   uint64
	start, end uint32
}

// ingredient is a row of some part, and the recipe that it belongs to.
type ingredient struct{ row, recipe uint32 }

func (r *recipes) add(places []uint64) {
	start := len(r.places)
	r.places = append(r.places, places...)
	r.list = append(r.list, recipe{slices.Min(places), uint32(start), uint32(len(r.places))})
}

// expect makes room for folding n records, and trim gives back most of what was not needed.
func (r *recipes) expect(n int) {
	r.places, r.kinds, r.list = make([]uint64, 0, n), make([]runs.RowKind, 0, n), make([]recipe, 0, n/2)
}

func (r *recipes) trim() {
	r.places, r.kinds, r.list = trimmed(r.places), trimmed(r.kinds), trimmed(r.list)
}

func trimmed[T any](s []T) []T {
	if len(s) < cap(s)*3/4 {
		return append([]T(nil), s...)
	}
	return s
}

func (r *recipes) addFolded(records []runs.Record) {
	start := len(r.places)
	for _, record := range slices.Backward(records) {
		r.places, r.kinds = append(r.places, place(int(record.Part), record.Row)), append(r.kinds, record.Kind)
	}
	r.list = append(r.list, recipe{start: uint32(start), end: uint32(len(r.places))})
}

// arrange puts recipes in the order of their earliest records, so that a scan passes through the base once.
func (r *recipes) arrange() {
	slices.SortFunc(r.list, func(a, b recipe) int { return cmp.Compare(a.earliest, b.earliest) })
}

func (r *recipes) at(i int) []uint64 { return r.places[r.list[i].start:r.list[i].end] }

// holding returns the places of the recipe that has a place in it, or nil.
func (r *recipes) holding(place uint64) []uint64 {
	if recipe, ok := r.find(place); ok {
		return r.places[recipe.start:recipe.end]
	}
	return nil
}

func (r *recipes) find(place uint64) (recipe, bool) {
	r.sortOnce.Do(r.sortByPlace)
	if part, _ := locate(place); part < len(r.byPlace) {
		list := r.byPlace[part]
		if i, found := slices.BinarySearchFunc(list, uint32(place), func(in ingredient, row uint32) int { return cmp.Compare(in.row, row) }); found {
			return r.list[list[i].recipe], true
		}
	}
	return recipe{}, false
}

func (r *recipes) sortByPlace() {
	var counts []int
	for _, place := range r.places {
		part, _ := locate(place)
		for len(counts) <= part {
			counts = append(counts, 0)
		}
		counts[part]++
	}
	for _, count := range counts {
		r.byPlace = append(r.byPlace, make([]ingredient, 0, count))
	}
	for i := range r.list {
		for _, place := range r.at(i) {
			part, row := locate(place)
			r.byPlace[part] = append(r.byPlace[part], ingredient{row, uint32(i)})
		}
	}
	for _, list := range r.byPlace { // those of sorted runs are in order already
		slices.SortFunc(list, func(a, b ingredient) int { return cmp.Compare(a.row, b.row) })
	}
}
