package hudi

import (
	"context"
	"path"
	"slices"
	"sort"
	"strconv"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/reader/internal/resolve/logmerge"
	"github.com/lakeflight/lakeflight/reader/internal/table"
)

const (
	// idSchemaKey holds, in a commit's metadata, the ids of the fields that it wrote.
	idSchemaKey  = "latest_schema"
	schemaFolder = metaFolder + "/.schema"
)

// setLayouts gives each slice's blocks their layouts, if the version's last write used schema-on-read.
func (s *state) setLayouts(ctx context.Context, v view, blocks [][]logmerge.Block) error {
	last := s.lastWrite(v)
	if last == "" || s.commit(last).Extra[idSchemaKey] == "" {
		return nil
	}
	current, err := s.committedIDs(last)
	if err != nil {
		return err
	}
	history, err := s.schemaHistory(ctx, last)
	if err != nil {
		return err
	}
	m := idMatcher{state: s, table: current, history: history, ofCommit: map[string]*plan.Layout{}}
	for _, schema := range history {
		m.ofHistory = append(m.ofHistory, plan.NewLayout(schema.fields, current.fields))
	}
	for _, slice := range blocks {
		for i, block := range slice {
			if slice[i].Layout, err = m.layout(ctx, block); err != nil {
				return err
			}
		}
	}
	return nil
}

// lastWrite returns the time of the version's last commit that can have changed the schema, or "".
func (s *state) lastWrite(v view) string {
	for _, time := range slices.Backward(s.timeline.times) {
		if c := s.commit(time); c != nil && v.sees(time) && !c.isService() {
			return time
		}
	}
	return ""
}

func (s *state) committedIDs(time string) (idSchema, error) {
	schema, err := parseIDSchema([]byte(s.commit(time).Extra[idSchemaKey]))
	return schema, fault.At(idSchemaKey+" of commit "+time+" of "+s.store.Location("."), 0, err)
}

// schemaHistory reads the history that the newest commit saved. Each saves all of it.
func (s *state) schemaHistory(ctx context.Context, since string) ([]idSchema, error) {
	entries, err := storage.ListIfExists(ctx, s.store, schemaFolder)
	if err != nil {
		return nil, err
	}
	var name string
	for _, e := range entries {
		m := instantName.FindStringSubmatch(e.Name)
		if m != nil && m[3] == "schemacommit" && m[4] == "" && m[1] >= since && s.commit(m[1]) != nil {
			name = max(name, path.Join(schemaFolder, e.Name))
		}
	}
	if name == "" {
		return nil, fault.New(fault.Corrupt, "%s lacks the history of schemas that commit %s saved", s.store.Location(schemaFolder), since)
	}
	return table.ParseFile(ctx, s.store, name, parseSchemaHistory)
}

// idMatcher finds the ids that blocks were written with, and matches them to the table's.
type idMatcher struct {
	state     *state
	table     idSchema
	history   []idSchema
	ofHistory []*plan.Layout
	// ofCommit is keyed by the text of a commit's schema.
	ofCommit map[string]*plan.Layout
}

func (m *idMatcher) layout(ctx context.Context, block logmerge.Block) (*plan.Layout, error) {
	if block.Deletes() {
		return nil, nil
	}
	time, err := m.state.writtenAt(ctx, block)
	if err != nil {
		return nil, err
	}
	// Java asks a base file's commit first, and for a block only the history.
	if c := m.state.commit(time); !block.Change && c != nil && c.Extra[idSchemaKey] != "" {
		layout, known := m.ofCommit[c.Extra[idSchemaKey]]
		if !known {
			stored, err := m.state.committedIDs(time)
			if err != nil {
				return nil, err
			}
			layout = plan.NewLayout(stored.fields, m.table.fields)
			m.ofCommit[c.Extra[idSchemaKey]] = layout
		}
		return layout, nil
	}
	version, _ := strconv.ParseInt(time, 10, 64)
	if after := sort.Search(len(m.history), func(i int) bool { return m.history[i].version > version }); after > 0 {
		return m.ofHistory[after-1], nil
	}
	// Java numbers such a file's fields afresh or goes by name, depending on its kind and its age.
	if m.ofHistory[0] != nil {
		return nil, fault.New(fault.Unsupported, "%s is older than the history of schemas (hoodie.schema.on.read.enable), "+
			"and reading it after a column was renamed or added again is not supported", m.state.store.Location(block.Path))
	}
	return nil, nil
}

// writtenAt returns the instant that wrote a block.
func (s *state) writtenAt(ctx context.Context, block logmerge.Block) (string, error) {
	fileID, named := parseFileName(path.Base(block.Path))
	if named == nil {
		return "", fault.New(fault.Unsupported, "schema-on-read (hoodie.schema.on.read.enable) of the external file %s is not supported", s.store.Location(block.Path))
	}
	if !block.Change || s.config.completionTimes() {
		return named.time, nil
	}
	file := s.groups[groupID{partitionOf(block.Path), fileID}][block.Path]
	log, err := readLog(ctx, s.env, s.store, file.listed())
	if err != nil {
		return "", err
	}
	at := sort.Search(len(log.blocks), func(i int) bool { return log.blocks[i].content.Offset > block.Offset })
	return log.blocks[at-1].instant, nil
}
