package plan

import (
	"regexp"
	"strconv"
	"time"
	_ "time/tzdata" // a container may have no zones of its own

	"github.com/lakeflight/lakeflight/internal/fault"
)

// These read options say what a table does not record of its writers. A table that has no use for one ignores it.
const (
	// WriterZoneOption gives the time zone of timestamps that were stored without theirs.
	WriterZoneOption = "writer.timezone"
	// PaimonReleaseOption gives the release of Paimon that maintains a table, such as 1.3.
	PaimonReleaseOption = "paimon.release"
)

// Zone is the value of WriterZoneOption, or "".
type Zone string

// Location returns the writers' time zone. Without the option that is UTC on a machine in UTC. On any other
// there is no telling whether they were in its zone, and the error says that what needs the option.
func (z Zone) Location(what string) (*time.Location, error) {
	if z == "" {
		if !isUTC(time.Local) {
			return nil, fault.New(fault.Unsupported, "%s depends on the time zone of its writer, which is not recorded, and this machine is not in UTC; "+
				"set the option %s to a zone such as UTC, Asia/Kolkata or +02:00, in the request or with --table-option", what, WriterZoneOption)
		}
		return time.UTC, nil
	}
	if t, err := time.Parse("Z07:00", string(z)); err == nil {
		_, offset := t.Zone()
		return time.FixedZone(string(z), offset), nil
	}
	zone, err := time.LoadLocation(string(z))
	if err != nil || z == "Local" {
		return nil, fault.New(fault.Invalid, "the option %s must be a zone such as UTC, Asia/Kolkata or +02:00, not %q", WriterZoneOption, z)
	}
	return zone, nil
}

// isUTC looks at both halves of the year, since London is at UTC for only one.
func isUTC(zone *time.Location) bool {
	year := time.Now().Year()
	_, winter := time.Date(year, time.January, 1, 0, 0, 0, 0, zone).Zone()
	_, summer := time.Date(year, time.July, 1, 0, 0, 0, 0, zone).Zone()
	return winter == 0 && summer == 0
}

// Release is the first two numbers of a release. The zero Release is none.
type Release struct{ Major, Minor int }

// Before reports whether r is older than another release.
func (r Release) Before(major, minor int) bool {
	return r.Major < major || r.Major == major && r.Minor < minor
}

var releaseText = regexp.MustCompile(`^(\d{1,3})\.(\d{1,3})(?:\.\d+)?$`)

// SetWriters takes the values of WriterZoneOption and PaimonReleaseOption, where options has them.
func (v *View) SetWriters(options map[string]string) error {
	if zone := Zone(options[WriterZoneOption]); zone != "" {
		if _, err := zone.Location(""); err != nil {
			return err
		}
		v.WriterZone = zone
	}
	if text := options[PaimonReleaseOption]; text != "" {
		var release Release
		if match := releaseText.FindStringSubmatch(text); match != nil {
			release.Major, _ = strconv.Atoi(match[1])
			release.Minor, _ = strconv.Atoi(match[2])
		}
		if release == (Release{}) {
			return fault.New(fault.Invalid, "the option %s must be a release such as 1.3 or 2.0, not %q", PaimonReleaseOption, text)
		}
		v.PaimonRelease = release
	}
	return nil
}
