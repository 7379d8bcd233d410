package reader

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader/internal/table"
	"github.com/lakeflight/lakeflight/reader/internal/table/plain"
)

// choice finds, among the formats whose metadata a folder holds, the one that the table's writers commit
// to. The others are copies, which may be behind. It chooses anew at each check, as that can change.
type choice struct {
	formats  []table.Format
	settings Settings
}

// member is one format's metadata. Its state is nil if another's shows it to be a copy.
type member struct {
	table.Origin
	name  string
	state plan.State
	// refusal is set where the state is good only for learning the origin.
	refusal error
}

// chosen is the state of the format that is read, with the others so that the next check reads only what
// is new in them.
type chosen struct {
	plan.State
	members atomic.Pointer[[]member]
}

func (c *chosen) Bytes() int64 {
	bytes := c.State.Bytes()
	for _, m := range *c.members.Load() {
		if m.state != nil && m.state != c.State {
			bytes += m.state.Bytes()
		}
	}
	return bytes
}

func newChosen(state plan.State, members []member) *chosen {
	c := &chosen{State: state}
	c.members.Store(&members)
	return c
}

const howToChoose = "say which to read with --table-format"

func (c *choice) load(ctx context.Context, env *work.Env, store storage.Store, previous plan.State) (plan.State, error) {
	before, _ := previous.(*chosen)
	if before == nil {
		before = newChosen(previous, nil)
	}
	known := *before.members.Load()
	members, err := c.loadMembers(ctx, env, store, known)
	if err != nil {
		return nil, err
	}
	source, err := c.source(ctx, env, store, members, before.State)
	switch {
	case err != nil:
		return nil, err
	case source.state == before.State && known != nil:
		before.members.Store(&members)
		return before, nil
	case source.Copy && !slices.ContainsFunc(known, func(m member) bool { return m.state == before.State && m.Copy }):
		cmp.Or(c.settings.Log, slog.Default()).Warn("the table is a copy, and may be behind its source; --table-format accepts that",
			"location", store.Location("."), "format", source.name, "source", source.Source)
	}
	return newChosen(source.state, members), nil
}

// loadMembers leaves out the formats that have nothing committed, unless all are so.
func (c *choice) loadMembers(ctx context.Context, env *work.Env, store storage.Store, before []member) ([]member, error) {
	var members, empty []member
	for _, f := range c.formats {
		if at := slices.IndexFunc(members, func(m member) bool { return slices.Contains(m.Exports, f.Name) }); at >= 0 {
			members = append(members, member{Origin: table.Origin{Copy: true, Source: members[at].name}, name: f.Name})
			continue
		}
		var known member
		if at := slices.IndexFunc(before, func(m member) bool { return m.name == f.Name }); at >= 0 {
			known = before[at]
		}
		switch m, err := c.loadMember(ctx, env, store, f, known); {
		case fault.KindOf(err) == fault.NotFound:
			empty = append(empty, member{name: f.Name, refusal: err})
		case len(c.formats) > 1 && (fault.KindOf(err) == fault.Unsupported || fault.KindOf(err) == fault.Corrupt):
			return nil, fmt.Errorf("%w; the folder has the metadata of several formats, and you can %s", err, howToChoose)
		case err != nil:
			return nil, err
		case m.Empty:
			empty = append(empty, m)
		default:
			members = append(members, m)
		}
	}
	if members == nil {
		return empty, nil
	}
	return members, nil
}

func (c *choice) loadMember(ctx context.Context, env *work.Env, store storage.Store, f table.Format, known member) (m member, err error) {
	m.name = f.Name
	m.state, err = f.Load(ctx, env, store, known.state)
	if f.Guess != nil && len(c.formats) > 1 && fault.KindOf(err) == fault.Unsupported {
		// Only a catalog knows the current version, but the likeliest shows whether the table is a copy.
		m.refusal = err
		m.state, err = f.Guess(ctx, env, store, known.state)
	}
	if m.Origin = known.Origin; err == nil && m.state != known.state {
		m.Origin, err = f.Origin(ctx, m.state)
	}
	return m, err
}

// source returns the only member that is no copy, if the copies agree. Where all are copies, that is
// the Parquet files that they were made of, or else the only member.
func (c *choice) source(ctx context.Context, env *work.Env, store storage.Store, members []member, previous plan.State) (member, error) {
	originals := slices.DeleteFunc(slices.Clone(members), func(m member) bool { return m.Copy })
	sourceIsHere := func(m member) bool {
		return m.Source == "" || slices.ContainsFunc(members, func(other member) bool { return other.name == m.Source })
	}
	switch {
	case len(originals) == 1 && !slices.ContainsFunc(members, func(m member) bool { return !sourceIsHere(m) }):
		return originals[0], originals[0].refusal
	case !slices.ContainsFunc(members, func(m member) bool { return m.Source != plainFormat }):
		entries, err := store.List(ctx, ".")
		if err != nil {
			return member{}, err
		}
		isTable, _, err := plain.Detect(ctx, store, entries)
		if err != nil {
			return member{}, err
		}
		if isTable {
			state, err := plain.Load(ctx, env, store, previous)
			return member{name: plainFormat, state: state}, err
		}
	}
	if len(members) == 1 {
		return members[0], members[0].refusal
	}
	var found []string
	for _, m := range members {
		if m.Copy {
			m.name += " (a copy of " + cmp.Or(m.Source, "another") + ")"
		}
		found = append(found, m.name)
	}
	return member{}, fault.New(fault.Unsupported, "%s has the metadata of %s, which does not show which is current; %s",
		store.Location("."), strings.Join(found, " and "), howToChoose)
}
