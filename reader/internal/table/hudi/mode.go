package hudi

import (
	"slices"
	"strings"

	"github.com/lakeflight/lakeflight/internal/fault"
)

const (
	eventTimeStrategy  = "eeb8d96f-b1e4-49fd-bbf8-28ac514178e5"
	commitTimeStrategy = "ce9acb64-bde0-424c-9b91-f6ebba25356d"
	payloadStrategy    = "00000000-0000-0000-0000-000000000000"
	payloadPackage     = "org.apache.hudi.common.model."
	mergePrefix        = "hoodie.record.merge.property."
	partialModeKey     = "hoodie.table.partial.update.mode"
	markerFieldKey     = "hoodie.payload.delete.field"
	markerValueKey     = "hoodie.payload.delete.marker"
)

// mode is how a table merges, as far as its properties say.
type mode struct {
	// ordering names the fields whose greatest value wins. Without any, the last write does.
	ordering []string
	// fill says that a winner takes the values that it leaves unset from the loser.
	fill bool
	// unavailable is the text that stands for an unset value. Without it, null does.
	unavailable string
	// A row is a delete if its markerField holds marker.
	markerField, marker string
	// payload names the built-in class whose own code merges the table in Java, or is "".
	payload string
}

// The payloads that amount to a merge mode.
const (
	overwritePayload = "OverwriteWithLatestAvroPayload"
	defaultPayload   = "DefaultHoodieRecordPayload"
	eventTimePayload = "EventTimeAvroPayload"
)

// oldDMSClass is a subclass of dmsPayload that adds nothing. It keeps the class's first name working.
const oldDMSClass = "org.apache.hudi.payload.AWSDmsAvroPayload"

// The payloads whose code differs from every merge mode.
const (
	nonDefaultsPayload = "OverwriteNonDefaultsWithLatestAvroPayload"
	partialPayload     = "PartialUpdateAvroPayload"
	dmsPayload         = "AWSDmsAvroPayload"
	postgresPayload    = "debezium.PostgresDebeziumAvroPayload"
	mysqlPayload       = "debezium.MySqlDebeziumAvroPayload"
)

// mergeMode refuses a table whose rule exists only as someone's Java code.
func (c *config) mergeMode() (m mode, err error) {
	payloadKey, class := c.payload()
	strategyKey, strategy := c.first("hoodie.record.merge.strategy.id", "hoodie.compaction.record.merger.strategy")
	payload, builtIn := strings.CutPrefix(class, payloadPackage)
	switch stored := c.get("hoodie.record.merge.mode", ""); {
	case stored == "EVENT_TIME_ORDERING" && c.completionTimes():
		m.ordering = c.orderingFields()
	case stored == "COMMIT_TIME_ORDERING" && c.completionTimes():
	case !slices.Contains([]string{"", eventTimeStrategy, commitTimeStrategy, payloadStrategy}, strategy):
		return m, customMerger(strategyKey, strategy)
	case !builtIn:
		return m, customMerger(payloadKey, class)
	case stored != "" && c.completionTimes() && (stored != "CUSTOM" || payloadKey == "" || strategy != payloadStrategy):
		return m, customMerger("hoodie.record.merge.mode", stored)
	// Before version 8 the payload class decides, whatever the strategy says.
	case payload == overwritePayload:
	case stored != "CUSTOM" && (payload == defaultPayload || payload == eventTimePayload):
		m.ordering = c.orderingFields()
	default:
		if m = c.payloadMode(payload); m.payload == "" {
			return m, customMerger(payloadKey, class)
		}
	}
	if m.markerField == "" {
		_, m.markerField = c.first(mergePrefix+markerFieldKey, markerFieldKey)
		_, m.marker = c.first(mergePrefix+markerValueKey, markerValueKey)
	}
	if (m.markerField == "") != (m.marker == "") {
		return m, fault.New(fault.Unsupported, "%s=%s with %s=%s is not supported: each needs the other", markerFieldKey, m.markerField, markerValueKey, m.marker)
	}
	if c.version < 9 || m.payload != "" {
		return m, nil
	}
	switch partial := c.get(partialModeKey, ""); partial {
	case "":
	case "IGNORE_DEFAULTS":
		m.fill = true
	case "FILL_UNAVAILABLE":
		m.unavailable = c.get(mergePrefix+"hoodie.write.partial.update.unavailable.value", "")
		m.fill = m.unavailable != ""
	default:
		return m, unsupported(partialModeKey, partial)
	}
	return m, nil
}

func customMerger(property, value string) error {
	return fault.New(fault.Unsupported, "%s=%s merges by Java code, which is not supported; query_type=read_optimized reads the base files", property, value)
}

// payloadMode returns the zero mode for a class that it does not know.
func (c *config) payloadMode(payload string) mode {
	m := mode{payload: payload}
	switch payload {
	case nonDefaultsPayload:
		m.fill = true
	case partialPayload:
		m.fill, m.ordering = true, c.orderingFields()
	case dmsPayload:
		m.markerField, m.marker = "Op", "D"
	case postgresPayload: // it fills unavailable values into a copy that the reader then drops
		m.markerField, m.marker, m.ordering = debeziumOperation, "d", []string{"_event_lsn"}
	case mysqlPayload:
		m.markerField, m.marker, m.ordering = debeziumOperation, "d", []string{"_event_seq"}
	default:
		return mode{}
	}
	return m
}

func (c *config) payload() (key, class string) {
	key, class = c.first("hoodie.compaction.payload.class", "hoodie.table.legacy.payload.class", "hoodie.datasource.write.payload.class")
	switch class {
	case "":
		return "", payloadPackage + defaultPayload
	case oldDMSClass:
		return key, payloadPackage + dmsPayload
	}
	return key, class
}
