// Package changelog merges changes, in the order in which they were written, into base rows. It knows no file and
// no format. It serves the reader, and is not meant for other programs.
//
// The changes to a key are folded among themselves first, deletes included, and only the survivor meets the base
// row. So a delete followed by an insert with a low ordering value brings the base row back, as it
// does in Hudi 1.x. A Judge picks winners by another rule.
package changelog

import (
	"bytes"
	"iter"
	"slices"
	"sync"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/keyset"
	"github.com/lakeflight/lakeflight/internal/memory"
)

// Kind is what a change does.
type Kind uint8

// The kinds of change.
const (
	// Upsert is a row.
	Upsert Kind = iota
	// DeleteRow is a row that is marked as deleted.
	DeleteRow
	// DeleteKey is an entry in a list of deleted keys.
	DeleteKey
)

// Change is one record of a log.
type Change struct {
	Kind Kind
	// Order is the ordering value, as bytes that sort as it does. It is empty if there is none. A
	// delete without one always applies. If no record has one, the last write wins.
	Order []byte
	// Place is the caller's name for the record.
	Place uint64
	// Partial says that the record has only some of the columns.
	Partial bool
}

// Policy is where tables differ in how they merge.
type Policy struct {
	// Fill keeps a loser behind the winner, to supply the columns that it leaves unset. A delete never
	// fills, and is never filled.
	Fill bool
	// OnlyBaseFills narrows Fill to a base row that has lost.
	OnlyBaseFills bool
	// Partial says that BeginPartial may be called.
	Partial bool
	// NullLoses lets any change win against a row without an ordering value. Otherwise that is an error.
	NullLoses bool
	// Judge is nil if the greatest Change.Order wins.
	Judge Judge
}

// Fold keeps the winning change of each key.
type Fold struct {
	policy Policy
	// composer is nil unless the policy lets a row be made of several records.
	composer *composer
	keys     *keyset.Set
	winners  []winner
	orders   []byte
}

type winner struct {
	place       uint64
	orderAt     int
	orderLength int32
	kind        Kind
	met, beaten bool
}

// spareFolds saves each split of a read the page faults of new memory.
var spareFolds = sync.Pool{New: func() any { return &Fold{keys: keyset.New(0)} }}

// NewFold returns a Fold with room for n keys.
func NewFold(n int, policy Policy) *Fold {
	f, _ := spareFolds.Get().(*Fold)
	f.keys.Reset(n)
	*f = Fold{policy: policy, keys: f.keys, winners: slices.Grow(f.winners[:0], n), orders: slices.Grow(f.orders[:0], 8*n)}
	if policy.Fill || policy.Partial {
		f.composer = &composer{fill: policy.Fill, onlyBase: policy.OnlyBaseFills, chains: make([]chain, 0, n), links: make([]link, 0, n)}
	}
	return f
}

// Free recycles the fold, unless it is so large that keeping it would strain the memory limit.
func (f *Fold) Free() {
	const mostKeys, mostBytes = 256 << 10, 16 << 20
	if _, bytes := f.Held(); cap(f.winners) <= mostKeys && bytes <= mostBytes {
		f.composer = nil
		spareFolds.Put(f)
	}
}

// BeginPartial says that records with only some columns follow. From here on a winner takes from a
// loser just the columns that it lacks, whatever the policy's Fill.
func (f *Fold) BeginPartial() { f.composer.partial = true }

// Held returns the number of keys so far, and the bytes of those and their ordering values.
func (f *Fold) Held() (keys, bytes int) { return f.keys.Len(), f.keys.Bytes() + len(f.orders) }

func (f *Fold) order(w *winner) []byte { return f.orders[w.orderAt:][:w.orderLength] }

// Add folds in the next change, in the order of writing. hash is the key's keyset.Hash.
func (f *Fold) Add(key []byte, hash uint64, c Change) error {
	entry, added := f.keys.Add(key, hash)
	if added {
		f.winners = append(f.winners, winner{})
	}
	w := &f.winners[entry]
	wins := added
	if !added {
		var err error
		if wins, err = f.replaces(c.Kind, c.Order, w.kind, f.order(w)); err != nil {
			return err
		}
	}
	if f.composer != nil && c.Kind == Upsert {
		f.composer.add(entry, c, wins, !added && w.kind == Upsert)
	}
	if !wins {
		return nil
	}
	if len(c.Order) > int(w.orderLength) {
		w.orderAt, f.orders = len(f.orders), append(f.orders, c.Order...)
	}
	w.place, w.kind, w.orderLength = c.Place, c.Kind, int32(copy(f.orders[w.orderAt:], c.Order))
	return nil
}

var errNullOrder = fault.New(fault.Unsupported,
	"two versions of a row must be compared, and the ordering field of one is null; Hudi's own reader fails on this too")

func (f *Fold) replaces(kind Kind, order []byte, oldKind Kind, oldOrder []byte) (bool, error) {
	if f.policy.Judge != nil {
		return f.policy.Judge.Replaces(kind, order, oldKind, oldOrder)
	}
	if kind == DeleteKey && len(oldOrder) == 0 {
		// An unordered delete stays, or a late one would let the base row back in.
		return oldKind == Upsert, nil
	}
	return f.outranks(kind, order, oldKind, oldOrder)
}

func (f *Fold) outranks(kind Kind, order []byte, oldKind Kind, oldOrder []byte) (bool, error) {
	switch {
	case kind != Upsert && len(order) == 0, oldKind != Upsert && len(oldOrder) == 0:
		return true, nil
	case f.policy.NullLoses && len(oldOrder) == 0:
		return true, nil
	case (len(order) == 0) != (len(oldOrder) == 0):
		return false, errNullOrder
	}
	return bytes.Compare(order, oldOrder) >= 0, nil // the later write wins a tie
}

// Hashes yields the hash of each key, having readied the fold for calls about it.
func (f *Fold) Hashes(keys *column.Vector) iter.Seq2[int, uint64] {
	return f.keys.Hashes(keys, f.touch)
}

func (f *Fold) touch(likely []uint32) {
	var sum uint64
	for _, entry := range likely {
		sum += f.winners[entry].place
	}
	for _, entry := range likely {
		if order := f.order(&f.winners[entry]); len(order) > 0 {
			sum += uint64(order[0])
		}
	}
	memory.Touched(sum)
}

// Matches yields the row and the entry of each key that has one. Like Beats, it is safe for concurrent
// use once Add has stopped.
func (f *Fold) Matches(keys *column.Vector) iter.Seq2[int, int] { return f.keys.Matches(keys, f.touch) }

// Beats reports whether an entry's change wins against a base row with this ordering value.
func (f *Fold) Beats(entry int, baseOrder []byte) (bool, error) {
	w := &f.winners[entry]
	if f.policy.Judge != nil {
		return f.policy.Judge.Beats(w.kind, f.order(w), baseOrder)
	}
	return f.outranks(w.kind, f.order(w), Upsert, baseOrder)
}

// Meet merges an entry with the base row at a place, given what Beats said, and reports whether
// that row ceases to be a row of the result by itself. Base rows must come in order: of several with
// one key, only the first is merged.
func (f *Fold) Meet(entry int, place uint64, beats bool) bool {
	w := &f.winners[entry]
	if w.met {
		return false
	}
	composed := f.composer != nil && w.kind == Upsert && f.composer.meet(entry, place, beats)
	w.met, w.beaten = true, !beats && !composed
	return beats || composed
}

// Survivors yields the rows of the result that changes have a part in. Each is the places of its
// records, the winner first, and is valid until the next. It fails if they do not make a whole row.
func (f *Fold) Survivors(yield func(places []uint64)) error {
	places := make([]uint64, 1)
	for entry, w := range f.winners {
		switch {
		case w.kind != Upsert || w.beaten:
		case f.composer == nil:
			places[0] = w.place
			yield(places)
		case !f.composer.chains[entry].whole:
			return errNoWholeRow
		default:
			places = f.composer.appendPlaces(places[:0], entry)
			yield(places)
		}
	}
	return nil
}
