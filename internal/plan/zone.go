package plan

import (
	"time"
	_ "time/tzdata" // a container may have no zones of its own

	"github.com/lakeflight/lakeflight/internal/fault"
)

// WriterZoneOption is the read option that gives the time zone of timestamps that were stored without theirs.
const WriterZoneOption = "writer.timezone"

// WriterZone returns the value of WriterZoneOption.
func (v View) WriterZone() Zone { return Zone(v.Options[WriterZoneOption]) }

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
