package hudi

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
)

const commitTimeField = "_hoodie_commit_time"

// changes is the writes that came after some version: those requested after a time, but for exceptions.
type changes struct {
	after string
	// exceptions says whether a write counts, where its requested time would not tell.
	exceptions map[string]bool
}

func (c changes) has(time string) bool {
	if counts, ok := c.exceptions[time]; ok {
		return counts
	}
	return time > c.after
}

// changesSince goes by completion times where the table has them. Whatever the version hides counts too.
func (s *state) changesSince(ctx context.Context, version string) (changes, error) {
	if mode := s.config.metaFieldsMode(); mode != "ALL" && !strings.HasPrefix(mode, "COMMIT_TIME") {
		cause := "hoodie.populate.meta.fields=false"
		if s.config.get(metaFieldsModeKey, "") != "" {
			cause = metaFieldsModeKey + "=" + mode
		}
		return changes{}, fault.New(fault.Unsupported, "since needs the column %s, which %s leaves empty", commitTimeField, cause)
	}
	time, hidden, err := s.parseVersion(ctx, version)
	if err != nil {
		return changes{}, fmt.Errorf("%w (in since)", err)
	}
	c := changes{after: time, exceptions: map[string]bool{}}
	if s.config.completionTimes() {
		completions, err := (&history{state: s}).completions(ctx)
		if err != nil {
			return c, err
		}
		for requested, in := range s.timeline.writes {
			if completions[requested] = in.completed; in.service && requested < time {
				delete(completions, requested) // it changed no row, whenever it completed
			}
		}
		start := max(time, completions[time])
		for requested, completed := range completions {
			if later := completed > start; completed != "" && later != (requested > time) {
				c.exceptions[requested] = later
			}
		}
	}
	for _, requested := range hidden {
		c.exceptions[requested] = true
	}
	return c, nil
}

// since keeps the slices that may hold a row that changed after a version, and says which rows did.
func (s *state) since(ctx context.Context, v view, asked plan.View, chosen []fileSlice) ([]fileSlice, *plan.Since, error) {
	c, err := s.changesSince(ctx, asked.Since)
	if err != nil {
		return nil, nil, err
	}
	// Before version 8 a log's name does not say who wrote it, and archived commits are not there to ask.
	anyLog := false
	if !s.config.completionTimes() {
		anyLog = c.after < v.start
		for time := range c.exceptions {
			anyLog = anyLog || time < v.start
		}
	}
	var touched []fileSlice
	for _, slice := range chosen {
		if slice.base != nil && c.has(slice.base.time) || slices.ContainsFunc(slice.logs, func(log *dataFile) bool {
			return anyLog || slices.ContainsFunc(s.writers(log), func(time string) bool { return c.has(time) && v.sees(time) })
		}) {
			touched = append(touched, slice)
		}
	}
	if asked.ReadOptimized && len(touched) > 0 && s.config.mergesOnRead() {
		folded, err := s.foldedWrites(ctx, v, c)
		if err != nil {
			return nil, nil, err
		}
		for _, time := range folded {
			c.exceptions[time] = true
		}
	}
	return touched, &plan.Since{Filter: c.filter()}, nil
}

// writers returns the writes that are known to have blocks in a log.
func (s *state) writers(log *dataFile) []string {
	if s.config.completionTimes() {
		return []string{log.time}
	}
	return slices.Collect(maps.Keys(log.written))
}

// foldedWrites returns the earlier writes whose logs the changes moved into base files. Only then did
// their rows reach the read-optimized view, so leaving them out would lose them for good.
func (s *state) foldedWrites(ctx context.Context, v view, c changes) (folded []string, err error) {
	if s, err = s.withArchive(ctx); err != nil {
		return nil, err
	}
	v.timeline = s.timeline
	clustered := s.replacedGroups(func(time string) bool { return v.sees(time) && c.has(time) && s.commit(time).Operation == "CLUSTER" })
	archive := &history{state: s}
	for id, group := range s.groups {
		files := group.sorted()
		if now := s.chooseBase(v, files); !clustered[id] && (now == nil || !c.has(now.time)) {
			continue
		}
		before := s.chooseBase(v, slices.DeleteFunc(slices.Clone(files), func(f *dataFile) bool { return c.has(f.time) }))
		logs, err := s.logsAfter(ctx, v, archive, files, before, "")
		if err != nil {
			return nil, err
		}
		for _, log := range logs {
			folded = append(folded, s.writers(log)...)
		}
	}
	return folded, nil
}

func (c changes) filter() string {
	var earlier, later []string
	for _, time := range slices.Sorted(maps.Keys(c.exceptions)) {
		switch counts := c.exceptions[time]; {
		case counts && time <= c.after:
			earlier = append(earlier, time)
		case !counts:
			later = append(later, time)
		}
	}
	filter := fmt.Sprintf("%s > '%s'", commitTimeField, c.after)
	if len(later) > 0 {
		filter += fmt.Sprintf(" AND %s NOT IN ('%s')", commitTimeField, strings.Join(later, "', '"))
	}
	if len(earlier) > 0 {
		filter += fmt.Sprintf(" OR %s IN ('%s')", commitTimeField, strings.Join(earlier, "', '"))
	}
	return filter
}
