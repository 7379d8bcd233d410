package runs

import (
	"bytes"
	"slices"
)

// Record is the file and row of a record, and its kind.
type Record struct {
	Part, Row uint32
	Kind      RowKind
}

// Runs merges sorted runs a window at a time. A window ends at the least of the last keys of the runs'
// batches, so it has all records of its keys, and one batch of each run is all that is held.
type Runs struct {
	Engine *Engine
	// Descending reverses the order of the batches' Ordering columns.
	Descending bool
	// Next returns a run's next batch, which is not empty, or nil at the run's end.
	Next []func() (*Batch, error)
	// Done takes over a batch once all its records are merged.
	Done func(*Batch)
	// Folded receives the records that make up one row, in the order of merging. Rows come in key order.
	Folded func(records []Record)

	runs     []run
	ordering tupleOrder
	text     bool
	// prefixesTie says that two keys of one run in the window have the same prefix, so sorting must compare whole keys.
	prefixesTie    bool
	entries, spare []entry
	starts         []int
	records        []Record
}

// run is what is left of a run's current batch.
type run struct {
	*Batch
	next       func() (*Batch, error)
	start, end int
}

// entry is a record in the window. Its prefix is a word that sorts as its key does: the whole of an integer key,
// or the keyPrefix of a text key, taken after the bytes that all keys in the window start with.
type entry struct {
	prefix  uint64
	run, at uint32
}

// Merge reads all runs to their ends. The records that it passes to Folded are valid only during that call.
func (m *Runs) Merge() error {
	for _, next := range m.Next {
		m.runs = append(m.runs, run{next: next})
	}
	for {
		if err := m.refill(); err != nil || len(m.runs) == 0 {
			return err
		}
		m.fillWindow()
		m.sortWindow()
		if err := m.combineWindow(); err != nil {
			return err
		}
	}
}

func (m *Runs) refill() (err error) {
	for i := range m.runs {
		r := &m.runs[i]
		if r.start = r.end; r.Batch != nil {
			if r.start < len(r.Rows) {
				continue
			}
			m.Done(r.Batch)
		}
		if r.Batch, err = r.next(); err != nil {
			return err
		}
		r.start = 0
	}
	if m.runs = slices.DeleteFunc(m.runs, func(r run) bool { return r.Batch == nil }); len(m.runs) > 0 && m.entries == nil {
		m.text, m.ordering = m.runs[0].text != nil, newTupleOrder(m.runs[0].Ordering, m.Descending)
	}
	return nil
}

// fillWindow lists the window's entries, run after run, and notes in starts where those of each run begin.
func (m *Runs) fillWindow() {
	first, last := &m.runs[0], &m.runs[0]
	for i := range m.runs {
		r := &m.runs[i]
		if first.above(first.start, r.Batch, r.start) {
			first = r
		}
		if last.above(len(last.Rows)-1, r.Batch, len(r.Rows)-1) {
			last = r
		}
	}
	shared := 0 // bytes that the least and the greatest key start with, and so all keys between them
	if m.text {
		least, greatest := first.key(first.start), last.key(len(last.Rows)-1)
		for shared < min(len(least), len(greatest)) && least[shared] == greatest[shared] {
			shared++
		}
	}
	entries := m.entries[:0]
	m.starts, m.prefixesTie = m.starts[:0], false
	for i := range m.runs {
		r := &m.runs[i]
		if r.end = r.upTo(r.start, last.Batch); r.end > r.start {
			m.starts = append(m.starts, len(entries))
		}
		for at := r.start; at < r.end; at++ {
			if m.text {
				prefix := keyPrefix(r.key(at)[shared:])
				m.prefixesTie = m.prefixesTie || at > r.start && prefix == entries[len(entries)-1].prefix
				entries = append(entries, entry{prefix, uint32(i), uint32(at)})
			} else {
				entries = append(entries, entry{r.words[at], uint32(i), uint32(at)})
			}
		}
	}
	m.entries = entries
}

// sortWindow merges the runs' entries in pairs until one sorted list is left. Unlike a heap, this hardly branches on the keys.
func (m *Runs) sortWindow() {
	n := len(m.entries)
	m.spare = slices.Grow(m.spare[:0], n)[:n]
	for len(m.starts) > 1 {
		count, bounds := len(m.starts), m.starts
		bounds = append(bounds, n, n)
		for i := 0; i < count; i += 2 {
			start, middle, end := bounds[i], bounds[i+1], bounds[i+2]
			m.mergeTwo(m.spare[start:end], m.entries[start:middle], m.entries[middle:end])
			bounds[i/2] = start
		}
		m.starts, m.entries, m.spare = bounds[:(count+1)/2], m.spare, m.entries
	}
}

func (m *Runs) mergeTwo(dst, a, b []entry) {
	i, j, prefixesTie := 0, 0, m.prefixesTie
	for i < len(a) && j < len(b) {
		x, y := &a[i], &b[j]
		second := 0
		if y.prefix < x.prefix {
			second = 1
		}
		if prefixesTie && x.prefix == y.prefix && byte(x.prefix) == truncated && m.compareKeys(*y, *x) < 0 {
			second = 1
		}
		dst[i+j] = *[2]*entry{x, y}[second]
		i, j = i+1-second, j+second
	}
	copy(dst[i+j:], a[i:])
	copy(dst[len(a)+j:], b[j:])
}

func (m *Runs) compareKeys(a, b entry) int {
	return bytes.Compare(m.runs[a.run].key(int(a.at)), m.runs[b.run].key(int(b.at)))
}

// gatherLeastKey brings the entries of the least key to the front, and counts them. It is for a truncated prefix,
// which different keys may share.
func (m *Runs) gatherLeastKey(entries []entry) int {
	n := 1
	for n < len(entries) && entries[n].prefix == entries[0].prefix && m.compareKeys(entries[n], entries[0]) == 0 {
		n++
	}
	if m.prefixesTie || n == len(entries) || entries[n].prefix != entries[0].prefix {
		return n
	}
	// Keys of different runs share the prefix, and are still in the order of their runs.
	for n < len(entries) && entries[n].prefix == entries[0].prefix {
		n++
	}
	slices.SortFunc(entries[:n], m.compareKeys)
	return slices.IndexFunc(entries, func(e entry) bool { return m.compareKeys(e, entries[0]) != 0 })
}

// combineWindow makes a row, or none, of each key in the sorted window.
func (m *Runs) combineWindow() error {
	for rest := m.entries; len(rest) > 0; {
		prefix, n := rest[0].prefix, 1
		if m.text && byte(prefix) == truncated {
			n = m.gatherLeastKey(rest)
		} else {
			for n < len(rest) && rest[n].prefix == prefix {
				n++
			}
		}
		if n == 1 { // as in Paimon, the engine does not apply to a key's only record
			m.keep(rest[0])
		} else if err := m.combine(rest[:n]); err != nil {
			return err
		}
		rest = rest[n:]
	}
	return nil
}

// keep makes a record a row, unless it is a retraction.
func (m *Runs) keep(e entry) {
	if b := m.runs[e.run].Batch; !Retracts(b.Kinds[e.at]) {
		b.Live = append(b.Live, e.at)
	}
}
