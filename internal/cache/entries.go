package cache

import (
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"
)

// entryOverhead stands for an entry, its slot in a map, and the trace that an evicted one leaves in the policy.
const entryOverhead = 192

// entry is a value under the hash of its key.
type entry struct {
	hash  xxh3.Uint128
	value any
	bytes int64
	// uses counts recent hits, up to mostUses.
	uses atomic.Int32

	// in is the queue that holds the entry, or nil.
	in           *queue
	older, newer *entry
	// slot is nil, or leads to the entry.
	slot *atomic.Pointer[entry]
}

func newEntry(hash xxh3.Uint128, value any, size int) *entry {
	return &entry{hash: hash, value: value, bytes: int64(size + entryOverhead)}
}

// entries finds an entry by one half of its hash. It has shards so that readers seldom meet a writer.
type entries [64]struct {
	sync.RWMutex
	byHash map[uint64]*entry
	_      [32]byte // fills the processor's cache line
}

func (s *entries) find(hash xxh3.Uint128) *entry {
	shard := &s[hash.Hi%uint64(len(s))]
	shard.RLock()
	e := shard.byHash[hash.Lo]
	shard.RUnlock()
	if e == nil || e.hash != hash {
		return nil
	}
	return e
}

// add reports whether the entry's place was free.
func (s *entries) add(e *entry) bool {
	shard := &s[e.hash.Hi%uint64(len(s))]
	shard.Lock()
	defer shard.Unlock()
	if shard.byHash[e.hash.Lo] != nil {
		return false
	} else if shard.byHash == nil {
		shard.byHash = map[uint64]*entry{}
	}
	shard.byHash[e.hash.Lo] = e
	return true
}

func (s *entries) remove(e *entry) {
	e.unlink()
	shard := &s[e.hash.Hi%uint64(len(s))]
	shard.Lock()
	defer shard.Unlock()
	delete(shard.byHash, e.hash.Lo)
}
