package hudi

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/lakeflight/lakeflight/reader/internal/table"
)

// properties holds the entries of a Java properties file.
type properties map[string]string

const blanks = " \t\f"

func parseProperties(data []byte) (properties, error) {
	text := strings.TrimPrefix(string(data), "\ufeff")
	if !utf8.ValidString(text) { // Java's own encoding for these files is Latin-1
		runes := make([]rune, len(text))
		for i := range runes {
			runes[i] = rune(text[i])
		}
		text = string(runes)
	}
	p := properties{}
	var entry strings.Builder
	for line := range strings.SplitSeq(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)+"\n", "\n") {
		line = strings.TrimLeft(line, blanks)
		if entry.Len() == 0 && (line == "" || line[0] == '#' || line[0] == '!') {
			continue
		}
		if continued := (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1; continued {
			entry.WriteString(line[:len(line)-1])
			continue
		}
		if err := p.add(entry.String() + line); err != nil {
			return nil, err
		}
		entry.Reset()
	}
	return p, nil
}

func (p properties) add(entry string) error {
	end := 0
	for end < len(entry) && !strings.ContainsRune("=:"+blanks, rune(entry[end])) {
		if entry[end] == '\\' {
			end++
		}
		end++
	}
	end = min(end, len(entry))
	value := strings.TrimLeft(entry[end:], blanks)
	if value != "" && (value[0] == '=' || value[0] == ':') {
		value = strings.TrimLeft(value[1:], blanks)
	}
	key, err := unescapeProperty(entry[:end])
	if err == nil {
		p[key], err = unescapeProperty(value)
	}
	return err
}

func unescapeProperty(text string) (string, error) {
	var units []uint16
	runes := []rune(text)
	for i := 0; i < len(runes); i++ {
		r := runes[i]
		if r == '\\' && i+1 < len(runes) {
			i++
			if r = runes[i]; r == 'u' {
				digits := string(runes[i+1 : min(i+5, len(runes))])
				unit, err := strconv.ParseUint(digits, 16, 16)
				if err != nil || len(digits) < 4 {
					return "", fmt.Errorf(`malformed escape \u%s`, digits)
				}
				units, i = append(units, uint16(unit)), i+4
				continue
			}
			if at := strings.IndexRune("tnrf", r); at >= 0 {
				r = rune("\t\n\r\f"[at])
			}
		}
		units = utf16.AppendRune(units, r)
	}
	return string(utf16.Decode(units)), nil
}

// first returns the first of the keys that has a value, and that value.
func (p properties) first(keys ...string) (key, value string) {
	for _, key := range keys {
		if value := strings.TrimSpace(p[key]); value != "" {
			return key, value
		}
	}
	return keys[0], ""
}

func (p properties) get(key, fallback string) string {
	return cmp.Or(strings.TrimSpace(p[key]), fallback)
}

func (p properties) flag(key string, fallback bool) bool {
	return strings.EqualFold(p.get(key, strconv.FormatBool(fallback)), "true")
}

func (p properties) list(keys ...string) []string {
	_, value := p.first(keys...)
	return table.SplitList(value)
}
