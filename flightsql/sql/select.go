package sql

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lakeflight/lakeflight/internal/expr"
	"github.com/lakeflight/lakeflight/internal/fault"
)

// query takes what follows SELECT.
func (p *parser) query() {
	if after := p.peek(); !is(after, ",", ".", "FROM", "AS") { // else the word is a column
		if p.accept("ALL"); is(p.token, "DISTINCT", "CASE") {
			p.unexpected("")
		} else if is(p.token, "TOP") && after.Kind == expr.Number {
			p.fail(p.token.Offset, "write LIMIT at the end, in place of TOP")
		}
	}
	for more := true; more; more = p.accept(",") {
		if p.Items = append(p.Items, p.item()); len(p.Items) > MaxColumns {
			p.stop(fault.New(fault.Exhausted, "the select list has more than %d entries", MaxColumns))
		}
	}
	if p.accept("FROM") {
		p.from()
	} else if p.token.Kind != expr.End && !is(p.token, ";", "WHERE", "LIMIT", "FETCH") {
		p.unexpected("a comma or FROM")
	}
	if p.accept("WHERE") {
		p.where()
	}
	p.limit()
	p.checkItems()
}

func (p *parser) item() Item {
	item := Item{Name: Name{Offset: p.token.Offset}}
	switch {
	case p.accept("*"):
		item.Star = true
		return item
	case p.atConstant():
		item.Constant = p.constant()
	case is(p.token, "("):
		p.leaveToClient(item.Offset, "an expression or a subquery")
	case is(p.token, "?"):
		p.fail(item.Offset, "a parameter can stand only in WHERE and LIMIT")
	case is(p.token, "FROM"):
		p.unexpected("a column")
	case is(p.peek(), "("):
		function := p.next()
		p.next()
		if item.Count = is(function, "COUNT") && p.accept("*", "1") && p.accept(")"); !item.Count {
			p.leaveToClient(item.Offset, "the function "+quote(function.Text)+", unlike count(*),")
		}
	default:
		if item.Name = p.name("a column"); p.accept(".") {
			item.Star = p.accept("*")
			return item
		}
	}
	if p.token.Kind == expr.Keyword || p.token.Kind == expr.Symbol && !is(p.token, ",", ";", ")") {
		p.leaveToClient(p.token.Offset, "an expression in the select list")
	}
	item.Alias = p.alias()
	return item
}

// alias takes a name after AS, or one that cannot start a clause.
func (p *parser) alias() string {
	explicit := p.accept("AS")
	clause := is(p.token, "FROM", "WHERE", "LIMIT", "FETCH", "FOR") || clientWork[strings.ToUpper(p.token.Text)] != ""
	switch {
	case isName(p.token) && p.token.Value() != "" && (!clause || explicit && !is(p.token, "FROM")):
		return p.next().Value()
	case explicit:
		p.unexpected("an alias")
	}
	return ""
}

func (p *parser) checkItems() {
	counts := slices.ContainsFunc(p.Items, func(item Item) bool { return item.Count })
	for _, item := range p.Items {
		switch {
		case item.Count || item.Constant != nil:
		case p.Table.Parts == nil:
			p.fail(item.Offset, "there is no FROM, so only literals can be selected")
		case counts:
			p.leaveToClient(item.Offset, "grouping, which a column beside count(*) needs,")
		}
	}
}

func (p *parser) from() {
	if is(p.token, "(") {
		p.leaveToClient(p.token.Offset, "a subquery")
	}
	p.table()
	p.travel()
	if p.Alias = p.alias(); p.Version == "" && p.AsOf == "" {
		p.travel()
	}
	if is(p.token, ",") {
		p.leaveToClient(p.token.Offset, "a join")
	} else if p.Alias != "" && p.token.Kind != expr.End && !is(p.token, ";", "WHERE", "LIMIT", "FETCH", "OFFSET") {
		p.unexpected("WHERE or LIMIT after the alias " + quote(p.Alias))
	}
}

// travel takes a version or a time. As in Spark, FOR may be left out.
func (p *parser) travel() {
	if !p.accept("FOR") && (!is(p.token, "VERSION", "TIMESTAMP", "SYSTEM_VERSION", "SYSTEM_TIME") || !is(p.peek(), "AS")) {
		return
	}
	byVersion := strings.HasSuffix(p.choose("VERSION", "TIMESTAMP", "SYSTEM_VERSION", "SYSTEM_TIME"), "VERSION")
	p.expect("AS", "OF")
	first := p.token
	if byVersion {
		if first.Kind != expr.String && first.Kind != expr.Number || first.Value() == "" {
			p.unexpected("a version, as a number or in single quotes")
		}
		p.Version = p.next().Value()
	} else if constant := p.constant(); constant != nil {
		moment, err := constant.Instant()
		if err != nil {
			p.fail(first.Offset, "%v", err)
		}
		p.AsOf = moment.Format(time.RFC3339Nano)
	}
}

func (p *parser) limit() {
	p.zeroOffset()
	if p.accept("LIMIT") && !p.accept("ALL") {
		p.rowCount()
	} else if p.accept("FETCH") {
		if p.choose("FIRST", "NEXT"); is(p.token, "ROW", "ROWS") {
			p.Limit = new(int64(1))
		} else {
			p.rowCount()
		}
		p.choose("ROWS", "ROW")
		p.expect("ONLY")
	}
	p.zeroOffset()
}

// zeroOffset takes what tools write for their first page. Rows have no order, so there is no second.
func (p *parser) zeroOffset() {
	if is(p.token, "OFFSET") && is(p.peek(), "0") {
		p.expect("OFFSET", "0")
		p.accept("ROWS", "ROW")
	}
}

func (p *parser) rowCount() {
	if is(p.token, "?") {
		p.LimitOffset = p.next().Offset
		p.Parameters++
		return
	}
	n, err := strconv.ParseInt(p.token.Text, 10, 64)
	if err != nil {
		p.unexpected("a number of rows")
	}
	p.next()
	p.Limit = &n
}
