package reader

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
)

// Hit is a stored row that holds the key with some number. The row may be dead.
type Hit struct{ Key, Part, Row uint32 }

// Spelling ties the keys of hits to merge keys.
type Spelling struct {
	// Append appends the merge key that spells a key.
	Append func(dst []byte, key uint32) []byte
	// Keyed reports whether a part's hits are exactly its rows with those merge keys.
	Keyed func(part int) bool
}

const (
	// Past these, for one split, resolving it costs little more than settling, and its result is kept.
	maxSettledHits, maxListedRecords = 16 << 10, 256 << 10
	// maxNewParts is how many parts a split may have gained since a resolution, for that to be looked for.
	maxNewParts = 8
)

// ErrUnsettled says that a split has to be resolved.
var ErrUnsettled = errors.New("the hits cannot be settled by their own records")

// Settle is given the hits in one split, and returns a resolution that is right for those alone. It folds
// just the records that share a row's identity with one of them, so a commit or a restart does not cost
// a lookup the resolving of whole splits. That identity is a position in the base where the changes
// name those, and otherwise the merge key, which needs a spelling.
func (r *Reader) Settle(ctx context.Context, split int, hits []Hit, spelling *Spelling) (*Resolution, error) {
	s := settler{resolver: resolver{Reader: r, split: r.snapshot.Splits[split], rules: r.snapshot.Rules, numbered: true, passes: 1}}
	if !r.snapshot.HasChanges(s.split) || s.split.Composes || s.rules.BaseFirst || len(hits) > maxSettledHits {
		return nil, ErrUnsettled
	}
	if err := s.list(ctx, spelling); err != nil {
		return nil, err
	}
	if err := s.identify(hits, spelling); err != nil {
		return nil, err
	}
	earlier, known := s.earlier()
	touched := make([]bool, s.identities.Len())
	for part := known; part < len(s.records); part++ {
		for _, record := range s.recordsOf(part) {
			touched[record.identity] = true
		}
	}

	settled := newResolution(len(s.records))
	for i, hit := range hits {
		part := int(hit.Part) - s.split.First
		if !touched[s.ofHits[i]] && (earlier == nil || earlier.Live(part, hit.Row)) {
			settled.live[part].Add(hit.Row)
		}
	}
	if !slices.Contains(touched, true) {
		return settled, nil
	}
	return settled, s.foldTouched(ctx, touched, settled)
}

type settler struct {
	resolver
	byPosition bool
	// lists holds the identities of all records of some parts. For the others, the hits are all that matter.
	lists []*identityList
	// identities numbers those of the hits, and ofHits has each hit's number.
	identities *keyset.Set
	ofHits     []uint32
	// records holds, by part and in order, those that have one of the identities. A list's are found on first use.
	records [][]record
}

type record struct{ row, identity uint32 }

func (s *settler) identify(hits []Hit, spelling *Spelling) error {
	s.identities, s.ofHits, s.records = keyset.New(len(hits)), make([]uint32, len(hits)), make([][]record, len(s.lists))
	var identity []byte
	for i, hit := range hits {
		part := int(hit.Part) - s.split.First
		switch list := s.lists[part]; {
		case !s.byPosition:
			identity = spelling.Append(identity[:0], hit.Key)
			if list != nil && !bytes.Equal(identity, list.identities.Bytes(int(hit.Row))) {
				return ErrUnsettled // its other records are under another key
			}
		case list != nil:
			identity = list.identities.Bytes(int(hit.Row))
		default:
			identity = rowKeys([]uint32{hit.Row}).Data
		}
		number, _ := s.identities.Add(identity, keyset.Hash(identity))
		if s.ofHits[i] = uint32(number); s.lists[part] == nil && !s.byPosition {
			s.records[part] = append(s.records[part], record{hit.Row, uint32(number)})
		}
	}
	if s.byPosition {
		for number := range s.identities.Len() {
			s.records[0] = append(s.records[0], record{binary.NativeEndian.Uint32(s.identities.Key(number)), uint32(number)})
		}
	}
	for part, records := range s.records {
		slices.SortFunc(records, func(a, b record) int { return cmp.Compare(a.row, b.row) })
		s.records[part] = slices.Compact(records)
	}
	return nil
}

func (s *settler) recordsOf(part int) []record {
	if list := s.lists[part]; list != nil && s.records[part] == nil {
		s.records[part] = []record{}
		for row := range list.identities.Len {
			identity := list.identities.Bytes(row)
			if number := s.identities.Find(identity, keyset.Hash(identity)); number >= 0 {
				s.records[part] = append(s.records[part], record{uint32(row), uint32(number)})
			}
		}
	}
	return s.records[part]
}

// earlier returns a cached resolution of the split's first parts, and their number. It still holds for
// an identity that no later part has. Without one, those parts are just the base, all of which is live.
func (s *settler) earlier() (_ *Resolution, known int) {
	base := 0
	if s.meetsBase() {
		base = 1
	}
	for known = len(s.lists) - 1; known > base && known >= len(s.lists)-maxNewParts; known-- {
		resolution, ok := cachedResolutions.Peek(s.env.Cache, s.resolutionKey(s.snapshot.DigestOfFirst(s.split, known)))
		if ok && resolution.byPosition == s.byPosition {
			return resolution, known
		}
	}
	return nil, base
}

// touchedRecords is some records of a part, with what a merge reads of them.
type touchedRecords struct {
	rows, identities []uint32
	values           []*column.Vector
}

// foldTouched merges all records of some identities, as resolving would, and adds the live ones.
func (s *settler) foldTouched(ctx context.Context, touched []bool, settled *Resolution) error {
	parts, all := s.parts(), make([]touchedRecords, len(s.records))
	defer func() {
		for _, c := range all {
			column.Free(c.values...)
		}
	}()
	count := 0
	for part := range all {
		for _, record := range s.recordsOf(part) {
			if c := &all[part]; touched[record.identity] {
				c.rows, c.identities, count = append(c.rows, record.row), append(c.identities, record.identity), count+1
			}
		}
	}
	err := work.Each(ctx, storage.Parallel(s.snapshot.Store, 1), len(all), func(ctx context.Context, part int) error {
		return s.load(ctx, part, &all[part])
	})
	if err != nil {
		return err
	}

	s.fold = changelog.NewFold(count, s.rules.Policy)
	for part, c := range all {
		switch {
		case len(c.rows) == 0 || !parts[part].Change:
		case parts[part].Encoding == plan.Deletes:
			err = s.named(part, s.eachKey(rowKeys(c.identities), func(i int, key []byte, hash uint64) error {
				return s.fold.Add(key, hash, changelog.Change{Kind: changelog.DeleteKey, Order: s.lists[part].orders.Bytes(int(c.rows[i]))})
			}))
		default:
			err = s.foldRecords(part, c.rows, c.values, c.identities)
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
			if !s.fold.Meet(int(m.entry), place(0, m.row), m.beaten) {
				settled.live[0].Add(m.row)
			}
		}
	}
	return s.fold.Survivors(func(places []uint64) {
		part, row := locate(places[0])
		settled.live[part].Add(row)
	})
}

func (s *settler) load(ctx context.Context, part int, c *touchedRecords) error {
	stored := &s.parts()[part]
	if len(c.rows) == 0 || stored.Encoding == plan.Deletes {
		return nil
	}
	p, err := s.open(ctx, s.split.First+part)
	if err != nil {
		return err
	}
	defer p.close()
	if int(c.rows[len(c.rows)-1]) >= p.Rows() { // a change names a position past the base
		return ErrUnsettled
	}
	c.values, err = p.fetch(ctx, c.rows, s.columns(stored.Change), column.NewAllowance(s.env.BatchBytes))
	if errors.Is(err, column.ErrOverdrawn) { // resolving reads them a batch at a time
		return ErrUnsettled
	}
	return err
}
