// Package sql parses the statements of docs/sql.md. It knows no table: a WHERE clause is left as
// text, for package expr to parse once the names and parameters in it are known.
package sql

import (
	"errors"
	"fmt"
	"strings"

	"github.com/lakeflight/lakeflight/internal/expr"
	"github.com/lakeflight/lakeflight/internal/fault"
)

// OptimizedSuffix after a table's name names its read-optimized view.
const OptimizedSuffix = "$ro"

// MaxColumns limits a select list, and the columns that it expands to.
const MaxColumns = 100_000

// Kind is what a statement does.
type Kind int

// The kinds of statement.
const (
	Select Kind = iota
	Explain
	Describe
	ShowSchemas
	ShowTables
	ShowIndexes
	CreateIndex
	RefreshIndex
	DropIndex
)

// Updates reports whether the statement changes an index.
func (k Kind) Updates() bool { return k >= CreateIndex }

// Name is a name with dots, and its place. The zero Name stands for none.
type Name struct {
	Parts       []string
	Offset, End int
}

func (n Name) String() string { return strings.Join(n.Parts, ".") }

// Item is one entry of a select list.
type Item struct {
	// Name is a column, what qualifies a star, or only the place of anything else.
	Name
	Star, Count bool
	// Constant is nil unless the item is a literal.
	Constant *expr.Constant
	// Alias is "" if there is none.
	Alias string
}

// Statement is a parsed statement.
type Statement struct {
	Text string
	Kind Kind
	// Table is a schema for ShowTables.
	Table Name
	Alias string
	// Version and AsOf are as in a request.
	Version, AsOf string
	Items         []Item
	// Where is nil if there is no such clause.
	Where *Condition
	// Limit is nil if there is none, or if it is the last parameter, which then stands at LimitOffset.
	Limit       *int64
	LimitOffset int
	// Parameters counts the question marks.
	Parameters int

	// Like is the pattern of a SHOW, or nil.
	Like *string
	// On holds the columns of an index.
	On []Name
	// Include is nil if there is no such clause, and holds only "*" for all columns.
	Include  []string
	IfExists bool
}

// Errorf reports a mistake at a byte offset of the statement.
func (s *Statement) Errorf(offset int, format string, args ...any) error {
	return s.At(offset, fault.New(fault.Invalid, format, args...))
}

// At gives a place to an error about something that the statement names. Other errors pass through.
func (s *Statement) At(offset int, err error) error {
	kind := fault.KindOf(err)
	if kind != fault.Invalid && kind != fault.NotFound {
		return err
	}
	return fault.New(kind, "SQL %w", &expr.Mistake{Text: s.Text, Offset: offset, Message: err.Error()})
}

// moved takes an error whose offset is within a piece of the statement, and reports it at its offset in the
// whole statement, which place computes.
func (s *Statement) moved(err error, place func(offset int) int) error {
	if m, ok := errors.AsType[*expr.Mistake](err); ok {
		return s.Errorf(place(m.Offset), "%s", m.Message)
	}
	return err
}

// quote quotes a client's text for a message, cut to a readable length.
func quote(text string) string { return fmt.Sprintf("%.80q", text) }
