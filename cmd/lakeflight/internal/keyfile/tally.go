package keyfile

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/dustin/go-humanize/english"
	"golang.org/x/text/unicode/norm"

	"github.com/lakeflight/lakeflight/cmd/lakeflight/internal/render"
	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/keyset"
)

// shownMisses is how many of the keys that matched nothing are spelled out.
const shownMisses = 5

// tally numbers the distinct keys in the order in which they come, and counts those with no row.
type tally struct {
	lock sync.Mutex
	seen *keyset.Set
	// waiting has the batches that may still get rows, oldest first.
	waiting []sentBatch
	// nulls counts the keys with a null, and missed the others that matched nothing.
	nulls, missed int
	shown         []miss
}

type sentBatch struct {
	keys    arrow.RecordBatch
	first   int // the number of its first key
	matched []bool
}

// miss is a key that matched nothing. Its number orders the report. A key with a null is not numbered, so it
// takes the number of the key after it.
type miss struct {
	number int
	texts  []string
}

func newTally() *tally { return &tally{seen: keyset.New(0)} }

// add returns the keys that are new and have no null, or nil if there are none.
func (t *tally) add(schema *arrow.Schema, values []*column.Vector, original func(row int) []string) arrow.RecordBatch {
	encoded := column.Keys(values)
	defer column.Free(encoded)
	t.lock.Lock()
	defer t.lock.Unlock()
	first, rows := t.seen.Len(), make([]uint32, 0, encoded.Len)
	for row, hash := range t.seen.Hashes(encoded, nil) {
		if encoded.IsNull(row) {
			if t.nulls++; t.nulls <= shownMisses {
				t.shown = append(t.shown, miss{t.seen.Len(), original(row)})
			}
		} else if _, added := t.seen.Add(encoded.Bytes(row), hash); added {
			rows = append(rows, uint32(row))
		}
	}
	if len(rows) == 0 {
		return nil
	}
	columns := make([]arrow.Array, len(values))
	for i, v := range values {
		columns[i] = v.Taken(rows).Array()
	}
	keys := array.NewRecordBatch(schema, columns, int64(len(rows)))
	t.waiting = append(t.waiting, sentBatch{keys, first, make([]bool, len(rows))})
	return keys
}

func (t *tally) found(values []*column.Vector) {
	encoded := column.Keys(values)
	defer column.Free(encoded)
	t.lock.Lock()
	defer t.lock.Unlock()
	for _, number := range t.seen.Matches(encoded, nil) {
		t.countMissesBefore(number) // as batches are answered in order
		if len(t.waiting) > 0 && number >= t.waiting[0].first {
			t.waiting[0].matched[number-t.waiting[0].first] = true
		}
	}
}

// countMissesBefore counts the misses of the batches that end before a key, and lets them go.
func (t *tally) countMissesBefore(number int) {
	for len(t.waiting) > 0 && t.waiting[0].first+len(t.waiting[0].matched) <= number {
		batch := t.waiting[0]
		for row, matched := range batch.matched {
			if matched {
				continue
			}
			if t.missed++; t.missed <= shownMisses {
				t.shown = append(t.shown, miss{batch.first + row, formatRow(batch.keys, row)})
			}
		}
		t.waiting[0], t.waiting = sentBatch{}, t.waiting[1:]
	}
}

func (t *tally) report() string {
	t.lock.Lock()
	defer t.lock.Unlock()
	t.countMissesBefore(t.seen.Len())
	misses, total := t.missed+t.nulls, t.seen.Len()+t.nulls
	count := fmt.Sprintf("%d of %d %s matched nothing", misses, total, english.PluralWord(total, "key", ""))
	if misses == 0 {
		return count
	}
	slices.SortStableFunc(t.shown, func(a, b miss) int { return cmp.Compare(a.number, b.number) })
	var keys []string
	for _, m := range t.shown[:min(len(t.shown), shownMisses)] {
		keys = append(keys, m.String())
	}
	if misses > len(keys) {
		keys = append(keys, "...")
	}
	return count + ": " + strings.Join(keys, ", ")
}

func (m miss) String() string {
	quoted := make([]string, len(m.texts))
	for i, text := range m.texts {
		quoted[i] = quoteVisibly(fault.Excerpt(text))
	}
	if len(quoted) == 1 {
		return quoted[0]
	}
	return "(" + strings.Join(quoted, ", ") + ")"
}

// quoteVisibly also escapes what Go prints but nobody sees: fillers, variation selectors, and an
// accent that is stored apart from its letter.
func quoteVisibly(text string) string {
	unseen := func(r rune) bool {
		return unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
	}
	if strings.ContainsFunc(text, unseen) || !norm.NFC.IsNormalString(text) {
		return strconv.QuoteToASCII(text)
	}
	return strconv.Quote(text)
}

func formatRow(keys arrow.RecordBatch, row int) []string {
	texts := make([]string, keys.NumCols())
	for i := range texts {
		texts[i] = render.Value(keys, i, row)
	}
	return texts
}
