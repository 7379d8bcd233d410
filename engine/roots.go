package engine

import (
	"regexp"
	"slices"
	"strings"

	"github.com/lakeflight/lakeflight/catalog"
	"github.com/lakeflight/lakeflight/catalog/folder"
	"github.com/lakeflight/lakeflight/catalog/icebergrest"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/reader"
)

var catalogName = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

// openSource returns the source of a --catalog NAME=URI. It is the one place that knows the kinds of catalogs:
// another kind is one more case, by the scheme of its URI.
func openSource(config Config, spec string) (catalog.Source, error) {
	switch name, uri, _ := strings.Cut(spec, "="); {
	case !catalogName.MatchString(name) || uri == "":
		return nil, fault.New(fault.Invalid, "--catalog must be NAME=URI, with a name of letters, digits, _ and -")
	default:
		return icebergrest.New(config.Stores, name, uri, config.StorageTimeout)
	}
}

func newCatalog(config Config) (*catalog.Catalog, error) {
	var named []catalog.Source
	for _, spec := range config.Catalogs {
		source, err := openSource(config, spec)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(named, func(s catalog.Source) bool { return strings.EqualFold(s.Name(), source.Name()) }) {
			return nil, fault.New(fault.Invalid, "--catalog has the name %s twice", source.Name())
		}
		named = append(named, source)
	}
	for name, format := range config.Detection.Formats {
		if err := fault.OneOf("--table-format for "+name, format, reader.FormatNames()...); err != nil {
			return nil, err
		}
	}
	config.Detection.Log = config.Log
	folders, err := folder.New(config.Stores, config.Tables, config.Detection)
	if err != nil {
		return nil, err
	}
	options, err := catalog.ParseTableOptions(config.TableOptions)
	return catalog.New(catalog.Config{
		Env: config.Env, Staleness: config.MaxStaleness, TableOptions: options, Guarded: config.Guarded, Stores: config.Stores, Log: config.Log,
	}, folders, named...), err
}
