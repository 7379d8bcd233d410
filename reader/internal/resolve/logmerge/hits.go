package logmerge

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/keyset"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/merge/changelog"
	"github.com/lakeflight/lakeflight/reader/internal/partread"
	"github.com/lakeflight/lakeflight/reader/internal/resolve"
)

const (
	// Past these, for one split, resolving it costs little more than resolving the hits, and its result is kept.
	maxHits, maxListedRecords = 16 << 10, 256 << 10
	// maxNewBlocks is how many blocks a split may have gained since a resolution, for that to be looked for.
	maxNewBlocks = 8
)

// ResolveHits folds just the records that share a row's identity with one of the hits, so that after a commit or a
// restart a lookup need not resolve whole splits. That identity is a position in the base where the changes
// name those, and otherwise the record key.
func (m *merger) ResolveHits(ctx context.Context, parts plan.Parts, hits []plan.Hit, keys *plan.RecordKeys) (*plan.Resolution, error) {
	s := pointResolver{resolver: resolver{merger: m, Parts: parts, numbered: true, passes: 1}}
	if m.composes() || m.rules.BaseFirst || len(hits) > maxHits {
		return nil, plan.ErrResolveWhole
	}
	if err := s.list(ctx, keys); err != nil {
		return nil, err
	}
	if err := s.identify(hits, keys); err != nil {
		return nil, err
	}
	earlier, known := s.earlier()
	touched := make([]bool, s.identities.Len())
	for block := known; block < len(s.records); block++ {
		for _, record := range s.recordsOf(block) {
			touched[record.identity] = true
		}
	}

	found := plan.NewResolution(s.End - s.First)
	for i, hit := range hits {
		part := int(hit.Part) - s.First
		if !touched[s.ofHits[i]] && (earlier == nil || earlier.Live[part].Contains(hit.Row)) {
			found.Live[part].Add(hit.Row)
		}
	}
	if !slices.Contains(touched, true) {
		return found, nil
	}
	return found, s.foldTouched(ctx, touched, found)
}

type pointResolver struct {
	resolver
	byPosition bool
	// lists holds the identities of all records of some blocks. For the others, the hits are all that matter.
	lists []*identityList
	// identities numbers those of the hits, and ofHits has each hit's number.
	identities *keyset.Set
	ofHits     []uint32
	// records holds, by block and in order, those that have one of the identities. A list's are found on first use.
	records [][]record
}

type record struct{ row, identity uint32 }

func (s *pointResolver) identify(hits []plan.Hit, keys *plan.RecordKeys) error {
	s.identities, s.ofHits, s.records = keyset.New(len(hits)), make([]uint32, len(hits)), make([][]record, len(s.lists))
	var identity []byte
	for i, hit := range hits {
		block := s.blockOf(int(hit.Part) - s.First)
		switch list := s.lists[block]; {
		case !s.byPosition:
			identity = keys.AppendText(identity[:0], hit.Key)
			if list != nil && !bytes.Equal(identity, list.identities.Bytes(int(hit.Row))) {
				return plan.ErrResolveWhole // its other records are under another key
			}
		case list != nil:
			identity = list.identities.Bytes(int(hit.Row))
		default:
			identity = rowKeys([]uint32{hit.Row}).Data
		}
		number, _ := s.identities.Add(identity, keyset.Hash(identity))
		if s.ofHits[i] = uint32(number); s.lists[block] == nil && !s.byPosition {
			s.records[block] = append(s.records[block], record{hit.Row, uint32(number)})
		}
	}
	if s.byPosition {
		for number := range s.identities.Len() {
			s.records[0] = append(s.records[0], record{binary.NativeEndian.Uint32(s.identities.Key(number)), uint32(number)})
		}
	}
	for block, records := range s.records {
		slices.SortFunc(records, func(a, b record) int { return cmp.Compare(a.row, b.row) })
		s.records[block] = slices.Compact(records)
	}
	return nil
}

func (s *pointResolver) recordsOf(block int) []record {
	if list := s.lists[block]; list != nil && s.records[block] == nil {
		s.records[block] = []record{}
		for row := range list.identities.Len {
			identity := list.identities.Bytes(row)
			if number := s.identities.Find(identity, keyset.Hash(identity)); number >= 0 {
				s.records[block] = append(s.records[block], record{uint32(row), uint32(number)})
			}
		}
	}
	return s.records[block]
}

// earlier returns a cached resolution of the split's first blocks, and their number. It still holds for
// an identity that no later block has. Without one, those blocks are just the base, all of which is live.
func (s *pointResolver) earlier() (_ *plan.Resolution, known int) {
	base := 0
	if s.meetsBase() {
		base = 1
	}
	for known = len(s.lists) - 1; known > base && known >= len(s.lists)-maxNewBlocks; known-- {
		first, split := merger{s.rules, s.blocks[:known], s.partOf[:known+1]}, *s.Split
		split.End, split.Merger = s.First+s.partOf[known], &first
		if resolution := resolve.Cached(s.Reading, s.Snapshot.DigestOf(&split)); resolution != nil && resolution.ByPosition == s.byPosition {
			return resolution, known
		}
	}
	return nil, base
}

// touchedRecords is some records of a block, with what a merge reads of them.
type touchedRecords struct {
	rows, identities []uint32
	values           []*column.Vector
}

// foldTouched merges all records of some identities, as resolving would, and adds the live ones.
func (s *pointResolver) foldTouched(ctx context.Context, touched []bool, found *plan.Resolution) error {
	blocks, all := s.blocks, make([]touchedRecords, len(s.records))
	defer func() {
		for _, c := range all {
			column.Free(c.values...)
		}
	}()
	count := 0
	for block := range all {
		for _, record := range s.recordsOf(block) {
			if c := &all[block]; touched[record.identity] {
				c.rows, c.identities, count = append(c.rows, record.row), append(c.identities, record.identity), count+1
			}
		}
	}
	err := work.Each(ctx, storage.Parallel(s.Snapshot.Store, 1), len(all), func(ctx context.Context, block int) error {
		return s.load(ctx, block, &all[block])
	})
	if err != nil {
		return err
	}

	s.fold = changelog.NewFold(count, s.rules.Policy)
	for block, c := range all {
		switch {
		case len(c.rows) == 0 || !blocks[block].Change:
		case blocks[block].Deletes():
			err = s.named(block, s.eachKey(rowKeys(c.identities), func(i int, key []byte, hash uint64) error {
				return s.fold.Add(key, hash, changelog.Change{Kind: changelog.DeleteKey, Order: s.lists[block].orders.Bytes(int(c.rows[i]))})
			}))
		default:
			err = s.foldRecords(block, c.rows, c.values, c.identities)
		}
		if err != nil {
			return err
		}
	}
	if base := all[0]; s.meetsBase() && len(base.rows) > 0 {
		meetings, err := s.appendMeetings(nil, base.rows, base.values, base.identities)
		if err != nil {
			return err
		}
		for _, m := range meetings {
			if !s.fold.Meet(int(m.entry), plan.Place(0, m.row), m.beaten) {
				found.Live[0].Add(m.row)
			}
		}
	}
	return s.fold.Survivors(func(places []uint64) {
		part, row := plan.Locate(places[0])
		found.Live[part].Add(row)
	})
}

func (s *pointResolver) load(ctx context.Context, block int, c *touchedRecords) error {
	stored := &s.blocks[block]
	if len(c.rows) == 0 || stored.Deletes() {
		return nil
	}
	p, err := partread.Open(ctx, s.Reading, s.First+s.partOf[block])
	if err != nil {
		return err
	}
	defer p.Close()
	if int(c.rows[len(c.rows)-1]) >= p.Rows() { // a change names a position past the base
		return plan.ErrResolveWhole
	}
	c.values, err = p.Fetch(ctx, c.rows, s.columns(stored.Change), column.NewAllowance(s.Env.BatchBytes))
	if errors.Is(err, column.ErrOverdrawn) { // resolving reads them a batch at a time
		return plan.ErrResolveWhole
	}
	return err
}
