package runs

import (
	"slices"

	"github.com/lakeflight/lakeflight/internal/fault"
)

var (
	errFirstRowRetraction = fault.New(fault.Unsupported,
		"merge-engine=first-row meets a retraction while ignore-delete is off; Paimon's own reader fails on this too")
	errPartialRetraction = fault.New(fault.Unsupported, "merge-engine=partial-update meets a retraction, and neither ignore-delete, "+
		"partial-update.remove-record-on-delete nor a sequence group says what it does; Paimon's own reader fails on this too")
)

// combine applies the engine to the two or more records of one key: it keeps one, has them folded, or drops them all.
func (m *Runs) combine(entries []entry) error {
	e := m.Engine
	m.sortRecords(entries)
	if e.Lookup {
		entries = m.dropMergedLevels(entries)
	}
	switch {
	case e.Folds():
		return m.fold(entries)
	case e.IgnoreDelete:
		if entries = slices.DeleteFunc(entries, m.retracts); len(entries) == 0 {
			return nil
		}
	case e.Mode == FirstRow && slices.ContainsFunc(entries, m.retracts):
		return errFirstRowRetraction
	}
	if e.Mode == FirstRow {
		m.keep(entries[0])
	} else {
		m.keep(entries[len(entries)-1])
	}
	return nil
}

func (m *Runs) retracts(e entry) bool { return Retracts(m.runs[e.run].Kinds[e.at]) }

// sortRecords puts the records of one key in the order of merging: by the ordering columns, and then by sequence
// number. The key prefixes are no longer needed, so it stores the sequence numbers in their place.
func (m *Runs) sortRecords(entries []entry) {
	for i, e := range entries {
		e.prefix = uint64(m.runs[e.run].Sequences[e.at])
		for ; i > 0 && m.precedes(e, entries[i-1]); i-- {
			entries[i] = entries[i-1]
		}
		entries[i] = e
	}
}

// precedes breaks a tie by the order of the files. In Paimon, the outcome of a tie depends on the state of its merge tree.
func (m *Runs) precedes(a, b entry) bool {
	if m.ordering.columns != nil {
		if order := m.ordering.compare(m.runs[a.run].Ordering, int(a.at), m.runs[b.run].Ordering, int(b.at)); order != 0 {
			return order < 0
		}
	}
	if a.prefix == b.prefix {
		return m.runs[a.run].Part < m.runs[b.run].Part
	}
	return int64(a.prefix) < int64(b.prefix)
}

// dropMergedLevels leaves the records of level 0, and the one of the lowest level above it.
func (m *Runs) dropMergedLevels(entries []entry) []entry {
	lowest := 0
	for _, e := range entries {
		if level := m.runs[e.run].Level; level > 0 && (lowest == 0 || level < lowest) {
			lowest = level
		}
	}
	return slices.DeleteFunc(entries, func(e entry) bool { return m.runs[e.run].Level > lowest })
}

// fold hands a key's records to Folded, unless their kinds alone show that the key has no row.
func (m *Runs) fold(entries []entry) error {
	e, records, retractions := m.Engine, m.records[:0], 0
	for _, entry := range entries {
		b := m.runs[entry.run].Batch
		kind := b.Kinds[entry.at]
		records = append(records, Record{uint32(b.Part), b.Rows[entry.at], kind})
		retractions += int(kind & 1)
	}
	m.records = records
	if e.Mode == PartialUpdate && retractions > 0 && !e.IgnoreDelete && !e.RemoveOnDelete && len(e.Groups) == 0 {
		return errPartialRetraction
	}
	removed := e.RemoveOnDelete && records[len(records)-1].Kind == Delete
	if neverInserted := e.Mode == PartialUpdate && retractions == len(records); !removed && !neverInserted {
		m.Folded(records)
	}
	return nil
}
