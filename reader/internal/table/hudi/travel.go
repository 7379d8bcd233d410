package hudi

import (
	"context"
	"slices"
	"strings"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
)

// travel finds the version that a request names, and the state that can plan it: s, or s with its archive.
func (s *state) travel(ctx context.Context, asked plan.View) (_ *state, v view, err error) {
	time, hidden := endOfTime, []string(nil)
	switch {
	case asked.Version != "":
		time, hidden, err = s.parseVersion(ctx, asked.Version)
	case !asked.AsOf.IsZero():
		time, err = s.instantAt(ctx, asked.AsOf, asked.Options[timeZoneOption])
	}
	if err != nil {
		return nil, v, err
	}
	v = s.timeline.at(time, hidden)
	if time == emptyVersion || v.isLatest() && (v.upTo != emptyVersion || time == endOfTime) {
		return s, v, nil
	}
	earliest, err := s.earliestRetained(ctx)
	if err != nil {
		return nil, v, err
	}
	if time < earliest && !v.saved[v.upTo] {
		return nil, v, cleaned(time, earliest)
	}
	// Unless the cleaner has promised to keep the version, only all commits together show that no file is gone.
	if v.upTo < v.start || v.upTo < earliest || v.lastClean != nil && earliest == "" {
		if s, err = s.withArchive(ctx); err != nil {
			return nil, v, err
		}
		v = s.timeline.at(time, hidden)
	}
	switch {
	case v.upTo < earliest && !v.saved[v.upTo]:
		err = cleaned(v.upTo, earliest)
	case v.upTo < v.start && v.upTo != time && s.lacksWrites(v.upTo, time):
		err = fault.Expired("version %s is older than the active timeline, which starts at %s, and is not in the archive", time, v.start)
	case v.upTo == emptyVersion:
		err = fault.New(fault.NotFound, "no version at or before %s: the first write is later", time)
	default:
		err = s.checkBuiltOn(v)
	}
	return s, v, err
}

func cleaned(version, earliest string) error {
	return fault.Expired("version %s has been cleaned; the earliest kept is %s", version, earliest)
}

// parseVersion also refuses a version that was undone, which would pass for a time between two commits.
func (s *state) parseVersion(ctx context.Context, version string) (time string, hidden []string, err error) {
	time, _, _ = strings.Cut(version, hiddenSeparator)
	if isDigits(time) {
		if err := s.checkUndone(ctx, time); err != nil {
			return "", nil, err
		}
	}
	return s.timeline.parseVersion(version)
}

// checkUndone refuses the time of a write that was rolled back, and any time whose state a restore discarded.
func (s *state) checkUndone(ctx context.Context, time string) error {
	if s.timeline.writes[time] != nil || time == emptyVersion {
		return nil
	}
	for _, in := range s.timeline.undos {
		if in.requested <= time {
			continue
		}
		var u undoing
		if err := s.readInstant(ctx, in.file, &u); err != nil {
			return err
		}
		if slices.Contains(u.RolledBack, time) || len(u.Restored) > 0 && slices.Min(u.Restored) <= time {
			return fault.Expired("version %s was undone by %s %s", time, in.action, in.requested)
		}
	}
	return nil
}

// lacksWrites reports whether files show an archived write that the timeline does not hold, which may
// lie after one time and up to another.
func (s *state) lacksWrites(after, upTo string) bool {
	if after == emptyVersion {
		upTo = endOfTime // the files of the first writes may have been cleaned
	}
	for _, group := range s.groups {
		for _, file := range group {
			if file.time > after && file.time <= upTo && file.time < s.timeline.start && s.timeline.writes[file.time] == nil {
				return true
			}
		}
	}
	return false
}

// checkBuiltOn refuses an old version unless whatever a later write built on or replaced is still
// known. That covers the files of archived commits, whichever cleaner ran.
func (s *state) checkBuiltOn(v view) error {
	for _, time := range s.timeline.times {
		c := s.commit(time)
		if c == nil || v.sees(time) {
			continue
		}
		for partition, stats := range c.Stats {
			for _, stat := range stats {
				if stat.Previous != "" && v.sees(stat.Previous) && !s.hasFile(groupID{partition, stat.FileID}, stat.Previous, stat.Previous) {
					return fault.Expired("file group %s of version %s has been cleaned", stat.FileID, v.upTo)
				}
			}
		}
		for partition, fileIDs := range c.Replaced {
			for _, fileID := range fileIDs {
				if !s.hasFile(groupID{partition, fileID}, "", time) {
					return fault.Expired("file group %s of version %s has been cleaned", fileID, v.upTo)
				}
			}
		}
	}
	return nil
}

// hasFile reports whether a file of the group with a time in the given range is known.
func (s *state) hasFile(id groupID, first, last string) bool {
	for _, file := range s.groups[id] {
		if file.time >= first && file.time <= last {
			return true
		}
	}
	return false
}
