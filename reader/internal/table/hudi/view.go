package hudi

import (
	"slices"
	"strings"

	"github.com/lakeflight/lakeflight/internal/fault"
)

// A version is an instant time, and holds the completed writes that were requested up to it. The times of writes that
// it must leave out, such as those that were pending, follow it after this separator: 30~20 is all up to 30 except 20.
// So a version names the same rows even after those writes complete.
const hiddenSeparator = "~"

const (
	// emptyVersion is the version of a table that has no completed write.
	emptyVersion = "0"
	// endOfTime sorts after every instant.
	endOfTime = "~"
)

// view is the timeline as a version sees it.
type view struct {
	*timeline
	// upTo is the requested time of the version's last write.
	upTo string
	// name is the time in the version's text: upTo, or a completion time if an earlier write completed after that one.
	name string
	// lastCompletion is when the last of the version's writes completed, table services aside.
	lastCompletion string
	hidden         []string
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// parseVersion splits a version that this timeline has reached.
func (t *timeline) parseVersion(version string) (time string, hidden []string, err error) {
	times := strings.Split(version, hiddenSeparator)
	time, hidden = times[0], times[1:]
	known := time == emptyVersion || time <= t.newest && (len(time) == len("yyyyMMddHHmmss") || len(time) == len("yyyyMMddHHmmssSSS"))
	if in := t.writes[time]; in != nil && !slices.Contains(hidden, time) {
		known = in.file != ""
	} else if !known {
		known = slices.ContainsFunc(t.times, func(other string) bool { return t.writes[other].completed == time })
	}
	if !known || slices.ContainsFunc(times, func(time string) bool { return !isDigits(time) }) {
		return "", nil, fault.New(fault.NotFound, "no version %q; the latest is %s", version, t.latest().version())
	}
	slices.Sort(hidden)
	return time, hidden, nil
}

func (t *timeline) latest() view { return t.at(endOfTime, nil) }

// at returns the view of the completed writes requested up to a time, less some, which are in order.
func (t *timeline) at(time string, hidden []string) view {
	v := view{timeline: t, upTo: emptyVersion, name: emptyVersion, hidden: hidden}
	var completed string
	for _, requested := range slices.Backward(t.times) {
		in := t.writes[requested]
		if requested > time || in.file == "" || v.hides(requested) {
			continue
		}
		if !in.service {
			v.lastCompletion = max(v.lastCompletion, in.completed)
		}
		switch {
		case v.upTo == emptyVersion:
			v.upTo, v.name, completed = requested, requested, in.completed
		case !in.service && in.completed > max(completed, v.name) && in.completed <= time:
			v.name, completed = in.completed, in.completed
		}
	}
	// If a compaction overtook one of the writes (see overtaken.go), an earlier name would leave that write out.
	if reach := min(time, v.lastCompletion); slices.ContainsFunc(t.times, func(requested string) bool {
		return requested > v.name && requested <= reach && t.writes[requested].service
	}) {
		v.name = reach
	}
	v.hidden = slices.Clone(hidden)
	for _, requested := range t.times {
		in := t.writes[requested]
		if in.file == "" && requested <= v.name || requested > v.upTo && in.completed != "" && in.completed <= completed {
			v.hidden = append(v.hidden, requested)
		}
	}
	slices.Sort(v.hidden)
	v.hidden = slices.Compact(v.hidden)
	return v
}

func (v view) version() string {
	return strings.Join(append([]string{v.name}, v.hidden...), hiddenSeparator)
}

func (v view) hides(time string) bool {
	_, found := slices.BinarySearch(v.hidden, time)
	return found
}

// sees reports whether the write with this requested time is part of the version.
func (v view) sees(time string) bool {
	if v.upTo == emptyVersion || time > v.upTo || v.hides(time) {
		return false
	}
	if in := v.writes[time]; in != nil {
		return in.file != ""
	}
	return time < v.start
}

// isLatest reports whether the version holds every completed write.
func (v view) isLatest() bool {
	return v.upTo == v.lastCompleted && !slices.ContainsFunc(v.hidden, func(time string) bool {
		in := v.writes[time]
		return in != nil && in.file != "" || in == nil && time < v.start
	})
}
