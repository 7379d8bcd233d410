package table

import (
	"encoding/json"
	"strings"
)

// The keys that translators leave in a table's properties or commits.
const (
	XTableKey  = "XTABLE_METADATA"
	UniFormKey = "delta-version"
)

// Origin says whether a format's metadata was written by the table's own writers, or translated from that
// of another format. Formats are named in lower case.
type Origin struct {
	// Empty says that nothing has been committed.
	Empty bool
	// Copy says that the latest rows were translated from Source, which is "" if that is not recorded.
	Copy   bool
	Source string
	// Exports holds the formats to which the table's writers translate it.
	Exports []string
}

// OriginOf reads the properties of a table, or of a commit.
func OriginOf(properties map[string]string) Origin {
	if text, ok := properties[XTableKey]; ok {
		var sync struct{ SourceTableFormat string }
		_ = json.Unmarshal([]byte(text), &sync) // it is a copy even so
		return Origin{Copy: true, Source: strings.ToLower(sync.SourceTableFormat)}
	}
	if _, ok := properties[UniFormKey]; ok {
		return Origin{Copy: true, Source: "delta"}
	}
	return Origin{}
}
