package sql

import (
	"strings"

	"github.com/lakeflight/lakeflight/internal/expr"
	"github.com/lakeflight/lakeflight/internal/fault"
)

func (p *parser) statement() {
	switch first := p.token; {
	case is(first, "INSERT", "UPDATE", "DELETE", "MERGE", "ALTER", "TRUNCATE"):
		p.fail(first.Offset, "%s is not supported; tables are read-only here", strings.ToUpper(first.Text))
	case is(first, "SET", "USE"):
		p.fail(first.Offset, "%s is not supported; give query_type and schema as session options or headers", strings.ToUpper(first.Text))
	case is(first, "("):
		p.leaveToClient(first.Offset, "a subquery")
	case is(first, "DESC"):
		p.token.Text = "DESCRIBE"
	}
	switch p.choose("SELECT", "EXPLAIN", "DESCRIBE", "SHOW", "CREATE", "REFRESH", "DROP") {
	case "SELECT":
		p.query()
	case "EXPLAIN":
		p.Kind = Explain
		p.expect("SELECT")
		p.query()
	case "DESCRIBE":
		p.Kind = Describe
		p.noiseWord("TABLE")
		p.table()
		p.travel()
	case "SHOW":
		p.show()
	case "CREATE":
		p.index(CreateIndex)
	case "REFRESH":
		p.index(RefreshIndex)
	case "DROP":
		p.index(DropIndex)
	}
}

// noiseWord skips a word that may stand before the name of a table, unless it is that name.
func (p *parser) noiseWord(word string) {
	if after := p.peek(); isName(after) || after.Kind == expr.String {
		p.accept(word)
	}
}

func (p *parser) show() {
	switch p.choose("TABLES", "SCHEMAS", "DATABASES", "COLUMNS", "INDEXES", "INDEX") {
	case "TABLES":
		if p.Kind = ShowTables; p.accept("FROM", "IN") {
			p.Table = p.name("the name of a schema")
		}
		p.like()
	case "SCHEMAS", "DATABASES":
		p.Kind = ShowSchemas
		p.like()
	case "COLUMNS":
		p.Kind = Describe
		p.choose("FROM", "IN")
		p.table()
	default:
		if p.Kind = ShowIndexes; p.accept("FROM", "IN", "ON") {
			p.noiseWord("TABLE")
			p.table()
		}
	}
}

func (p *parser) like() {
	if !p.accept("LIKE") {
		return
	} else if p.token.Kind != expr.String {
		p.unexpected("a pattern in single quotes")
	}
	p.Like = new(p.next().Value())
}

func (p *parser) index(kind Kind) {
	p.Kind = kind
	p.expect("INDEX")
	if kind == CreateIndex && p.accept("IF") {
		p.expect("NOT", "EXISTS") // which CREATE INDEX implies
	} else if kind == DropIndex && p.accept("IF") {
		p.expect("EXISTS")
		p.IfExists = true
	}
	named := p.token
	if !is(named, "ON") {
		p.name("ON")
	}
	if on := p.accept("ON"); on {
		p.noiseWord("TABLE")
		p.table()
	}
	for more := p.accept("("); more; {
		if p.On = append(p.On, p.name("the name of a column")); len(p.On) > MaxColumns {
			p.stop(fault.New(fault.Exhausted, "the index has more than %d columns", MaxColumns))
		}
		more = p.choose(",", ")") == ","
	}
	if kind != DropIndex && p.accept("INCLUDE") {
		p.included()
	}
	// A name says nothing about which index is meant, so it must not lead to the default one.
	if p.Table.Parts == nil || !is(named, "ON") && p.On == nil {
		p.fail(named.Offset, "an index has no name, and is known by its table and columns: write INDEX ON table (column)")
	}
}

// included parses (*), () or a list of columns.
func (p *parser) included() {
	p.expect("(")
	p.Include = []string{}
	if p.accept("*") {
		p.Include = append(p.Include, "*")
		p.expect(")")
		return
	}
	for more := !p.accept(")"); more; more = p.choose(",", ")") == "," {
		if p.Include = append(p.Include, p.name("the name of a column").String()); len(p.Include) > MaxColumns {
			p.stop(fault.New(fault.Exhausted, "the index includes more than %d columns", MaxColumns))
		}
	}
}
