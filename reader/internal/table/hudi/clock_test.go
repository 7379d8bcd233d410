package hudi

import (
	"testing"
	"time"
)

func zoneNamed(t testing.TB, name string) *time.Location {
	t.Helper()
	zone, err := parseZone(name)
	if err != nil {
		t.Fatal(err)
	}
	return zone
}

func TestClockRange(t *testing.T) {
	for _, c := range []struct{ moment, zone, first, last string }{
		{"2026-07-01T12:00:00.1239Z", "UTC", "20260701120000123", "20260701120000123"},
		{"2026-07-01T12:00:00Z", "-03:30", "20260701083000000", "20260701083000000"},
		{"2026-07-01T12:00:00Z", "", "20260701000000000", "20260702020000000"},
		{"2026-03-08T07:10:00Z", "America/New_York", "20260308031000000", "20260308031000000"},
		// New York's clocks show 01:30 twice on this day.
		{"2026-11-01T04:59:00Z", "America/New_York", "20261101005900000", "20261101005900000"},
		{"2026-11-01T05:30:00Z", "America/New_York", "20261101010000000", "20261101020000000"},
		{"2026-11-01T06:30:00Z", "America/New_York", "20261101010000000", "20261101020000000"},
		{"2026-11-01T07:00:00Z", "America/New_York", "20261101020000000", "20261101020000000"},
	} {
		moment, _ := time.Parse(time.RFC3339, c.moment)
		if first, last := clockRange(moment, zoneNamed(t, c.zone)); first != c.first || last != c.last {
			t.Errorf("%+v: got %s to %s", c, first, last)
		}
	}
}

var savedProperties = []struct{ comments, own, want string }{
	{"#Properties saved on 2026-12-25T09:53:05.462516153Z\n#Fri Dec 25 09:53:05 UTC 2026\n", "America/Chicago", "UTC"},
	{"#Updated at 2026-12-25T09:53:05.4Z\n#Fri Dec 25 03:53:05 CST 2026\n", "America/Chicago", "America/Chicago"},
	{"#Updated at 2026-12-25T09:53:05.4Z\n#Fri Dec 25 17:53:05 CST 2026\n", "America/Chicago", ""}, // China
	{"#Updated at 2026-12-25T09:53:05.4Z\n#Fri Dec 25 09:53:05 GMT 2026\n", "UTC", ""},             // London, which has summer time
	{"hoodie.table.name=t\n", "UTC", ""},
}

func TestZoneOfComments(t *testing.T) {
	for _, c := range savedProperties {
		got := ""
		if zone := zoneOfComments(c.comments, zoneNamed(t, c.own)); zone != nil {
			got = zone.String()
		}
		if got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func FuzzZoneOfComments(f *testing.F) {
	for _, c := range savedProperties {
		f.Add(c.comments)
	}
	own := zoneNamed(f, "America/Chicago")
	f.Fuzz(func(_ *testing.T, text string) { zoneOfComments(text, own) })
}
