package hudi

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/reader/internal/file/avro"
	"github.com/lakeflight/lakeflight/reader/internal/file/parquet"
)

var metaFields = []string{"_hoodie_commit_time", "_hoodie_commit_seqno", recordKeyField, "_hoodie_partition_path", "_hoodie_file_name"}

// isService reports whether a commit rewrote files with the schema that it started with, which may be old by its end.
func (c *commit) isService() bool {
	return slices.Contains([]string{"CLUSTER", "COMPACT", "INDEX", "LOG_COMPACT"}, c.Operation)
}

// schema returns the table's columns at a version: the meta columns, then its own.
func (s *state) schema(ctx context.Context, v view, chosen []fileSlice) ([]arrow.Field, error) {
	v, err := s.schemaView(v)
	if err != nil {
		return nil, err
	}
	stored, err := s.storedSchema(ctx, v, chosen)
	if err != nil {
		return nil, err
	}
	var fields []arrow.Field
	if !s.hasExternalFiles() {
		for _, name := range metaFields {
			fields = append(fields, column.Field(name, arrow.BinaryTypes.String))
		}
	}
	operations, err := s.storesOperations(ctx, chosen)
	if err != nil {
		return nil, err
	}
	if operations {
		fields = append(fields, column.Field(operationField, arrow.BinaryTypes.String))
	}
	meta := column.Names(fields)
	for _, field := range stored {
		if !slices.Contains(meta, field.Name) {
			fields = append(fields, column.Served(field))
		}
	}
	if s.config.flag(dropPartitionsKey, false) {
		for _, name := range s.config.partitionFields() {
			if !slices.Contains(column.Names(fields), name) {
				fields = append(fields, column.Field(name, arrow.BinaryTypes.String))
			}
		}
	}
	return fields, nil
}

// schemaView returns the version whose schema a version is read with. For an archived one, Java takes
// the latest and matches it by name.
func (s *state) schemaView(v view) (view, error) {
	if v.upTo == emptyVersion || v.upTo >= v.oldest {
		return v, nil
	}
	latest := s.timeline.latest()
	then, now := s.commit(s.lastWrite(v)), s.commit(s.lastWrite(latest))
	if then != nil && now != nil && now.Extra[idSchemaKey] != "" && then.Extra["schema"] != now.Extra["schema"] {
		return v, fault.New(fault.Unsupported, "version %s is archived, and reading it after a change of schema under "+
			"hoodie.schema.on.read.enable is not supported: Hudi's own reader gives nulls for renamed columns", v.upTo)
	}
	return latest, nil
}

// schemaText returns the Avro schema that the metadata gives a version, or "", and where it stands.
func (s *state) schemaText(v view) (text, source string) {
	byService := true
	for _, time := range slices.Backward(s.timeline.times) {
		c := s.commit(time)
		if c == nil || !v.sees(time) || c.Extra["schema"] == "" || c.Extra["schema"] == `"null"` {
			continue
		}
		if service := c.isService(); text == "" || byService && !service {
			text, source, byService = c.Extra["schema"], "the schema of commit "+time, service
		}
	}
	if text == "" {
		source = "hoodie.table.create.schema"
		text = s.config.get(source, "")
	}
	return text, source
}

func (s *state) storedSchema(ctx context.Context, v view, chosen []fileSlice) ([]arrow.Field, error) {
	if text, source := s.schemaText(v); text != "" {
		return s.avroFields(ctx, text, source+" of "+s.store.Location("."), 0)
	}
	newest := newestBase(chosen)
	if newest == nil {
		if slices.ContainsFunc(chosen, func(slice fileSlice) bool { return len(slice.logs) > 0 }) {
			return nil, fault.New(fault.Unsupported, "%s has logs, and no commit or base file that gives its schema", s.store.Location("."))
		}
		return nil, nil
	}
	return s.baseFields(ctx, newest)
}

func newestBase(chosen []fileSlice) (newest *dataFile) {
	for _, slice := range chosen {
		if slice.base != nil && (newest == nil || slice.base.time > newest.time) {
			newest = slice.base
		}
	}
	return newest
}

func (s *state) baseFields(ctx context.Context, base *dataFile) ([]arrow.Field, error) {
	src := storage.NewReader(s.store, base.whole(), storage.Metadata)
	defer src.Close()
	if base.isORC() {
		return s.orcFields(ctx, src)
	}
	file, err := parquet.Open(ctx, s.env, src)
	if err != nil {
		return nil, err
	}
	return file.Fields(), nil
}

// storesOperations reports whether rows have a sixth meta column, which only a data file shows.
func (s *state) storesOperations(ctx context.Context, chosen []fileSlice) (bool, error) {
	if !s.config.hasMetaFields() {
		return false, nil
	}
	fields, err := s.newestFields(ctx, chosen)
	if kind := fault.KindOf(err); kind == fault.Corrupt || kind == fault.Unsupported {
		return false, nil // only a read that needs the file should fail
	}
	return slices.Contains(column.Names(fields), operationField), err
}

// newestFields returns the fields of the newest base file, or of a newer log.
func (s *state) newestFields(ctx context.Context, chosen []fileSlice) ([]arrow.Field, error) {
	base := newestBase(chosen)
	var logs []*dataFile
	for _, slice := range chosen {
		for _, log := range slice.logs {
			if base == nil || log.time >= base.time {
				logs = append(logs, log)
			}
		}
	}
	slices.SortFunc(logs, compareFiles)
	for _, file := range slices.Backward(logs) {
		log, err := readLog(ctx, s.env, s.store, file.listed())
		if err != nil {
			return nil, err
		}
		for _, b := range slices.Backward(log.blocks) {
			if (b.kind == avroBlock || b.kind == parquetBlock) && !b.partial {
				return s.avroFields(ctx, b.schema.Value(), s.store.Location(file.path), b.content.Offset)
			}
		}
	}
	if base == nil {
		return nil, nil
	}
	return s.baseFields(ctx, base)
}

// checkEvolution refuses, before any row is sent, a change of schema that the metadata shows and that
// we cannot follow. Files of archived commits are checked when they are read.
func (s *state) checkEvolution(ctx context.Context, snapshot *plan.Snapshot) error {
	type shape struct {
		schema, layout string
		partial        bool
	}
	table := arrow.StructOf(snapshot.Fields...)
	checked := map[shape]bool{}
	for _, part := range snapshot.Parts {
		block, isLog := part.File.(blockOpener)
		text := block.schema
		if !isLog {
			text = s.baseSchema(part)
		}
		key := shape{text, part.Layout.String(), block.partial}
		if text == "" || checked[key] {
			continue
		}
		checked[key] = true
		schema, err := avro.Load(ctx, s.env.Cache, text)
		if err != nil {
			if isLog {
				return fault.At(s.store.Location(part.Path), part.Offset, err)
			}
			continue // the file has its own
		}
		if err := checkColumns(part.Layout.Rename(schema.Fields()), table, block.partial); err != nil {
			return fmt.Errorf("%s: %w", s.store.Location(part.Path), err)
		}
	}
	return nil
}

// baseSchema returns the schema that a base file was written with, or "" if no commit gives it.
func (s *state) baseSchema(part plan.Part) string {
	_, file := parseFileName(path.Base(part.Path))
	if file == nil {
		return ""
	}
	// A service that ran across a rename may record the new names, and write the old.
	if c := s.commit(file.time); c != nil && (part.Layout == nil || !c.isService()) {
		return c.Extra["schema"]
	}
	return ""
}

func checkColumns(stored []arrow.Field, table *arrow.StructType, partial bool) (err error) {
	names := column.Matcher(stored)
	for _, field := range table.Fields() {
		if at := column.Stored(field.Name, names, table); at >= 0 {
			_, err = column.Convert(column.New(stored[at].Type), field)
		} else if !partial {
			_, err = column.Absent(field, 0)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// avroFields returns the fields of a record schema. An error is reported as damage at an offset of where it is from.
func (s *state) avroFields(ctx context.Context, text, location string, offset int64) ([]arrow.Field, error) {
	schema, err := avro.Load(ctx, s.env.Cache, text)
	if err != nil {
		return nil, fault.At(location, offset, err)
	}
	return schema.Fields(), nil
}
