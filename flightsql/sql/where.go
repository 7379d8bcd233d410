package sql

import (
	"strings"

	"github.com/lakeflight/lakeflight/internal/expr"
	"github.com/lakeflight/lakeflight/internal/fault"
)

// Condition is a WHERE clause.
type Condition struct {
	statement  *Statement
	start, end int
	edits      []edit
}

// edit is a piece of a WHERE clause that must be rewritten for the filter: a name if it has Parts, a JDBC
// escape if it has text, and otherwise a parameter.
type edit struct {
	Name
	text string
}

// escapes are JDBC's, such as {d '2026-01-31'}, which its Flight SQL driver passes on.
var escapes = map[string]string{"D": "DATE", "T": "TIME", "TS": "TIMESTAMP", "ESCAPE": "ESCAPE"}

// where finds the end of the condition: a word that starts a clause, where no operand could stand.
// So a column may be called limit or offset.
func (p *parser) where() {
	c := &Condition{statement: p.Statement, start: p.token.Offset}
	afterOperand := false
	for p.token.Kind != expr.End && !is(p.token, ";") {
		token := p.token
		place := Name{Offset: token.Offset, End: token.Offset + len(token.Text)}
		if token.Kind == expr.Word && afterOperand && (is(token, "LIMIT", "FETCH", "FOR") || clientWork[strings.ToUpper(token.Text)] != "") {
			break
		}
		wasAfterOperand := afterOperand
		afterOperand = token.Kind != expr.Symbol && token.Kind != expr.Keyword || is(token, ")", "?", "}", "NULL", "TRUE", "FALSE")
		switch {
		case is(token, "DISTINCT") && is(p.peek(), "FROM"):
			p.expect("DISTINCT", "FROM")
			afterOperand = false
		case isName(token):
			if name := p.name("a field name"); len(name.Parts) > 1 || strings.Contains(token.Text, "$") {
				c.edits = append(c.edits, edit{Name: name})
			}
		case token.Kind != expr.Symbol:
			p.next()
		case p.accept("?"):
			c.edits = append(c.edits, edit{Name: place})
			p.Parameters++
		case is(token, "{") && escapes[strings.ToUpper(p.peek().Text)] != "":
			p.next()
			word := escapes[strings.ToUpper(p.next().Text)]
			place.End = p.taken
			c.edits = append(c.edits, edit{place, word})
		case p.accept("}"):
			c.edits = append(c.edits, edit{place, " "})
		case is(token, "(") && is(p.peek(), "SELECT"):
			p.leaveToClient(token.Offset, "a subquery")
		case is(token, "$", ":") && !wasAfterOperand:
			p.fail(token.Offset, "write each parameter as ?")
		case is(token, "*", "/", "%", "|", "+", "-", ":", "[") && wasAfterOperand:
			p.leaveToClient(token.Offset, "the operator "+quote(token.Text))
		default:
			p.next()
		}
		if int64(len(c.edits)) > 3*p.maxTerms { // a term has at most two operands, and an escape
			p.stop(fault.New(fault.Exhausted, "WHERE has more than %d terms; raise --max-filter-terms", p.maxTerms))
		}
	}
	if c.end = p.taken; c.end <= c.start {
		p.unexpected("a condition")
	}
	p.Where = c
}

// Filter is a condition as the filter of a request.
type Filter struct {
	Text string
	// Slots holds the offset in Text of each parameter, and Places its offset in the statement.
	Slots, Places []int

	condition *Condition
	// spans delimits what took the place of each edit.
	spans [][2]int
}

// Filter rewrites the condition. column returns a name without what qualifies it, and parameter the
// text for each question mark, which must be one literal or one quoted name.
func (c *Condition) Filter(column func(parts []string) []string, parameter func(i int) string) *Filter {
	f := &Filter{condition: c}
	var text []byte
	from := c.start
	for _, e := range c.edits {
		// The spaces keep it from joining its neighbors, as in "-" and "-1".
		text = append(append(text, c.statement.Text[from:e.Offset]...), ' ')
		start := len(text)
		switch {
		case e.Parts != nil:
			for i, part := range column(e.Parts) {
				if i > 0 {
					text = append(text, '.')
				}
				text = append(text, expr.QuoteName(part)...)
			}
		case e.text == "":
			text = append(text, parameter(len(f.Slots))...)
			f.Slots, f.Places = append(f.Slots, start), append(f.Places, e.Offset)
		default:
			text = append(text, e.text...)
		}
		text, from = append(text, ' '), e.End
		f.spans = append(f.spans, [2]int{start - 1, len(text)})
	}
	f.Text = string(append(text, c.statement.Text[from:c.end]...))
	return f
}

// Locate moves a mistake in the filter to its place in the statement. Other errors pass through.
func (f *Filter) Locate(err error) error {
	c := f.condition
	return c.statement.moved(err, func(offset int) int {
		place := c.start + offset
		for i, span := range f.spans {
			if offset >= span[1] {
				place = c.edits[i].End + offset - span[1]
			} else if offset >= span[0] {
				return c.edits[i].Offset
			}
		}
		return min(place, c.end)
	})
}
