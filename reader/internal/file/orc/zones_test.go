package orc

import (
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/testkit/fake"
)

func TestStripeZones(t *testing.T) {
	defer func(machine *time.Location) { time.Local = machine }(time.Local)
	const elapsed, hour = 181 * secondsPerDay, 3600
	env := fake.Env(t, 1<<26)
	value := func(k kind, named string, assumed plan.Zone, shifted bool) ([][]string, error) {
		f := must(open(env, timestamps(named, []int64{elapsed}, []int64{0}).with(func(h *handmade) {
			h.types[0], h.footer = message(1, k), message(8, 1000)
		}).bytes()))
		f.SetZones(assumed, shifted)
		return read(t.Context(), f, seeded(1), everyRow(1), arrow.Second, true)
	}
	time.Local = time.UTC
	wantValues(t, must(value(kindTimestamp, "", "", false))[0], epoch+elapsed)

	time.Local = must(time.LoadLocation("Europe/London"))
	wantValues(t, must(value(kindTimestamp, "", "America/New_York", false))[0], epoch+elapsed+hour)
	wantValues(t, must(value(kindTimestamp, "UTC", "America/New_York", false))[0], epoch+elapsed)
	wantValues(t, must(value(kindInstant, "", "", false))[0], epoch+elapsed)
	wantValues(t, must(value(kindInstant, "Asia/Shanghai", "", true))[0], epoch+elapsed+8*hour)
	wantValues(t, must(value(kindInstant, "", "+02:00", true))[0], epoch+elapsed+2*hour)
	for k, shifted := range map[kind]bool{kindTimestamp: false, kindInstant: true} {
		_, err := value(k, "", "", shifted)
		wantError(t, err, fault.Unsupported, plan.WriterZoneOption)
	}
}
