package paimon

import (
	"maps"
	"slices"

	"github.com/lakeflight/lakeflight/internal/fault"
)

// readableValues lists the options that change what Java reads, each with the values that we follow.
// One without any must not be set.
var readableValues = map[string][]string{
	"type":                   {"table", "materialized-table", "materialized_table"},
	"chain-table.enabled":    {"false"},
	"pk-clustering-override": {"false"},
	"postpone.merge-on-read": {"false"},
	"primary-key.nullable":   {"false"},
	// The catalog would filter rows and mask columns.
	"query-auth.enabled": {"false"},

	// Stored in a table, these pin all of its reads to another snapshot or a part of one.
	"scan.mode":       {"default", "latest", "latest-full", "full"},
	"batch-scan-mode": {"none"},
	"scan.bucket":     nil, "scan.snapshot-id": nil, "scan.tag-name": nil, "scan.version": nil, "scan.watermark": nil,
	"scan.timestamp": nil, "scan.timestamp-millis": nil, "scan.creation-time-millis": nil, "scan.file-creation-time-millis": nil,
	"incremental-between": nil, "incremental-between-timestamp": nil, "incremental-to-auto-tag": nil,
}

// checkReadable refuses a schema with types or options under which we would not read what Java does.
func checkReadable(s *schema, branch string) error {
	for _, name := range slices.Sorted(maps.Keys(s.options)) {
		allowed, listed := readableValues[name]
		if listed && !slices.Contains(allowed, s.options.choice(name, "")) || name == "branch" && s.options[name] != branch {
			return s.options.refuse(name)
		}
	}
	if s.options.isTrue(dataEvolutionOption) && len(s.primaryKeys) > 0 {
		return s.options.refuse(dataEvolutionOption)
	}
	for _, f := range s.fields {
		if t := f.Type.unknown(); t != nil {
			return fault.New(fault.Unsupported, "column %q has the type %s, which is not supported", f.Name, t.name)
		}
	}
	return checkMapLayouts(s, s)
}

// checkMapLayouts refuses the files of a schema that shreds a map which is still read.
func checkMapLayouts(written, current *schema) error {
	for _, f := range written.fields {
		name := "fields." + f.Name + ".map.storage-layout"
		if written.options.choice(name, "default") != "default" && indexByID(current.fields, f.ID) >= 0 {
			return written.options.refuse(name)
		}
	}
	return nil
}

// checkAlike refuses two branches whose rows cannot be served as one table's.
func checkAlike(own, other *source) error {
	if sameFields(own.current.fields, other.current.fields) && slices.Equal(own.current.partitionKeys, other.current.partitionKeys) {
		return nil
	}
	return fault.New(fault.Unsupported, "branch %s and its scan.fallback-branch or scan.primary-branch %s differ in their columns or partition keys, which is not supported",
		own.name, other.name)
}

func sameFields(a, b []field) bool {
	return slices.EqualFunc(a, b, func(x, y field) bool {
		return x.Name == y.Name && x.Type.sameScalar(y.Type) && sameFields(x.Type.members, y.Type.members)
	})
}
