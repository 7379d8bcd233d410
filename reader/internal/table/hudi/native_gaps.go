package hudi

import (
	"context"
	"maps"
	"slices"

	"github.com/lakeflight/lakeflight/internal/plan"
)

// Logs leave gaps in the record index. Hudi takes a key out for every delete, even one that loses on
// event time, and puts none in for an insert that the writer takes for an update.

// addUnindexed adds those of the parts in which a key that the record index lacks may still be live.
func (n *nativeIndex) addUnindexed(ctx context.Context, places plan.Candidates, parts []int, wanted plan.Wanted) error {
	if !n.config.mergesOnRead() {
		return nil
	}
	groups, _ := n.logged.get(func() (map[groupID]bool, error) { return n.loggedGroups(), nil })
	suspects := n.candidatesIn(parts, func(split int) bool { return groups[n.slices[split].groupID] })
	kept, err := n.Prune(ctx, slices.Sorted(maps.Keys(suspects)), wanted)
	for _, part := range kept {
		places[part] = nil
	}
	return err
}

// loggedGroups returns the groups that have had a log, or are older than the active timeline and so may have.
func (s *state) loggedGroups() map[groupID]bool {
	groups := map[groupID]bool{}
	for _, c := range s.commits {
		for partition, stats := range c.Stats {
			for _, stat := range stats {
				if c.Operation == "COMPACT" || isDigits(stat.Previous) && stat.Previous < s.timeline.start {
					groups[groupID{partition, stat.FileID}] = true
				}
			}
		}
	}
	for id, group := range s.groups {
		for _, file := range group {
			if file.isLog || file.time < s.timeline.start {
				groups[id] = true
			}
		}
	}
	return groups
}
