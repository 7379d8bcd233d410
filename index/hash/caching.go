package hash

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/lakeflight/lakeflight/index/segment"
	"github.com/lakeflight/lakeflight/internal/work"
)

// caching says which of the pages that one batch reads from one segment enter the cache. A whole group costs
// eight times the read of a page, and pays only if it is still there when another key needs it.
type caching struct {
	// One group in every, counted from turn, is read whole and cached, unless every is 0.
	every, turn int
	// That stops once the cache holds upTo bytes.
	upTo int64
	// pages says that the other groups' pages are cached as they are read, if they come from an object store.
	pages bool
}

// turns makes batches take different groups, so that a segment that fits comes to be cached in full.
var turns atomic.Uint32

// planCaching returns the caching of each segment, which are in order of falling size, for a batch of so many keys.
func planCaching(env *work.Env, uses []segment.Use, keys int) []caching {
	const groupsPerBatch, pageBytes = 64, segment.GroupBytes / segment.GroupPages
	plans, size, turn := make([]caching, len(uses)), env.Cache.Size(), int(turns.Add(1))
	var withSmaller int64
	for i, use := range slices.Backward(uses) {
		withSmaller += use.File.Length
		dense := 2*keys >= len(use.Groups)
		c := caching{turn: turn, upTo: math.MaxInt64, pages: int64(keys)*pageBytes <= size/4}
		switch {
		case withSmaller <= size && dense:
			c.every = 1
		case withSmaller <= size:
			c.every = (keys + groupsPerBatch - 1) / groupsPerBatch
		case withSmaller <= 4*size && dense: // more would only push each other, and all else, out
			c.every, c.upTo = 1, size*3/4
		}
		plans[i] = c
	}
	return plans
}

func (c caching) takesWhole(group int) bool {
	return c.every == 1 || c.every > 1 && (group+c.turn)%c.every == 0
}
