package paimon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/reader/internal/table"
)

// moment is a snapshot of a branch, and the schema under which it is read.
type moment struct {
	*branch
	snapshot *snapshot
	schemaID int64
}

// versionText matches a snapshot's id and the schema's, and then those of the branch that supplements it.
var versionText = regexp.MustCompile(`^(\d{1,18})(?:-s(\d{1,18})(?:\+(\d{1,18})-s(\d{1,18}))?)?$`)

// travel returns what a view reads of a branch and, unless that is nil, of the other one that supplements it.
func travel(ctx context.Context, own, other *branch, view plan.View) (moments []moment, version string, err error) {
	match := versionText.FindStringSubmatch(view.Version)
	if own.hasTag(view.Version) || view.Version != "" && match == nil {
		// As in Java, no other branch adds to a tag.
		s, err := own.tagged(ctx, view.Version)
		if err != nil {
			return nil, "", err
		}
		if moments = []moment{{own, s, s.SchemaID}}; other != nil || !own.retains(s.ID) {
			return moments, view.Version, nil
		}
		return moments, versionOf(moments), nil
	}
	for i, b := range []*branch{own, other} {
		m := moment{branch: b, schemaID: unknown}
		switch {
		case b == nil:
			continue
		case !view.AsOf.IsZero():
			m.snapshot, err = b.asOf(ctx, view.AsOf)
		case match == nil:
			m.snapshot, m.schemaID = b.latest, b.latestSchemaID()
		case match[1+2*i] != "":
			m.snapshot, m.schemaID, err = b.pinned(ctx, match[1+2*i], match[2+2*i])
		default:
			// Java takes the first snapshot if all are later.
			if m.snapshot, err = b.search(ctx, moments[0].snapshot.TimeMillis); m.snapshot == nil && err == nil {
				m.snapshot, err = b.numbered(ctx, 1)
			}
		}
		if err != nil {
			return nil, "", err
		}
		if m.schemaID == unknown {
			m.schemaID = m.snapshot.SchemaID
		}
		moments = append(moments, m)
	}
	if match != nil && match[3] != "" && other == nil {
		return nil, "", fault.Expired("version %s is of two branches, and the table no longer has a fallback branch", view.Version)
	}
	return moments, versionOf(moments), nil
}

// versionOf returns the text that names the moments: the snapshot's id alone, where that is enough.
func versionOf(moments []moment) string {
	own := moments[0]
	if id := strconv.FormatInt(own.snapshot.ID, 10); len(moments) == 1 && own.schemaID == own.snapshot.SchemaID && !own.hasTag(id) {
		return id
	}
	var parts []string
	for _, m := range moments {
		parts = append(parts, fmt.Sprintf("%d-s%d", m.snapshot.ID, m.schemaID))
	}
	return strings.Join(parts, "+")
}

// versions returns the ids of recent snapshots, the latest last.
func (b *branch) versions() []string { return table.NumberedVersions(max(b.earliest, 1), b.latest.ID) }

func (b *branch) retains(id int64) bool { return id >= b.earliest && id <= b.latest.ID }

func (b *branch) hasTag(name string) bool {
	return name != "" && slices.ContainsFunc(b.tags, func(e storage.Entry) bool { return e.Name == "tag-"+name })
}

func (b *branch) tagged(ctx context.Context, name string) (*snapshot, error) {
	if b.hasTag(name) {
		if s, err := b.readSnapshot(ctx, b.path("tag", "tag-"+name)); !errors.Is(err, fs.ErrNotExist) {
			return s, err
		}
	}
	var tags []string
	for _, entry := range b.tags {
		tags = append(tags, strings.TrimPrefix(entry.Name, "tag-"))
	}
	return nil, fault.New(fault.NotFound, "no version %q: it is neither a snapshot id nor a tag of branch %s%s", name, b.name, fault.Hint(name, tags))
}

// pinned takes the digits of a snapshot's id and, unless they are empty, of a schema's.
func (b *branch) pinned(ctx context.Context, snapshotID, schemaID string) (s *snapshot, schema int64, err error) {
	id, _ := strconv.ParseInt(snapshotID, 10, 64)
	if s, err = b.numbered(ctx, id); err != nil || schemaID == "" {
		return s, unknown, err
	}
	schema, _ = strconv.ParseInt(schemaID, 10, 64)
	if schema < s.SchemaID || !slices.ContainsFunc(b.schemaFiles, func(f numberedFile) bool { return f.id == schema }) {
		return nil, 0, fault.New(fault.NotFound, "no version %d-s%d: branch %s has no such schema for that snapshot", id, schema, b.name)
	}
	return s, schema, nil
}

func (b *branch) numbered(ctx context.Context, id int64) (*snapshot, error) {
	switch {
	case id == 0:
		return new(snapshot), nil
	case id == b.latest.ID:
		return b.latest, nil
	case id > b.latest.ID:
		return nil, fault.New(fault.NotFound, "no version %d: the latest snapshot of branch %s is %d", id, b.name, b.latest.ID)
	}
	s, err := b.readNumbered(ctx, id)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Expired("branch %s no longer has snapshot %d; the earliest kept is %d", b.name, id, max(b.earliest, id+1))
	}
	return s, err
}

func (b *branch) asOf(ctx context.Context, at time.Time) (*snapshot, error) {
	s, err := b.search(ctx, at.UnixMilli())
	switch text := at.Format(time.RFC3339Nano); {
	case s != nil || err != nil:
		return s, err
	case b.earliest > 1:
		return nil, fault.Expired("branch %s keeps no snapshot from %s or before; the earliest kept is %d", b.name, text, b.earliest)
	default:
		return nil, fault.New(fault.NotFound, "no version at or before %s: the first snapshot of branch %s is later", text, b.name)
	}
}

// search returns the last snapshot that was committed at or before a time, or nil.
func (b *branch) search(ctx context.Context, millis int64) (found *snapshot, _ error) {
	for low, high := max(b.earliest, 1), b.latest.ID; low <= high; {
		s, err := b.numbered(ctx, low+(high-low)/2)
		switch {
		case err != nil:
			return nil, err
		case s.TimeMillis <= millis:
			found, low = s, s.ID+1
		default:
			high = s.ID - 1
		}
	}
	return found, nil
}
