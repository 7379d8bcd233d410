package reader

import (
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
)

const (
	// bytesPerChange is what a fold holds for one change beside its key and ordering value, which
	// usually come to less than usualKeyBytes, and take twice that as they grow.
	bytesPerChange, usualKeyBytes = 64, 48
	// bytesPerLink is what a change adds where rows are composed: its link, and its place in a recipe.
	bytesPerLink = 64
	// KeyReadBytes estimates what reading the key and ordering columns of one part holds.
	KeyReadBytes = 12 << 20
)

// resolver decides which rows of one split are live, from keys and ordering values alone.
type resolver struct {
	*Reader
	split   plan.Split
	rules   *plan.Rules
	workers int
	// targets holds, by part, the base rows that changes name. Where it is set they stand for keys.
	targets      [][]uint32
	triedTargets bool
	// numbered says that numbers stand for keys, which then are not read.
	numbered bool
	// A split whose keys do not fit in memory is resolved in passes over ranges of their hashes.
	pass, passes uint64
	fold         *changelog.Fold
	// keyBytes is how long keys are taken to be, and keyRoom the bytes that a pass has for them.
	keyBytes, keyRoom int64
	// ready holds, by part, those whose requests to an object store are under way.
	ready []readyPart
	// meetInOnePass, if set, stands in for meetBase when there is one pass. It holds extraBytes.
	meetInOnePass func(ctx context.Context, superseded *roaring.Bitmap) error
	extraBytes    int64
}

func (res *resolver) parts() []plan.Part { return res.snapshot.Parts[res.split.First:res.split.End] }

// meetsBase reports whether the first part is a base that the folded changes meet.
func (res *resolver) meetsBase() bool { return !res.parts()[0].Change && !res.rules.BaseFirst }

var errLongKeys = errors.New("the keys are longer than was reckoned")

// resolve starts over, in more passes, if the keys turn out too long for the memory that it reserved.
func (res *resolver) resolve(ctx context.Context) (*Resolution, error) {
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

func (res *resolver) attempt(ctx context.Context) (*Resolution, error) {
	parts := res.parts()
	resolution := newResolution(len(parts))
	var changes, baseRows int64
	for _, part := range parts {
		if part.Change {
			changes += int64(part.Records)
		}
	}
	countBase := func(ctx context.Context) error {
		if parts[0].Change {
			return nil
		}
		rows, err := res.Rows(ctx, res.split.First)
		baseRows = int64(rows)
		return err
	}
	steps := []func(context.Context) error{countBase}
	if res.remote() { // which is worth holding positions before there is a reservation for them
		steps = append(steps, res.loadTargets)
	}
	if err := storage.Together(ctx, res.snapshot.Store, steps...); err != nil {
		return nil, err
	}
	if res.rules.BaseFirst {
		changes += baseRows
	}
	bytes := changes * (bytesPerChange + 2*res.keyBytes)
	if res.split.Composes {
		bytes += changes * bytesPerLink
	}
	res.passes = uint64(bytes/(res.env.Budget.Size()/2+1)) + 1
	res.keyRoom = 2*changes*res.keyBytes/int64(res.passes) + min(KeyReadBytes, res.env.Budget.Size())/2
	release, err := res.env.Budget.Reserve(ctx, bytes/int64(res.passes)+int64(res.workers)*KeyReadBytes+res.extraBytes)
	if err != nil {
		return nil, err
	}
	defer release()
	if err := res.loadTargets(ctx); err != nil {
		return nil, err
	}
	policy := res.rules.Policy
	policy.Partial = slices.ContainsFunc(parts, func(p plan.Part) bool { return p.Partial })
	for res.pass = 0; res.pass < res.passes; res.pass++ {
		res.fold = changelog.NewFold(int(changes/int64(res.passes)), policy)
		if err := res.runPass(ctx, resolution); err != nil {
			return nil, err
		}
		res.fold.Free()
	}
	if res.meetsBase() { // so far its bitmap holds the superseded rows
		resolution.live[0].Flip(0, uint64(baseRows))
	}
	resolution.recipes.arrange()
	resolution.byPosition = res.targets != nil
	return resolution, nil
}

func (res *resolver) runPass(ctx context.Context, resolution *Resolution) error {
	parts := res.parts()
	defer res.closeReady()
	for i, part := range parts {
		if err := res.prepare(ctx, i); err != nil {
			return err
		}
		if part.Partial {
			res.fold.BeginPartial()
		}
		if i == 0 && res.meetsBase() {
			continue
		}
		if err := res.foldPart(ctx, i); err != nil {
			return err
		}
	}
	if res.meetsBase() {
		meet := res.meetBase
		if res.meetInOnePass != nil && res.passes == 1 {
			meet = res.meetInOnePass
		}
		if err := meet(ctx, resolution.live[0]); err != nil {
			return err
		}
	}
	survivors := make([][]uint32, len(parts))
	err := res.fold.Survivors(func(places []uint64) {
		if len(places) > 1 {
			resolution.recipes.add(places)
			return
		}
		part, row := locate(places[0])
		survivors[part] = append(survivors[part], row)
	})
	for i, rows := range survivors {
		resolution.live[i].AddMany(rows)
	}
	return res.named(len(parts)-1, err)
}

func (res *resolver) mayHaveTargets() bool {
	return res.meetsBase() && !slices.ContainsFunc(res.parts()[1:], func(p plan.Part) bool { return p.Targets == nil })
}

func (res *resolver) loadTargets(ctx context.Context) error {
	parts := res.parts()
	if res.triedTargets || !res.mayHaveTargets() {
		return nil
	}
	targets := make([][]uint32, len(parts))
	err := work.Each(ctx, storage.Parallel(res.snapshot.Store, 1), len(parts)-1, func(ctx context.Context, i int) (err error) {
		if targets[i+1], err = parts[i+1].Targets(ctx); err == nil && targets[i+1] == nil {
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

var errNoTargets = errors.New("a part does not name its base rows")

func (res *resolver) foldPart(ctx context.Context, part int) error {
	ready, err := res.take(ctx, part)
	if err != nil {
		return err
	}
	if res.parts()[part].Encoding == plan.Deletes {
		defer ready.close()
		return res.foldDeletes(part, ready.keys, ready.orders)
	}
	defer ready.cursor.part.close()
	return ready.cursor.visit(ctx, ready.cursor.part.allRows(), func(rows []uint32, values []*column.Vector) error {
		if err := res.checkKeyRoom(); err != nil {
			return err
		}
		return res.foldRecords(part, rows, values, res.baseRows(part, int(rows[0]), len(rows)))
	})
}

// foldRecords takes the values of columns(true).
func (res *resolver) foldRecords(part int, rows []uint32, values []*column.Vector, numbers []uint32) error {
	in, err := res.input(values, true, numbers)
	if err != nil {
		return res.named(part, err)
	}
	var order []byte
	partial := res.parts()[part].Partial
	return res.named(part, res.eachKey(in.keys, func(i int, key []byte, hash uint64) (err error) {
		change := changelog.Change{Kind: changelog.Upsert, Place: place(part, rows[i]), Partial: partial}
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

// baseRows returns the rows of the base that n records of a part name, or nil if keys decide.
func (res *resolver) baseRows(part, first, n int) []uint32 {
	if res.targets == nil {
		return nil
	}
	return res.targets[part][first : first+n]
}

func (res *resolver) foldDeletes(part int, keys, orders *column.Vector) error {
	if err := res.checkKeyRoom(); err != nil {
		return err
	}
	stored := &res.parts()[part]
	if res.targets != nil {
		if len(res.targets[part]) != keys.Len {
			return fault.At(res.snapshot.Store.Location(stored.Path), stored.Offset, errors.New("a delete block has more or fewer keys than positions"))
		}
		keys = rowKeys(res.targets[part])
	}
	return res.named(part, res.eachKey(keys, func(i int, key []byte, hash uint64) error {
		return res.fold.Add(key, hash, changelog.Change{Kind: changelog.DeleteKey, Order: orders.Bytes(i)})
	}))
}

func (res *resolver) named(part int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", res.snapshot.Store.Location(res.parts()[part].Path), err)
}
