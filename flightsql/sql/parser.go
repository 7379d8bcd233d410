package sql

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/lakeflight/lakeflight/internal/expr"
	"github.com/lakeflight/lakeflight/internal/fault"
)

// maxNameParts is above the depth of any type beneath the name of any table.
const maxNameParts = 256

// parser remembers its first error, after which it sees only the end of the text. It never recurses.
type parser struct {
	*Statement
	tokens   expr.Tokenizer
	maxTerms int64
	// token is the next to be taken, and taken is the offset just past the one before.
	token expr.Token
	taken int
	err   error
}

// Parse parses one statement, whose WHERE may have maxTerms terms. Its errors are fault.Invalid or fault.Exhausted.
func Parse(text string, maxTerms int64) (*Statement, error) {
	if !utf8.ValidString(text) {
		return nil, fault.New(fault.Invalid, "the statement is not UTF-8; write bytes as X'...'")
	}
	p := &parser{Statement: &Statement{Text: text}, tokens: expr.NewTokenizer(text), maxTerms: maxTerms}
	p.next()
	p.statement()
	ended := false
	for p.accept(";") {
		ended = true
	}
	if p.token.Kind != expr.End && ended {
		p.fail(p.token.Offset, "send one statement at a time")
	} else if p.token.Kind != expr.End {
		p.unexpected("the end of the statement")
	}
	if p.err != nil {
		return nil, p.err
	}
	return p.Statement, nil
}

func (p *parser) next() expr.Token {
	taken := p.token
	if p.err == nil {
		var err error
		p.taken = taken.Offset + len(taken.Text)
		if p.token, err = p.tokens.Next(); err != nil {
			p.stop(p.moved(err, func(offset int) int { return offset }))
		}
	}
	return taken
}

// peek returns the token after the next one.
func (p *parser) peek() expr.Token {
	ahead := p.tokens
	token, _ := ahead.Next() // next will meet the same error
	return token
}

func (p *parser) stop(err error) {
	if p.err == nil {
		p.err, p.token = err, expr.Token{Kind: expr.End, Offset: len(p.Text)}
	}
}

func (p *parser) fail(offset int, format string, args ...any) {
	if p.err == nil {
		p.stop(p.Errorf(offset, format, args...))
	}
}

// is reports whether a token is one of some words or symbols. Quotes keep it from being any.
func is(token expr.Token, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(token.Text, word) })
}

// accept takes the next token if it is one of some words or symbols.
func (p *parser) accept(words ...string) bool {
	found := is(p.token, words...)
	if found {
		p.next()
	}
	return found
}

// expect takes each of some words in turn.
func (p *parser) expect(words ...string) {
	for _, word := range words {
		if !p.accept(word) {
			p.unexpected(word)
		}
	}
}

// choose takes one of some words, and returns it.
func (p *parser) choose(words ...string) string {
	for _, word := range words {
		if p.accept(word) {
			return word
		}
	}
	wanted := "one of " + strings.Join(words, ", ")
	if p.token.Kind == expr.Word {
		wanted += fault.Hint(p.token.Text, words)
	}
	p.unexpected(wanted)
	return ""
}

// clientWork names, by the word that starts it, what a query engine does and this server does not.
var clientWork = map[string]string{
	"JOIN": "a join", "INNER": "a join", "LEFT": "a join", "RIGHT": "a join", "FULL": "a join", "CROSS": "a join", "NATURAL": "a join",
	"GROUP": "grouping", "HAVING": "grouping", "DISTINCT": "DISTINCT", "ORDER": "sorting", "OFFSET": "OFFSET",
	"UNION": "UNION", "INTERSECT": "INTERSECT", "EXCEPT": "EXCEPT", "WITH": "a subquery", "CASE": "CASE",
	"OVER": "a window", "WINDOW": "a window", "QUALIFY": "a window", "TABLESAMPLE": "sampling",
}

func (p *parser) leaveToClient(offset int, what string) {
	p.fail(offset, "%s is not supported; select the rows and do it in the client, such as DuckDB, Polars or Spark", what)
}

func (p *parser) unexpected(wanted string) {
	switch work := clientWork[strings.ToUpper(p.token.Text)]; {
	case work != "":
		p.leaveToClient(p.token.Offset, work)
	case p.token.Kind == expr.End:
		p.fail(p.token.Offset, "unexpected end of the statement; expected %s", wanted)
	default:
		p.fail(p.token.Offset, "unexpected %s; expected %s", quote(p.token.Text), wanted)
	}
}

func isName(token expr.Token) bool { return token.Kind == expr.Word || token.Kind == expr.Quoted }

// name takes a name with dots. It stops before a dot that a star follows.
func (p *parser) name(what string) Name {
	n := Name{Offset: p.token.Offset}
	for {
		if !isName(p.token) {
			p.unexpected(what)
			return n
		} else if len(n.Parts) == maxNameParts {
			p.stop(fault.New(fault.Exhausted, "a name has more than %d parts", maxNameParts))
		}
		n.Parts = append(n.Parts, p.next().Value())
		if n.End = p.taken; !is(p.token, ".") || is(p.peek(), "*") {
			return n
		}
		p.next()
	}
}

// table takes the name of a table, which may also be a string, as a location is in DuckDB.
func (p *parser) table() {
	if p.token.Kind == expr.String {
		token := p.next()
		p.Table = Name{[]string{token.Value()}, token.Offset, p.taken}
	} else {
		p.Table = p.name("the name of a table")
	}
	if is(p.token, "-", "/", ":") && p.token.Offset == p.taken {
		p.fail(p.token.Offset, "put a name with %s in double quotes", quote(p.token.Text))
	} else if slices.Contains(p.Table.Parts, "") {
		p.fail(p.Table.Offset, "the name is empty")
	}
}

func (p *parser) atConstant() bool {
	kind := p.token.Kind
	return kind == expr.String || kind == expr.Hex || kind == expr.Number || is(p.token, "NULL", "TRUE", "FALSE", "-", "+") ||
		is(p.token, "DATE", "TIME", "TIMESTAMP", "UUID") && p.peek().Kind == expr.String
}

// constant takes a literal, or returns nil after an error.
func (p *parser) constant() *expr.Constant {
	if !p.atConstant() {
		p.unexpected("a literal")
	}
	first := p.next()
	if is(first, "-", "+") || first.Kind == expr.Word {
		p.next()
	}
	if p.err != nil {
		return nil
	}
	constants, err := expr.ParseConstants(p.Text[first.Offset:p.taken], 1)
	if err != nil {
		p.stop(p.moved(err, func(offset int) int { return first.Offset + offset }))
		return nil
	}
	return &constants[0]
}
