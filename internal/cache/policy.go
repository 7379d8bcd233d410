package cache

// policy chooses what to evict, by S3-FIFO. A new value waits in a short queue, and moves to the main one if it is
// used there, or comes back soon after its eviction. So values that are used once push out only each other, and a
// new favourite is in by its second use, however popular the old ones were.
type policy struct {
	trial, main queue
	evicted     ghosts
}

// mostUses is how many rounds of the main queue an entry can last without a hit.
const mostUses = 3

// touch counts a hit. Losing one to a race does no harm.
func (e *entry) touch() {
	if uses := e.uses.Load(); uses < mostUses {
		e.uses.Store(uses + 1)
	}
}

func (p *policy) bytes() int64 { return p.trial.bytes + p.main.bytes }

// add puts an entry on trial only if that is needed to find room for it.
func (p *policy) add(e *entry, size int64) {
	if p.evicted.has(e) || p.bytes()+e.bytes <= size {
		p.main.push(e)
	} else {
		p.trial.push(e)
	}
}

// shrink evicts entries until the rest fit in size. The spared one must fit alone.
func (p *policy) shrink(size int64, spared *entry, evict func(*entry)) {
	for p.bytes() > size {
		e, other := p.main.oldest, p.trial.oldest
		if p.trial.bytes > size/10 {
			e, other = other, e
		}
		if e == nil || e == spared && e.newer == nil {
			e = other
		}
		onTrial := e.in == &p.trial
		e.in.remove(e)
		if uses := e.uses.Load(); uses > 0 || e == spared {
			e.uses.Store(max(uses-1, 0))
			p.main.push(e)
			continue
		}
		if evict(e); onTrial {
			p.evicted.add(e, size)
		}
	}
}

// queue is a list of entries, with their bytes.
type queue struct {
	oldest, newest *entry
	bytes          int64
}

func (q *queue) push(e *entry) {
	if e.in, e.older = q, q.newest; q.newest == nil {
		q.oldest = e
	} else {
		q.newest.newer = e
	}
	q.newest, q.bytes = e, q.bytes+e.bytes
}

func (q *queue) remove(e *entry) {
	if e.older == nil {
		q.oldest = e.newer
	} else {
		e.older.newer = e.newer
	}
	if e.newer == nil {
		q.newest = e.older
	} else {
		e.newer.older = e.older
	}
	e.in, e.older, e.newer, q.bytes = nil, nil, nil, q.bytes-e.bytes
}

// ghosts holds the hashes of the entries that last failed their trial, in two generations that together stand for
// up to a cache's worth of bytes.
type ghosts struct {
	recent, earlier map[uint64]struct{}
	recentBytes     int64
}

func (g *ghosts) has(e *entry) bool {
	_, recent := g.recent[e.hash.Lo]
	_, earlier := g.earlier[e.hash.Lo]
	return recent || earlier
}

func (g *ghosts) add(e *entry, size int64) {
	if g.recent == nil || g.recentBytes > size/2 {
		*g = ghosts{recent: map[uint64]struct{}{}, earlier: g.recent}
	}
	g.recent[e.hash.Lo], g.recentBytes = struct{}{}, g.recentBytes+e.bytes
}
