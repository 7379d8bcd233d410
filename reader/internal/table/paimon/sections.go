package paimon

import (
	"cmp"
	"slices"

	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/reader/internal/resolve/deletion"
	"github.com/lakeflight/lakeflight/reader/internal/resolve/runmerge"
)

// sections cuts a bucket's files into the smallest groups that can be read apart from each other.
func (s *source) sections(files []*liveFile) (sections [][]*liveFile) {
	if len(s.key) == 0 {
		return slices.Collect(slices.Chunk(files, 1))
	}
	slices.SortStableFunc(files, func(a, b *liveFile) int { return cmp.Or(compareRows(a.first, b.first), compareRows(a.last, b.last)) })
	mergedByWriter := !slices.ContainsFunc(files, func(f *liveFile) bool { return f.level == 0 || f.retractions != 0 })
	for len(files) > 0 {
		end, bound := 1, files[0].last
		for ; end < len(files) && compareRows(files[end].first, bound) <= 0; end++ {
			if compareRows(files[end].last, bound) > 0 {
				bound = files[end].last
			}
		}
		if section := files[:end]; mergedByWriter && s.holdsKeysOnce(section) {
			sections = slices.AppendSeq(sections, slices.Chunk(section, 1))
		} else {
			sections = append(sections, section)
		}
		files = files[end:]
	}
	return sections
}

// holdsKeysOnce reports whether the writer saw to it that no key is live in two of these files, which
// are above level 0. The option for deletion vectors does not prove that of files from before it was set.
func (s *source) holdsKeysOnce(files []*liveFile) bool {
	o := s.current.options
	return o.mergeEngine() == "first-row" ||
		o.hasDeletionVectors() && !slices.ContainsFunc(files, func(f *liveFile) bool { return !f.schema.options.hasDeletionVectors() })
}

func (s *source) addSection(snapshot *plan.Snapshot, files []*liveFile) (err error) {
	parts, constants := make([]plan.Part, len(files)), files[0].partition.constants
	for i, f := range files {
		if parts[i] = f.part; f.deletionsPath != "" {
			snapshot.Consulted = append(snapshot.Consulted, f.deletionsPath)
		}
	}
	switch {
	case len(files) > 1:
		// Asked for only now, so that a compacted table can be read whatever its engine.
		if s.rules == nil {
			if s.rules, err = mergeRules(snapshot.Fields, s.current.primaryKeys, s.current.partitionKeys, s.current.options); err != nil {
				return err
			}
			followRelease(&s.rules.Engine, s.release)
		}
		runmerge.AddSplit(snapshot, parts, sortedRuns(files), constants, s.rules)
	case len(s.key) > 0 && files[0].retractions != 0:
		runmerge.AddSplit(snapshot, parts, sortedRuns(files), constants, loneFileRules)
	default:
		deletion.AddSplit(snapshot, parts[0], constants, files[0].merging.Deleted)
	}
	return nil
}

// sortedRuns divides files, which ascend by their first keys, into the fewest runs without overlaps.
func sortedRuns(files []*liveFile) []runmerge.File {
	assigned := make([]runmerge.File, len(files))
	var ends [][]value
	for i, f := range files {
		run := slices.IndexFunc(ends, func(end []value) bool { return compareRows(end, f.first) < 0 })
		if run < 0 {
			run, ends = len(ends), append(ends, nil)
		}
		assigned[i] = f.merging
		assigned[i].Run, ends[run] = run, f.last
	}
	return assigned
}
