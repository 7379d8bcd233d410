package hudi

import (
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
)

const (
	metaFolder     = ".hoodie"
	propertiesFile = metaFolder + "/hoodie.properties"

	metaFieldsModeKey = "hoodie.meta.fields.mode"
	storageLayoutKey  = "hoodie.table.storage.layout"
)

// config is what hoodie.properties says of reading a table.
type config struct {
	properties
	version     int
	timelineDir string
}

// completionTimes reports whether logs are named by their own commit, and placed by when it completed.
func (c *config) completionTimes() bool { return c.version >= 8 }

// metaFieldsMode says which meta columns hold values. The older flag counts only where it is not set.
func (c *config) metaFieldsMode() string {
	mode := "NONE"
	if c.flag("hoodie.populate.meta.fields", true) {
		mode = "ALL"
	}
	return strings.ToUpper(c.get(metaFieldsModeKey, mode))
}

// hasMetaFields reports whether all meta columns hold values. In no other mode is the record key stored.
func (c *config) hasMetaFields() bool { return c.metaFieldsMode() == "ALL" }

// sortedRuns reports whether the table has the LSM layout, in which a key's versions fold from the base row on.
func (c *config) sortedRuns() bool { return strings.EqualFold(c.get(storageLayoutKey, ""), "lsm_tree") }

func (c *config) mergesOnRead() bool {
	return strings.EqualFold(c.get("hoodie.table.type", ""), "MERGE_ON_READ")
}

func (c *config) orderingFields() []string {
	return c.list("hoodie.table.ordering.fields", "hoodie.table.precombine.field")
}

// listsFiles reports whether Java takes the file listing from the metadata table, and so from commits.
func (c *config) listsFiles() bool {
	return slices.Contains(c.metadataPartitions(), filesPartition)
}

func unsupported(property, value string) error {
	return fault.New(fault.Unsupported, "%s=%s is not supported", property, value)
}

// loadConfig falls back to the backup, which a writer keeps while it replaces the file.
func loadConfig(ctx context.Context, store storage.Store) (*config, error) {
	var first error
	for _, name := range []string{propertiesFile, propertiesFile + ".backup", propertiesFile} {
		p, err := readProperties(ctx, store, name)
		if err == nil {
			return newConfig(p)
		}
		if fault.KindOf(err) != fault.Corrupt {
			return nil, err
		}
		first = cmp.Or(first, err)
	}
	return nil, first
}

func readProperties(ctx context.Context, store storage.Store, name string) (properties, error) {
	data, err := storage.ReadWatched(ctx, store, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New(fault.Corrupt, "%s is missing", store.Location(name))
	} else if err != nil {
		return nil, err
	}
	p, err := parseProperties(data)
	if err == nil {
		sum := crc32.ChecksumIEEE([]byte(p["hoodie.database.name"] + "." + p["hoodie.table.name"]))
		if p["hoodie.table.name"] == "" {
			err = errors.New("hoodie.table.name is missing")
		} else if stored := p.get("hoodie.table.checksum", ""); stored != "" && stored != strconv.FormatUint(uint64(sum), 10) {
			err = errors.New("hoodie.table.checksum does not match")
		}
	}
	return p, fault.At(store.Location(name), 0, err)
}

// readable lists properties with the only values that we read, the default first.
var readable = [][]string{
	{"hoodie.table.type", "COPY_ON_WRITE", "MERGE_ON_READ"},
	{"hoodie.table.base.file.format", "PARQUET", "ORC"},
	{"hoodie.table.format", "native"},
	{storageLayoutKey, "default", "lsm_tree"},
	{metaFieldsModeKey, "ALL", "NONE", "COMMIT_TIME_ONLY", "FILE_NAME_ONLY", "COMMIT_TIME_AND_FILE_NAME"},
	{"hoodie.bootstrap.base.path", ""},
}

func newConfig(p properties) (*config, error) {
	version := p.get("hoodie.table.version", "0")
	if !slices.Contains([]string{"5", "6", "8", "9", "10"}, version) {
		return nil, fault.New(fault.Unsupported, "hoodie.table.version=%s is not supported; versions 5, 6, 8, 9 and 10 are", version)
	}
	c := &config{properties: p, timelineDir: metaFolder}
	c.version, _ = strconv.Atoi(version)
	layout := "1"
	if c.completionTimes() {
		layout, c.timelineDir = "2", path.Join(metaFolder, p.get("hoodie.timeline.path", "timeline"))
	}
	for _, rule := range append(readable, []string{"hoodie.timeline.layout.version", layout}) {
		value := p.get(rule[0], rule[1])
		if !slices.ContainsFunc(rule[1:], func(known string) bool { return strings.EqualFold(known, value) }) {
			return nil, unsupported(rule[0], value)
		}
	}
	return c, nil
}
