package paimon

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strconv"

	"github.com/lakeflight/lakeflight/merge/runs"
)

// release is the first two numbers of a release of Paimon. The zero release is none.
type release struct{ major, minor int }

func (r release) before(major, minor int) bool {
	return r.major < major || r.major == major && r.minor < minor
}

var releaseText = regexp.MustCompile(`^(\d{1,3})\.(\d{1,3})(?:\.\d+)?$`)

func parseRelease(text string) (r release) {
	if match := releaseText.FindStringSubmatch(text); match != nil {
		r.major, _ = strconv.Atoi(match[1])
		r.minor, _ = strconv.Atoi(match[2])
	}
	return r
}

// releaseOf tells from a snapshot's fields which release wrote it, as closely as reading depends on that.
// It returns the zero release for writers that never compact, and so do not maintain a table.
func releaseOf(data []byte) release {
	var marks struct {
		Version                                     int
		UUID, WriterVersion                         string
		LogOffsets, NextRowID, BaseManifestListSize json.RawMessage
	}
	if json.Unmarshal(data, &marks) != nil {
		return release{}
	}
	switch {
	case marks.UUID != "" || marks.WriterVersion != "":
		return release{major: 2}
	case marks.Version == 1 && marks.NextRowID != nil: // early releases of pypaimon
	case bytes.HasPrefix(marks.LogOffsets, []byte("{")):
		return release{major: 1, minor: 3}
	// No field tells 1.4 from the other languages' writers, but only Java puts a space before a colon.
	case marks.BaseManifestListSize != nil && bytes.Contains(data, []byte(`"commitKind" : `)):
		return release{major: 1, minor: 4}
	}
	return release{}
}

// followRelease makes an engine fold as a release does, since that one's compactions make its results permanent.
func followRelease(engine *runs.Engine, by release) {
	for name, c := range engine.Columns {
		switch {
		case c.Function != runs.ListAgg:
		case by == release{}:
			c.Function = runs.ListAggAgreed
		case by.before(1, 4):
			c.Function = runs.ListAggAll
		case by.before(2, 0):
			c.Function = runs.ListAggNonEmpty
		}
		engine.Columns[name] = c
	}
}
