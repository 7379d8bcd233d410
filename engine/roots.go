package engine

import (
	"github.com/lakeflight/lakeflight/catalog"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/reader"
)

func parseRoots(config Config) ([]catalog.Root, error) {
	roots, err := catalog.ParseCatalogs(config.Stores, config.Catalogs, config.StorageTimeout, func(err error) {
		config.Log.Warn("cannot list the tables of a catalog", "error", err)
	})
	if err != nil {
		return nil, err
	}
	for name, format := range config.Detection.Formats {
		if err := fault.OneOf("--table-format for "+name, format, reader.FormatNames()...); err != nil {
			return nil, err
		}
	}
	config.Detection.Log = config.Log
	for _, spec := range config.Tables {
		root, err := catalog.ParseRoot(config.Stores, spec, config.Detection)
		if err != nil {
			return nil, err
		}
		roots = append(roots, root)
	}
	tableOptions, err := catalog.ParseTableOptions(config.TableOptions)
	for i := range roots {
		roots[i].TableOptions = tableOptions
	}
	return roots, err
}
