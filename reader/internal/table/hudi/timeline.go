package hudi

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
)

// instant is one action, in the furthest state that it has reached.
type instant struct {
	requested string
	// completed is the completion time, which only tables from version 8 record.
	completed string
	action    string
	// file is the completed action's file, or "" while it is pending.
	file string
	// plan is the file of the requested action, or "".
	plan string
	// service says that the write only reorganizes rows, as far as the names of its files show.
	service bool
}

// timeline is the active timeline. Instant times compare as strings.
type timeline struct {
	writes map[string]*instant
	// times holds the requested times of the writes, in order.
	times []string
	// lastCompleted is the last of those times whose write has completed, and newest the last at which one began or did.
	lastCompleted, newest string
	lastClean             *instant
	// undos holds the rollbacks and restores that have completed.
	undos []*instant
	// saved holds the times of the writes that have a savepoint.
	saved map[string]bool
	// start is the first write without a savepoint, before which writes may have been archived. oldest is the first of
	// all active writes.
	start, oldest string
	// listing changes whenever the timeline does, and removals whenever an action may delete files.
	listing, removals string
}

var instantName = regexp.MustCompile(`^(\d+)(?:_(\d+))?(?:\.([a-z]+))??(?:\.(requested|inflight))?$`)

var (
	writeActions = []string{"commit", "deltacommit", "replacecommit", "clustering", "compaction", "logcompaction"}
	otherActions = []string{"clean", "rollback", "restore", "savepoint", "indexing", "schemacommit"}
)

func loadTimeline(ctx context.Context, store storage.Store, dir string) (*timeline, error) {
	return new(timeline).reload(ctx, store, dir)
}

// reload lists the timeline, and returns t itself if nothing has changed.
func (t *timeline) reload(ctx context.Context, store storage.Store, dir string) (*timeline, error) {
	names, err := store.Names(ctx, dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) { // a copy of a new table may lack the empty folder
		return nil, err
	}
	if len(names) > 0 && strings.Join(names, "\n") == t.listing {
		return t, nil
	}
	return parseTimeline(names)
}

func parseTimeline(names []string) (*timeline, error) {
	t := &timeline{writes: map[string]*instant{}, saved: map[string]bool{}, listing: strings.Join(names, "\n")}
	cleans := map[string]*instant{}
	var removals []string
	for _, name := range names {
		match := instantName.FindStringSubmatch(name)
		if match == nil || match[3]+match[4] == "" {
			continue
		}
		requested, completed, action, state := match[1], match[2], match[3], match[4]
		if action == "clean" || action == "rollback" || action == "restore" {
			removals = append(removals, name)
		}
		of := t.writes
		switch {
		case action == "": // an inflight commit has no action in its name
			action = "commit"
		case action == "clean":
			of = cleans
		case action == "savepoint":
			t.saved[requested] = true
			continue
		case (action == "rollback" || action == "restore") && state == "":
			t.undos = append(t.undos, &instant{requested: requested, action: action, file: name})
			continue
		case slices.Contains(otherActions, action):
			continue
		case !slices.Contains(writeActions, action):
			if completed == "" {
				continue // not an instant: a stray file such as a backup
			}
			return nil, fault.New(fault.Unsupported, "the timeline action %q is not supported", name)
		}
		if of[requested] == nil {
			of[requested] = &instant{requested: requested, action: action}
		}
		in := of[requested]
		in.service = in.service || action == "compaction" || action == "logcompaction" || action == "clustering"
		switch state {
		case "":
			in.completed, in.action, in.file = completed, action, name
		case "requested":
			in.plan = name
		}
	}
	t.removals = strings.Join(removals, "\n")
	t.order()
	if at := slices.IndexFunc(t.times, func(time string) bool { return !t.saved[time] }); at >= 0 {
		t.start, t.oldest = t.times[at], t.times[0]
	}
	if len(cleans) > 0 {
		t.lastClean = cleans[slices.Max(slices.Collect(maps.Keys(cleans)))]
	}
	return t, nil
}

// order sets what follows from the writes.
func (t *timeline) order() {
	t.times, t.lastCompleted = slices.Sorted(maps.Keys(t.writes)), emptyVersion
	for _, time := range t.times {
		if in := t.writes[time]; in.file != "" {
			t.lastCompleted, t.newest = time, max(t.newest, time, in.completed)
		}
	}
}
