package cache

import (
	"context"
	"slices"
	"time"
)

const (
	// A value is worth a pin from this share of the capacity. The policy keeps smaller ones for as long as they are used.
	pinnedFrom = 32
	// Once pins pass this share, each call keeps only its lastPins of a kind, and only while it uses them.
	pinnedUpTo = 4
	lastPins   = 2
	// pinPatience is how long a pin counts as in use.
	pinPatience = time.Second
)

// Pins keeps, for one call or stream, the large values that it loads of kinds from NewPinnedKind. They stay even if
// they are larger than the cache, count against it, and serve other calls too. The zero value is ready for use.
type Pins struct {
	// Both are guarded by Cache.mu. held has the most recently used last.
	held    []heldEntry
	watched bool
}

type heldEntry struct {
	*entry
	kind string
}

// pin is who keeps an entry out of the policy's queues.
type pin struct {
	holders map[*Pins]struct{}
	used    time.Time
}

type pinsKey struct{}

// pinning is the value under pinsKey.
type pinning struct {
	*Pins
	lifetime context.Context
}

// Attach returns a context whose loads add to p. They are let go when ctx ends.
func (p *Pins) Attach(ctx context.Context) context.Context {
	return context.WithValue(ctx, pinsKey{}, pinning{p, ctx})
}

// WithPins is Pins.Attach for work that has no context of its own that ends with it.
func WithPins(ctx context.Context) (_ context.Context, release func()) {
	ctx, release = context.WithCancel(ctx)
	return new(Pins).Attach(ctx), release
}

// pin holds an entry for the context's Pins, whether or not the cache has it.
func (c *Cache) pin(ctx context.Context, kind string, e *entry) {
	if e.bytes < c.capacity/pinnedFrom {
		return
	}
	p, ok := ctx.Value(pinsKey{}).(pinning)
	if !ok {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.entries.add(e) {
		if e = c.entries.find(e.hash); e == nil {
			return
		}
	}
	if !p.watched {
		p.watched = true
		context.AfterFunc(p.lifetime, func() { c.release(p.Pins) })
	}
	if e.in != nil {
		e.in.remove(e)
	}
	if c.pinned[e] == nil {
		c.pinned[e], c.pinnedBytes = &pin{holders: map[*Pins]struct{}{}}, c.pinnedBytes+e.bytes
	}
	c.pinned[e].holders[p.Pins], c.pinned[e].used = struct{}{}, time.Now()
	p.forget(e)
	p.held = append(p.held, heldEntry{e, kind})
	c.relieve(p.Pins, kind)
	c.fit(nil)
}

// relieve lets go of what can be spared while too much is pinned.
func (c *Cache) relieve(p *Pins, kind string) {
	own := slices.DeleteFunc(slices.Clone(p.held), func(h heldEntry) bool { return h.kind != kind })
	for ; len(own) > lastPins && c.pinnedBytes > c.capacity/pinnedUpTo; own = own[1:] {
		c.unpin(p, own[0].entry)
	}
	for e, pin := range c.pinned {
		if _, mine := pin.holders[p]; !mine && c.pinnedBytes > c.capacity/pinnedUpTo && time.Since(pin.used) > pinPatience {
			for holder := range pin.holders {
				c.unpin(holder, e)
			}
		}
	}
}

func (c *Cache) release(p *Pins) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for p.watched = false; len(p.held) > 0; {
		c.unpin(p, p.held[0].entry)
	}
}

// unpin hands an entry back to the policy once its last holder lets go.
func (c *Cache) unpin(p *Pins, e *entry) {
	p.forget(e)
	if delete(c.pinned[e].holders, p); len(c.pinned[e].holders) > 0 {
		return
	}
	delete(c.pinned, e)
	c.pinnedBytes -= e.bytes
	if c.fit(nil); e.bytes > c.Size() {
		c.entries.remove(e)
		return
	}
	c.policy.add(e, c.Size())
	c.fit(e)
}

func (p *Pins) forget(e *entry) {
	p.held = slices.DeleteFunc(p.held, func(h heldEntry) bool { return h.entry == e })
}
