package paimon

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/lakeflight/lakeflight/internal/storage"
)

const btreeIndexType = "btree"

// levelID names the files that one payload can cover.
type levelID struct {
	from *source
	bucketID
	level int
}

// indexGroup is the files that compaction wrote into one level of a bucket, and the payloads over them.
type indexGroup struct {
	from *source
	// parts are in order of name. The ordinals of part i lie from starts[i] to starts[i+1].
	parts  []int
	starts []int64
	// payloads is keyed by column. It holds nil for a column with several, of which none is used.
	payloads map[string]*payload
}

type payload struct {
	storage.Range
	keyType  *dataType
	hasNulls bool
}

// indexGroups returns the groups that have a payload. With an error, it returns those that it could make out.
func (n *nativeIndex) indexGroups() (indexed []*indexGroup, _ error) {
	groups := map[levelID]*indexGroup{}
	var sources []*source
	for part, f := range n.files {
		if f.source != sourceCompact || f.level == 0 || !f.from.usesBTrees() {
			continue
		}
		id := levelID{f.from, f.bucketID, f.level}
		if groups[id] == nil {
			groups[id] = &indexGroup{from: f.from, payloads: map[string]*payload{}}
			indexed = append(indexed, groups[id])
		}
		groups[id].parts, sources = append(groups[id].parts, part), append(sources, f.from)
	}
	for _, g := range indexed {
		slices.SortFunc(g.parts, func(a, b int) int { return compareNames(n.files[a].name, n.files[b].name) })
		g.starts = []int64{0}
		for i, part := range g.parts {
			g.starts = append(g.starts, g.starts[i]+n.files[part].rows)
		}
	}
	var errs []error
	for _, s := range slices.Compact(sources) {
		errs = append(errs, n.addPayloads(s, groups))
	}
	return slices.DeleteFunc(indexed, func(g *indexGroup) bool { return len(g.payloads) == 0 }), errors.Join(errs...)
}

func (s *source) usesBTrees() bool {
	o := s.current.options
	return o[btreeColumnsOption] != "" && o.choice(indexEnabledOption, "true") == "true"
}

// addPayloads returns the first reason why one of a source's payloads could not be judged.
func (n *nativeIndex) addPayloads(s *source, groups map[levelID]*indexGroup) (first error) {
	columns, err := btreeColumns(s.current)
	if err != nil && s.schemaID == s.latestSchemaID() { // an older schema need not suit the latest options
		return err
	}
	for _, index := range s.indexes {
		if index.indexType != btreeIndexType || index.global == nil || index.global.sourceMeta == nil {
			continue
		}
		meta, err := parseSourceMeta(index.global.sourceMeta)
		g, at := groups[levelID{s, index.bucketID, meta.level}], indexByID(columns, index.global.fieldID)
		if err == nil && g != nil && at >= 0 {
			err = n.addPayload(g, index, meta, columns[at])
		}
		if err != nil {
			first = cmp.Or(first, fmt.Errorf("%s: %w", index.name, err))
		}
	}
	return first
}

func (n *nativeIndex) addPayload(g *indexGroup, index *indexFile, meta sourceMeta, indexed field) error {
	files := make([]*liveFile, len(g.parts))
	for i, part := range g.parts {
		// The keys could be of the type from before a cast, or shifted by the writer's time zone.
		if files[i] = n.files[part]; files[i].schema.layout.Casts(indexed.Name) || !files[i].readsAsWritten([]field{indexed}) {
			return nil
		}
	}
	if !builtFrom(index, meta, files) {
		return nil
	}
	if _, several := g.payloads[indexed.Name]; several {
		g.payloads[indexed.Name] = nil
		return nil
	}
	stored, err := g.from.indexRange(index)
	hasNulls, ok := parseHasNulls(index.global.indexMeta)
	if !ok {
		return errors.New("its index metadata is malformed")
	} else if err == nil {
		g.payloads[indexed.Name] = &payload{stored, indexed.Type, hasNulls}
	}
	return err
}
