package logmerge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/merge/changelog"
	"github.com/lakeflight/lakeflight/reader/internal/partread"
	"github.com/lakeflight/lakeflight/reader/internal/resolve"
)

const (
	// bytesPerChange is what a fold holds for one change beside its key and ordering value, which
	// usually come to less than usualKeyBytes, and take twice that as they grow.
	bytesPerChange, usualKeyBytes = 64, 48
	// bytesPerLink is what a change adds where rows are composed: its link, and its place among a row's sources.
	bytesPerLink = 64
)

// resolver decides which rows of one split are live, from keys and ordering values alone.
type resolver struct {
	*merger
	plan.Parts
	workers int
	// targets holds, by block, the base rows that changes name. Where it is set they stand for keys.
	targets      [][]uint32
	triedTargets bool
	// numbered says that each record comes with a number that identifies its row, so that keys need not be read.
	numbered bool
	// A split whose keys do not fit in memory is resolved in passes over ranges of their hashes.
	pass, passes uint64
	fold         *changelog.Fold
	// keyBytes is how long keys are taken to be, and keyRoom the bytes that a pass has for them.
	keyBytes, keyRoom int64
	// ready holds, by block, those whose requests to an object store are under way.
	ready []readyBlock
	// meetInOnePass, if set, stands in for meetBase when there is one pass. It holds extraBytes.
	meetInOnePass func(ctx context.Context, superseded *roaring.Bitmap) error
	extraBytes    int64
}

var errLongKeys = errors.New("the keys are longer than was reckoned")

// resolve starts over, in more passes, if the keys turn out too long for the memory that it reserved.
func (res *resolver) resolve(ctx context.Context) (*plan.Resolution, error) {
	for res.keyBytes = usualKeyBytes; ; {
		resolution, err := res.attempt(ctx)
		if !errors.Is(err, errLongKeys) {
			return resolution, err
		}
		keys, bytes := res.fold.Held()
		res.keyBytes, res.fold = max(2*res.keyBytes, int64(bytes/keys)), nil
	}
}

func (res *resolver) checkKeyRoom() error {
	if _, bytes := res.fold.Held(); int64(bytes) > res.keyRoom {
		return errLongKeys
	}
	return nil
}

func (res *resolver) attempt(ctx context.Context) (*plan.Resolution, error) {
	blocks := res.blocks
	resolution := plan.NewResolution(res.End - res.First)
	var changes, baseRows int64
	for _, block := range blocks {
		if block.Change {
			changes += int64(block.Records)
		}
	}
	countBase := func(ctx context.Context) error {
		if blocks[0].Change {
			return nil
		}
		rows, err := partread.Count(ctx, res.Reading, res.First)
		baseRows = int64(rows)
		return err
	}
	steps := []func(context.Context) error{countBase}
	if res.Remote() { // saving a round trip is worth holding the positions before memory is reserved
		steps = append(steps, res.loadTargets)
	}
	if err := storage.Together(ctx, res.Snapshot.Store, steps...); err != nil {
		return nil, err
	}
	if res.rules.BaseFirst {
		changes += baseRows
	}
	bytes := changes * (bytesPerChange + 2*res.keyBytes)
	if res.composes() {
		bytes += changes * bytesPerLink
	}
	res.passes = uint64(bytes/(res.Env.Budget.Size()*3/8+1)) + 1 // so that a pass fits beside a build
	res.keyRoom = 2*changes*res.keyBytes/int64(res.passes) + min(resolve.KeyReadBytes, res.Env.Budget.Size())/2
	release, err := res.Env.Budget.Reserve(ctx, bytes/int64(res.passes)+int64(res.workers)*resolve.KeyReadBytes+res.extraBytes)
	if err != nil {
		return nil, err
	}
	defer release()
	if err := res.loadTargets(ctx); err != nil {
		return nil, err
	}
	policy := res.rules.Policy
	policy.Partial = res.hasPartial()
	for res.pass = 0; res.pass < res.passes; res.pass++ {
		res.fold = changelog.NewFold(int(changes/int64(res.passes)), policy)
		if err := res.runPass(ctx, resolution); err != nil {
			return nil, err
		}
		res.fold.Free()
	}
	if res.meetsBase() { // so far its bitmap holds the superseded rows
		resolution.Live[0].Flip(0, uint64(baseRows))
	}
	sortByEarliest(&resolution.Composed)
	resolution.ByPosition = res.targets != nil
	return resolution, nil
}

func (res *resolver) runPass(ctx context.Context, resolution *plan.Resolution) error {
	blocks := res.blocks
	defer res.closeReady()
	for i, block := range blocks {
		if err := res.prepare(ctx, i); err != nil {
			return err
		}
		if block.Partial {
			res.fold.BeginPartial()
		}
		if i == 0 && res.meetsBase() {
			continue
		}
		if err := res.foldBlock(ctx, i); err != nil {
			return err
		}
	}
	if res.meetsBase() {
		meet := res.meetBase
		if res.meetInOnePass != nil && res.passes == 1 {
			meet = res.meetInOnePass
		}
		if err := meet(ctx, resolution.Live[0]); err != nil {
			return err
		}
	}
	survivors := make([][]uint32, len(resolution.Live))
	err := res.fold.Survivors(func(places []uint64) {
		if len(places) > 1 {
			resolution.Composed.Add(places...)
			return
		}
		part, row := plan.Locate(places[0])
		survivors[part] = append(survivors[part], row)
	})
	for i, rows := range survivors {
		resolution.Live[i].AddMany(rows)
	}
	return res.named(len(blocks)-1, err)
}

func (res *resolver) loadTargets(ctx context.Context) error {
	blocks := res.blocks
	if res.triedTargets || !res.mayHaveTargets() {
		return nil
	}
	targets := make([][]uint32, len(blocks))
	err := work.Each(ctx, storage.Parallel(res.Snapshot.Store, 1), len(blocks)-1, func(ctx context.Context, i int) (err error) {
		if targets[i+1], err = blocks[i+1].Targets(ctx); err == nil && targets[i+1] == nil {
			return errNoTargets
		}
		return err
	})
	if res.triedTargets = true; errors.Is(err, errNoTargets) {
		return nil
	}
	res.targets, res.numbered = targets, true
	return err
}

var errNoTargets = errors.New("a block does not name its base rows")

func (res *resolver) foldBlock(ctx context.Context, block int) error {
	ready, err := res.take(ctx, block)
	if err != nil {
		return err
	}
	defer ready.close()
	if res.blocks[block].Deletes() {
		return res.foldDeletes(block, ready.keys, ready.orders)
	}
	return ready.cursor.Visit(ctx, ready.cursor.Part.AllRows(), func(rows []uint32, values []*column.Vector) error {
		if err := res.checkKeyRoom(); err != nil {
			return err
		}
		return res.foldRecords(block, rows, values, res.baseRows(block, int(rows[0]), len(rows)))
	})
}

// foldRecords adds a batch of changes to the fold. The values are those of columns(true).
func (res *resolver) foldRecords(block int, rows []uint32, values []*column.Vector, numbers []uint32) error {
	in, err := res.input(values, true, numbers)
	if err != nil {
		return res.named(block, err)
	}
	var order []byte
	partial := res.blocks[block].Partial
	return res.named(block, res.eachKey(in.keys, func(i int, key []byte, hash uint64) (err error) {
		change := changelog.Change{Kind: changelog.Upsert, Place: plan.Place(res.partOf[block], rows[i]), Partial: partial}
		if in.marks != nil {
			if deleted, err := res.rules.IsDelete(in.marks, i); err != nil {
				return err
			} else if deleted {
				change.Kind = changelog.DeleteRow
			}
		}
		if order, err = res.rules.AppendOrder(order[:0], in.ordering, i, change.Kind != changelog.Upsert); err != nil {
			return err
		}
		change.Order = order
		return res.fold.Add(key, hash, change)
	}))
}

// baseRows returns the rows of the base that n records of a block name, or nil if keys decide.
func (res *resolver) baseRows(block, first, n int) []uint32 {
	if res.targets == nil {
		return nil
	}
	return res.targets[block][first : first+n]
}

func (res *resolver) foldDeletes(block int, keys, orders *column.Vector) error {
	if err := res.checkKeyRoom(); err != nil {
		return err
	}
	stored := &res.blocks[block]
	if res.targets != nil {
		if len(res.targets[block]) != keys.Len {
			return fault.At(res.Snapshot.Store.Location(stored.Path), stored.Offset, errors.New("a delete block has more or fewer keys than positions"))
		}
		keys = rowKeys(res.targets[block])
	}
	return res.named(block, res.eachKey(keys, func(i int, key []byte, hash uint64) error {
		return res.fold.Add(key, hash, changelog.Change{Kind: changelog.DeleteKey, Order: orders.Bytes(i)})
	}))
}

func (res *resolver) named(block int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", res.Snapshot.Store.Location(res.blocks[block].Path), err)
}

// sortByEarliest puts rows in the order of their earliest records, so that a scan passes through the base once.
func sortByEarliest(sources *plan.RowSources) {
	type keyed struct {
		earliest uint64
		row      plan.Span
	}
	rows := make([]keyed, len(sources.Rows))
	for i, row := range sources.Rows {
		rows[i] = keyed{slices.Min(sources.Of(row)), row}
	}
	slices.SortFunc(rows, func(a, b keyed) int { return cmp.Compare(a.earliest, b.earliest) })
	for i := range rows {
		sources.Rows[i] = rows[i].row
	}
}
