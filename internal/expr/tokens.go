package expr

import (
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"
)

// Token is a word, a literal or a symbol of a statement, as it is written there.
type Token struct {
	Kind   lexer.TokenType
	Text   string
	Offset int
}

// Value returns the token's text without its quotes.
func (t Token) Value() string {
	if t.Kind == Quoted || t.Kind == String {
		return unquote(t.Text)
	}
	return t.Text
}

// Tokenizer is the filters' lexer for a whole statement, which has more symbols, and $ within words.
type Tokenizer struct{ scanner }

// NewTokenizer starts at the beginning of text, after any byte-order mark.
func NewTokenizer(text string) Tokenizer {
	return Tokenizer{scanner{text: text, offset: len(text) - len(strings.TrimPrefix(text, "\ufeff"))}}
}

// Next returns the next token. Its error is a *Mistake.
func (t *Tokenizer) Next() (Token, error) {
	if t.skipBlanks() == nil && t.offset < len(t.text) && strings.IndexByte("*;?{}$/%|:[]", t.text[t.offset]) >= 0 {
		t.offset, t.afterDot = t.offset+1, false
		return Token{Symbol, t.text[t.offset-1 : t.offset], t.offset - 1}, nil
	}
	token, err := t.scanner.Next()
	if err != nil {
		return Token{}, asMistake(t.text, err)
	}
	for (token.Type == Word || token.Type == Keyword) && strings.HasPrefix(t.text[t.offset:], "$") {
		token.Type, t.offset = Word, t.offset+1+wordLength(t.text[t.offset+1:])
	}
	return Token{token.Type, t.text[token.Pos.Offset:t.offset], token.Pos.Offset}, nil
}

// QuoteName writes a name so that any text stays one name.
func QuoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// Mistake is an error at a byte offset of a text. The errors of ParseAll that have a place wrap one.
type Mistake struct {
	Text    string
	Offset  int
	Message string
	// unknown is the column that the schema lacks, if that is the mistake.
	unknown string
}

// Error gives the line and the character, for the caller to say of what.
func (m *Mistake) Error() string {
	const context = 24
	before := m.Text[:m.Offset]
	line := 1 + strings.Count(before, "\n")
	character := 1 + utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:])
	excerpt := strings.ToValidUTF8(m.Text[max(0, m.Offset-context):min(len(m.Text), m.Offset+context)], "")
	return "at " + strconv.Itoa(line) + ":" + strconv.Itoa(character) + ", near " + strconv.Quote(excerpt) + ": " + m.Message
}

// asMistake turns an error that has an offset into a *Mistake. Others pass through.
func asMistake(text string, err error) error {
	placed, ok := errors.AsType[participle.Error](err)
	if !ok {
		return err
	}
	message := placed.Message()
	if e, ok := errors.AsType[*participle.UnexpectedTokenError](err); ok {
		// Participle's own message would name the grammar's Go types.
		message = "unexpected " + describe(e.Unexpected)
	}
	unknown, _ := errors.AsType[unknownColumnError](err)
	return &Mistake{Text: text, Offset: placed.Position().Offset, Message: message, unknown: unknown.name}
}
