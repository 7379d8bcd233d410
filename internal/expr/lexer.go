package expr

import (
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"
)

// The kinds of token. Tokens keep their quotes, so that the grammar never takes the string 'OR' for the keyword.
const (
	Keyword lexer.TokenType = iota + 1 // a reserved word, in upper case
	Word
	Quoted
	String
	Hex
	Number
	Symbol
	End = lexer.EOF
)

// DATE, TIMESTAMP and the like are not reserved, since columns often have those names.
var reserved = []string{"AND", "OR", "NOT", "IS", "IN", "BETWEEN", "LIKE", "NULL", "TRUE", "FALSE"}

// Longer symbols come before their prefixes.
var symbols = []string{",", "(", ")", "==", "=", "<=>", "<=", "<>", "<", ">=", ">", "!=", ".", "-", "+"}

// sqlLexer replaces participle's regular expressions, which are too slow for long IN lists.
type sqlLexer struct{}

func (sqlLexer) Symbols() map[string]lexer.TokenType {
	return map[string]lexer.TokenType{
		"EOF": lexer.EOF, "Keyword": Keyword, "Word": Word, "Quoted": Quoted,
		"String": String, "Hex": Hex, "Number": Number, "Symbol": Symbol,
	}
}

func (l sqlLexer) Lex(name string, r io.Reader) (lexer.Lexer, error) {
	text, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	return l.LexString(name, string(text))
}

func (sqlLexer) LexString(_, text string) (lexer.Lexer, error) { return &scanner{text: text}, nil }

// scanner gives positions as offsets alone; locate works out the line when there is an error.
type scanner struct {
	text     string
	offset   int
	afterDot bool
}

func (s *scanner) Next() (lexer.Token, error) {
	if err := s.skipBlanks(); err != nil {
		return lexer.Token{}, err
	}
	token := lexer.Token{Type: lexer.EOF, Pos: lexer.Position{Offset: s.offset}}
	rest := s.text[s.offset:]
	if rest == "" {
		return token, nil
	}
	var length int
	var problem string
	if token.Type, length, problem = scan(rest); problem != "" {
		return token, participle.Errorf(token.Pos, "%s", problem)
	}
	token.Value = rest[:length]
	if token.Type == Word && !s.afterDot {
		for _, word := range reserved {
			if len(word) == length && strings.EqualFold(word, token.Value) {
				token.Type, token.Value = Keyword, word
			}
		}
	}
	s.offset += length
	s.afterDot = token.Value == "."
	return token, nil
}

func (s *scanner) skipBlanks() error {
	for {
		rest := strings.TrimLeftFunc(s.text[s.offset:], unicode.IsSpace)
		s.offset = len(s.text) - len(rest)
		switch {
		case strings.HasPrefix(rest, "--"):
			end := strings.IndexAny(rest, "\r\n")
			if end < 0 {
				end = len(rest)
			}
			s.offset += end
		case strings.HasPrefix(rest, "/*"):
			end := strings.Index(rest[2:], "*/")
			if end < 0 {
				return errorAt(s.offset, "the comment is not closed")
			}
			s.offset += end + len("/**/")
		default:
			return nil
		}
	}
}

// scan measures the token that starts text.
func scan(text string) (kind lexer.TokenType, length int, problem string) {
	switch c := text[0]; {
	case c == '\'':
		return scanQuoted(String, text, 0)
	case c == '"' || c == '`':
		return scanQuoted(Quoted, text, 0)
	case (c == 'x' || c == 'X') && strings.HasPrefix(text[1:], "'"):
		return scanQuoted(Hex, text, 1)
	case isDigit(c) || c == '.' && len(text) > 1 && isDigit(text[1]):
		length = numberLength(text)
		if wordLength(text[length:]) > 0 {
			problem = "malformed number; quote a name that starts with a digit"
		}
		return Number, length, problem
	}
	if length = wordLength(text); length > 0 {
		return Word, length, ""
	}
	for _, symbol := range symbols {
		if strings.HasPrefix(text, symbol) {
			return Symbol, len(symbol), ""
		}
	}
	_, length = utf8.DecodeRuneInString(text)
	return Symbol, length, "unexpected " + quote(text[:length])
}

func scanQuoted(kind lexer.TokenType, text string, open int) (lexer.TokenType, int, string) {
	for end := open + 1; ; end++ {
		i := strings.IndexByte(text[end:], text[open])
		if i < 0 {
			return kind, 0, "the quote is not closed"
		}
		if end += i + 1; end == len(text) || text[end] != text[open] {
			return kind, end, ""
		}
	}
}

func numberLength(text string) int {
	end := skipDigits(text, 0)
	if end < len(text) && text[end] == '.' {
		end = skipDigits(text, end+1)
	}
	if end < len(text) && (text[end] == 'e' || text[end] == 'E') {
		digits := end + 1
		if digits < len(text) && (text[digits] == '+' || text[digits] == '-') {
			digits++
		}
		if after := skipDigits(text, digits); after > digits {
			return after
		}
	}
	return end
}

func wordLength(text string) int {
	for i, r := range text {
		if r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) {
			return i
		}
	}
	return len(text)
}

func skipDigits(text string, i int) int {
	for i < len(text) && isDigit(text[i]) {
		i++
	}
	return i
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// unquote strips the quotes around a token and undoubles those within it.
func unquote(text string) string {
	mark := text[:1]
	return strings.ReplaceAll(text[1:len(text)-1], mark+mark, mark)
}
