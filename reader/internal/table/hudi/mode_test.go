package hudi

import (
	"reflect"
	"testing"

	"github.com/lakeflight/lakeflight/internal/fault"
)

func TestMergeMode(t *testing.T) {
	const (
		v6, v8, v9 = "table.version=6 ", "table.version=8 ", "table.version=9 "
		class      = " compaction.payload.class=org.apache.hudi.common.model."
		strategy   = " compaction.record.merger.strategy="
		event      = "record.merge.mode=EVENT_TIME_ORDERING "
		custom     = "record.merge.mode=CUSTOM record.merge.strategy.id=" + payloadStrategy
		marker     = "record.merge.property.hoodie.payload.delete."
	)
	byEvent, byCommit := mode{ordering: []string{"ts"}}, mode{}
	for settings, want := range map[string]any{
		v6: byEvent,
		v6 + class + "DefaultHoodieRecordPayload":                                                  byEvent,
		v6 + class + "EventTimeAvroPayload":                                                        byEvent,
		v6 + "datasource.write.payload.class=" + payloadPackage + "OverwriteWithLatestAvroPayload": byCommit,
		v6 + class + "OverwriteWithLatestAvroPayload" + strategy + eventTimeStrategy:               byCommit,
		v6 + class + "DefaultHoodieRecordPayload" + strategy + commitTimeStrategy:                  byEvent,
		v6 + class + "EventTimeAvroPayload datasource.write.payload.class=other":                   byEvent,
		v8 + "record.merge.mode=COMMIT_TIME_ORDERING":                                              byCommit,
		v9 + event: byEvent,
		v8 + event + "table.partial.update.mode=IGNORE_DEFAULTS":                                                          byEvent,
		v9 + event + "table.partial.update.mode=FILL_UNAVAILABLE":                                                         byEvent,
		v9 + event + "table.partial.update.mode=IGNORE_DEFAULTS":                                                          mode{ordering: []string{"ts"}, fill: true},
		v8 + custom + class + "AWSDmsAvroPayload":                                                                         mode{payload: dmsPayload, markerField: "Op", marker: "D"},
		v6 + "compaction.payload.class=org.apache.hudi.payload.AWSDmsAvroPayload":                                         mode{payload: dmsPayload, markerField: "Op", marker: "D"},
		v9 + "record.merge.mode=COMMIT_TIME_ORDERING " + marker + "field=a " + marker + "marker=b payload.delete.field=c": mode{markerField: "a", marker: "b"},

		v6 + "compaction.payload.class=com.example.DefaultHoodieRecordPayload": "hoodie.compaction.payload.class=com.example",
		v6 + class + "FirstValueAvroPayload":                                   "FirstValueAvroPayload",
		v6 + strategy + "1234":                                                 "merger.strategy=1234",
		v6 + "payload.delete.field=Op":                                         "hoodie.payload.delete.field=Op",
		v8 + custom:                                                            "hoodie.record.merge.mode=CUSTOM",
		v8 + custom + class + "DefaultHoodieRecordPayload":                     "DefaultHoodieRecordPayload",
		v9 + "record.merge.mode=CUSTOM record.merge.strategy.id=1234":          "hoodie.record.merge.strategy.id=1234",
		v9 + "record.merge.mode=OTHER":                                         "hoodie.record.merge.mode=OTHER",
		v9 + event + "table.partial.update.mode=FILL_UNCHANGED":                "hoodie.table.partial.update.mode=FILL_UNCHANGED",
	} {
		t.Run(settings, func(t *testing.T) {
			c, err := configOf(settings + " table.precombine.field=ts")
			if err != nil {
				t.Fatal(err)
			}
			got, err := c.mergeMode()
			if mention, refused := want.(string); refused {
				wantError(t, err, fault.Unsupported, mention)
			} else if err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("got %+v, %v, want %+v", got, err, want)
			}
		})
	}
}
