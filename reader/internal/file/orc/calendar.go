package orc

import (
	"math"
	"regexp"
	"strconv"
	"sync"
	"time"
	_ "time/tzdata" // a container may have no zones of its own

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/reader/internal/file/decode"
)

const firstGregorianDay = decode.FirstGregorianDay

// rebase converts days between calendars. Each flag is true for the proleptic Gregorian one, and false for the hybrid.
type rebase struct{ from, to bool }

// day returns the number of the day that has the same year, month and day in the other calendar.
func (r rebase) day(day int64) int64 {
	switch {
	case r.from == r.to:
		return day
	case r.to:
		return decode.GregorianDay(day)
	}
	return decode.HybridDay(day)
}

// zone is a time zone as java.util.TimeZone knows it.
type zone struct {
	location *time.Location
	// standard is today's offset in winter, which Java also gives to all times before 1900.
	standard      int64
	offsetAtEpoch int64
}

var (
	zones       sync.Map
	offsetNamed = regexp.MustCompile(`^GMT([+-])(\d\d):(\d\d)$`)
)

// of returns the zone of a stripe that has this name for it, or nil for UTC.
func (z zoning) of(name string) (*zone, error) {
	if name != "" || !z.strict {
		return loadZone(name)
	}
	location, err := z.assumed.Location("a timestamp of this ORC file")
	if err != nil || location == time.UTC {
		return nil, err
	}
	return newZone(location), nil
}

// loadZone returns nil for UTC.
func loadZone(name string) (*zone, error) {
	if name == "" || name == "UTC" || name == "GMT" || name == "Etc/UTC" {
		return nil, nil
	}
	if known, ok := zones.Load(name); ok {
		return known.(*zone), nil
	}
	location, err := time.LoadLocation(name)
	if parts := offsetNamed.FindStringSubmatch(name); parts != nil {
		hours, _ := strconv.Atoi(parts[1] + parts[2])
		minutes, _ := strconv.Atoi(parts[1] + parts[3])
		location, err = time.FixedZone(name, 3600*hours+60*minutes), nil
	}
	if err != nil || name == "Local" {
		return nil, fault.New(fault.Unsupported, "the writer's time zone %q is not supported", name)
	}
	z := newZone(location)
	zones.Store(name, z)
	return z, nil
}

func newZone(location *time.Location) *zone {
	offsetIn := func(year int, month time.Month) int64 {
		_, offset := time.Date(year, month, 1, 0, 0, 0, 0, location).Zone()
		return int64(offset)
	}
	return &zone{location, min(offsetIn(2100, time.January), offsetIn(2100, time.July)), offsetIn(2015, time.January)}
}

// offset returns the offset at a second, and some seconds around it that have the same.
func (z *zone) offset(second int64) (offset, from, until int64) {
	const year1900 = -2208988800
	if second < year1900 {
		return z.standard, math.MinInt64, year1900
	}
	at := time.Unix(second, 0).In(z.location)
	_, seconds := at.Zone()
	start, end := at.ZoneBounds()
	if until = end.Unix(); end.IsZero() {
		until = math.MaxInt64
	}
	return int64(seconds), max(start.Unix(), year1900), until
}
