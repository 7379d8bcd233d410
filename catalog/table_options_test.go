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
	type set = map[string]string
	for _, c := range []struct {
		table, format string
		asked, want   set
	}{
		{"db.a", "paimon", nil, set{"writer.timezone": "+05:30", "paimon.release": "1.3.1"}},
		{"db.a", "paimon", set{"writer.timezone": "Asia/Tokyo"}, set{"writer.timezone": "Asia/Tokyo", "paimon.release": "1.3.1"}},
		{"db.b", "hudi", nil, set{"writer.timezone": "UTC", "hudi.release": "0.x"}},
	} {
		if got := options.fill(plan.View{Version: "1", Options: c.asked}, c.table, c.format); !got.Equal(plan.View{Version: "1", Options: c.want}) {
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
