package changelog

import "github.com/lakeflight/lakeflight/internal/fault"

var errNoWholeRow = fault.New(fault.Unsupported, "a partial update has no row to apply to, and Hudi's own reader has no answer either")

// composer ranks the records that make up each key's row. It sees no values: a merge of merges comes
// to taking each column from the first record in rank that sets it, which the scan can do later.
type composer struct {
	fill, onlyBase bool
	partial        bool
	// chains holds a list of links for each entry of the fold. It is stale while a delete wins.
	chains []chain
	links  []link
}

type chain struct {
	first, last int32
	// whole says that one of the records has all columns.
	whole bool
}

type link struct {
	place uint64
	next  int32
}

func (c *composer) single(place uint64, whole bool) chain {
	at := int32(len(c.links))
	c.links = append(c.links, link{place: place})
	return chain{at, at, whole}
}

// join merges two versions of a row, and reports whether both are in the result.
func (c *composer) join(earlier, later chain, laterWins bool) (chain, bool) {
	winner, loser := earlier, later
	if laterWins {
		winner, loser = later, earlier
	}
	if needed := c.partial && !winner.whole || !c.partial && c.fill; !needed {
		return winner, false
	}
	c.links[winner.last].next = loser.first
	return chain{winner.first, loser.last, winner.whole || loser.whole}, true
}

// add takes an upsert, which follows either a row or else a delete or nothing.
func (c *composer) add(entry int, change Change, wins, followsRow bool) {
	for len(c.chains) <= entry {
		c.chains = append(c.chains, chain{})
	}
	switch added := c.single(change.Place, !change.Partial); {
	case followsRow && !c.onlyBase:
		c.chains[entry], _ = c.join(c.chains[entry], added, wins)
	case wins:
		c.chains[entry] = added
	}
}

// meet reports whether the base row at a place becomes part of an entry's row.
func (c *composer) meet(entry int, place uint64, entryWins bool) bool {
	if c.onlyBase && !entryWins {
		return false
	}
	joined, both := c.join(c.single(place, true), c.chains[entry], entryWins)
	if both {
		c.chains[entry] = joined
	}
	return both
}

func (c *composer) appendPlaces(dst []uint64, entry int) []uint64 {
	chain := c.chains[entry]
	for at := chain.first; ; at = c.links[at].next {
		if dst = append(dst, c.links[at].place); at == chain.last {
			return dst
		}
	}
}
