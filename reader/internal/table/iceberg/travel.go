package iceberg

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/reader/internal/table"
)

const (
	mainBranch = "main"
	// emptyVersion stands in the place of a snapshot's id for a table that has none.
	emptyVersion = "empty"
)

// moment is a snapshot, which is nil before the first, and the schema under which it is read.
type moment struct {
	snapshot *snapshot
	schema   *schema
}

// versionText matches a snapshot's id, and a schema's.
var versionText = regexp.MustCompile(`^(-?\d{1,19}|` + emptyVersion + `)(?:-s(\d{1,9}))?$`)

// version returns the text that names the moment: the snapshot's id, and the schema's if that is not the snapshot's
// own.
func (m moment) version() string {
	switch s := m.snapshot; {
	case s == nil:
		return fmt.Sprintf("%s-s%d", emptyVersion, m.schema.id)
	case s.SchemaID == nil || *s.SchemaID != m.schema.id:
		return fmt.Sprintf("%d-s%d", s.ID, m.schema.id)
	}
	return strconv.FormatInt(m.snapshot.ID, 10)
}

// Versions returns the current snapshot's recent ancestors, and then itself.
func (m *metadata) Versions() []string {
	ids := []string{}
	for s := m.snapshot(m.CurrentID); s != nil && len(ids) < table.RecentVersions; s = m.snapshot(*s.ParentID) {
		if ids = append(ids, strconv.FormatInt(s.ID, 10)); s.ParentID == nil {
			break
		}
	}
	slices.Reverse(ids)
	return ids
}

func (m *metadata) travel(view plan.View) (moment, error) {
	current := m.schema(m.CurrentSchemaID)
	switch {
	case !view.AsOf.IsZero():
		return m.asOf(view.AsOf)
	case view.Version == "" || view.Version == mainBranch:
		return moment{m.snapshot(m.CurrentID), current}, nil
	}
	ref, isRef := m.Refs[view.Version]
	if match := versionText.FindStringSubmatch(view.Version); match != nil && view.Version != emptyVersion {
		if at, err := m.pinned(match[1], match[2]); err == nil || !isRef {
			return at, err
		}
	}
	if !isRef {
		return moment{}, fault.New(fault.NotFound, "no version %q: it is not a snapshot id, a branch or a tag%s",
			view.Version, fault.Hint(view.Version, slices.Sorted(maps.Keys(m.Refs))))
	}
	at, err := m.numbered(ref.ID)
	if ref.Type == "branch" { // which is written to, as main is, with the table's schema
		at.schema = current
	}
	return at, err
}

// pinned takes the text of a snapshot's id and, unless that is empty, of a schema's.
func (m *metadata) pinned(snapshotID, schemaID string) (at moment, err error) {
	if snapshotID != emptyVersion {
		id, err := strconv.ParseInt(snapshotID, 10, 64)
		if err != nil {
			return at, fault.New(fault.NotFound, "no version %s: it is past the range of snapshot ids", snapshotID)
		}
		if at, err = m.numbered(id); err != nil || schemaID == "" {
			return at, err
		}
	}
	id, _ := strconv.Atoi(schemaID)
	if at.schema = m.schema(id); at.schema == nil {
		err = fault.New(fault.NotFound, "no version %s-s%d: the table has no such schema", snapshotID, id)
	}
	return at, err
}

func (m *metadata) numbered(id int64) (moment, error) {
	s := m.snapshot(id)
	switch {
	case s != nil && s.SchemaID == nil: // old writers did not record it
		return moment{s, m.schema(m.CurrentSchemaID)}, nil
	case s != nil && m.schema(*s.SchemaID) == nil:
		return moment{}, fault.New(fault.Corrupt, "the metadata of %s lacks schema %d of snapshot %d", m.Location, *s.SchemaID, id)
	case s != nil:
		return moment{s, m.schema(*s.SchemaID)}, nil
	case slices.ContainsFunc(m.Snapshots, func(s snapshot) bool { return s.ParentID != nil && *s.ParentID == id && id != noSnapshot }),
		slices.ContainsFunc(m.Log, func(e logEntry) bool { return e.ID == id }):
		return moment{}, fault.Expired("the table no longer keeps snapshot %d", id)
	}
	return moment{}, fault.New(fault.NotFound, "no version %d: the table has no such snapshot, or it has expired", id)
}

// asOf goes by the log, which unlike the snapshots' own times shows rollbacks and leaves out other branches.
func (m *metadata) asOf(at time.Time) (moment, error) {
	for _, entry := range slices.Backward(m.Log) {
		if entry.Millis <= at.UnixMilli() {
			return m.numbered(entry.ID)
		}
	}
	text := at.Format(time.RFC3339Nano)
	if len(m.Log) > 0 {
		if first := m.snapshot(m.Log[0].ID); first == nil || first.ParentID != nil && *first.ParentID != noSnapshot {
			return moment{}, fault.Expired("the table keeps no snapshot from %s or before; the earliest in its log is %d", text, m.Log[0].ID)
		}
	}
	return moment{}, fault.New(fault.NotFound, "no version at or before %s: the table's first snapshot is later", text)
}
