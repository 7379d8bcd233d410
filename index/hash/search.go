package hash

import (
	"github.com/lakeflight/lakeflight/index/segment"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/plan"
)

// search is that for one key in one page.
type search struct {
	page  *page
	group *segment.Group
	// Until the page is looked at, at over density is how far through its range of fingerprints the wanted one is.
	at, density int
	key         uint32
	wanted      uint16
	number      uint8
}

// search takes each step for all waiting keys before the next, so that their cache misses overlap.
func (p *prober) search(src *source) error {
	searches, before := p.searches, len(p.hits)
	p.searches = searches[:0]
	defer clear(searches)
	for i := 0; i < len(searches); {
		if s := &searches[i]; s.page.count == 0 {
			*s, searches = searches[len(searches)-1], searches[:len(searches)-1]
		} else {
			perPrint := int(s.page.count) << 16 / s.density
			s.at, s.density, i = s.at*perPrint>>16, perPrint*int(s.group.Pages), i+1
		}
	}
	var touched uint64
	for i := range searches {
		touched += uint64(searches[i].page.fingerprint(searches[i].at))
	}
	for range 2 { // each is a few times nearer than the last
		for i := range searches {
			s := &searches[i]
			s.at = s.page.guess(s.at, s.page.fingerprint(s.at), s.wanted, s.density)
		}
	}
	for i := range searches {
		s := &searches[i]
		s.at = s.page.seek(s.at, s.wanted)
	}
	for i := range searches {
		touched += searches[i].page.touch(searches[i].at)
	}
	for i := range searches {
		touched += searches[i].page.touchListed(searches[i].at)
	}
	memory.Touched(touched)
	for i := range searches {
		if err := p.collect(src, &searches[i]); err != nil {
			return err
		}
	}
	if p.room.Add(int64(before-len(p.hits))) < 0 {
		return plan.ErrTooManyHits
	}
	return nil
}

// collect adds the hits of a search that has reached its fingerprint.
func (p *prober) collect(src *source, s *search) error {
	key := p.keys.Keys.Bytes(int(s.key))
	for i := s.page.find(s.at, s.wanted, key); i >= 0; i = s.page.find(i+1, s.wanted, key) {
		_, row, value := s.page.record(i)
		part, inPart, err := src.Locate(row)
		if err != nil {
			return src.Blame(src.reader().Damaged(s.group.Offset, err))
		}
		number := src.Numbers[part]
		if number < 0 {
			continue
		}
		hit := plan.Hit{Key: s.key, Part: uint32(number), Row: inPart}
		if p.hits = append(p.hits, hit); p.values != nil {
			p.values.Add(hit, value, s.group.PageStart(int(s.number))+int64(s.page.end(i)-len(value)))
		}
	}
	return nil
}
