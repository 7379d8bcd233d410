package paimon

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lakeflight/lakeflight/internal/expr"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
)

const (
	// maxRanges is where Java stops reading a file by ranges of rows, and scans it.
	maxRanges = 4096
	// A search may read smallSearch bytes of a payload, or one part in searchShare if that is more.
	smallSearch, searchShare = 1 << 20, 8
)

// btreeLocator finds rows through the primary-key BTrees of a snapshot.
type btreeLocator struct {
	*nativeIndex
	// groupOf holds the group of each indexed part that is read without merging.
	groupOf map[int]*indexGroup
	columns map[string]bool
}

func (n *nativeIndex) btreeLocators() ([]*plan.Locator, error) {
	groups, err := n.indexGroups()
	l, covered := &btreeLocator{n, map[int]*indexGroup{}, map[string]bool{}}, roaring.New()
	for _, g := range groups {
		for name := range g.payloads {
			l.columns[name] = true
		}
		for _, part := range g.parts {
			if number := n.snapshot.Parts[part].Split; n.snapshot.Splits[number].End-n.snapshot.Splits[number].First == 1 {
				l.groupOf[part] = g
				covered.AddInt(number)
			}
		}
	}
	if covered.IsEmpty() {
		return nil, err
	}
	locator := &plan.Locator{
		Name: "BTree index", Suits: l.suits, Locate: l.locate, Positional: true,
		Claimed: func(context.Context) (*roaring.Bitmap, error) { return covered, nil },
	}
	locator.Proven.Store(covered) // a payload names its files, and has every row of them
	return []*plan.Locator{locator}, err
}

func (l *btreeLocator) suits(wanted plan.Wanted) bool {
	join := func(struct{}, struct{}) struct{} { return struct{}{} }
	indexed := func(term expr.Term) (_ struct{}, ok bool) { return struct{}{}, l.columns[term.Column()] }
	_, ok := expr.Narrower[struct{}]{Search: indexed, And: join, Or: join}.Narrow(wanted.Filters...)
	return ok
}

func (l *btreeLocator) locate(ctx context.Context, parts []int, wanted plan.Wanted) (plan.Candidates, error) {
	parts, err := l.Prune(ctx, parts, wanted)
	places, asked := plan.Candidates{}, map[*indexGroup]bool{}
	for _, part := range parts {
		places[part], asked[l.groupOf[part]] = nil, true
	}
	groups := slices.Collect(maps.Keys(asked))
	if len(groups) == 0 {
		return places, err
	}
	found, errs := make([]*roaring.Bitmap, len(groups)), make([]error, len(groups))
	err = work.Each(ctx, groups[0].from.indexWorkers(), len(groups), func(ctx context.Context, i int) error {
		found[i], errs[i] = groups[i].search(ctx, wanted)
		return nil
	})
	for i, g := range groups {
		for j, part := range g.parts {
			if _, isAsked := places[part]; isAsked && found[i] != nil {
				places[part] = g.positions(found[i], j, wanted.Required)
			}
		}
	}
	return places, errors.Join(append(errs, err)...)
}

func (s *source) indexWorkers() int {
	const byDefault = 32
	threads, err := s.current.options.number(indexThreadsOption, byDefault)
	if err != nil || threads < 1 {
		threads = byDefault
	}
	return min(threads, s.env.Workers)
}

// search returns the ordinals that may be wanted, or nil for any. A payload that fails is one that has no answer.
func (g *indexGroup) search(ctx context.Context, wanted plan.Wanted) (_ *roaring.Bitmap, failures error) {
	found, known := expr.Narrower[*roaring.Bitmap]{
		Search: func(term expr.Term) (*roaring.Bitmap, bool) {
			p := g.payloads[term.Column()]
			if p == nil {
				return nil, false
			}
			ordinals, err := g.searchPayload(ctx, p, term, wanted.Required)
			if !errors.Is(err, errUnselective) {
				failures = errors.Join(failures, err)
			}
			return ordinals, err == nil
		},
		And: roaring.And, Or: roaring.Or,
	}.Narrow(wanted.Filters...)
	if !known {
		return nil, failures
	}
	return found, failures
}

func (g *indexGroup) searchPayload(ctx context.Context, p *payload, term expr.Term, required bool) (*roaring.Bitmap, error) {
	src := storage.NewReader(g.from.store, p.Range, storage.Index)
	defer src.Close()
	tree, err := openBTree(ctx, g.from.env, src, p, g.starts[len(g.parts)])
	if err != nil {
		return nil, err
	}
	limit := max(smallSearch, p.Length/searchShare)
	if required {
		limit = math.MaxInt64
	}
	return tree.search(ctx, term, limit)
}

// positions returns the rows of a group's file i among some ordinals, or nil if a scan serves it better.
func (g *indexGroup) positions(ordinals *roaring.Bitmap, i int, required bool) *roaring.Bitmap {
	rows := roaring.New()
	rows.AddRange(uint64(g.starts[i]), uint64(g.starts[i+1]))
	rows.And(ordinals)
	rows = roaring.AddOffset64(rows, -g.starts[i])
	if count := rows.GetCardinality(); !required && count > maxRanges && count-rows.AndCardinality(roaring.AddOffset(rows, 1)) > maxRanges {
		return nil
	}
	return rows
}
