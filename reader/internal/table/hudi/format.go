package hudi

import (
	"context"
	"slices"
	"strings"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/reader/internal/table"
)

// Format is Apache Hudi.
var Format = table.Format{
	Name: "hudi", Folder: metaFolder, InPlace: true, Incremental: true, Load: Load, Origin: origin,
	Options: []table.Option{
		{Name: timeZoneOption},
		{Name: releaseOption, OfWriters: true, Check: func(value string) error { return fault.OneOf(releaseOption, value, release0, release1) }},
	},
	Detect: func(_ context.Context, _ storage.Store, entries []storage.Entry) (bool, error) {
		return isTable(entries), nil
	},
	Fragment: func(entries []storage.Entry) string {
		if !isTable(entries) && marksPartition(entries) {
			return "it is a partition of a Hudi table; name the folder that holds .hoodie instead"
		}
		return ""
	},
}

const (
	// timeZoneOption gives the time zone in which a table's writers ran, for plan.View.AsOf.
	timeZoneOption = "hoodie.table.timeline.timezone"
	// releaseOption says whose rows a table has: release0 or release1.
	releaseOption      = "hudi.release"
	release0, release1 = "0.x", "1.x"
)

func isTable(entries []storage.Entry) bool {
	return slices.ContainsFunc(entries, func(e storage.Entry) bool { return e.Name == metaFolder })
}

func marksPartition(entries []storage.Entry) bool {
	return slices.ContainsFunc(entries, func(e storage.Entry) bool { return strings.HasPrefix(e.Name, partitionMarker) })
}
