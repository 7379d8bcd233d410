package tables

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/lakeflight/lakeflight/internal/testkit/rows"
)

// Latest is an instant after all others.
const Latest = "99999999999999999"

// Snapshot returns the merged rows as of an instant, with their _file and _position.
func (h *Hudi) Snapshot(instant string) (all []rows.Row) {
	for _, name := range slices.Sorted(maps.Keys(h.groups)) {
		all = append(all, h.merge(h.groups[name], instant)...)
	}
	return all
}

// ReadOptimized returns the rows of the base files as of an instant.
func (h *Hudi) ReadOptimized(instant string) (all []rows.Row) {
	for _, name := range slices.Sorted(maps.Keys(h.groups)) {
		if b := h.groups[name].baseAt(instant); b != nil {
			all = append(all, b.rows...)
		}
	}
	return all
}

// BaseRows returns the rows of a group's newest committed base file.
func (h *Hudi) BaseRows(group string) []rows.Row {
	if b := h.group(group).baseAt(Latest); b != nil {
		return b.rows
	}
	return nil
}

func (w *Write) visibleAt(instant string) bool { return w.completed != "" && w.Instant <= instant }

func (g *group) baseAt(instant string) *base {
	for _, b := range slices.Backward(g.bases) {
		if b.write.visibleAt(instant) {
			return b
		}
	}
	return nil
}

// change is one record of a log.
type change struct {
	row     rows.Row
	deletes bool
	// listed says that it is an entry of a delete block.
	listed bool
}

func valueAt(row rows.Row, dotted string) (value any) {
	for name := range strings.SplitSeq(dotted, ".") {
		value = row[name]
		row, _ = value.(rows.Row)
	}
	return value
}

// orderingValues returns none if all are null.
func (h *Hudi) orderingValues(row rows.Row) (values []any) {
	for _, name := range h.ordering {
		values = append(values, valueAt(row, name))
	}
	if !slices.ContainsFunc(values, func(value any) bool { return value != nil }) {
		return nil
	}
	return values
}

func (h *Hudi) unordered(c change) bool { return c.deletes && h.orderingValues(c.row) == nil }

func (h *Hudi) wins(newer, older change) bool {
	if !h.eventTime || h.unordered(newer) || h.unordered(older) {
		return true
	}
	return slices.CompareFunc(h.orderingValues(newer.row), h.orderingValues(older.row), func(a, b any) int {
		if s, ok := a.(string); ok {
			return cmp.Compare(s, b.(string))
		}
		return cmp.Compare(a.(int64), b.(int64))
	}) >= 0
}

// combine merges two versions of a row. A partial record's map lacks the columns that it does not store.
func (h *Hudi) combine(older, newer change, partial bool) change {
	winner, loser := older, newer
	if h.wins(newer, older) {
		winner, loser = newer, older
	}
	if winner.deletes || loser.deletes {
		return winner
	}
	row := maps.Clone(winner.row)
	for name, value := range loser.row {
		if own, stored := row[name]; partial && !stored || !partial && h.fillsNulls && own == nil {
			row[name] = value
		}
	}
	return change{row: row}
}

// precombine is how Hudi 0.x picks between two records of the logs, whatever the payload.
func (h *Hudi) precombine(older, newer change) change {
	if older.listed || h.unordered(newer) || newer.row["ts"].(int64) >= older.row["ts"].(int64) {
		return newer
	}
	return older
}

// merge folds the logs by key, a record at a time, and then lets each base row meet its key's survivor.
func (h *Hudi) merge(g *group, instant string) (merged []rows.Row) {
	from := cmp.Or(g.baseAt(instant), new(base))
	blocks := slices.DeleteFunc(slices.Clone(g.blocks), func(b *storedBlock) bool {
		return !b.write.visibleAt(instant) || slices.Contains(from.holds, b.write)
	})
	slices.SortStableFunc(blocks, func(a, b *storedBlock) int { return cmp.Compare(a.write.Instant, b.write.Instant) })
	byPosition := !slices.ContainsFunc(blocks, func(b *storedBlock) bool { return b.Positions == nil || b.base != from })
	if h.sortedRuns && len(blocks) > 0 { // the base file is the first of the runs
		blocks, from, byPosition = slices.Insert(blocks, 0, &storedBlock{Block: Block{Kind: Parquet, Rows: from.rows}}), new(base), false
	}

	var keys []any
	folded := map[any]change{}
	partial := false // from the first such block on
	for _, b := range blocks {
		partial = partial || b.Lacking != nil
		for i, row := range b.Rows {
			row = maps.Clone(row)
			maps.DeleteFunc(row, func(name string, _ any) bool { return slices.Contains(b.Lacking, name) })
			key, c := row["id"], change{row, b.Kind == Deletes || row["_hoodie_is_deleted"] == true, b.Kind == Deletes}
			if byPosition {
				key = b.Positions[i]
			}
			switch older, seen := folded[key]; {
			case !seen:
				keys, folded[key] = append(keys, key), c
			case h.Legacy:
				folded[key] = h.precombine(older, c)
			case b.Kind == Deletes && h.unordered(older): // a delete block never displaces an unordered delete
			default:
				folded[key] = h.combine(older, c, partial)
			}
		}
	}
	for position, row := range from.rows {
		key := row["id"]
		if byPosition {
			key = uint64(position)
		}
		result := change{row: row}
		if c, changed := folded[key]; changed && h.Legacy && c.listed {
			result = c
		} else if changed {
			result = h.combine(result, c, partial)
		}
		if !result.deletes {
			merged = append(merged, result.row)
		}
		delete(folded, key)
	}
	for _, key := range keys {
		if c, left := folded[key]; left && !c.deletes {
			merged = append(merged, c.row)
		}
	}
	if h.sortedRuns {
		sortByKey(merged)
	}
	return merged
}
