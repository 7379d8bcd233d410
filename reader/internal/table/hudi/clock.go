package hudi

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // a container may have no zones of its own

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
)

// instantAt converts a moment to an instant time. Those are wall-clock times in the writers' zone, so it refuses where
// the zone leaves in doubt which write came last before the moment.
func (s *state) instantAt(ctx context.Context, moment time.Time, given string) (string, error) {
	zone, err := s.writerZone(ctx, given)
	if err != nil {
		return "", err
	}
	first, last := clockRange(moment, zone)
	doubtful := func(instant string) bool { return instant > first && instant <= last }
	unsure := slices.ContainsFunc(s.timeline.times, func(instant string) bool { return doubtful(instant) && s.timeline.writes[instant].file != "" })
	if !unsure && first != last && first < s.timeline.start {
		archived, err := s.archivedWrites(ctx)
		if err != nil {
			return "", err
		}
		unsure = slices.ContainsFunc(archived, func(w archivedWrite) bool { return doubtful(w.requested) })
	}
	switch {
	case unsure && zone == nil:
		return "", fault.New(fault.Invalid, "as_of depends on the time zone of the table's writers, which %s=LOCAL does not record; "+
			"set the option %[1]s to a zone such as UTC, Asia/Kolkata or +02:00, or give a version", timeZoneOption)
	case unsure:
		return "", fault.New(fault.Invalid, "as_of falls in an hour that clocks in %s repeat, and the table was written then; give a version", zone)
	}
	return last, s.checkUndone(ctx, last)
}

// clockRange returns the instants between which a write cannot be ordered against a moment. A nil zone is any.
func clockRange(moment time.Time, zone *time.Location) (first, last string) {
	instant := func(t time.Time, offset int) string {
		t = t.UTC().Add(time.Duration(offset) * time.Second)
		if t.Year() > 9999 {
			return "99991231235959999"
		}
		return strings.Replace(t.Format("20060102150405.000"), ".", "", 1)
	}
	if zone == nil {
		return instant(moment, -12*3600), instant(moment, 14*3600)
	}
	start, end := moment.In(zone).ZoneBounds()
	for _, change := range []time.Time{start, end} {
		_, before := change.Add(-time.Second).In(zone).Zone()
		_, after := change.In(zone).Zone()
		if !change.IsZero() && moment.Sub(change).Abs() < time.Duration(before-after)*time.Second {
			return instant(change, after), instant(change, before)
		}
	}
	_, offset := moment.In(zone).Zone()
	return instant(moment, offset), instant(moment, offset)
}

// writerZone returns the time zone of the instants, or nil if nothing shows it.
func (s *state) writerZone(ctx context.Context, given string) (*time.Location, error) {
	zone, err := parseZone(given)
	switch {
	case err != nil:
		return nil, err
	case strings.EqualFold(s.config.get(timeZoneOption, ""), "UTC"):
		return time.UTC, nil
	case zone != nil:
		return zone, nil
	}
	text, err := storage.ReadFile(ctx, s.store, propertiesFile)
	return zoneOfComments(string(text), time.Local), err
}

func parseZone(name string) (*time.Location, error) {
	if name == "" {
		return nil, nil
	}
	if t, err := time.Parse("-07:00", name); err == nil {
		_, offset := t.Zone()
		return time.FixedZone(name, offset), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, fault.New(fault.Invalid, "the option %s must be a zone such as UTC, Asia/Kolkata or +02:00, not %q", timeZoneOption, name)
	}
	return zone, nil
}

// hoodie.properties starts with two comments: when it was saved, in UTC, and the same on the writer's local clock.
var savedComments = regexp.MustCompile(`^#[A-Za-z ]+ (\d{4}-\S+Z)\r?\n#(\w{3} \w{3} \d\d [\d:]{8} (\S+) \d{4})\r?\n`)

// zoneOfComments returns UTC or our own zone if the writer of hoodie.properties was in it, and otherwise nil.
func zoneOfComments(text string, own *time.Location) *time.Location {
	match := savedComments.FindStringSubmatch(text)
	if match == nil {
		return nil
	}
	if match[3] == "UTC" {
		return time.UTC
	}
	saved, err := time.Parse(time.RFC3339, match[1])
	clock, clockErr := time.ParseInLocation("Mon Jan 02 15:04:05 MST 2006", match[2], own)
	if name, _ := saved.In(own).Zone(); err != nil || clockErr != nil || name != match[3] || clock.Sub(saved).Abs() > time.Minute {
		return nil
	}
	return own
}
