package paimon

import (
	"bytes"
	"encoding/json"

	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/merge/runs"
)

// releaseOf tells from a snapshot's fields which release wrote it, as closely as reading depends on that.
// It returns the zero release for writers that never compact, and so do not maintain a table.
func releaseOf(data []byte) plan.Release {
	var marks struct {
		Version                                     int
		UUID, WriterVersion                         string
		LogOffsets, NextRowID, BaseManifestListSize json.RawMessage
	}
	if json.Unmarshal(data, &marks) != nil {
		return plan.Release{}
	}
	switch {
	case marks.UUID != "" || marks.WriterVersion != "":
		return plan.Release{Major: 2}
	case marks.Version == 1 && marks.NextRowID != nil: // early releases of pypaimon
	case bytes.HasPrefix(marks.LogOffsets, []byte("{")):
		return plan.Release{Major: 1, Minor: 3}
	// No field tells 1.4 from the other languages' writers, but only Java puts a space before a colon.
	case marks.BaseManifestListSize != nil && bytes.Contains(data, []byte(`"commitKind" : `)):
		return plan.Release{Major: 1, Minor: 4}
	}
	return plan.Release{}
}

// followRelease makes an engine fold as a release does, since that one's compactions make its results permanent.
func followRelease(engine *runs.Engine, release plan.Release) {
	for name, c := range engine.Columns {
		switch {
		case c.Function != runs.ListAgg:
		case release == plan.Release{}:
			c.Function = runs.ListAggAgreed
		case release.Before(1, 4):
			c.Function = runs.ListAggAll
		case release.Before(2, 0):
			c.Function = runs.ListAggNonEmpty
		}
		engine.Columns[name] = c
	}
}
