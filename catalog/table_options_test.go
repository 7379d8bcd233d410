package catalog

import (
	"testing"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
)

func TestTableOptionsFillWhatACallLacks(t *testing.T) {
	options, err := ParseTableOptions([]string{"writer.timezone=UTC", "db.a:writer.timezone=+05:30", "hudi.release=0.x", "db.a:paimon.release=1.3.1"})
	if err != nil {
		t.Fatal(err)
	}
	old := plan.Release{Major: 1, Minor: 3}
	for _, c := range []struct {
		table, format string
		asked, want   plan.View
	}{
		{"db.a", "paimon", plan.View{}, plan.View{WriterZone: "+05:30", PaimonRelease: old}},
		{"db.a", "paimon", plan.View{WriterZone: "Asia/Tokyo"}, plan.View{WriterZone: "Asia/Tokyo", PaimonRelease: old}},
		{"db.b", "hudi", plan.View{Version: "1"}, plan.View{Version: "1", WriterZone: "UTC", HudiRelease: plan.Hudi0}},
	} {
		if got := options.fill(c.asked, c.table, c.format); got != c.want {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
	for _, setting := range []string{"writer.timezone", "writer.timezone=", "writer.timezone=Local", "branch=b", "a:hudi.release=2", "paimon.release=new"} {
		if _, err := ParseTableOptions([]string{setting}); fault.KindOf(err) != fault.Invalid {
			t.Errorf("%s: got %v", setting, err)
		}
	}
}

func FuzzTableOptions(f *testing.F) {
	f.Add("a:writer.timezone=+02:00")
	f.Add("paimon.release=1.3")
	f.Fuzz(func(t *testing.T, setting string) {
		if _, err := ParseTableOptions([]string{setting}); err != nil && fault.KindOf(err) != fault.Invalid {
			t.Error(err)
		}
	})
}
