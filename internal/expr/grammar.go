package expr

import (
	"strings"
	"sync"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"
)

// The first token decides every choice, so the parser never backtracks and errors are exact.
var parser = sync.OnceValue(func() *participle.Parser[disjunction] {
	return participle.MustBuild[disjunction](
		participle.Lexer(sqlLexer{}), participle.CaseInsensitive("Word"), participle.UseLookahead(0))
})

func parse(text string, limits Limits) (*disjunction, error) {
	if err := limits.Check(text); err != nil {
		return nil, err
	}
	return parser().ParseString("", text)
}

type disjunction struct {
	Terms []*conjunction `parser:"@@ ('OR' @@)*"`
}

type conjunction struct {
	Terms []*predicate `parser:"@@ ('AND' @@)*"`
}

type predicate struct {
	Nots     []string  `parser:"@'NOT'*"`
	Left     operand   `parser:"@@"`
	Operator operator  `parser:"( @@"`
	Right    *operand  `parser:"  @@"`
	Match    *matching `parser:"| @@ )?"`
	Is       *isTest   `parser:"('IS' @@)?"`
}

type operand struct {
	Atom  *atom        `parser:"  @@"`
	Group *disjunction `parser:"| '(' @@ ')'"`
}

type matching struct {
	Not    bool      `parser:"@'NOT'?"`
	In     *atomList `parser:"( 'IN' '(' @@ ')'"`
	Low    *operand  `parser:"| 'BETWEEN' @@"`
	High   *operand  `parser:"  'AND' @@"`
	Like   *atom     `parser:"| 'LIKE' @@"`
	Escape *atom     `parser:"  ('ESCAPE' @@)? )"`
}

type isTest struct {
	Not      bool     `parser:"@'NOT'?"`
	Null     bool     `parser:"( @'NULL'"`
	True     bool     `parser:"| @'TRUE'"`
	False    bool     `parser:"| @'FALSE'"`
	Distinct *operand `parser:"| 'DISTINCT' 'FROM' @@ )"`
}

// The productions below parse themselves. They make up most of a long filter, and participle spends
// an allocation on every alternative that it tries.

// operator is a comparison: TRUE if its left side stands to its right in one of the given orders.
type operator struct {
	accepts  order
	nullSafe bool
}

var operators = map[string]operator{
	"=": {accepts: same}, "==": {accepts: same}, "<=>": {accepts: same, nullSafe: true},
	"<>": {accepts: below | above}, "!=": {accepts: below | above},
	"<": {accepts: below}, "<=": {accepts: below | same},
	">": {accepts: above}, ">=": {accepts: above | same},
}

func (o *operator) Parse(tokens *lexer.PeekingLexer) error {
	var ok bool
	if *o, ok = operators[tokens.Peek().Value]; !ok {
		return participle.NextMatch
	}
	tokens.Next()
	return nil
}

// atom is a name, with the struct fields that follow it, or else a literal.
type atom struct {
	offset  int
	path    []string
	literal *literal
}

func (a *atom) Parse(tokens *lexer.PeekingLexer) (err error) {
	first := tokens.Peek()
	a.offset = first.Pos.Offset
	switch {
	case first.Type == Word || first.Type == Quoted:
		tokens.Next()
		if isTypeWord(first.Value) && tokens.Peek().Type == String {
			a.literal, err = parseTyped(first.Value, unquote(tokens.Next().Value))
			break
		}
		return a.parsePath(first, tokens)
	case first.Value == "-" || first.Value == "+":
		tokens.Next()
		if tokens.Peek().Type != Number {
			return expected("a number", tokens)
		}
		a.literal, err = parseNumber(first.Value + tokens.Next().Value)
	case first.Type == Number:
		a.literal, err = parseNumber(tokens.Next().Value)
	case first.Type == String:
		a.literal, err = parseString(tokens.Next().Value)
	case first.Type == Hex:
		a.literal, err = parseHex(tokens.Next().Value)
	case first.Type == Keyword && keywordLiterals[first.Value] != nil:
		a.literal = keywordLiterals[tokens.Next().Value]
	default:
		return participle.NextMatch
	}
	if err != nil {
		return errorAt(a.offset, "%v", err)
	}
	return nil
}

func (a *atom) parsePath(name *lexer.Token, tokens *lexer.PeekingLexer) error {
	for {
		if name.Type == Quoted {
			a.path = append(a.path, unquote(name.Value))
		} else {
			a.path = append(a.path, name.Value)
		}
		switch tokens.Peek().Value {
		case "(":
			return errorAt(a.offset, "functions such as %s are not supported", quote(name.Value))
		case ".":
			tokens.Next()
		default:
			return nil
		}
		if next := tokens.Peek().Type; next != Word && next != Quoted {
			return expected("a field name", tokens)
		}
		name = tokens.Next()
	}
}

func isTypeWord(word string) bool {
	return strings.EqualFold(word, "DATE") || strings.EqualFold(word, "TIME") || strings.EqualFold(word, "TIMESTAMP") || strings.EqualFold(word, "UUID")
}

// parseTyped reads the string that follows a word for which isTypeWord holds.
func parseTyped(word, text string) (*literal, error) {
	switch {
	case strings.EqualFold(word, "UUID"):
		return parseUUID(text)
	case strings.EqualFold(word, "DATE"):
		return parseTemporal(classDate, text)
	case strings.EqualFold(word, "TIME"):
		return parseTemporal(classTime, text)
	}
	return parseTemporal(classTimestamp, text)
}

type atomList struct{ atoms []atom }

func (l *atomList) Parse(tokens *lexer.PeekingLexer) error {
	for {
		var a atom
		before := tokens.Cursor()
		err := a.Parse(tokens)
		if tokens.Cursor() == before {
			return expected("a value", tokens)
		}
		if err != nil {
			return err
		}
		l.atoms = append(l.atoms, a)
		if tokens.Peek().Value != "," {
			return nil
		}
		tokens.Next()
	}
}

func expected(what string, tokens *lexer.PeekingLexer) error {
	found := tokens.Peek()
	return errorAt(found.Pos.Offset, "unexpected %s; expected %s", describe(*found), what)
}
