package reader

import (
	"context"
	"log/slog"
	"path"
	"slices"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader/internal/table/delta"
	"github.com/lakeflight/lakeflight/reader/internal/table/hudi"
	"github.com/lakeflight/lakeflight/reader/internal/table/iceberg"
	"github.com/lakeflight/lakeflight/reader/internal/table/paimon"
	"github.com/lakeflight/lakeflight/reader/internal/table/plain"
	"github.com/lakeflight/lakeflight/reader/internal/table/provenance"
)

// Loader reads a table's current metadata. Given what it returned before, or nil, it reads only
// what is new, and returns that same state if nothing is. It notes in the context's storage.Watch what any
// commit must change.
type Loader func(ctx context.Context, env *work.Env, store storage.Store, previous plan.State) (plan.State, error)

// Options is what an operator says of how to read tables.
type Options struct {
	// GuessIcebergVersion takes the metadata file with the highest number where only a catalog knows the current one.
	GuessIcebergVersion bool
	// Formats holds, by table name, the one of FormatNames to read a table as, whatever else its folder holds.
	Formats map[string]string
	// Above opens the folders above a location, to see whether it lies inside a table. It may be nil.
	Above func(location string) ([]storage.Store, error)
	// Log may be nil.
	Log *slog.Logger

	format string
}

// For returns the options for the table with a name.
func (o Options) For(table string) Options {
	o.format = o.Formats[table]
	return o
}

const plainFormat = "parquet"

// FormatNames returns the formats that a table can be read as.
func FormatNames() []string { return []string{"delta", "hudi", "iceberg", "paimon", plainFormat} }

// format is one whose metadata a folder holds.
type format struct {
	name   string
	load   Loader
	origin func(context.Context, plan.State) (provenance.Origin, error)
}

// Detect returns the loader of the table at the root of a store that holds these entries, or nil
// if it is no table. It also returns those of the entries under which other tables may lie.
func Detect(ctx context.Context, store storage.Store, entries []storage.Entry, options Options) (Loader, []storage.Entry, error) {
	if hudi.IsPartition(entries) && !hudi.IsTable(entries) {
		return options.alone(".", refuse("it is a partition of a Hudi table; name the folder that holds .hoodie instead")), nil, nil
	}
	formats, err := markedFormats(ctx, store, entries, options)
	switch setting := options.format; {
	case err != nil:
		return nil, nil, err
	case len(formats) > 0 && formats[0].name == "paimon" && paimon.IsBranch(store):
		table := storage.Parent(storage.Parent(store.Location(".")))
		return refuse("it is a branch of a Paimon table; name " + table + ", and the branch in the option branch"), nil, nil
	case len(formats) > 0 && setting == "":
		return (&choice{formats, entries, options}).load, nil, nil
	case len(formats) > 0 && setting == plainFormat:
		return plain.Load, nil, nil
	case setting != "" && setting != plainFormat:
		if at := slices.IndexFunc(formats, func(f format) bool { return f.name == setting }); at >= 0 {
			return formats[at].load, nil, nil
		}
		return refuse("--table-format says " + setting + ", and the folder has no metadata of that format"), nil, nil
	case hasFolder(entries, sinkFolder):
		return refuse("Spark streaming sink tables are not supported"), nil, nil
	}
	isTable, others, err := plain.Detect(ctx, store, entries)
	if isTable {
		return options.alone(".", plain.Load), others, err
	}
	return nil, others, err
}

// DetectFile returns the loader of a table that is one file of a store.
func DetectFile(name string, options Options) Loader {
	if iceberg.IsMetadataFile(name) {
		return func(ctx context.Context, env *work.Env, store storage.Store, previous plan.State) (plan.State, error) {
			return LoadIceberg(ctx, env, iceberg.InFile(store, name), previous)
		}
	}
	return options.alone(name, func(ctx context.Context, env *work.Env, store storage.Store, previous plan.State) (plan.State, error) {
		return plain.LoadFile(ctx, env, store, name, previous)
	})
}

func hasFolder(entries []storage.Entry, name string) bool {
	return slices.ContainsFunc(entries, func(e storage.Entry) bool { return e.Dir && e.Name == name })
}

// HasMetadata reports whether a table has metadata of its own, and is not just what its folder holds.
func HasMetadata(state plan.State) bool { return state.Format() != plainFormat }

// markedFormats returns each format before any that its writers can export to. It notes in the context's
// storage.Watch where another format's metadata would appear.
func markedFormats(ctx context.Context, store storage.Store, entries []storage.Entry, options Options) (formats []format, _ error) {
	watch := storage.WatchOf(ctx)
	if hasFolder(entries, "schema") {
		names, err := store.Names(ctx, "schema")
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(names, func(name string) bool {
			matched, _ := path.Match("schema-[0-9]*", name)
			return matched
		}) {
			formats = append(formats, format{"paimon", paimon.Load, paimon.Origin})
		} else {
			watch.Names(store, "schema", names, storage.Selection{Prefix: "schema-"})
		}
	}
	if hasFolder(entries, delta.LogFolder) {
		formats = append(formats, format{"delta", delta.Load, delta.Origin})
	}
	if hudi.IsTable(entries) {
		formats = append(formats, format{"hudi", hudi.Load, hudi.Origin})
	}
	if hasFolder(entries, iceberg.MetadataFolder) {
		if isTable, err := iceberg.IsTable(ctx, store); err != nil {
			return nil, err
		} else if isTable {
			formats = append(formats, format{"iceberg", icebergLoader(options.GuessIcebergVersion), iceberg.Origin})
		}
	}
	if formats != nil { // without any, the whole folder is watched
		watch.NoFolders(store, slices.DeleteFunc(slices.Clone(formatMarkers), func(name string) bool { return hasFolder(entries, name) })...)
	}
	return formats, nil
}

func refuse(reason string) Loader {
	return func(_ context.Context, _ *work.Env, store storage.Store, _ plan.State) (plan.State, error) {
		return nil, fault.New(fault.Unsupported, "cannot read %s: %s", store.Location("."), reason)
	}
}
