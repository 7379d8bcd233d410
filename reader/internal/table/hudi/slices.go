package hudi

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/lakeflight/lakeflight/internal/fault"
)

// fileSlice is the files of one group that a version reads.
type fileSlice struct {
	groupID
	base *dataFile // nil in a group that has only logs
	logs []*dataFile
}

// chooseSlices takes each group's newest committed base file and all later logs. That also covers a
// pending compaction, whose logs Java adds to those of the slice before it.
func (s *state) chooseSlices(ctx context.Context, v view, readOptimized bool) ([]fileSlice, error) {
	replaced := s.replacedGroups(v.sees)
	ids := slices.SortedFunc(maps.Keys(s.groups), func(a, b groupID) int {
		return cmp.Or(cmp.Compare(a.partition, b.partition), cmp.Compare(a.fileID, b.fileID))
	})
	archive := &history{state: s}
	planned, err := s.laterCompactions(ctx, v)
	if err != nil {
		return nil, err
	}
	var chosen []fileSlice
	for _, id := range ids {
		if replaced[id] {
			continue
		}
		files := s.groups[id].sorted()
		slice := fileSlice{groupID: id, base: s.chooseBase(v, files)}
		if !readOptimized {
			if slice.logs, err = s.logsAfter(ctx, v, archive, files, slice.base, nextSlice(v, files, planned[id])); err != nil {
				return nil, err
			}
		}
		if err := s.checkFiles(v, slice); err != nil {
			return nil, err
		}
		chosen = append(chosen, slice)
	}
	return chosen, nil
}

// replacedGroups returns the groups that the chosen completed writes replaced.
func (s *state) replacedGroups(chosen func(time string) bool) map[groupID]bool {
	replaced := map[groupID]bool{}
	for _, time := range s.timeline.times {
		if c := s.commit(time); c != nil && len(c.Replaced) > 0 && chosen(time) {
			for partition, fileIDs := range c.Replaced {
				for _, fileID := range fileIDs {
					replaced[groupID{partition, fileID}] = true
				}
			}
		}
	}
	return replaced
}

func (g fileGroup) sorted() []*dataFile {
	return slices.SortedFunc(maps.Values(g), compareFiles)
}

// chooseBase prefers, among the files of retried tasks, the one that the commit names.
func (s *state) chooseBase(v view, files []*dataFile) (base *dataFile) {
	for _, file := range files {
		if file.isLog || !v.sees(file.time) || s.isStray(file) {
			continue
		}
		if base == nil || file.time > base.time || base.written == nil {
			base = file
		}
	}
	return base
}

// isStray reports whether Java would not see a base file, as its commit does not name it.
func (s *state) isStray(file *dataFile) bool {
	c := s.commit(file.time)
	return file.written == nil && c != nil && len(c.Stats) > 0 && s.config.listsFiles()
}

// logsAfter returns the logs among a group's files that hold changes to a base file, which may be nil. Unless next
// is "", it leaves out those whose writes completed after the slice of that time had started.
func (s *state) logsAfter(ctx context.Context, v view, archive *history, files []*dataFile, base *dataFile, next string) (logs []*dataFile, _ error) {
	for _, file := range files {
		if !file.isLog {
			continue
		}
		follows, err := s.follows(ctx, v, archive, file, base)
		var overtaken bool
		if follows && err == nil && next != "" && s.config.completionTimes() {
			overtaken, err = completedAfter(ctx, v, archive, file, next)
		}
		if err != nil {
			return nil, err
		}
		if follows && !overtaken {
			logs = append(logs, file)
		}
	}
	return logs, nil
}

// follows reports whether a log holds changes to a base file, which may be nil.
func (s *state) follows(ctx context.Context, v view, archive *history, log, base *dataFile) (bool, error) {
	switch {
	case !s.config.completionTimes(): // each block says which write it is from
		return log.time <= v.upTo && (base == nil || log.time >= base.time), nil
	case !v.sees(log.time):
		return false, nil
	case base == nil || log.time >= base.time:
		return true, nil
	}
	// A write that began before a compaction and completed after it is not in the new base file.
	return completedAfter(ctx, v, archive, log, base.time)
}

// checkFiles compares a slice's files with what their commits recorded, so that a lost or cut file
// never passes for a short table.
func (s *state) checkFiles(v view, slice fileSlice) error {
	files := slice.logs
	if slice.base != nil {
		if format := path.Ext(slice.base.path); format != ".parquet" && format != ".orc" && !slice.base.external {
			return fault.New(fault.Unsupported, "%s base files are not supported: %s", strings.ToUpper(format[1:]), s.store.Location(slice.base.path))
		}
		files = append([]*dataFile{slice.base}, files...)
	}
	for _, file := range files {
		if err := s.checkGap(v, file.path, file.time); err != nil {
			return err
		}
		for time, size := range file.written {
			if file.size >= max(size, 0) || !v.sees(time) {
				continue
			}
			switch location := s.store.Location(file.path); {
			case file.size < 0 && !v.isLatest():
				return fault.Expired("%s of version %s has been cleaned", location, v.version())
			case file.size < 0:
				return fault.New(fault.Corrupt, "%s, which commit %s wrote, is missing", location, time)
			default:
				return fault.New(fault.Corrupt, "%s is cut at offset %d: commit %s left it with %d bytes", location, file.size, time, size)
			}
		}
	}
	return nil
}

// checkGap refuses what a write left that was archived beyond a savepoint. Spark takes the saved write
// for the start of the timeline, and so drops these committed rows as if their write had failed.
func (s *state) checkGap(v view, file, time string) error {
	if time <= v.oldest || time >= v.start || v.saved[time] || v.upTo < v.start {
		return nil
	}
	return fault.New(fault.Unsupported, "hoodie.archive.beyond.savepoint=true is not supported while %s is live: its commit %s "+
		"was archived after the savepoint %s, and Hudi's own reader loses its rows", s.store.Location(file), time, v.oldest)
}
