package hash

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/lakeflight/lakeflight/index/segment"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/storage"
)

// source is a segment as one prober reads it.
type source struct {
	segment.Use
	caching caching
	// opened is nil until it is needed, which it is not while the cache has all pages.
	opened *storage.Reader
	// slowReads counts the reads of single pages that had to wait for a local disk.
	slowReads int
}

func (s *source) reader() *storage.Reader {
	if s.opened == nil {
		s.opened = s.NewReader()
	}
	return s.opened
}

// uncached yields the spans that are to be read for the keys from first on.
func (p *prober) uncached(src *source, first int) iter.Seq[storage.Span] {
	return func(yield func(storage.Span) bool) {
		for v := range p.visits(src.Groups, first) {
			whole, wanted := wholeGroup(src.Segment, v.group), v.pages(p.keys.Hashes)
			if _, linked := cachedGroups.At(&src.Cached, v.group); linked || p.isCached(src, whole) || p.isCached(src, wanted) {
				continue
			}
			if src.caching.takesWhole(v.group) {
				wanted = whole
			}
			if wanted.bytes(src.Segment) > 0 && !yield(wanted.span(src.Segment)) {
				return
			}
		}
	}
}

func (p *prober) isCached(src *source, st stretch) bool {
	return cachedGroups.Has(p.env.Cache, st.key(src.Segment))
}

// expect asks an object store for the pages that the cache lacks.
func (p *prober) expect(ctx context.Context, src *source) {
	if !src.Remote() {
		return
	} else if spans := slices.Collect(p.uncached(src, p.first)); len(spans) > 0 {
		src.reader().Expect(ctx, storage.InTurn, spans...)
	}
}

// load returns at least the pages of a visit. If those are p.passing, they last until the next call.
func (p *prober) load(ctx context.Context, src *source, v *visit) (*group, error) {
	env, s, c, remote := p.env, src.Segment, src.caching, src.reader().Remote()
	whole, wanted := wholeGroup(s, v.group), v.pages(p.keys.Hashes)
	switch {
	case remote && wanted != whole && p.isCached(src, wanted):
		return cachedGroup(ctx, env, s, src.reader(), wanted)
	case c.takesWhole(v.group) && env.Cache.Used() < c.upTo:
		return cachedGroup(ctx, env, s, src.reader(), whole)
	}
	if cached, ok := cachedGroups.Peek(env.Cache, whole.key(s)); ok {
		link(env, s, v.group)
		return cached, nil
	} else if remote && c.pages {
		return cachedGroup(ctx, env, s, src.reader(), wanted)
	}
	return &p.passing, p.pass(ctx, src, v, wanted)
}

// pass reads some pages into p.passing. Once a few reads show that the system's own cache lacks the segment, it tells
// the disk of all that are to come, so that they overlap. Doing that always would double the cost of the others.
func (p *prober) pass(ctx context.Context, src *source, v *visit, wanted stretch) error {
	const slowRead, fewSlowReads = 40 * time.Microsecond, 4
	p.passingBytes = memory.Resize(p.passingBytes[:0], wanted.bytes(src.Segment))
	began := time.Now()
	err := p.passing.read(ctx, src.Segment, src.reader(), wanted, p.passingBytes)
	if err == nil && wanted.end-wanted.first == 1 && !src.reader().Remote() && time.Since(began) > slowRead {
		if src.slowReads++; src.slowReads == fewSlowReads {
			for span := range p.uncached(src, v.end) {
				src.reader().Hint(span)
			}
		}
	}
	return err
}
